"""A simulated aircraft over the generated scene, with a camera on a gimbal that obeys the follower."""

import math
import time
from collections import deque

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import Odometry
from pydantic import Field
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D

from siamhsft_ros.camera.rotations import from_rotation_vector
from siamhsft_ros.core.result import Result
from siamhsft_ros.nodes.adapters.images import to_image
from siamhsft_ros.nodes.adapters.messages import to_detection, to_point, to_pose, to_vector
from siamhsft_ros.nodes.adapters.runtime import (
    DEFAULT_IMAGE_TOPIC,
    OUTPUT_DEPTH,
    declare_parameters,
    run_node,
    topic_beside,
)
from siamhsft_ros.nodes.gimbal_node import GIMBAL_NAME
from siamhsft_ros.simulation.flight import Flight, FlightPlan
from siamhsft_ros.simulation.slanted import View

SIMULATOR_NAME = "siamhsft_simulator"
FIXED_FRAME, CAMERA_FRAME = "map", "camera_optical_frame"
FPS = 30
LEAST_LEVERAGE = 0.1  # of panning on the line of sight; straight down it has none
COMMAND_SECONDS = 0.5  # after which the gimbal stops, as a driver should when commands do


class SimulatorParameters(FlightPlan):
    image_topic: str = Field(DEFAULT_IMAGE_TOPIC, description="Where to publish.")
    publish_pose: bool = Field(True, description="Publish camera_pose beside the images.")
    attitude_noise: float = Field(0.0, ge=0, le=0.5, description="Radians about each axis, drawn anew for each pose.")
    wait_for_steering: bool = Field(False, description="Time stands still until the gimbal is first told to turn.")
    freeze_after: float = Field(0.0, ge=0, le=3600, description="Seconds until the picture freezes; 0 means never.")


class SimulatorNode(Node):
    """Also publishes ~/true_odometry, and the true box on ~/truth: scored 1, 0.5 near the trees, 0 if hidden."""

    def __init__(self) -> None:
        super().__init__(SIMULATOR_NAME)
        self._options = options = declare_parameters(self, SimulatorParameters)
        self._flight = Flight(options)
        self._view = self._flight.view()
        self._random = np.random.default_rng(0)
        self._rates, self._commanded_at = (0.0, 0.0), -math.inf
        self._flown_until = time.monotonic()
        self._in_transit: deque[tuple[float, Image]] = deque()
        matrix = self._flight.scene.matrix.ravel()
        self._info = CameraInfo(width=options.width, height=options.height, k=matrix, distortion_model="plumb_bob")
        self._images = self.create_publisher(Image, options.image_topic, 1)
        self._infos = self.create_publisher(CameraInfo, topic_beside(options.image_topic, "camera_info"), 1)
        if options.publish_pose:
            pose_topic = topic_beside(options.image_topic, "camera_pose")
            self._poses = self.create_publisher(PoseStamped, pose_topic, OUTPUT_DEPTH)
        self._true_boxes = self.create_publisher(Detection2D, "~/truth", OUTPUT_DEPTH)
        self._true_places = self.create_publisher(Odometry, "~/true_odometry", OUTPUT_DEPTH)
        self.create_subscription(TwistStamped, f"{GIMBAL_NAME}/cmd_vel", self._obey, 1)
        self.create_timer(1 / FPS, self._expose)

    def _obey(self, command: TwistStamped) -> None:
        self._fly()
        # The command is about the camera's own axes, and the gimbal pans about the vertical.
        pan_rate = command.twist.angular.z / max(math.cos(self._flight.gimbal.tilt), LEAST_LEVERAGE)
        self._rates, self._commanded_at = (pan_rate, command.twist.angular.y), time.monotonic()

    def _fly(self) -> None:
        now = time.monotonic()
        if now - self._commanded_at > COMMAND_SECONDS:
            self._rates = 0.0, 0.0
        is_awaited = self._options.wait_for_steering and not self._flight.seconds and not any(self._rates)
        if self._images.get_subscription_count() and not is_awaited:  # the world also waits for the tracker
            self._flight.step(now - self._flown_until, *self._rates)
        self._flown_until = now

    def _expose(self) -> None:
        self._fly()
        flight, options, stamp = self._flight, self._options, self.get_clock().now().to_msg()
        if options.publish_pose:
            error = from_rotation_vector(self._random.normal(0, options.attitude_noise, 3))
            pose = to_pose(flight.position, error @ flight.gimbal.orientation)
            self._poses.publish(PoseStamped(header=Header(stamp=stamp, frame_id=FIXED_FRAME), pose=pose))
        self._deliver()
        if not 0 < options.freeze_after < flight.seconds:
            self._view = flight.view()
            # A trace of sensor noise, so that a world that waits does not pass for a frozen camera.
            self._view.pixels[0] ^= self._random.integers(0, 2, (options.width, 3), np.uint8)
        header = Header(stamp=stamp, frame_id=CAMERA_FRAME)
        self._publish_truth(header, self._view)
        self._in_transit.append((self._flown_until + options.video_delay, to_image(self._view.pixels, header)))
        self._deliver()

    def _deliver(self) -> None:
        """Frames leave at a tick, up to one frame late."""
        while self._in_transit and self._in_transit[0][0] < time.monotonic() + 0.25 / FPS:
            image = self._in_transit.popleft()[1]
            self._info.header = image.header
            self._infos.publish(self._info)
            self._images.publish(image)

    def _publish_truth(self, header: Header, view: View) -> None:
        score = 0.0 if view.is_hidden else 0.5 if view.is_covered else 1.0
        self._true_boxes.publish(to_detection(header, Result(view.box, score), "", "car"))
        truth = Odometry(header=Header(stamp=header.stamp, frame_id=FIXED_FRAME))
        truth.pose.pose.position = to_point(self._flight.target_position())
        truth.twist.twist.linear = to_vector(self._flight.target_velocity())
        self._true_places.publish(truth)


def main() -> int:
    return run_node(SimulatorNode)
