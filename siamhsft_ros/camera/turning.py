"""From the camera's turn to the picture's motion, and back.

A turn is a 3 x 3 matrix that takes rays of the later frame to the earlier frame's.
"""

import numpy as np

from siamhsft_ros.camera.lens import Lens
from siamhsft_ros.camera.rotations import best_rotation, unit
from siamhsft_ros.camera.similarity import Similarity
from siamhsft_ros.core.boxes import Array, Point

SPREAD = 0.28  # of the picture, from its centre: where the points that registration follows lie on average
LEAST_FORWARD = 0.3  # of a unit ray; further aside, a flat picture stretches without bound


def turn_shown_by(motion: Similarity, earlier: Lens, later: Lens) -> Array:
    width, height = later.size
    points = [complex(width * (0.5 + x), height * (0.5 + y)) for x in (-SPREAD, SPREAD) for y in (-SPREAD, SPREAD)]
    before = list(map(motion.inverse(), points))
    return best_rotation(later.rays(np.array(points).view(float)), earlier.rays(np.array(before).view(float)))


def motion_caused_by(turn: Array, focal_length: float, size: tuple[int, int], place: Point) -> Similarity | None:
    """Exact at that place of the earlier picture, or else at its centre. None if the camera has turned right away."""
    centre = complex(*size) / 2
    for start in (place, centre):
        offset = (start - centre) / focal_length
        ray = unit(np.array([offset.real, offset.imag, 1]))
        right, down, forward = (ray @ turn).tolist()
        if min(ray[2], forward) > LEAST_FORWARD:
            roll = complex(turn[0, 0] + turn[1, 1], turn[0, 1] - turn[1, 0])
            linear = roll / abs(roll)
            return Similarity(linear, centre + focal_length * complex(right, down) / forward - linear * start)
    return None
