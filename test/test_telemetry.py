import cv2
import numpy as np
import pytest
from helpers import overlap

from siamhsft_ros import State
from siamhsft_ros.camera.telemetry import SEEK_EVERY, TelemetryFilter
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.media.jpeg import from_jpeg, to_jpeg

WHITE, GREEN = (255, 255, 255), (0, 255, 0)
MIDDLE = 320 + 240j


def lettered(picture, colour=WHITE, text="ALT 123.4 m AGL", rows=(225, 250, 275), scale=0.6):
    picture = picture.copy()
    for row in rows:
        cv2.putText(picture, text, (240, row), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 2)
    return picture


def outlined(picture):
    strokes = lettered(0 * picture)
    return np.maximum(np.where(cv2.dilate(strokes, np.ones((3, 3))) > 127, 0, picture), strokes)


STYLES = {
    "white": lettered,
    "green": lambda picture: lettered(picture, GREEN),
    "small": lambda picture: lettered(picture, scale=0.45),
    "outlined": outlined,
    "compressed": lambda picture: from_jpeg(to_jpeg(lettered(picture, GREEN), 80)),
}


def stray_ink(picture, scenery):
    return np.maximum(cv2.absdiff(picture, scenery) - 30.0, 0).sum()


@pytest.mark.parametrize("style", STYLES)
def test_text_is_painted_out_of_a_copy(drive, style):
    scenery = drive[0][0]
    marked = STYLES[style](scenery)
    given = marked.copy()
    cleaned = TelemetryFilter().clean(Frame(given), 0, MIDDLE).pixels
    assert stray_ink(cleaned, scenery) < 0.3 * stray_ink(marked, scenery) and (given == marked).all()


@pytest.mark.parametrize(
    "convert",
    [
        lambda picture: cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY),
        lambda picture: cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)[..., None],
        lambda picture: cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA),
        lambda picture: cv2.resize(picture, None, fx=3, fy=3),
    ],
)
def test_it_goes_in_any_layout_and_size(drive, convert):
    scenery, marked = convert(drive[0][0]), Frame.of(convert(lettered(drive[0][0])))
    cleaned = TelemetryFilter().clean(marked, 0, complex(*marked.size) / 2).pixels
    assert stray_ink(cleaned, scenery) < 0.3 * stray_ink(marked.pixels, scenery)


def test_scenery_noise_and_rows_of_cars_or_posts_are_left_alone(scene):
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    pictures = [scene.render(seconds, scene.target_position(seconds))[0] for seconds in range(0, 30, 2)]
    for width, height in ((7, 14), (14, 7), (2, 20)):
        pictures.append(np.full((480, 640, 3), 70, np.uint8))
        for left in range(200, 440, 20):
            pictures[-1][235 : 235 + height, left : left + width] = WHITE
    for frame in map(Frame, [*pictures, noise, noise[:1, :1], noise[:45, :3], 0 * noise]):
        for target in (MIDDLE, 0j, -900 - 900j, 5000 + 5000j):
            assert TelemetryFilter().clean(frame, 0, target) is frame


def test_digits_may_change_and_the_text_be_switched_on_and_off(drive):
    scenery, text = drive[0][0], TelemetryFilter()
    assert text.clean(Frame(scenery), 0, MIDDLE).pixels is scenery
    for number, reading in enumerate(["ALT 123.4 m", "ALT 124.9 m", "47.60 08.52"]):
        marked = lettered(scenery, text=reading)
        cleaned = text.clean(Frame(marked), SEEK_EVERY + number / 30, MIDDLE).pixels
        assert stray_ink(cleaned, scenery) < 0.3 * stray_ink(marked, scenery)
    assert text.clean(Frame(scenery), SEEK_EVERY + 0.1, MIDDLE).pixels is scenery


def test_text_goes_once_the_target_comes_near(drive):
    marked, text = Frame(lettered(drive[0][0], rows=[40])), TelemetryFilter()
    assert text.clean(marked, 0, MIDDLE) is marked
    assert text.clean(marked, 0.1, 320 + 90j) is not marked


def test_a_small_target_picked_under_text_walks_out_from_it(tracker, scene):
    def shot(number):
        seconds = number / 30
        frame, box = scene.render(seconds, scene.target_position(min(seconds, 0.5)))
        small = cv2.copyMakeBorder(cv2.resize(frame, (256, 192)), 144, 144, 192, 192, cv2.BORDER_REPLICATE)
        return lettered(small, rows=(228, 246, 264)), 0.4 * np.array(box) + [192, 144, 0, 0]

    tracker.init(*shot(0))
    result = [tracker.update(shot(number)[0]) for number in range(1, 60)][-1]
    assert result.state is State.TRACKING and overlap(result.box, shot(59)[1]) > 0.5
