"""MAVLink's frames and ROS's.

MAVLink's world is north, east, down (NED) and its bodies are forward, right, down (FRD).
ROS's world is east, north, up (ENU) and its optical frame is right, down, forward.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from siamhsft_ros.camera.rotations import from_quaternion, from_rotation_vector
from siamhsft_ros.core.boxes import Array

EQUATOR_RADIUS, ECCENTRICITY_SQUARED = 6378137.0, 6.69437999014e-3  # WGS 84
ENU_FROM_NED = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
FRD_FROM_OPTICAL = np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]])


def swap_ned_enu(vector: Sequence[float] | Array) -> Array:
    """Either way round."""
    return ENU_FROM_NED @ np.asarray(vector)


def rotation_of(wxyz: Sequence[float]) -> Array:
    length = math.hypot(*wxyz)
    if not 0.9 < length < 1.1:
        raise ValueError(f"its quaternion has the length {length:.2g}")
    return from_quaternion([*wxyz[1:], wxyz[0]])


def from_euler(roll: float, pitch: float, yaw: float) -> Array:
    """Yaw first, then pitch, then roll."""
    about_x, about_y, about_z = map(from_rotation_vector, np.diag([float(roll), pitch, yaw]))
    return about_z @ about_y @ about_x


def heading_of(ned_from_frd: Array) -> float:
    """Radians from north, towards east."""
    north, east, _ = ned_from_frd[:, 0]
    return math.atan2(east, north)


def pitch_of(ned_from_frd: Array) -> float:
    north, east, down = ned_from_frd[:, 0]
    return math.atan2(-down, math.hypot(north, east))


def optical_in_enu(ned_from_frd: Array) -> Array:
    return ENU_FROM_NED @ ned_from_frd @ FRD_FROM_OPTICAL


class Place(NamedTuple):
    latitude: float  # degrees
    longitude: float
    altitude: float  # metres above sea level

    def offset_to(self, other: "Place") -> Array:
        """Metres east, north and up."""
        east, north = self._metres_a_degree()
        eastwards = math.remainder(other.longitude - self.longitude, 360)
        return np.array([eastwards * east, (other.latitude - self.latitude) * north, other.altitude - self.altitude])

    def moved(self, offset: Array) -> "Place":
        east, north = self._metres_a_degree()
        longitude = math.remainder(self.longitude + offset[0] / east, 360)
        return Place(float(self.latitude + offset[1] / north), longitude, float(self.altitude + offset[2]))

    def to_wire(self) -> tuple[int, int, float]:
        return round(self.latitude * 1e7), round(self.longitude * 1e7), self.altitude

    def _metres_a_degree(self) -> tuple[float, float]:
        latitude = math.radians(self.latitude)
        flattening = 1 - ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
        parallel_radius = EQUATOR_RADIUS / math.sqrt(flattening) * math.cos(latitude)
        meridian_radius = EQUATOR_RADIUS * (1 - ECCENTRICITY_SQUARED) / flattening**1.5
        return math.radians(parallel_radius), math.radians(meridian_radius)
