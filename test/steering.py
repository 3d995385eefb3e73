"""The locator and the follower in closed loop on simulated time, with geometry in place of pictures."""

import math
from collections import deque
from dataclasses import dataclass, field
from types import SimpleNamespace

import cv2
import numpy as np

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.camera.lens import Lens
from siamhsft_ros.camera.poses import PoseHistory
from siamhsft_ros.camera.rotations import from_rotation_vector, to_quaternion
from siamhsft_ros.camera.similarity import Similarity
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.core.result import Result, State
from siamhsft_ros.guidance.follower import STOPPED, Follower, FollowerSettings
from siamhsft_ros.guidance.ground import GroundSettings
from siamhsft_ros.guidance.locator import Locator
from siamhsft_ros.simulation.gimbal import SimulatedGimbal

SIZE = 640, 360
GRID = np.array([(x, y, 1) for x in np.linspace(50, 590, 7) for y in np.linspace(50, 310, 4)])
CORNERS = np.array(list(np.ndindex(2, 2, 2))) - [0.5, 0.5, 0]
FRAME = Frame(np.zeros((*SIZE[::-1], 3), np.uint8))


@dataclass
class Scenario:
    """A target 56 m from the camera, which drives north at `speed` and turns at `turn_rate`."""

    fov_degrees: float = 20
    speed: float = 6.2  # 0.11 rad/s
    turn_rate: float = 0.11  # as fast as that, it circles the camera
    body: tuple = (1.8, 4.5, 1.5)
    camera: object = lambda seconds: np.array([0, 0, 28.0])
    first_offset: float = 0.1  # of the picture's width
    fps: int = 30
    delay: float = 0.05
    stamps_show_delay: bool = True
    has_pose: bool = False
    has_scenery: bool = True
    picture_gain: float = 1  # of the scenery's motion, as measured; 0 if the target fills the picture
    attitude_error: object = lambda seconds: np.zeros(3)
    hidden: tuple = (math.inf, math.inf)  # from and until, wholly. The box is cut short before.
    follower: FollowerSettings = field(default_factory=FollowerSettings)
    ground: GroundSettings = field(default_factory=GroundSettings)

    def target(self, seconds):
        angle, run = self.turn_rate * seconds, self.speed * seconds
        along, aside = run * np.sinc(angle / math.pi), run * math.sin(angle / 2) * np.sinc(angle / 2 / math.pi)
        return np.array([48.5 - aside, along, 0])

    def corners(self, seconds):
        """Of the part that shows."""
        shown = np.clip((self.hidden[0] - seconds) / 0.6, 0.1, 1) if seconds < self.hidden[0] else 1
        corners = CORNERS.copy()
        corners[:, 1] = (corners[:, 1] + 0.5) * shown - 0.5
        return self.target(seconds) + corners * self.body @ from_rotation_vector(
            np.array([0, 0, -self.turn_rate * seconds])
        )


def fly(scenario, seconds):
    """One record for each frame."""
    lens, step = Lens.from_fov(SIZE, math.radians(scenario.fov_degrees)), 1 / scenario.fps
    east, north, up = scenario.target(0) - scenario.camera(0)
    pan = math.atan2(north, east) + scenario.first_offset * lens.fov[0]
    gimbal = SimulatedGimbal(pan, math.atan2(-up, math.hypot(east, north)), 0.12)
    locator, follower, poses, random = Locator(), Follower(), PoseHistory(0.3), np.random.default_rng(1)
    in_transit, rates, last_ground, records = deque(), STOPPED, None, []
    for now in np.arange(0, seconds, step):
        position, orientation = scenario.camera(now), gimbal.orientation
        projection = lens.matrix @ orientation.T @ np.column_stack([np.eye(3), -position])
        pixels = cv2.perspectiveTransform(np.array([[*scenario.corners(now), scenario.target(now)]]), projection)[0]
        low, high = pixels[:8].min(0), pixels[:8].max(0)
        error = (low + high - SIZE) / 2
        seen = not scenario.hidden[0] <= now < scenario.hidden[1] and (abs(error) < np.divide(SIZE, 2)).all()
        result = Result((*low + random.normal(0, 1, 2), *high - low), 1, State.TRACKING if seen else State.COASTING)
        ground = projection[:, [0, 1, 3]]
        measured = scenario.has_scenery and last_ground is not None
        motion = _similarity(ground @ np.linalg.inv(last_ground)) if measured else Similarity()
        motion = Similarity(1 + scenario.picture_gain * (motion.linear - 1), scenario.picture_gain * motion.shift)
        last_ground = ground
        stated = from_rotation_vector(scenario.attitude_error(now)) @ orientation
        poses.add(now, "map", position, to_quaternion(stated))
        record = SimpleNamespace(time=now, error=error, seen=seen, place=scenario.target(now), location=None)
        record.velocity = (scenario.target(now + 0.01) - scenario.target(now - 0.01)) / 0.02
        in_transit.append((record, result, FrameContext(FRAME, now, step, step, 0, motion, measured)))

        while in_transit and in_transit[0][0].time + scenario.delay <= now + 1e-9:
            record, result, context = in_transit.popleft()
            stamp = record.time if scenario.stamps_show_delay else now
            pose = poses.at(stamp) if scenario.has_pose else None
            record.location = locator.update(result, context, lens, pose, scenario.ground)
            record.rates = rates = follower.steer(record.location.sight, now, now - stamp, scenario.follower) or STOPPED
            records.append(record)
        gimbal.step(step, *rates)
    return records


def _similarity(homography):
    moved = GRID @ homography.T
    before, after = GRID[:, :2] @ [1, 1j], moved[:, :2] / moved[:, 2:] @ [1, 1j]
    return Similarity(*map(complex, np.polyfit(before, after, 1)))


def errors(records, start=0, end=math.inf):
    """Pixels off the centre."""
    return np.array([math.hypot(*record.error) for record in records if start <= record.time < end])
