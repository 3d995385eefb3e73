"""What the tracker last said, and whether that is still true."""

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.result import Result, State
from siamhsft_ros.mavlink.clocks import ImageClock

STALE_BOX_SECONDS = 0.9  # since its arrival
STALE_GROUND_SECONDS = 0.5
OLDEST_GROUND_SECONDS = 1.5  # since the exposure
LARGEST_VALUE = 1e30  # MAVLink's floats have 32 bits


class SeenFrame(NamedTuple):
    stamp: float
    size: tuple[int, int]
    rate: float = 0.0
    handle: Any = None  # by which the tracker knows the frame


class GroundFix(NamedTuple):
    """The target in the ENU world of the camera's pose."""

    stamp: float
    position: Array
    velocity: Array
    position_covariance: Array  # 3 x 3
    velocity_covariance: Array

    @property
    def horizontal_error(self) -> float:
        return widest_deviation(self.position_covariance)

    @property
    def vertical_error(self) -> float:
        return math.sqrt(abs(self.position_covariance[2, 2]))


def widest_deviation(covariance: Array) -> float:
    """The standard deviation along the long axis of the horizontal ellipse."""
    return math.sqrt(np.abs(np.linalg.eigvalsh(covariance[:2, :2])).max())


class Target:
    def __init__(self) -> None:
        self.id = ""
        self.dead_input = ""  # why nothing may steer by the picture, although it is tracked
        self.ground_problem = ""  # why the tracker gives no position
        self.image_clock = ImageClock()
        self.stamp_lag = 0.0  # seconds from an exposure to its image's stamp
        self._result = Result()
        self._frames: deque[tuple[float, SeenFrame]] = deque(maxlen=2000)
        self._heard_at = self._located_at = -math.inf
        self._ground: GroundFix | None = None
        self._tracked_since = math.inf  # the first stamp of this stretch of tracking

    def update(self, target_id: str, result: Result, frame: SeenFrame | None, time: float, now: float) -> None:
        """`frame` is None while the camera is stalled. `time` is the arrival by the clock that stamps poses."""
        if target_id != self.id or result.state is not State.TRACKING:
            self._tracked_since = math.inf
        self.id, self._result, self._heard_at = target_id, result, now
        if not frame:
            self._frames.clear()
            return
        self._frames.append((now, frame))
        self.image_clock.observe(frame.stamp, time)
        if result.state is State.TRACKING:
            self._tracked_since = min(self._tracked_since, frame.stamp)

    def locate(self, fix: GroundFix, now: float) -> None:
        is_sendable = all((np.abs(part) < LARGEST_VALUE).all() for part in fix)
        self._ground, self._located_at = fix if is_sendable else None, now

    @property
    def newest_frame(self) -> SeenFrame | None:
        return self._frames[-1][1] if self._frames else None

    def frame_at(self, now: float) -> SeenFrame | None:
        """The one that arrived nearest to then."""
        return min(self._frames, key=lambda entry: abs(entry[0] - now))[1] if self._frames else None

    def is_heard(self, now: float) -> bool:
        return now - self._heard_at < STALE_BOX_SECONDS

    def exists(self, now: float) -> bool:
        return self._result.state is not State.IDLE and self.is_heard(now)

    def is_tracked(self, now: float) -> bool:
        return self._result.state is State.TRACKING and self.is_heard(now) and bool(self._frames)

    def corners(self, now: float) -> list[float] | None:
        """Left, top, right and bottom, from 0 to 1, while the box is on the target."""
        if not (self.is_tracked(now) and self.newest_frame):
            return None
        x, y, width, height = self._result.box
        return np.clip(np.array([x, y, x + width, y + height]) / np.tile(self.newest_frame.size, 2), 0, 1).tolist()

    def ground(self, time: float, now: float) -> GroundFix | None:
        """Where the target is at that time, while it is tracked. The video's delay is made up for."""
        fix, stamp = self._ground, self.image_clock.stamp_at(time) + self.stamp_lag
        if not (fix and self.is_tracked(now)) or self.dead_input or fix.stamp < self._tracked_since:
            return None
        if now - self._located_at > STALE_GROUND_SECONDS or abs(stamp - fix.stamp) > OLDEST_GROUND_SECONDS:
            return None
        return fix._replace(stamp=stamp, position=fix.position + fix.velocity * (stamp - fix.stamp))
