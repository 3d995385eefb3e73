"""The messages that say where the target is: in the picture, on the map, and for the follow mode."""

import math
from typing import NamedTuple

from siamhsft_ros.mavlink.dialect import Message, mav
from siamhsft_ros.mavlink.frames import Place, swap_ned_enu
from siamhsft_ros.mavlink.target import GroundFix, widest_deviation

NAN = math.nan
HAS_POSITION_AND_VELOCITY = 0b11


class Location(NamedTuple):
    fix: GroundFix
    place: Place
    distance: float  # from the camera


def image_status(corners: list[float] | None) -> Message:
    """Idle unless the box is on the target: stations draw a box until they are told otherwise."""
    if not corners:
        return mav.MAVLink_camera_tracking_image_status_message(0, mav.CAMERA_TRACKING_MODE_NONE, 0, *[NAN] * 7)
    return mav.MAVLink_camera_tracking_image_status_message(
        mav.CAMERA_TRACKING_STATUS_FLAGS_ACTIVE,
        mav.CAMERA_TRACKING_MODE_RECTANGLE,
        mav.CAMERA_TRACKING_TARGET_DATA_IN_STATUS,
        *[NAN] * 3,
        *corners,
    )


def geo_status(location: Location | None) -> Message:
    if not location:
        return mav.MAVLink_camera_tracking_geo_status_message(0, 0, 0, *[NAN] * 10)
    fix = location.fix
    north, east, down = swap_ned_enu(fix.velocity)
    speed, speed_error = math.hypot(north, east), widest_deviation(fix.velocity_covariance)
    has_course = speed > 2 * speed_error
    return mav.MAVLink_camera_tracking_geo_status_message(
        mav.CAMERA_TRACKING_STATUS_FLAGS_ACTIVE,
        *location.place.to_wire(),
        h_acc=fix.horizontal_error,
        v_acc=fix.vertical_error or NAN,
        vel_n=north,
        vel_e=east,
        vel_d=down,
        vel_acc=speed_error,
        dist=location.distance,
        hdg=math.atan2(east, north) if has_course else NAN,
        hdg_acc=speed_error / speed if has_course else NAN,
    )


def follow_target(location: Location, milliseconds: int) -> Message:
    return mav.MAVLink_follow_target_message(
        milliseconds,
        HAS_POSITION_AND_VELOCITY,
        *location.place.to_wire(),
        vel=swap_ned_enu(location.fix.velocity).tolist(),
        acc=[0, 0, 0],
        attitude_q=[1, 0, 0, 0],
        rates=[0, 0, 0],
        position_cov=[location.fix.horizontal_error, location.fix.vertical_error, 0],
        custom_state=0,
    )
