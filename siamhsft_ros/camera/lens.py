"""Turns pixels into rays and back, by ROS's camera conventions (REP 104)."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from siamhsft_ros.core.boxes import Array

_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)
# OpenCV's default of five iterations is degrees off in a wide lens's corners. OpenCV 5 merged the two functions.
_undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
LEAST_FORWARD = 1e-3  # of a unit ray; less is NaN, or the huge value by which OpenCV reports failure


@dataclass(frozen=True, eq=False)
class Lens:
    """Pixels count as boxes do, from the image's top left corner. Rays are unit vectors of the optical frame."""

    size: tuple[int, int]
    matrix: Array
    distortion: Array = field(default_factory=lambda: np.zeros(4))
    is_fisheye: bool = False

    @classmethod
    def from_fov(cls, size: tuple[int, int], horizontal_fov: float) -> "Lens":
        focal_length = size[0] / 2 / math.tan(horizontal_fov / 2)
        return cls(size, np.array([[focal_length, 0, size[0] / 2], [0, focal_length, size[1] / 2], [0, 0, 1]]))

    @classmethod
    def from_calibration(cls, size: tuple[int, int], info: Any, rectified: bool) -> "Lens":
        """From a CameraInfo. As in image_geometry, a rectified image has its own optical frame."""
        extent = np.array([info.roi.width or info.width, info.roi.height or info.height], dtype=np.float64)
        binning = np.maximum([info.binning_x, info.binning_y], 1)
        if extent.all() and (np.abs(extent / binning - size) > 1).any():
            described = "{:g} x {:g}".format(*extent / binning)
            raise ValueError(f"CameraInfo describes a {described} image, but frames are {size[0]} x {size[1]}")
        projection = np.reshape(info.p, (3, 4))[:, :3] if rectified and info.p[0] else np.reshape(info.k, (3, 3))
        matrix = projection.astype(np.float64)
        if not (np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0):
            raise ValueError("CameraInfo's focal lengths and centre are not valid")
        # Calibration puts a pixel's centre at its index; boxes put it half a pixel further.
        matrix[:2, 2] += 0.5 - np.array([info.roi.x_offset, info.roi.y_offset])
        matrix[:2] /= binning[:, None]
        if rectified:
            return cls(size, matrix)
        distortion = np.append(info.d, np.zeros(14))
        if info.distortion_model in ("equidistant", "fisheye"):
            return cls(size, matrix, distortion[:4], is_fisheye=True)
        if info.distortion_model not in ("plumb_bob", "rational_polynomial") and distortion.any():
            raise ValueError(f"the distortion model {info.distortion_model!r} is not supported")
        return cls(size, matrix, distortion[:14])

    @property
    def focal_length(self) -> float:
        return self.matrix.item(0)

    @cached_property
    def fov(self) -> tuple[float, float]:
        """Across and down, in radians."""
        try:
            return self.angular_size((0, 0, *self.size))
        except ValueError:  # the edges of a fisheye's picture may lie outside its circle
            return self.size[0] / self.matrix.item(0), self.size[1] / self.matrix.item(4)

    def rays(self, pixels: ArrayLike) -> Array:
        """One row for each x, y."""
        points = np.array(pixels, np.float64).reshape(-1, 1, 2)
        if self.is_fisheye:
            flat = cv2.fisheye.undistortPoints(points, self.matrix, self.distortion)
        else:
            flat = _undistort(points, self.matrix, self.distortion, R=None, P=None, criteria=_CRITERIA)
        rays = np.ones((len(points), 3))
        rays[:, :2] = flat.reshape(-1, 2)
        rays /= np.sqrt((rays * rays).sum(1, keepdims=True))
        if not rays[:, 2].min() > LEAST_FORWARD:
            raise ValueError("CameraInfo gives no ray for the target")
        return rays

    def pixel(self, ray: Array) -> tuple[float, float]:
        """NaN for a ray that points backwards, or so far aside that the distortion's polynomial folds back."""
        if ray[2] > LEAST_FORWARD:
            project = cv2.fisheye.projectPoints if self.is_fisheye else cv2.projectPoints
            x, y = project(ray.reshape(1, 1, 3), np.zeros(3), np.zeros(3), self.matrix, self.distortion)[0].ravel()
            with suppress(ValueError):
                if math.dist(self.rays((x, y))[0], ray) < 0.01:
                    return float(x), float(y)
        return math.nan, math.nan

    def angular_size(self, box: tuple[float, float, float, float]) -> tuple[float, float]:
        x, y, width, height = box
        middle_x, middle_y = x + width / 2, y + height / 2
        left, right, top, bottom = self.rays(
            [(x, middle_y), (x + width, middle_y), (middle_x, y), (middle_x, y + height)]
        )
        return 2 * math.asin(math.dist(left, right) / 2), 2 * math.asin(math.dist(top, bottom) / 2)
