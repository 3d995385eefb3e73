import math
from dataclasses import replace

import numpy as np
import pytest
from steering import Scenario, fly

from siamhsft_ros.camera.poses import CameraPose
from siamhsft_ros.guidance.ground import WITHIN_95, GroundFilter, GroundSettings, measure
from siamhsft_ros.simulation.gimbal import SimulatedGimbal

DEGREE = math.radians(1)


def flown(seconds, **changes):
    return fly(Scenario(50, has_pose=True, **changes), seconds)


def point_seen(degrees_down, height=50.0, **settings):
    """A point on the ground, due north."""
    orientation = SimulatedGimbal(math.pi / 2, degrees_down * DEGREE, 1).orientation
    pose = CameraPose("map", np.array([10, 20, height]), orientation, np.zeros((6, 6)), 0.03)
    return measure(np.array([0, 0, 1.0]), np.full(2, 1e-5), 0, pose, 0.03, GroundSettings(**settings))


def is_inside(record):
    error = (record.location.fix.position - record.place)[:2]
    return error @ np.linalg.solve(record.location.fix.position_covariance[:2, :2], error) < WITHIN_95


def test_a_worked_example_and_what_one_degree_costs():
    seen = point_seen(30, height=150, ground_height=100)
    assert seen.place == pytest.approx([10, 20 + 50 * math.sqrt(3), 100], abs=0.01)
    assert np.sqrt(np.diag(seen.bias)) == pytest.approx([1.75, 3.5], abs=0.01)
    assert point_seen(90).place == pytest.approx([10, 20, 0])
    assert point_seen(45, height_error=3, attitude_error=0).bias[1, 1] == pytest.approx(9, abs=0.01)


@pytest.mark.parametrize(
    ("degrees", "height", "reason"),
    [(3, 50, "3.0 degrees below the horizon"), (-10, 50, "above the horizon"), (45, -2, "not above ground_height")],
)
def test_no_place_is_given_where_none_can_be_told(degrees, height, reason):
    with pytest.raises(ValueError, match=reason):
        point_seen(degrees, height)


@pytest.mark.parametrize(
    ("body", "metres"),
    [((1.8, 4.5, 1.5), 0.8), ((0.5, 0.5, 1.8), 0.3), ((4.5, 1.8, 1.5), 1), ((1.8, 4.5, 0), 0.5), ((1.5, 1.5, 6), 1)],
    ids=["car", "person", "car from behind", "flat", "tall"],
)
def test_the_place_is_where_the_target_meets_the_ground(body, metres):
    camera = {"camera": lambda seconds: np.array([2 * seconds, 0, 28])}
    for record in flown(3, body=body, **camera)[45:]:
        assert math.dist(record.location.fix.position, record.place) < metres
        assert math.dist(record.location.fix.velocity, record.velocity) < 0.6


def test_a_target_stated_to_be_flat_is_placed_where_its_centre_points():
    record = flown(2, body=(1.8, 4.5, 1.5), ground=GroundSettings(target_height=0))[-1]
    assert record.location.fix.position - record.place == pytest.approx([0.75 * 48.5 / 28, 0.3, 0], abs=0.3)


def test_the_ellipse_is_honest_about_noise_that_averages_out():
    random = np.random.default_rng(0)
    records = flown(40, body=(1.8, 4.5, 0), attitude_error=lambda _: random.normal(0, DEGREE, 3))
    assert 0.9 < np.mean([is_inside(record) for record in records]) < 0.99
    assert np.mean([math.dist(record.location.fix.position, record.place) for record in records]) < 1


def test_the_ellipse_is_honest_about_an_error_that_lasts():
    offsets = np.random.default_rng(0).normal(0, DEGREE, (100, 3))
    inside = [is_inside(flown(1, fps=10, attitude_error=lambda _, offset=offset: offset)[-1]) for offset in offsets]
    assert 0.9 <= np.mean(inside) <= 0.99


def test_an_unseen_target_has_a_range_but_no_fix():
    for record in flown(3, hidden=(2, 9))[61:]:
        assert record.location.fix is None and record.location.range == pytest.approx(56, abs=2)


def test_a_jump_of_the_poses_frame_is_not_taken_for_speed():
    seen = point_seen(45)
    ground = GroundFilter(0, seen)
    for number in range(1, 30):
        ground.update(number / 30, replace(seen, place=seen.place + [100 * (number > 20), 0, 0]))
    fix = ground.fix(GroundSettings())
    assert fix.position == pytest.approx(seen.place + [100, 0, 0]) and math.hypot(*fix.velocity) < 0.01
