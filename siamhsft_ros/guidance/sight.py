"""What guidance says about a frame, and what the follower steers by."""

from dataclasses import dataclass
from enum import IntEnum

from siamhsft_ros.core.boxes import Array


class Stabilisation(IntEnum):
    UNSTABILISED = 0
    BY_PICTURE = 1
    BY_POSE = 2


@dataclass(frozen=True)
class Sight:
    """Vectors are in the optical frame."""

    direction: Array
    angular_velocity: Array  # of that direction, with the camera's own turning taken out
    stabilisation: Stabilisation
    fov: tuple[float, float]
    is_seen: bool = True  # or else predicted
    unseen_seconds: float = 0.0
