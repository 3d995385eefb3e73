import math

import cv2
import numpy as np
import pytest
from helpers import overlap
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from siamhsft_ros import Settings, State, Tracker

BLACK = np.zeros((480, 640, 3), np.uint8)


def follow(tracker, labelled_frames):
    """Each frame's IoU, counted as 0 unless TRACKING."""
    results = [(tracker.update(frame), box) for frame, box in labelled_frames]
    return [overlap(result.box, box) * (result.state is State.TRACKING) for result, box in results]


def test_idle_until_given_a_target_and_after_clearing(tracker, drive):
    assert tracker.update(BLACK).state is State.IDLE
    tracker.init(*drive[0])
    tracker.clear()
    assert tracker.update(drive[1][0]).state is State.IDLE


@pytest.mark.parametrize("every", [1, 3])
def test_follows_at_30_and_10_fps(tracker, drive, every):
    tracker.init(*drive[0])
    assert min(follow(tracker, drive[every::every])) > 0.6


def test_the_low_light_model_follows_through_noise_at_dusk(drive):
    rng, tracker = np.random.default_rng(0), Tracker("siamhsft-lowlight", "cpu", engine="eager")
    dusk = [(np.uint8(np.clip(0.2 * frame + rng.normal(0, 3, frame.shape), 0, 255)), box) for frame, box in drive[::3]]
    tracker.init(*dusk[0])
    assert min(follow(tracker, dusk[1:])) > 0.5


def test_stamps_bridge_dropped_frames(tracker, scene):
    camera = scene.target_position(1)
    tracker.init(*scene.render(0, camera), stamp=100.0)
    for seconds in [*np.arange(1, 15) / 30, 1.9]:
        frame, box = scene.render(seconds, camera)
        result = tracker.update(frame, 100 + seconds)
    assert result.state is State.TRACKING and overlap(result.box, box) > 0.5
    assert result.velocity[1] == pytest.approx(80, abs=20)


def test_a_camera_jerk_loses_no_frame(tracker, scene):
    tracker.init(*scene.render(0, scene.target_position(0)))
    jerks = [scene.render(n / 30, scene.target_position(0) + [150 * (n % 2), -60 * (n % 2)]) for n in range(1, 7)]
    assert min(follow(tracker, jerks)) > 0.6


def test_a_covered_lens_is_never_tracked_and_the_box_stays(tracker, drive):
    tracker.init(*drive[0])
    follow(tracker, drive[1:10])
    results = [tracker.update(BLACK) for _ in range(100)]
    assert [results[0].state, results[-1].state] == [State.COASTING, State.LOST]
    assert State.TRACKING not in {result.state for result in results}
    assert len({result.box[2:] for result in results}) == len({result.box for result in results[40:]}) == 1
    assert max(follow(tracker, drive[40:55])) > 0.6


def test_a_target_gone_for_good_is_not_replaced_by_other_cars(tracker, drive, scene):
    tracker.init(*drive[0])
    follow(tracker, drive[1:10])
    far_side = scene.target_position(22)
    results = [tracker.update(scene.render(n / 20, far_side)[0]) for n in range(100)]
    assert State.TRACKING not in {result.state for result in results}
    assert all(result.state is State.LOST and result.score < 0.1 for result in results[40:])


def test_the_target_is_found_across_the_frame_but_confirmed_first(tracker, drive, scene):
    tracker.init(*drive[0])
    for _ in range(40):
        tracker.update(BLACK)
    elsewhere = [scene.render(1, scene.target_position(1) + [250, -170])] * 30
    overlaps = follow(tracker, elsewhere)
    assert overlaps[:2] == [0, 0] and overlaps[-1] > 0.6


def test_a_target_that_comes_back_at_half_the_size_is_found(tracker, drive):
    frame, box = drive[0]
    tracker.init(frame, box)
    tracker.update(BLACK)
    further = cv2.copyMakeBorder(cv2.resize(frame, None, fx=0.5, fy=0.5), 0, 240, 0, 320, cv2.BORDER_REPLICATE)
    assert follow(tracker, [(further, np.multiply(box, 0.5))] * 100)[-1] > 0.6


def test_the_target_is_picked_up_after_cover(tracker, scene):
    frames = [scene.render(seconds, scene.target_position(8)) for seconds in np.arange(6, 10.3, 1 / 15)]
    tracker.init(*frames[0])
    overlaps = follow(tracker, frames[1:])
    assert min(overlaps) == 0 and min(overlaps[-5:]) > 0.6


def test_the_resolution_may_change_mid_track(tracker, drive):
    tracker.init(*drive[0])
    doubled = [(cv2.resize(frame, None, fx=2, fy=2), np.multiply(box, 2)) for frame, box in drive[5:10]]
    assert min(follow(tracker, drive[1:5] + doubled + drive[10:15])) > 0.6


def test_a_very_thin_box_works(tracker, drive):
    frame = drive[0][0].copy()
    frame[100:110, 60:560] = cv2.resize(np.random.default_rng(0).integers(0, 255, (2, 12, 3), np.uint8), (500, 10))
    tracker.init(frame, (60, 100, 500, 10))
    assert min(follow(tracker, [(np.roll(frame, n, 0), (60, 100 + n, 500, 10)) for n in range(1, 8)])) > 0.5


def test_a_box_partly_outside_is_clipped(tracker):
    assert tracker.init(BLACK, (-20, 450, 60, 60)).box == (0, 450, 40, 30)


@pytest.mark.parametrize(
    ("box", "reason"),
    [
        ((10, 10, 0, 10), "empty"),
        ((10, 10, -5, -5), "empty"),
        ((math.nan, 10, 10, 10), "not finite"),
        ((10, 10, math.inf, 10), "not finite"),
        ((700, 10, 20, 20), "outside the 640 x 480 image"),
        ((639.5, 10, 20, 20), "outside"),
        ((1, 2, 3), "four numbers"),
    ],
)
def test_a_bad_box_is_refused_and_the_track_goes_on(tracker, drive, box, reason):
    tracker.init(*drive[0])
    with pytest.raises(ValueError, match=reason):
        tracker.init(BLACK, box)
    assert min(follow(tracker, drive[1:4])) > 0.6


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (None, "numpy array"),
        (BLACK.astype(float), "uint8"),
        (BLACK[:0], "empty"),
        (np.broadcast_to(np.uint8(0), (100_000, 100_000, 3)), "over the limit"),
    ],
)
def test_a_bad_frame_is_refused(tracker, frame, reason):
    with pytest.raises(ValueError, match=reason):
        tracker.update(frame)


@pytest.mark.parametrize("output", range(4))
def test_nan_from_the_network_does_not_stick(tracker, drive, monkeypatch, output):
    tracker.init(*drive[0])
    run = tracker.engine.run
    with monkeypatch.context() as patch:
        patch.setattr(tracker.engine, "run", lambda x: [a * np.nan if n == output else a for n, a in enumerate(run(x))])
        results = [tracker.update(frame) for frame, _ in drive[1:4]]
    assert np.isfinite([(*result.box, result.score) for result in results]).all()
    assert output > 0 or State.TRACKING not in {result.state for result in results}
    assert min(follow(tracker, drive[4:12])[3:]) > 0.6


def test_settings_need_hysteresis():
    with pytest.raises(ValueError, match="must be at least lose_score"):
        Settings.parse({"lose_score": 0.9, "regain_score": 0.5})


stamps = st.none() | st.sampled_from([0.0, 1.0, 1.0001, 2.0]) | st.floats(0, 2e9)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(["seen", "black", "noise", "tiny"]), stamps), max_size=14))
def test_any_run_of_frames_and_stamps_keeps_the_promises(tracker, drive, steps):
    frame, box = drive[0]
    noise = np.random.default_rng(0).integers(0, 255, BLACK.shape, np.uint8)
    frames = {"seen": frame, "black": BLACK, "noise": noise, "tiny": BLACK[:1, :3]}
    before = tracker.init(frame, box, 1.0).state
    for kind, stamp in steps:
        result = tracker.update(frames[kind], stamp)
        assert np.isfinite([*result.box, *result.velocity]).all() and min(result.box[2:]) > 0
        assert 0 <= result.score <= 1
        assert (before, result.state) != (State.LOST, State.COASTING)
        assert result.state is not State.TRACKING or (kind == "seen" and overlap(result.box, box) > 0.4)
        before = result.state
