"""The target's place and velocity on flat ground."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from siamhsft_ros.camera.poses import CameraPose
from siamhsft_ros.camera.rotations import cross_matrix
from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.schema import Schema

ACCELERATION = 1.0  # m/s², one deviation: how hard a target turns or brakes,
MANOEUVRE_SECONDS = 4.0  # and for how long
WANDER = 0.2  # m/s by which its velocity changes in one second besides
FIRST_SPEED = 15.0  # m/s: how fast a target may be when it is first seen
BOX_JITTER = 0.06  # of a box's side, by which its centre is off at random
BOX_BIAS = 0.04  # and by which it stays off
MISFIT_WEIGHT = 3.0  # on an unusual size, since that error lasts many frames
FOOTPRINT_DEPTHS = (1 / 3, 1.5, 3.0)  # in widths: the least that a footprint has, the most assumed, and the most
TALLEST = 4.0  # widths
HEIGHT_DOUBT = 0.6  # one deviation, as a share of the height that is assumed
DRIFT_SECONDS = 2.0  # in which a lasting error may change by as much again, and pass for velocity
JUMP = 50.0  # squared deviations of surprise, from which the target or the pose's frame has jumped
WITHIN_95 = 5.991  # squared deviations, in two dimensions
MIN_CLEARANCE = 0.1  # metres of the camera above the ground


class GroundSettings(Schema):
    ground_height: float = Field(0.0, ge=-1e4, le=1e4, description="The ground's z in the pose's frame, in metres.")
    height_error: float = Field(
        0.0, ge=0, le=1000, description="Metres, one deviation, by which the camera's height above it may be wrong."
    )
    attitude_error: float = Field(
        0.0175, ge=0, le=0.5, description="Radians about each axis, one deviation, by which the pose may be wrong."
    )
    target_height: float = Field(
        1.0, ge=0, le=100, description="Metres: how tall a target is, unless its box says otherwise; 0 means flat."
    )
    min_depression: float = Field(
        0.1, ge=0.01, le=1.5, description="Radians below the horizon, under which there is no ground position."
    )


@dataclass(frozen=True)
class Measurement:
    place: Array  # x, y, z of the middle of the target's footprint
    middle: Array  # of its body, where the box's centre points
    noise: Array  # 2 x 2: the covariance of the errors that average out over frames
    bias: Array  # and of those that do not


@dataclass(frozen=True)
class GroundFix:
    position: Array  # x, y, z in the pose's frame
    velocity: Array
    position_covariance: Array  # 3 x 3
    velocity_covariance: Array

    @property
    def ellipse(self) -> tuple[float, float, float]:
        """That holds the target 95% of the time: its half length, its half width, and its angle from x."""
        (least, most), axes = np.linalg.eigh(self.position_covariance[:2, :2])
        return math.sqrt(WITHIN_95 * most), math.sqrt(WITHIN_95 * least), math.atan2(axes[1, 1], axes[0, 1])


def measure(
    ray: Array, angular_size: Array, misfit: float, pose: CameraPose, step: float, settings: GroundSettings
) -> Measurement:
    """Where a box meets the ground. A ValueError says why that cannot be told.

    ray: through the box's centre, in the optical frame.
    misfit: the angle by which the box is unusually small or large.
    step: seconds between frames.
    """
    direction, clearance = pose.orientation @ ray, pose.position[2] - settings.ground_height
    if clearance < MIN_CLEARANCE:
        raise ValueError(f"the camera, at z = {pose.position[2]:.1f} m, is not above ground_height")
    if (sine := -direction[2]) < math.sin(settings.min_depression):
        degrees = math.degrees(math.asin(min(abs(sine), 1)))
        raise ValueError(
            f"the target is {degrees:.1f} degrees {'below' if sine > 0 else 'above'} the horizon, "
            f"and must be {math.degrees(settings.min_depression):.1f} below it"
        )
    height = _height(angular_size * clearance / sine, direction, pose, settings.target_height)
    distance = (clearance - min(height, clearance) / 2) / sine
    middle = pose.position + distance * direction

    # How the place moves with the camera's position, with its attitude, and with an angle off the ray.
    by_position = np.column_stack([np.eye(2), direction[:2] / sine])
    by_attitude = -distance * by_position @ cross_matrix(direction)
    by_pose = np.hstack([by_attitude, by_position])
    per_angle, per_height = by_attitude @ by_attitude.T, np.outer(by_position[:, 2], by_position[:, 2])

    side = math.sqrt(angular_size.prod())
    frames_per_pose = max(pose.interval / step, 1)
    noise = frames_per_pose * by_pose @ pose.jitter @ by_pose.T
    noise += ((BOX_JITTER * side) ** 2 + (MISFIT_WEIGHT * misfit) ** 2 + pose.guess_error**2) * per_angle
    # Whatever part of the stated error does not show as jitter is taken to last.
    lasting = max(settings.attitude_error**2 - pose.attitude_jitter**2, 0)
    bias = (lasting + (BOX_BIAS * side) ** 2 + (misfit / 2) ** 2) * per_angle
    bias += (settings.height_error**2 + (HEIGHT_DOUBT * height / 2) ** 2) * per_height
    return Measurement(np.array([middle[0], middle[1], settings.ground_height]), middle, noise, bias)


def _height(size: Array, direction: Array, pose: CameraPose, usual_height: float) -> float:
    """A box shows the footprint's depth and the body's height together. `size` is in metres, across the ray."""
    sine, cosine = -direction[2], math.hypot(direction[0], direction[1])
    level = np.array([direction[1], -direction[0], 0]) @ pose.orientation[:, :2]  # the horizon's run in the picture
    if not usual_height or cosine < 1e-3 or not level.any():
        return 0.0
    shares = level**2 / (level @ level)
    width, extent = shares @ size, shares @ size[::-1]
    most, likely, least = (max(extent - depth * width * sine, 0) / cosine for depth in FOOTPRINT_DEPTHS)
    return max(min(usual_height, (least + most) / 2), min(likely, TALLEST * width))


class GroundFilter:
    """A Kalman filter of place, velocity and a fading acceleration (Singer's model), so that it keeps up in a bend.

    Errors that last are kept out of it, and added to what it reports.
    """

    def __init__(self, time: float, first: Measurement) -> None:
        self._start(time, first)

    def _start(self, time: float, first: Measurement) -> None:
        self._time, self._last = time, first
        self._state = np.append(first.place[:2], np.zeros(4))
        self._covariance = np.diag(np.repeat([0, FIRST_SPEED**2, ACCELERATION**2], 2))
        self._covariance[:2, :2] = first.noise

    def update(self, time: float, measured: Measurement) -> None:
        transition, noise = _motion_model(time - self._time)
        state = transition @ self._state
        covariance = transition @ self._covariance @ transition.T + noise
        error, spread = measured.place[:2] - state[:2], covariance[:2, :2] + measured.noise
        if error @ np.linalg.solve(spread + measured.bias, error) > JUMP:
            self._start(time, measured)
            return
        gain = np.linalg.solve(spread, covariance[:2]).T
        covariance -= gain @ covariance[:2]
        self._time, self._last = time, measured
        self._state, self._covariance = state + gain @ error, (covariance + covariance.T) / 2

    def fix(self, settings: GroundSettings) -> GroundFix:
        position_covariance, velocity_covariance = np.zeros((2, 3, 3))
        position_covariance[:2, :2] = self._covariance[:2, :2] + self._last.bias
        velocity_covariance[:2, :2] = self._covariance[2:4, 2:4] + self._last.bias / DRIFT_SECONDS**2
        # The height is assumed, not measured. A floor keeps both matrices invertible for those who fuse them.
        position_covariance[2, 2], velocity_covariance[2, 2] = max(settings.height_error**2, 0.01), 0.01
        position, velocity = np.append(self._state[:2], self._last.place[2]), np.append(self._state[2:4], 0)
        return GroundFix(position, velocity, position_covariance, velocity_covariance)


def _motion_model(step: float) -> tuple[Array, Array]:
    """The transition over that many seconds, and the covariance that it adds."""
    fading = math.exp(-step / MANOEUVRE_SECONDS)
    gained = MANOEUVRE_SECONDS * (1 - fading)  # velocity, for each unit of acceleration
    transition = [[1, step, MANOEUVRE_SECONDS * (step - gained)], [0, 1, gained], [0, 0, fading]]
    manoeuvre, wander = np.array([step**2 / 6, step / 2, 1]), np.array([step / 2, 1, 0])
    noise = ACCELERATION**2 * (1 - fading**2) * np.outer(manoeuvre, manoeuvre)
    noise += WANDER**2 * step * np.outer(wander, wander)
    return _for_both_axes(np.array(transition)), _for_both_axes(noise)


def _for_both_axes(matrix: Array) -> Array:
    both = np.zeros((6, 6))
    both[::2, ::2] = both[1::2, 1::2] = matrix
    return both
