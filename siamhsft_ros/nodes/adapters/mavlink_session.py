"""Joins the MAVLink bridge to its connection, and to the tracker's and the follower's topics."""

import time
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from siamhsft_ros.core.result import Result, State
from siamhsft_ros.mavlink.bridge import Bridge
from siamhsft_ros.mavlink.dialect import Address
from siamhsft_ros.mavlink.incidents import Incidents
from siamhsft_ros.mavlink.link import Link
from siamhsft_ros.mavlink.pose import Pose
from siamhsft_ros.mavlink.signing import read_key
from siamhsft_ros.mavlink.target import GroundFix, SeenFrame
from siamhsft_ros.mavlink.transport import Transport
from siamhsft_ros.mavlink.video import VideoSender
from siamhsft_ros.msg import LineOfSight, TrackerStatus
from siamhsft_ros.nodes.adapters.camera_input import CameraInput
from siamhsft_ros.nodes.adapters.images import to_frame
from siamhsft_ros.nodes.adapters.mavlink_parameters import MavlinkParameters
from siamhsft_ros.nodes.adapters.messages import from_xyz, to_pose
from siamhsft_ros.nodes.adapters.remote_parameter import RemoteParameter
from siamhsft_ros.nodes.adapters.runtime import OUTPUT_DEPTH, STEADY_CLOCK, to_seconds, topic_beside
from siamhsft_ros.nodes.adapters.tracker_client import RosTrackerClient

UPDATE_SECONDS = 0.02
READING_SECONDS = 0.01  # at a stretch, so that a flood cannot hold up the gimbal's stop
STALL_SECONDS = 1.0


class MavlinkSession:
    def __init__(self, node: Node, options: MavlinkParameters) -> None:
        self._node, self._options = node, options
        self._incidents = Incidents()
        key = read_key(options.signing_key_file) if options.signing_key_file else None
        address = Address(options.system_id, options.component_id)
        link = Link(lambda data: self._transport.write(data), address, key, self._incidents)
        tracker = RosTrackerClient(node, options.tracker)
        self.bridge = Bridge(options, link, tracker, self._publish_pose, time.monotonic())

        self._video: tuple[VideoSender, CameraInput] | None = None
        if options.video_url:
            sender = VideoSender(options.video_url, options.video_width, options.video_bitrate)
            self._video = sender, CameraInput(node, options.image_topic, STALL_SECONDS, partial(self._on_image, sender))
            node.create_timer(0.2, self._video[1].match_publishers, clock=STEADY_CLOCK)
        if options.mount != "none":
            topic = options.camera_pose_topic or topic_beside(options.image_topic, "camera_pose")
            self._poses = node.create_publisher(PoseStamped, topic, OUTPUT_DEPTH)
            node.create_subscription(Odometry, f"{options.tracker}/odometry", self._on_odometry, 1)
            RemoteParameter(node, options.tracker, "stamp_lag", self._on_stamp_lag)
            RemoteParameter(node, options.follower, "max_yaw_rate", self._on_max_yaw_rate)
        node.create_subscription(TrackerStatus, f"{options.tracker}/status", self._on_status, OUTPUT_DEPTH)
        node.create_subscription(LineOfSight, f"{options.tracker}/line_of_sight", self._on_line_of_sight, 1)
        node.create_subscription(TwistStamped, f"{options.follower}/cmd_vel", self._on_rates, 1)
        node.create_timer(UPDATE_SECONDS, self._update, clock=STEADY_CLOCK)
        self._arrivals = node.create_guard_condition(self._read)
        self._transport = Transport(options.url, self._time, self._arrivals.trigger, self._incidents)

    def close(self) -> None:
        self.bridge.close(time.monotonic())
        self._transport.close()
        if self._video:
            self._video[0].close()

    def problems(self) -> dict[str, list[str]]:
        """For each part, what is wrong now or was a moment ago."""
        problems = {part: [text] for part, text in self.bridge.problems(time.monotonic()).items()}
        problems["link"] = [*self._incidents.report(), self._transport.problem or problems["link"][0]]
        if self._video:
            problems["video"] = [self._video[0].problem, self._video[1].problem() or ""]
        return {part: [text for text in texts if text] for part, texts in problems.items()}

    def _time(self) -> float:
        return float(self._node.get_clock().now().nanoseconds / 1e9)

    def _update(self) -> None:
        self.bridge.update(self._time(), time.monotonic())

    def _read(self) -> None:
        started = time.monotonic()
        while arrived := self._transport.take():
            self.bridge.receive(*arrived, time.monotonic())
            if time.monotonic() - started > READING_SECONDS:
                self._arrivals.trigger()
                return

    def _publish_pose(self, pose: Pose) -> None:
        if 0 < pose.time < 2**31:
            header = Header(stamp=Time(seconds=pose.time).to_msg(), frame_id=self._options.world_frame_id)
            self._poses.publish(PoseStamped(header=header, pose=to_pose(pose.position, pose.orientation)))

    def _on_image(self, sender: VideoSender, image: Any) -> None:
        if self.bridge.camera.is_streaming:
            sender.offer(partial(to_frame, image))

    def _on_status(self, status: TrackerStatus) -> None:
        stamp, size = status.header.stamp, (status.image_width, status.image_height)
        frame = (
            SeenFrame(to_seconds(stamp), size, status.frame_rate, stamp) if all(size) and not status.stalled else None
        )
        result = Result((status.x, status.y, status.width, status.height), status.score, State(status.state))
        self.bridge.target.update(status.id, result, frame, self._time(), time.monotonic())

    def _on_line_of_sight(self, sight: LineOfSight) -> None:
        self.bridge.target.dead_input = (sight.problem or "dead input") if sight.source == LineOfSight.NONE else ""
        self.bridge.target.ground_problem = sight.ground_problem

    def _on_odometry(self, odometry: Odometry) -> None:
        if odometry.header.frame_id != self._options.world_frame_id:
            self._incidents.add(
                f"Ignoring a ground position in {odometry.header.frame_id!r}, which is not our pose's frame"
            )
            return
        pose, twist = odometry.pose, odometry.twist
        covariances = (np.reshape(part.covariance, (6, 6))[:3, :3] for part in (pose, twist))
        position, velocity = from_xyz(pose.pose.position), from_xyz(twist.twist.linear)
        fix = GroundFix(to_seconds(odometry.header.stamp), position, velocity, *covariances)
        self.bridge.target.locate(fix, time.monotonic())

    def _on_stamp_lag(self, seconds: float) -> None:
        self.bridge.target.stamp_lag = seconds

    def _on_max_yaw_rate(self, rate: float) -> None:
        self.bridge.max_pan_rate = rate

    def _on_rates(self, command: TwistStamped) -> None:
        self.bridge.set_rates(command.twist.angular.z, command.twist.angular.y, time.monotonic())
