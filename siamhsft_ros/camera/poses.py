"""The camera's pose at a frame's stamp, from poses that come at their own pace."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from siamhsft_ros.camera.lens import Lens
from siamhsft_ros.camera.rotations import from_quaternion, from_rotation_vector, to_rotation_vector
from siamhsft_ros.core.boxes import Array

KEPT = 4000  # poses: ten seconds at 400 Hz
RESTART_SECONDS = 1.0  # a stamp this far back is a clock that was set, or a bag that loops
RATE_SECONDS = 0.1  # the stretch whose mean rate is carried on past the newest pose
ANGULAR_ACCELERATION = 1.0  # rad/s², that such a guess may miss
JITTER_MEMORY = 10.0  # seconds
MOST_JITTER = 0.015  # of the picture's width, up to which a pose can say how the picture moves
FARTHEST = 1e8  # metres; leaves room for earth-centred and UTM coordinates


@dataclass(frozen=True)
class CameraPose:
    frame_id: str  # of the fixed frame, whose z is up
    position: Array
    orientation: Array  # 3 x 3, from the optical frame to the fixed one
    jitter: Array  # 6 x 6: the covariance of what changes at random from pose to pose, in attitude and position
    interval: float  # seconds between poses
    guess_error: float = 0.0  # radians, from going beyond the newest pose

    @cached_property
    def attitude_jitter(self) -> float:
        """Radians, about the worst axis."""
        return math.sqrt(max(np.linalg.eigvalsh(self.jitter[:3, :3])[-1], 0))

    def is_steady_for(self, lens: Lens) -> bool:
        return self.attitude_jitter < MOST_JITTER * lens.size[0] / lens.focal_length


@dataclass(frozen=True)
class _Sample:
    stamp: float
    position: Array
    orientation: Array

    def change_to(self, later: "_Sample") -> Array:
        """The turn and the shift, in the fixed frame."""
        turn = to_rotation_vector(later.orientation @ self.orientation.T)
        return np.concatenate([turn, later.position - self.position])


class _Jitter:
    """Measures noise by third differences, which cancel a steady turn and a steady acceleration."""

    def __init__(self) -> None:
        self.covariance = np.zeros((6, 6))
        self.interval = 0.0
        self._changes: deque[tuple[float, Array]] = deque(maxlen=3)
        self._count = 0

    def add(self, seconds: float, change: Array) -> None:
        self._changes.append((seconds, change))
        if len(self._changes) < 3:
            return
        (first, _), (second, _), (third, _) = self._changes
        early, late = 1 / (first + second), 1 / (second + third)
        weights = early / first, -(early + late) / second, late / third
        difference = sum(weight * change for weight, (_, change) in zip(weights, self._changes, strict=True))
        noise_gain = sum((one - other) ** 2 for one, other in pairwise((0, *weights, 0)))
        self._count += 1
        gain = max(1 / self._count, min(seconds, RESTART_SECONDS) / JITTER_MEMORY)
        self.covariance = self.covariance + gain * (np.outer(difference, difference) / noise_gain - self.covariance)
        self.interval += gain * (min(seconds, RESTART_SECONDS) - self.interval)


class PoseHistory:
    def __init__(self, timeout: float) -> None:
        """`timeout`: the most seconds between a frame and the nearest pose."""
        self._timeout = timeout
        self._samples: deque[_Sample] = deque(maxlen=KEPT)
        self._frame_id = ""
        self._jitter = _Jitter()

    def __bool__(self) -> bool:
        return bool(self._samples)

    def add(self, stamp: float, frame_id: str, position: Sequence[float], quaternion: Sequence[float]) -> None:
        """The quaternion is x, y, z, w."""
        if not (math.hypot(*position) < FARTHEST and 0.9 < math.hypot(*quaternion) < 1.1):
            raise ValueError("its position is not finite, or its orientation is not a unit quaternion")
        samples = self._samples
        if samples and (frame_id != self._frame_id or stamp < samples[-1].stamp - RESTART_SECONDS):
            samples.clear()
            self._jitter = _Jitter()
        if samples and stamp <= samples[-1].stamp:
            return
        sample = _Sample(stamp, np.array(position, float), from_quaternion(quaternion))
        if samples:
            self._jitter.add(stamp - samples[-1].stamp, samples[-1].change_to(sample))
        samples.append(sample)
        self._frame_id = frame_id

    def at(self, stamp: float) -> CameraPose:
        """A ValueError says why there is none."""
        samples, index = self._samples, self._index(stamp)
        nearest = min(
            (samples[i] for i in (index - 1, index) if 0 <= i < len(samples)), key=lambda s: abs(s.stamp - stamp)
        )
        if abs(gap := stamp - nearest.stamp) > self._timeout:
            if gap > 0:
                raise ValueError(f"the pose is stale: the last is {gap:.1f} s older than the frame")
            raise ValueError(f"the nearest pose is {-gap:.1f} s newer than the frame; stamp both by one clock")
        if index == len(samples):
            first, last = samples[max(self._index(nearest.stamp - RATE_SECONDS) - 1, 0)], nearest
        else:
            first, last = samples[max(index - 1, 0)], samples[index]
        span = last.stamp - first.stamp
        change = first.change_to(last) * gap / span if abs(gap) <= 3 * span and span else np.zeros(6)
        return CameraPose(
            self._frame_id,
            nearest.position + change[3:],
            from_rotation_vector(change[:3]) @ nearest.orientation,
            self._jitter.covariance,
            self._jitter.interval,
            ANGULAR_ACCELERATION * gap**2 / 2,
        )

    def _index(self, stamp: float) -> int:
        return bisect_left(self._samples, stamp, key=lambda sample: sample.stamp)
