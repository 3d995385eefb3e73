import cmath
import math

import cv2
import numpy as np
import pytest

from siamhsft_ros.camera.clock import Clock
from siamhsft_ros.camera.context import Camera
from siamhsft_ros.camera.similarity import Similarity
from siamhsft_ros.core.frame import Frame

MIDDLE = 320 + 240j


def steps_of(stamps):
    clock, steps = Clock(stamps[0]), []
    for stamp in stamps[1:]:
        clock.tick(stamp)
        steps.append(clock.step)
    return steps


def contexts_of(*frames):
    camera = Camera(Frame(frames[0]), None)
    return [camera.advance(Frame(frame), None) for frame in frames[1:]]


@pytest.fixture
def view(scene):
    return lambda x=0, y=0: scene.render(0, scene.target_position(0) + [x, y])[0]


def test_the_clock_follows_stamps_through_dropped_frames():
    assert steps_of([5, 5.1, 5.2, 6.7, 6.8]) == pytest.approx([0.1, 0.1, 1.5, 0.1])
    assert steps_of([None] * 3) == pytest.approx([1 / 30] * 2)


@pytest.mark.parametrize("glitch", [lambda s: s - 1, lambda s: 0.0, lambda s: None, lambda s: s - 0.1])
@pytest.mark.parametrize("length", [1, 4])
def test_bad_stamps_count_as_usual_steps(glitch, length):
    stamps = [glitch(100 + n / 10) if 20 <= n < 20 + length else 100 + n / 10 for n in range(30)]
    assert steps_of(stamps)[19:] == pytest.approx([0.1] * 10, abs=0.01 if glitch(100.0) != 99.9 else 0.11)


def test_a_gap_after_a_clock_was_set_back_is_still_a_gap():
    assert steps_of([100 + n / 10 for n in range(20)] + [1, 1.1, 3.1])[-2:] == pytest.approx([0.1, 2])


def test_similarities_compose_and_invert():
    first, second = Similarity(cmath.rect(2, 0.3), 5 - 1j), Similarity(cmath.rect(0.7, -1), 40j)
    assert first.then(second)(3 + 4j) == pytest.approx(second(first(3 + 4j)))
    assert first.inverse()(first(3 + 4j)) == pytest.approx(3 + 4j)


@pytest.mark.parametrize("shift", [(37, -21), (150, 40)])
def test_a_shift_is_measured_to_a_few_pixels(view, shift):
    (context,) = contexts_of(view(), view(*shift))
    assert context.motion(MIDDLE) == pytest.approx(MIDDLE - complex(*shift), abs=2)


@pytest.mark.parametrize(("degrees", "scale"), [(6, 1), (0, 1.15), (-4, 0.9), (0, 1.35), (0, 0.72)])
def test_roll_and_zoom_are_measured(view, degrees, scale):
    matrix = cv2.getRotationMatrix2D((320, 240), degrees, scale)
    (context,) = contexts_of(view(), cv2.warpAffine(view(), matrix, (640, 480), borderMode=cv2.BORDER_REFLECT))
    assert context.motion.linear == pytest.approx(cmath.rect(scale, -math.radians(degrees)), abs=0.015)


@pytest.mark.parametrize("zoom", [2, 2.5, 3.5])
def test_a_step_of_digital_zoom_is_no_cut(view, zoom):
    close = cv2.warpAffine(view(), cv2.getRotationMatrix2D((320, 240), 0, zoom), (640, 480))
    for context, scale in zip(contexts_of(view(), close, view()), (zoom, 1 / zoom), strict=True):
        assert context.shot == 0 and context.motion.scale == pytest.approx(scale, rel=0.04)
        assert context.motion(MIDDLE) == pytest.approx(MIDDLE, abs=6)


@pytest.mark.parametrize(("real", "textured", "expected"), [(1.3, True, 1.3), (1.3, False, 1.3), (1.2, True, 1.2)])
def test_a_stated_zoom_is_followed_unless_the_picture_says_otherwise(view, real, textured, expected):
    before = view() if textured else np.full_like(view(), 90)
    after = cv2.warpAffine(before, cv2.getRotationMatrix2D((320, 240), 0, real), (640, 480))
    context = Camera(Frame(before, focal_length=500), None).advance(Frame(after, focal_length=650), None)
    assert context.shot == 0 and context.motion.scale == pytest.approx(expected, rel=0.03)
    assert context.motion(MIDDLE) == pytest.approx(MIDDLE, abs=3)


def test_burnt_in_text_does_not_hold_the_picture_still(view):
    frames = [view(), view(24, 12)]
    for frame in frames:
        for row in (50, 450):
            cv2.putText(frame, "ALT 120 m  N 48.1371  E 11.5754", (10, row), 0, 1.1, (255, 255, 255), 3)
        cv2.drawMarker(frame, (320, 240), (255, 255, 255), cv2.MARKER_CROSS, 90, 3)
    assert contexts_of(*frames)[0].motion(MIDDLE) == pytest.approx(MIDDLE - 24 - 12j, abs=2)


@pytest.mark.parametrize("gain", [0.3, 1.4])
def test_crops_keep_their_exposure(view, gain):
    (context,) = contexts_of(view(), cv2.convertScaleAbs(view(8), alpha=gain))
    assert context.tone.exposure == pytest.approx(gain, rel=0.05)
    assert context.compensated(context.frame.pixels).mean() == pytest.approx(view(8).mean(), rel=0.05)


@pytest.mark.parametrize("gains", [(1.25, 1, 0.75), (0.55, 0.7, 0.85)])
@pytest.mark.parametrize("frames", [1, 12])
def test_crops_keep_their_white_balance(view, gains, frames):
    tinted = [cv2.transform(view(4 * n), np.diag(np.power(gains, n / frames))) for n in range(frames + 1)]
    context = contexts_of(*tinted)[-1]
    assert cv2.mean(context.compensated(context.frame.pixels)) == pytest.approx(cv2.mean(view(4 * frames)), rel=0.06)


def test_something_colourful_that_comes_into_the_picture_is_no_change_of_white_balance(view):
    frames = [cv2.rectangle(view(6 * n), (0, 0), (25 * n, 480), (40, 60, 220), cv2.FILLED) for n in range(9)]
    tone = contexts_of(*frames)[-1].tone
    assert (tone.blue, tone.red) == pytest.approx((1, 1), abs=0.01)


def test_a_thermal_camera_may_switch_polarity_and_back(view):
    white_hot = [cv2.cvtColor(view(8 * n), cv2.COLOR_BGR2GRAY) for n in range(5)]
    camera = Camera(Frame.of(white_hot[0]), None)
    for picture, is_black_hot in zip(white_hot[1:], (True, True, False, False), strict=True):
        context = camera.advance(Frame.of(255 - picture if is_black_hot else picture), None)
        assert (context.frame.pixels == picture).all() and context.shot == 0
        assert context.motion(MIDDLE) == pytest.approx(MIDDLE - 8, abs=2)


def test_a_shot_is_taken_up_again_after_a_cutaway(view, scene):
    elsewhere = scene.render(0, np.array([700, 400]))[0]
    *away, back = contexts_of(view(), elsewhere, elsewhere, np.zeros_like(elsewhere), view(100))
    assert all(context.shot != 0 for context in away) and back.shot == 0
    assert back.motion(MIDDLE) == pytest.approx(MIDDLE - 100, abs=3)
