import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siamhsft_ros.camera.poses import PoseHistory
from siamhsft_ros.camera.rotations import from_quaternion, from_rotation_vector, to_quaternion, to_rotation_vector


def yawed(angle):
    return 0, 0, math.sin(angle / 2), math.cos(angle / 2)


def turning(stamps, noise=0.0):
    """At 1 rad/s, and 2 m/s to the east."""
    history, random = PoseHistory(0.3), np.random.default_rng(0)
    for stamp in stamps:
        history.add(stamp, "map", (2 * stamp, 0, 30), yawed(stamp + random.normal(0, noise)))
    return history


@given(st.tuples(*[st.floats(-1.8, 1.8)] * 3))
def test_rotations_come_back_from_each_form(vector):
    rotation = from_rotation_vector(np.array(vector))
    assert from_quaternion(to_quaternion(rotation)) == pytest.approx(rotation, abs=1e-9)
    assert to_rotation_vector(rotation) == pytest.approx(vector, abs=1e-9)


@pytest.mark.parametrize("stamp", [2.0, 2.53, 3.14, 3.9, 4.1])
def test_the_pose_is_that_of_the_stamp(stamp):
    pose = turning(np.arange(2, 4, 0.1)).at(stamp)
    assert pose.position == pytest.approx([2 * stamp, 0, 30])
    assert pose.orientation == pytest.approx(from_quaternion(yawed(stamp)))


@pytest.mark.parametrize(("stamp", "reason"), [(7, "stale"), (3.5, "stale"), (0, "one clock")])
def test_a_pose_far_from_the_stamp_is_refused(stamp, reason):
    with pytest.raises(ValueError, match=reason):
        turning([2.9, 3, 5, 5.1]).at(stamp)


@pytest.mark.parametrize(("position", "quaternion"), [((0, 0, math.nan), yawed(0)), ((0, 0, 1), (0, 0, 0, 0))])
def test_a_malformed_pose_is_refused(position, quaternion):
    with pytest.raises(ValueError, match="not finite"):
        PoseHistory(0.3).add(1, "map", position, quaternion)


def test_a_bag_that_loops_starts_a_new_history():
    assert turning([50, 50.1, 1, 1.1, 1.05, 1.1, 1.2]).at(1.15).position[0] == pytest.approx(2.3)


@pytest.mark.parametrize("noise", [0, 0.02])
def test_jitter_is_told_from_motion_at_any_pace(noise):
    stamps = np.cumsum(np.random.default_rng(1).uniform(0.005, 0.03, 600))
    assert turning(stamps, noise).at(stamps[-1]).attitude_jitter == pytest.approx(noise, abs=0.002)
