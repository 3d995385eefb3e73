import math

import numpy as np
import pytest
from steering import Scenario, errors, fly

from siamhsft_ros.guidance.follower import Follower, FollowerSettings
from siamhsft_ros.guidance.sight import Sight, Stabilisation

PROPORTIONAL = FollowerSettings(feed_forward=0, integral_gain=0, delay=0, cover_seconds=0)
STILL = {"speed": 0, "turn_rate": 0, "body": (0.3, 0.3, 0.3)}


def escort(seconds):
    return np.array([0, 6.2 * seconds, 28])


@pytest.mark.parametrize(
    "changes",
    [{}, {"has_pose": True}, {"has_scenery": False}, {"fps": 10}, {"turn_rate": 0, "camera": escort}],
    ids=["picture", "pose", "water", "slow camera", "escort"],
)
def test_a_moving_target_is_not_trailed(changes):
    assert errors(fly(Scenario(**changes), 6), 4).max() < 15


def test_gain_alone_trails_and_loses_a_hidden_target():
    records = fly(Scenario(follower=PROPORTIONAL, hidden=(3, 5)), 6)
    assert errors(records, 2, 2.4).min() > 60 and not records[-1].seen
    assert all(record.rates == (0, 0) for record in records if record.time >= 3)


@pytest.mark.parametrize("changes", [{}, {"has_pose": True}, {"has_scenery": False}], ids=["picture", "pose", "water"])
def test_a_target_hidden_for_two_seconds_stays_well_in_view(changes):
    records = fly(Scenario(hidden=(4, 6), **changes), 7)
    assert errors(records, 3).max() < 110 and records[-1].seen
    hidden = [record.location.sight for record in records if 4 <= record.time < 6]
    assert not any(sight.is_seen for sight in hidden) and hidden[-1].unseen_seconds == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize(("has_pose", "pixels"), [(False, 160), (True, 120)])
def test_the_prediction_holds_when_the_aircraft_stops_dead(has_pose, pixels):
    scenario = Scenario(turn_rate=0, camera=lambda t: escort(min(t, 4.2)), hidden=(4, 6), has_pose=has_pose)
    assert errors(fly(scenario, 6), 4).max() < pixels


def test_slewing_through_cover_ends():
    records = fly(Scenario(hidden=(2, 99)), 6)
    assert all(abs(record.rates[0]) > 0.08 for record in records if 2 < record.time < 4.9)
    assert all(record.rates == (0, 0) for record in records if record.time > 5)


@pytest.mark.parametrize("degrees", [70, 5])
@pytest.mark.parametrize(("has_pose", "stamps_show_delay"), [(False, True), (False, False), (True, True)])
def test_a_step_settles_despite_video_delay(degrees, has_pose, stamps_show_delay):
    delayed = {"delay": 0.2, "stamps_show_delay": stamps_show_delay, "has_pose": has_pose}
    records = fly(Scenario(degrees, first_offset=0.35, **delayed, **STILL), 4)
    assert min(record.error[0] for record in records) > -0.12 * records[0].error[0]
    assert errors(records, 3).max() < 5


def test_a_pose_that_is_out_of_step_does_not_make_it_ring():
    scenario = Scenario(first_offset=0.35, delay=0.2, stamps_show_delay=False, has_pose=True, **STILL)
    assert errors(fly(scenario, 6), 5).max() < 10


def test_a_jittery_pose_does_not_shake_a_long_lens():
    random = np.random.default_rng(0)
    scenario = Scenario(5, has_pose=True, attitude_error=lambda _: random.normal(0, 0.0175, 3), **STILL)
    assert errors(fly(scenario, 4), 2).max() < 10


def test_the_target_is_held_at_the_framing_offset():
    records = fly(Scenario(70, follower=FollowerSettings(offset_x=-0.25, offset_y=0.2)), 6)
    assert records[-1].error == pytest.approx([-160, 72], abs=4)


def test_a_still_target_in_the_dead_band_is_left_alone():
    records = fly(Scenario(first_offset=0.03, follower=FollowerSettings(dead_band=0.1), **STILL), 2)
    assert all(record.rates == (0, 0) for record in records)


def test_a_rate_limit_is_kept_and_winds_nothing_up():
    records = fly(Scenario(70, first_offset=0.4, follower=FollowerSettings(max_yaw_rate=0.2), **STILL), 6)
    assert min(record.rates[0] for record in records) == -0.2
    assert min(record.error[0] for record in records) > -10


def test_a_gimbal_at_its_end_stop_winds_nothing_up():
    follower, sight = Follower(), Sight(np.array([0.02, 0, 1]), np.zeros(3), Stabilisation.BY_POSE, (0.1, 0.06))
    rates = [follower.steer(sight, number / 30, 0, FollowerSettings()) for number in range(600)]
    assert all(-0.15 < yaw < 0 for yaw, _ in rates)


def test_the_rate_is_fed_forward_with_the_signs_of_rep_103():
    # Turning about the optical y carries the line to the right, and about x upwards.
    sight = Sight(np.array([0, 0, 1.0]), np.array([0.1, 0.2, 0]), Stabilisation.BY_POSE, (1, 0.6))
    assert Follower().steer(sight, 0, 0, FollowerSettings()) == pytest.approx((-0.2, -0.1))


@pytest.mark.parametrize("has_pose", [False, True])
def test_the_line_of_sight_is_free_of_the_gimbals_own_turning(has_pose):
    scenario = Scenario(first_offset=0.4, has_pose=has_pose)
    for record in fly(scenario, 3)[20:]:
        sight, offset = record.location.sight, record.place - scenario.camera(0)
        assert math.hypot(*sight.angular_velocity) == pytest.approx(6.2 / 56, abs=0.01)
        assert sight.stabilisation is (Stabilisation.BY_POSE if has_pose else Stabilisation.BY_PICTURE)
        if has_pose:
            assert record.location.stabilised_direction == pytest.approx(offset / 56, abs=0.02)
