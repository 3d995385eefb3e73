import numpy as np
import pytest

from siamhsft_ros.camera.context import Camera
from siamhsft_ros.core.boxes import to_centred
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.tracking.motion import MotionFilter
from siamhsft_ros.tracking.scenery import Scenery
from siamhsft_ros.tracking.tuning import SCENERY

BUSH = np.array([330, 240, 40, 40])  # in the first frame


@pytest.fixture
def walk():
    """A target walks up to a bush while the camera pans. Gives the scenery, the last context and the target's box."""
    rng = np.random.default_rng(0)
    world, target = (rng.integers(0, 256, (n, n, 3), np.uint8).repeat(8, 0).repeat(8, 1) for n in (100, 5))

    def shot(number):
        picture, x = world[:480, 2 * number : 2 * number + 640].copy(), 130 + 6 * number
        picture[240:280, x : x + 40] = target
        return Frame(picture), to_centred([x, 240, 40, 40])

    camera = Camera(shot(0)[0], 0.0)
    scenery = Scenery(camera.first_context)
    for number in range(1, 20):
        frame, box = shot(number)
        context = camera.advance(frame, number / 10)
        scenery.predict(context)
        scenery.remember(context, box)
    return scenery, context, box


def likeness(scenery, context, box):
    return scenery.likeness(context, box, MotionFilter(box, context))


def test_what_stood_beside_the_path_is_scenery_though_the_camera_has_moved(walk):
    scenery, context, _ = walk
    assert likeness(scenery, context, to_centred(BUSH - [38, 0, 0, 0])) > SCENERY.doubtful


def test_a_target_that_stops_is_not_scenery(walk):
    assert likeness(*walk) < 0.6


def test_a_target_that_fills_its_box_with_one_colour_is_not_scenery(walk):
    scenery, context, box = walk
    context.frame.pixels[235:285, 239:289] = 255
    assert likeness(scenery, context, box) == 0


def test_nothing_is_known_of_a_place_far_from_the_path(walk):
    scenery, context, _ = walk
    assert likeness(scenery, context, to_centred([560, 20, 40, 40])) == 0
