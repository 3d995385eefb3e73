"""Lines of sight and ground positions as ROS messages, and back."""

import math

import numpy as np
from geometry_msgs.msg import PoseWithCovariance
from nav_msgs.msg import Odometry
from std_msgs.msg import Header

from siamhsft_ros.camera.lens import Lens
from siamhsft_ros.camera.poses import CameraPose
from siamhsft_ros.core.boxes import Array
from siamhsft_ros.guidance.ground import GroundFix
from siamhsft_ros.guidance.locator import Location
from siamhsft_ros.guidance.sight import Sight, Stabilisation
from siamhsft_ros.msg import LineOfSight
from siamhsft_ros.nodes.adapters.messages import from_xyz, to_point, to_pose, to_vector

UNKNOWN_VARIANCE = 1e6  # of the target's orientation and turning, which are not measured


def fill_line_of_sight(message: LineOfSight, location: Location, lens: Lens, pose: CameraPose | None) -> None:
    sight = location.sight
    message.source = LineOfSight.SEEN if sight.is_seen else LineOfSight.PREDICTED
    message.direction, message.angular_velocity = to_vector(sight.direction), to_vector(sight.angular_velocity)
    message.stabilisation = int(sight.stabilisation)
    message.stabilised_direction = to_vector(location.stabilised_direction)
    message.angular_width, message.angular_height = location.angular_size.tolist()
    message.horizontal_fov, message.vertical_fov = sight.fov
    message.range = location.range
    if not sight.is_seen:
        message.x, message.y = lens.pixel(sight.direction)
    if pose:
        message.fixed_frame_id, message.camera_pose = pose.frame_id, to_pose(pose.position, pose.orientation)


def to_sight(message: LineOfSight) -> Sight:
    """A ValueError says why the message cannot be steered by."""
    if message.source not in (LineOfSight.SEEN, LineOfSight.PREDICTED):
        raise ValueError(message.problem or "there is no line of sight")
    direction, rate = from_xyz(message.direction), from_xyz(message.angular_velocity)
    fov, unseen = (message.horizontal_fov, message.vertical_fov), message.unseen_seconds
    if not (math.isfinite(sum((*direction, *rate, *fov, unseen))) and direction.any() and min(fov) > 0):
        raise ValueError("the line of sight is not finite, or has no direction or field of view")
    return Sight(direction, rate, Stabilisation(message.stabilisation), fov, message.source == LineOfSight.SEEN, unseen)


def to_odometry(header: Header, track_id: str, fix: GroundFix) -> Odometry:
    odometry = Odometry(header=header, child_frame_id=f"target_{track_id}")
    odometry.pose.pose.position, odometry.twist.twist.linear = to_point(fix.position), to_vector(fix.velocity)
    odometry.pose.covariance = _six_by_six(fix.position_covariance)
    odometry.twist.covariance = _six_by_six(fix.velocity_covariance)
    return odometry


def to_pose_from_camera(fix: GroundFix, camera: CameraPose) -> PoseWithCovariance:
    pose, to_fixed = PoseWithCovariance(), camera.orientation
    pose.pose.position = to_point((fix.position - camera.position) @ to_fixed)
    pose.covariance = _six_by_six(to_fixed.T @ fix.position_covariance @ to_fixed)
    return pose


def _six_by_six(linear: Array) -> Array:
    covariance = UNKNOWN_VARIANCE * np.eye(6)
    covariance[:3, :3] = linear
    return covariance.ravel()
