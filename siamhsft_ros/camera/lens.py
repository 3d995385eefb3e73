"""Turns pixels into rays, by ROS's camera conventions (REP 104)."""

import math
from typing import Any

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array

_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)
# OpenCV's default of five iterations is degrees off in a wide lens's corners. OpenCV 5 merged the two functions.
_undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)


def _unit_ray(x: float, y: float) -> Array:
    return np.array([x, y, 1.0]) / math.hypot(x, y, 1.0)


def ray_from_fov(point: tuple[float, float], size: tuple[int, int], horizontal_fov: float) -> Array:
    focal_length = size[0] / 2 / math.tan(horizontal_fov / 2)
    return _unit_ray((point[0] - size[0] / 2) / focal_length, (point[1] - size[1] / 2) / focal_length)


def ray_from_calibration(point: tuple[float, float], size: tuple[int, int], info: Any, rectified: bool) -> Array:
    """The unit ray in the optical frame through a point of an image, given its CameraInfo."""
    matrix, distortion = np.reshape(info.k, (3, 3)), np.array(info.d, dtype=np.float64)
    corner = np.array([info.roi.x_offset, info.roi.y_offset], dtype=np.float64)
    extent = np.array([info.roi.width or info.width, info.roi.height or info.height], dtype=np.float64)
    binning = np.maximum([info.binning_x, info.binning_y], 1)
    if extent.all() and (np.abs(extent / binning - size) > 1).any():
        width, height = extent / binning
        raise ValueError(f"CameraInfo describes a {width:g} x {height:g} image, but frames are {size[0]} x {size[1]}")

    def normalised(pixel: Array) -> Array:
        points = pixel.reshape(1, 1, 2)
        if info.distortion_model in ("equidistant", "fisheye"):
            return cv2.fisheye.undistortPoints(points, matrix, np.append(distortion, np.zeros(4))[:4]).ravel()
        if info.distortion_model not in ("plumb_bob", "rational_polynomial") and distortion.any():
            raise ValueError(f"the distortion model {info.distortion_model!r} is not supported")
        padded = np.append(distortion, np.zeros(14))[:14]
        return _undistort(points, matrix, padded, R=None, P=None, criteria=_CRITERIA).ravel()

    # Calibration puts a pixel's centre at its index; boxes put it half a pixel further.
    within_region = np.multiply(point, binning) - 0.5
    if rectified:
        # The optical frame of a rectified image is the rectified one, as image_geometry has it.
        projection = np.reshape(info.p, (3, 4))[:, :3] if info.p[0] else matrix
        if info.roi.do_rectify and corner.any():
            rotation = np.reshape(info.r, (3, 3)) if any(info.r) else np.eye(3)
            corners = [projection @ rotation @ [*normalised(corner + extent * c), 1] for c in np.ndindex(2, 2)]
            corner = np.min([c[:2] / c[2] for c in corners], 0)
        ray = _unit_ray(*(corner + within_region - projection[:2, 2]) / np.diag(projection)[:2])
    else:
        ray = _unit_ray(*normalised(corner + within_region))
    if not ray[2] > 1e-3:  # NaN, or the huge value by which OpenCV reports failure
        raise ValueError("CameraInfo gives no ray for the target")
    return ray
