"""The tracker's line of sight and ground position, and what dead input does to them and to the follower."""

import math
from itertools import count

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, TwistStamped, Vector3Stamped
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile
from rig import header
from sensor_msgs.msg import CameraInfo
from siamhsft_ros.msg import LineOfSight, TrackerStatus
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from siamhsft_ros.nodes.adapters.images import to_image
from siamhsft_ros.nodes.adapters.messages import from_xyz, to_pose
from siamhsft_ros.simulation.flight import Flight, FlightPlan

RAISED = [0, 0, 100]


def calibration(focal_length, stamped=None):
    matrix = np.array([focal_length, 0, 319.5, 0, focal_length, 179.5, 0, 0, 1])
    return CameraInfo(header=stamped or Header(), width=640, height=360, k=matrix)


def for_frame(rig, messages, stamped):
    return rig.wait_for(lambda: next((m for m in messages if m.header.stamp == stamped.stamp), None), "an output", 20)


def test_the_ground_position_uses_the_pose_and_lens_of_the_frames_own_stamp(rig):
    flight = Flight(FlightPlan(width=640, height=360))
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    infos = rig.create_publisher(CameraInfo, "camera/camera_info", latched)
    infos.publish(calibration(flight.focal_length))
    sights = rig.collect(LineOfSight, "siamhsft_tracker/line_of_sight")
    odometries = rig.collect(Odometry, "siamhsft_tracker/odometry")
    markers = rig.collect(MarkerArray, "siamhsft_tracker/markers")
    rig.start_tracker(ground_height=RAISED[2])
    poses = rig.publisher(PoseStamped, "camera/camera_pose", 100)
    rig.wait_for(lambda: infos.get_subscription_count() == 2, "a latched subscription")

    frames = []
    for number in range(45):  # the poses run ahead of the pictures, and so does a zoom
        frames.append((flight.view(), flight.target_position(), flight.target_velocity(), flight.position))
        pose = to_pose(flight.position + RAISED, flight.gimbal.orientation)
        poses.publish(PoseStamped(header=Header(stamp=header(number).stamp, frame_id="map"), pose=pose))
        flight.step(1 / 30, -0.2, 0)
    rig.diagnostic("no ground position")  # which it says only once it has a calibration
    infos.publish(calibration(2 * flight.focal_length, header(40)))
    track = rig.lock_on([(frames[0][0].pixels, frames[0][0].box)])
    for number, (view, *_) in enumerate(frames[1:36], 1):
        rig.show(view.pixels, number)

    _, place, velocity, camera = frames[35]
    odometry, sight = for_frame(rig, odometries, header(35)), for_frame(rig, sights, header(35))
    assert odometry.header.frame_id == sight.fixed_frame_id == "map" and odometry.pose.pose.orientation.w == 1
    assert math.dist(from_xyz(odometry.pose.pose.position), place + RAISED) < 2
    assert math.dist(from_xyz(odometry.twist.twist.linear), velocity) < 0.6
    assert (sight.id, sight.source, sight.stabilisation) == (track, LineOfSight.SEEN, LineOfSight.BY_POSE)
    assert sight.range == pytest.approx(math.dist(place, camera), abs=2)
    from_camera = from_xyz(for_frame(rig, rig.detections, header(35)).results[0].pose.pose.position)
    assert math.dist(from_camera, sight.range * from_xyz(sight.direction)) < 1
    assert {marker.ns for marker in markers[-1].markers} >= {"target", "uncertainty", "trail"}

    rig.show(frames[36][0].pixels, 60)
    assert "stale" in for_frame(rig, sights, header(60)).ground_problem
    assert rig.diagnostic("no ground position, since the pose is stale").level == DiagnosticStatus.WARN
    assert odometries[-1].header.stamp == header(35).stamp


def test_frozen_and_late_frames_stop_the_gimbal_until_the_feed_lives_again(rig, drive):
    commands = rig.collect(TwistStamped, "siamhsft_gimbal/cmd_vel")
    sights = rig.collect(LineOfSight, "siamhsft_tracker/line_of_sight")
    bearings = rig.collect(Vector3Stamped, "siamhsft_tracker/bearing")
    rig.start("gimbal_node", timeout=5)
    tracker = rig.start_tracker(horizontal_fov=1.2, max_frame_age=10)
    rig.lock_on(drive)
    frame, numbers = drive[0][0].copy(), count(1)

    def show_until(condition, alive=True, age=0):
        def show():
            frame[0, 0, :2] = divmod(next(numbers), 256) if alive else 0
            stamped = Header(stamp=(rig.get_clock().now() - Duration(seconds=age)).to_msg())
            assert rig.send(to_image(frame, stamped)).state == TrackerStatus.TRACKING
            rig.pause(0.05)
            return commands and condition(for_frame(rig, sights, stamped), commands[-1].twist.angular) and stamped

        return rig.wait_for(show, "the follower's answer")

    def steers(sight, rates):
        return sight.source == LineOfSight.SEEN and rates.y < 0

    for cause, feed in (("frozen", {"alive": False}), ("late", {"age": 20})):
        show_until(steers)
        stamped = show_until(lambda sight, rates, cause=cause: cause in sight.problem and rates.y == 0, **feed)
        for_frame(rig, rig.detections, stamped)
        assert bearings[-1].header != stamped
        assert (
            rig.diagnostic(cause, "tracking").level == rig.diagnostic(cause, "steering").level == DiagnosticStatus.WARN
        )
    show_until(steers)
    rig.watched.remove(tracker)
    tracker.kill()
    assert rig.diagnostic("is silent", "steering").level == DiagnosticStatus.ERROR
    assert commands[-1].twist.angular.y == 0
