"""Rotations in space, as 3 x 3 matrices."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array


def unit(vector: Array) -> Array:
    return vector / math.hypot(*vector)


def cross_matrix(vector: Array) -> Array:
    """Its product with b is the cross product of the vector and b, many times faster than numpy's."""
    x, y, z = vector.tolist()
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def from_rotation_vector(vector: Array) -> Array:
    """The vector lies along the axis, and its length is the angle."""
    return cv2.Rodrigues(vector)[0]


def to_rotation_vector(rotation: Array) -> Array:
    *axis, w = to_quaternion(rotation)
    sine = math.hypot(*axis)
    return np.array(axis) * (2 * math.atan2(sine, w) / sine if sine else 0.0)


def from_quaternion(quaternion: Sequence[float]) -> Array:
    """From x, y, z, w, of any length but zero."""
    *axis, w = unit(np.array(quaternion))
    cross = cross_matrix(np.array(axis))
    return np.eye(3) + 2 * w * cross + 2 * cross @ cross


def to_quaternion(rotation: Array) -> tuple[float, float, float, float]:
    """x, y, z, w, with w at least 0."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    # Each row is the quaternion times one of its own parts. The largest part loses the least precision.
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    x, y, z, w = rows[max(range(4), key=lambda part: rows[part][part])]
    length = math.copysign(math.hypot(x, y, z, w), w)
    return x / length, y / length, z / length, w / length


def turn_between(start: Array, end: Array) -> Array:
    """The shortest rotation vector that takes one unit vector to another."""
    axis = cross_matrix(start) @ end
    sine = math.hypot(*axis)
    return axis * (math.atan2(sine, start @ end) / sine) if sine else axis


def best_rotation(sources: Array, targets: Array) -> Array:
    """The one that takes rows of unit vectors closest to their targets (Kabsch's method)."""
    left, _, right = np.linalg.svd(targets.T @ sources)
    left[:, 2] *= np.linalg.det(left @ right)
    return left @ right
