import cv2
import numpy as np
import pytest
from helpers import overlap

from siamhsft_ros import State
from siamhsft_ros.camera.reticle import SEEK_EVERY, ReticleFilter
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.media.jpeg import from_jpeg, to_jpeg

WHITE, GREEN, BLACK = (255, 255, 255), (0, 255, 0), (0, 0, 0)


def cross(picture, colour=WHITE, length=50, thickness=2):
    return cv2.drawMarker(picture, (320, 240), colour, cv2.MARKER_CROSS, length, thickness)


RETICLES = {
    "white cross": cross,
    "hairline": lambda picture: cross(picture, thickness=1),
    "outlined": lambda picture: cross(cross(picture, BLACK, thickness=4)),
    "green, with a ring": lambda picture: cv2.circle(cross(picture, GREEN, 90), (320, 240), 24, GREEN, 2),
    "frame": lambda picture: cv2.rectangle(picture, (280, 210), (360, 270), WHITE),
    "compressed": lambda picture: from_jpeg(to_jpeg(cross(picture), 80)),
}


def stray_ink(picture, scenery):
    return np.maximum(cv2.absdiff(picture, scenery) - 30.0, 0)[180:300, 260:380].sum()


@pytest.mark.parametrize("reticle", RETICLES)
def test_a_reticle_is_painted_out_of_a_copy(drive, reticle):
    scenery = drive[0][0]
    marked = RETICLES[reticle](scenery.copy())
    given = marked.copy()
    cleaned = ReticleFilter().clean(Frame(given), 0).pixels
    assert stray_ink(cleaned, scenery) < 0.2 * stray_ink(marked, scenery) and (given == marked).all()


@pytest.mark.parametrize("conversion", [cv2.COLOR_BGR2GRAY, cv2.COLOR_BGR2BGRA])
def test_it_goes_in_any_layout(drive, conversion):
    scenery, marked = (cv2.cvtColor(picture, conversion) for picture in (drive[0][0], cross(drive[0][0].copy())))
    cleaned = ReticleFilter().clean(Frame.of(marked), 0).pixels
    assert stray_ink(cleaned, scenery) < 0.2 * stray_ink(marked, scenery)


def test_a_centred_car_noise_and_tiny_pictures_are_left_alone(scene):
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    cars = [scene.render(seconds, scene.target_position(seconds))[0] for seconds in range(0, 30, 2)]
    for frame in map(Frame, [*cars, noise, noise[:1, :1], noise[:45, :3], 0 * noise]):
        assert ReticleFilter().clean(frame, 0) is frame


@pytest.mark.parametrize("centre", [(270, 205), (401, 300), (40, 440)])
def test_an_offset_cross_goes_if_the_target_is_picked_under_it(drive, centre):
    scenery = drive[0][0]
    marked = Frame(cv2.drawMarker(scenery.copy(), centre, WHITE, cv2.MARKER_CROSS, 50, 2))
    reticles = ReticleFilter(complex(*centre) + 5 - 3j)
    for time in (0, 2 * SEEK_EVERY):
        left = cv2.norm(reticles.clean(marked, time).pixels, scenery, cv2.NORM_L1)
        assert left < 0.2 * cv2.norm(marked.pixels, scenery, cv2.NORM_L1)
        assert reticles.clean(Frame(scenery), time + 1).pixels is scenery


@pytest.mark.parametrize("centre", [(320, 240), (200, 150), (0, 0), (640, 480)])
@pytest.mark.parametrize("size", [(5, 5), (6, 14), (9, 9), (12, 24)])
def test_a_small_bright_target_is_no_cross(centre, size):
    frame = Frame(cv2.ellipse(np.full((480, 640, 3), 70, np.uint8), (centre, size, 0), WHITE, cv2.FILLED))
    assert ReticleFilter(complex(*centre)).clean(frame, 0) is frame


def test_it_may_be_switched_on_and_off(drive):
    plain, marked, reticles = Frame(drive[0][0]), Frame(cross(drive[0][0].copy())), ReticleFilter()
    assert reticles.clean(plain, 0) is plain
    assert reticles.clean(marked, SEEK_EVERY) is not marked
    assert reticles.clean(plain, SEEK_EVERY + 0.03) is plain


def test_a_small_target_walks_out_from_under_a_reticle(tracker, scene):
    def shot(number):
        seconds = number / 30
        frame, box = scene.render(seconds, scene.target_position(min(seconds, 0.5)))
        small = cv2.copyMakeBorder(cv2.resize(frame, (256, 192)), 144, 144, 192, 192, cv2.BORDER_REPLICATE)
        return RETICLES["green, with a ring"](small), 0.4 * np.array(box) + [192, 144, 0, 0]

    tracker.init(*shot(0))
    result = [tracker.update(shot(number)[0]) for number in range(1, 60)][-1]
    assert result.state is State.TRACKING and overlap(result.box, shot(59)[1]) > 0.5
