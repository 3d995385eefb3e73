import math

import cv2
import numpy as np
import pytest
from helpers import MODELS, overlap

from siamhsft_ros import State, Tracker


def middle_of(box):
    return box[0] + 0.45 * box[2], box[1] + 0.55 * box[3]


@pytest.mark.parametrize("scale", [0.4, 1, 2.5])
def test_a_click_picks_the_whole_car_at_any_size(tracker, drive, scale):
    frame, box = cv2.resize(drive[0][0], None, fx=scale, fy=scale), np.multiply(drive[0][1], scale)
    result = tracker.init_at(frame, middle_of(box))
    assert result.state is State.TRACKING and overlap(result.box, box) > 0.6 and not result.warning


@pytest.mark.parametrize("model", MODELS)
def test_every_model_follows_from_a_click(model, drive):
    tracker = Tracker(model, "cpu")
    tracker.init_at(drive[0][0], middle_of(drive[0][1]))
    result = [tracker.update(frame) for frame, _ in drive[1:12]][-1]
    assert result.state is State.TRACKING and overlap(result.box, drive[11][1]) > 0.3


@pytest.mark.parametrize("car", [0, 1, 2])
def test_most_loose_boxes_close_and_tight_ones_are_left_alone(tracker, scene, car):
    closed = []
    for seconds in (0, 2, 4, 11, 14, 17, 20, 25):
        frame, box = scene.render(seconds, scene.target_position(seconds, car) + [0, 40], car)
        assert tracker.init(frame, box).box == pytest.approx(box)
        x, y, width, height = box
        loose = x - 0.2 * width, y - 0.4 * height, 1.7 * width, 1.6 * height
        closed.append(overlap(tracker.init(frame, loose).box, box))
    assert min(closed) >= 1 / (1.7 * 1.6) - 0.01 and np.median(closed) > 0.65


@pytest.mark.parametrize(
    ("point", "reason"),
    [((641, 5), "outside the 640 x 480 image"), ((5, -1), "outside"), ((math.nan, 5), "finite"), ((1, 2, 3), "two")],
)
def test_a_bad_point_is_refused_and_the_track_goes_on(tracker, drive, point, reason):
    tracker.init(*drive[0])
    with pytest.raises(ValueError, match=reason):
        tracker.init_at(drive[0][0], point)
    assert overlap(tracker.update(drive[1][0]).box, drive[1][1]) > 0.6


@pytest.mark.parametrize("point", [(0, 0), (640, 480), (320, 0)])
def test_a_click_on_nothing_gives_a_box_in_the_image_and_a_warning(tracker, point):
    result = tracker.init_at(np.full((480, 640), 114, np.uint8), point)
    x, y, width, height = result.box
    assert min(x, y) > -1.01 and x + width < 641.01 and y + height < 481.01 and "stands out" in result.warning


def test_bare_ground_is_a_poor_pick_and_a_car_is_not(tracker, drive, scene):
    assert not tracker.init(*drive[0]).warning
    assert "stands out" in tracker.init(scene.render(0, np.array([1650, 1120]))[0], (300, 220, 50, 40)).warning


def test_the_picker_is_refused_as_a_tracking_model():
    with pytest.raises(ValueError, match="cannot track"):
        Tracker("picker", "cpu")


def test_a_tiny_warm_spot_keeps_the_box_that_it_was_given(tracker):
    def spot(number):
        picture = cv2.circle(np.full((240, 320), 70, np.uint8), (100 + number, 120), 2, 220, cv2.FILLED)
        return cv2.GaussianBlur(picture, (0, 0), 1.2)

    first = tracker.init(spot(0), (96, 116, 9, 9)).box
    result = [tracker.update(spot(number)) for number in range(1, 40)][-1]
    assert result.state is State.TRACKING and math.prod(result.box[2:]) > 0.95 * math.prod(first[2:])


def test_a_poor_view_counts_no_more_against_a_new_pick_than_against_a_track(tracker, drive):
    def score_when_blurred(sigma, sharp_frames):
        tracker.init(*drive[0])
        for _ in range(sharp_frames):
            tracker.update(drive[0][0])
        return tracker.update(cv2.GaussianBlur(drive[0][0], (0, 0), sigma)).score

    at_once, later = np.array([[score_when_blurred(s, n) for s in np.linspace(4, 6, 9)] for n in (0, 1)])
    assert later.min() < 0.5 < later.max() and (at_once > later - 0.05).all()
