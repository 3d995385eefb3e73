"""The camera's pose, from the vehicle's position and the attitude of the gimbal or the airframe.

The world is ENU. Its origin lies under the first position heard, and z is the height above home.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.mavlink.dialect import Address, Message, mav
from siamhsft_ros.mavlink.frames import (
    Place,
    from_euler,
    heading_of,
    optical_in_enu,
    pitch_of,
    rotation_of,
    swap_ned_enu,
)
from siamhsft_ros.mavlink.incidents import Incidents
from siamhsft_ros.mavlink.settings import Setup
from siamhsft_ros.mavlink.vehicle import Vehicle

POSITION_RATE = 10.0
STALE_POSITION_SECONDS = 0.6
STALE_HEADING_SECONDS = 0.3
STALE_POSE_SECONDS = 1.0
HIGHEST_LATITUDE = 89.9
# At a mechanical limit a gimbal still knows its attitude.
BLINDING_FAILURES = (
    mav.GIMBAL_DEVICE_ERROR_FLAGS_ENCODER_ERROR
    | mav.GIMBAL_DEVICE_ERROR_FLAGS_COMMS_ERROR
    | mav.GIMBAL_DEVICE_ERROR_FLAGS_CALIBRATION_RUNNING
)


class Pose(NamedTuple):
    time: float
    position: Array
    orientation: Array  # 3 x 3, from the optical frame


class _Fix(NamedTuple):
    time: float
    position: Array
    velocity: Array
    place: Place


class _Heading(NamedTuple):
    time: float
    angle: float
    rate: float


def is_yaw_from_north(flags: int) -> bool:
    """Otherwise it is from the vehicle's heading. The lock counts only where neither frame is stated."""
    from_vehicle = flags & mav.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME
    from_north = flags & mav.GIMBAL_DEVICE_FLAGS_YAW_IN_EARTH_FRAME
    if from_vehicle and from_north:
        raise ValueError("its flags put the yaw in both the vehicle's frame and the earth's")
    return bool(from_north or (not from_vehicle and flags & mav.GIMBAL_DEVICE_FLAGS_YAW_LOCK))


class PoseEstimator:
    def __init__(self, setup: Setup, vehicle: Vehicle, incidents: Incidents) -> None:
        self._setup, self._vehicle, self._incidents = setup, vehicle, incidents
        self._mounting = from_euler(setup.mount_roll, setup.mount_pitch, setup.mount_yaw)
        self._origin: Place | None = None
        self._fixes: deque[_Fix] = deque(maxlen=30)
        self._headings: deque[_Heading] = deque(maxlen=60)
        self._gimbal: tuple[int, int] | None = None  # the component that reports it, and its device id
        self._posed_at = -math.inf
        self._lack = ""
        self.latest: Pose | None = None
        self._pitch, self._pitched_at = 0.0, -math.inf

    def request_streams(self, managed_device: int, now: float) -> None:
        vehicle, rate = self._vehicle, self._setup.pose_rate
        vehicle.want(vehicle.autopilot, mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT, min(rate, POSITION_RATE), now)
        vehicle.want(vehicle.autopilot, mav.MAVLINK_MSG_ID_ATTITUDE_QUATERNION, rate, now)
        if self._setup.mount == "gimbal":
            device = self._setup.gimbal_device_id or managed_device or mav.MAV_COMP_ID_GIMBAL
            likely = device if vehicle.is_heard(device, now) and device > 6 else vehicle.autopilot
            reporter = self._gimbal[0] if self._gimbal else likely
            vehicle.want(reporter, mav.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS, rate, now)

    def handle(self, message: Message, arrival: float, now: float, managed_device: int) -> Pose | None:
        """A new pose, if the message gives the camera's attitude and the rest is known."""
        try:
            if message.id == mav.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS:
                is_ours = self._setup.mount == "gimbal" and self._is_our_gimbal(message, managed_device)
                pose = self._from_gimbal(message, self._vehicle.time_of(message, arrival), now) if is_ours else None
            elif message.get_srcComponent() != (self._vehicle.autopilot or mav.MAV_COMP_ID_AUTOPILOT1):
                pose = None
            elif message.id == mav.MAVLINK_MSG_ID_ATTITUDE_QUATERNION:
                pose = self._from_airframe(message, self._vehicle.time_of(message, arrival))
            else:
                self._add_fix(message, self._vehicle.time_of(message, arrival))
                pose = None
        except ValueError as error:
            self._incidents.add(f"Refused {message.get_type()} from {Address.of(message)}: {error}")
            return None
        if pose:
            self.latest, self._posed_at, self._lack = pose, now, ""
        return pose

    def is_fresh(self, now: float) -> bool:
        return now - self._posed_at < STALE_POSE_SECONDS

    def gimbal_pitch(self, now: float) -> float:
        """The camera's, which needs no position. Level, if it is unknown."""
        return self._pitch if now - self._pitched_at < STALE_POSE_SECONDS else 0.0

    def problem(self, now: float) -> str:
        if self.is_fresh(now) or self._setup.mount == "none":
            return ""
        if not self._vehicle.is_heard(self._vehicle.autopilot, now):
            return "No camera pose: the autopilot is not heard"
        silent = {
            "gimbal": "no GIMBAL_DEVICE_ATTITUDE_STATUS arrives. Check gimbal_device_id, or set mount to fixed",
            "fixed": "no ATTITUDE_QUATERNION arrives",
        }
        lack, self._lack = self._lack, ""
        return f"No camera pose: {lack or silent[self._setup.mount]}"

    def place_of(self, position: Array) -> Place:
        """Reckoned from the vehicle, so that neither the earth's curve nor a new home shifts it."""
        fix = self._fixes[-1]
        return fix.place.moved(position - fix.position)

    def _add_fix(self, message: Message, time: float) -> None:
        place = Place(message.lat / 1e7, message.lon / 1e7, message.alt / 1000)
        if not message.lat and not message.lon:  # no fix yet
            return
        if abs(place.latitude) > HIGHEST_LATITUDE or abs(place.longitude) > 180:
            raise ValueError(f"{place.latitude:.7f}, {place.longitude:.7f} is out of range")
        self._origin = self._origin or place
        position = np.append(self._origin.offset_to(place)[:2], message.relative_alt / 1000)
        self._fixes.append(_Fix(time, position, swap_ned_enu([message.vx, message.vy, message.vz]) / 100, place))

    def _from_airframe(self, message: Message, time: float) -> Pose | None:
        attitude = rotation_of([message.q1, message.q2, message.q3, message.q4])
        angle, rate = heading_of(attitude), 0.0
        if self._headings and 0.001 < (step := time - self._headings[-1].time) < STALE_POSE_SECONDS:
            rate = math.remainder(angle - self._headings[-1].angle, math.tau) / step
        self._headings.append(_Heading(time, angle, rate))
        return self._pose(attitude, time) if self._setup.mount == "fixed" else None

    def _is_our_gimbal(self, message: Message, managed_device: int) -> bool:
        """An autopilot may repeat what its gimbal reports, and may have two gimbals. Only one voice counts."""
        source = message.get_srcComponent(), message.gimbal_device_id or message.get_srcComponent()
        if self._setup.gimbal_device_id and source[1] != self._setup.gimbal_device_id:
            return False
        if self._gimbal is None or source[1] == managed_device != self._gimbal[1]:
            self._gimbal = source
        return source == self._gimbal

    def _from_gimbal(self, message: Message, time: float, now: float) -> Pose | None:
        if message.failure_flags & BLINDING_FAILURES:
            raise ValueError(f"the gimbal is calibrating or has failed (failure flags {message.failure_flags})")
        attitude = rotation_of(message.q)
        self._pitch, self._pitched_at = pitch_of(attitude @ self._mounting), now
        if is_yaw_from_north(message.flags):
            return self._pose(attitude, time)
        # The vehicle's frame is level: of the airframe's attitude, only the heading applies.
        heading = min(self._headings, key=lambda known: abs(known.time - time), default=None)
        if not heading or abs(heading.time - time) > max(STALE_HEADING_SECONDS, 1.5 / self._setup.pose_rate):
            self._lack = "the gimbal's yaw is from the vehicle's heading, and no recent ATTITUDE_QUATERNION gives that"
            return None
        return self._pose(from_euler(0, 0, heading.angle + heading.rate * (time - heading.time)) @ attitude, time)

    def _pose(self, carrier: Array, time: float) -> Pose | None:
        fix = min(self._fixes, key=lambda known: abs(known.time - time), default=None)
        if not fix or abs(fix.time - time) > STALE_POSITION_SECONDS:
            self._lack = "no recent GLOBAL_POSITION_INT gives a position. Has the vehicle a fix?"
            return None
        return Pose(time, fix.position + fix.velocity * (time - fix.time), optical_in_enu(carrier @ self._mounting))
