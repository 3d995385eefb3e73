"""The tracker over water, where only the pose can say how the camera turns."""

import math

import cv2
import numpy as np
import pytest
from helpers import overlap

from siamhsft_ros import State
from siamhsft_ros.camera.context import Camera
from siamhsft_ros.camera.lens import Lens
from siamhsft_ros.camera.rotations import from_rotation_vector
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.simulation.gimbal import SimulatedGimbal

LENS = Lens.from_fov((640, 360), math.radians(60))
AHEAD = SimulatedGimbal(0, 0.5, 1).orientation
BOAT = np.array([(-22, -9), (14, -9), (26, 0), (14, 9), (-22, 9)])


def sea(number, orientation, has_pose=True):
    """Waves that differ in every frame, and a boat that lies still. Also gives the boat's box."""
    waves = np.random.default_rng(number).integers(0, 40, (45, 40, 1), np.uint8)
    pixels = cv2.resize(waves + np.uint8([120, 85, 40]), LENS.size, interpolation=cv2.INTER_CUBIC)
    x, y = LENS.pixel(AHEAD[:, 2] @ orientation)
    cv2.fillConvexPoly(pixels, np.rint(BOAT + [x, y]).astype(np.int32), (240, 240, 240), cv2.LINE_AA)
    cv2.rectangle(pixels, (round(x) - 12, round(y) - 5), (round(x) + 4, round(y) + 5), (40, 40, 190), cv2.FILLED)
    return Frame(pixels, None, LENS.focal_length, orientation if has_pose else None), (x - 22, y - 9, 48, 18)


@pytest.mark.parametrize("turn", [(0, 0.2, 0), (-0.15, 0, 0), (0.1, -0.1, 0.3)])
def test_a_turn_over_water_is_no_cut_and_moves_the_target_exactly(turn):
    first, second = AHEAD @ from_rotation_vector(np.array([0, 0.3, 0])), AHEAD @ from_rotation_vector(np.array(turn))
    before, after = (complex(*LENS.pixel(AHEAD[:, 2] @ orientation)) for orientation in (first, second))
    context = Camera(sea(0, first)[0], None).advance(sea(1, second)[0], None, before)
    assert context.shot == 0 and context.motion(before) == pytest.approx(after)
    assert np.angle(context.motion.linear) == pytest.approx(-turn[2], abs=0.03)


def held_through_slews(tracker, has_pose):
    """To and fro at 6 rad/s, then right off the boat and back."""
    pans = [0] * 10 + [0.2, 0.4, 0.2, 0, -0.2, -0.4, -0.2, 0, 0.2, 0.4, 0.6, 0.8, 1, 1, 1, 0.8, 0.6, 0.4, 0.2, 0, 0]
    tracker.init(*sea(0, AHEAD, has_pose))
    held = []
    for number, pan in enumerate(pans, 1):
        frame, box = sea(number, SimulatedGimbal(pan, 0.5, 1).orientation, has_pose)
        result = tracker.update(frame)
        if abs(pan) < 0.5:
            held.append(result.state is State.TRACKING and overlap(result.box, box) > 0.5)
    return held


def test_a_fast_slew_over_water_loses_nothing(tracker):
    assert all(held_through_slews(tracker, has_pose=True))
    assert not all(held_through_slews(tracker, has_pose=False))
