from dataclasses import replace

import numpy as np
import pytest

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.camera.similarity import Similarity
from siamhsft_ros.core.boxes import box_at, contains
from siamhsft_ros.core.crops import window_around
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.tracking.colours import histogram
from siamhsft_ros.tracking.motion import MotionFilter
from siamhsft_ros.tracking.search import Search

START = FrameContext(Frame(np.full((480, 640, 3), 90, np.uint8)), usual_step=0.1)
SIZE = np.array([30.0, 30.0])
RED = histogram(np.full((4, 4, 3), (0, 0, 220), np.uint8))


def at(seconds, step=0.1, **changes):
    return replace(START, time=seconds, step=step, usual_step=step, **changes)


def followed(velocity, fps=10):
    """A filter that has watched a steady object for two seconds, from (100, 200)."""
    motion = MotionFilter(box_at(100 + 200j, SIZE), START)
    for seconds in np.arange(1, 2 * fps + 1) / fps:
        motion.predict(at(seconds, 1 / fps))
        motion.correct(100 + 200j + velocity * seconds, at(seconds, 1 / fps))
    return motion


@pytest.mark.parametrize("fps", [5, 30, 120])
def test_the_prediction_and_its_spread_go_by_seconds_not_frames(fps):
    motion = followed(50, fps)
    for seconds in 2 + np.arange(1, 2 * fps + 1) / fps:
        motion.predict(at(seconds, 1 / fps))
    assert motion.position == pytest.approx(300 + 200j, abs=2)
    assert 25 < motion.deviation < 45


def test_the_prediction_may_leave_the_frame_and_come_back():
    motion = followed(0)
    motion.predict(at(2.1, motion=Similarity(1, -700)))
    assert motion.position == pytest.approx(-600 + 200j, abs=1)
    motion.predict(at(2.2, motion=Similarity(1, 700)))
    assert motion.position == pytest.approx(100 + 200j, abs=1)


def test_zoom_and_roll_carry_position_velocity_and_size():
    motion = followed(50)
    motion.predict(at(2.001, 0.001, motion=Similarity(2j, 500)))
    assert (motion.position, motion.velocity) == pytest.approx((100 + 400j, 100j), abs=2)
    assert motion.size == pytest.approx(2 * SIZE)


def test_a_far_place_is_unlikely_at_once_but_not_for_ever():
    motion, anywhere = followed(0), 1 / (640 * 480)
    motion.predict(at(2.2))
    assert motion.density(500 + 200j, at(2.2)) < 0.02 * anywhere
    assert motion.density(500 + 200j, at(2.2, shot=1)) == anywhere
    motion.predict(at(20))
    assert motion.density(500 + 200j, at(20)) == pytest.approx(anywhere, rel=0.5)


def places_searched(frame, looks, reach=0.42):
    context, motion = replace(START, frame=Frame(frame)), MotionFilter(box_at(100 + 200j, SIZE), START)
    search, places = Search(context, SIZE, reach), []
    for number in range(looks):
        now = replace(context, time=number / 100)
        places.append(search.next_box(now, motion, RED))
        search.mark_visited(window_around(places[-1]), now.time)
    return places


def test_the_search_begins_near_and_goes_to_the_targets_colours():
    frame = START.frame.pixels.copy()
    assert contains(window_around(places_searched(frame, 1)[0]), 100 + 200j)
    frame[300:330, 400:430] = 0, 0, 220
    assert any(contains(place, 415 + 315j) for place in places_searched(frame, 6))


@pytest.mark.parametrize("reach", [0.42, 0.28])
def test_the_search_covers_the_frame_within_the_models_reach(reach):
    reached = [
        window_around(place) * [1, 1, 2 * reach, 2 * reach] for place in places_searched(START.frame.pixels, 250, reach)
    ]
    points = [complex(x, y) for x in range(5, 640, 30) for y in range(5, 480, 30)]
    assert all(any(contains(window, point) for window in reached) for point in points)
