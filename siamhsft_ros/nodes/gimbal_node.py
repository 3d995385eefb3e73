"""A reference gimbal follower: bearing in, limited yaw and pitch rates out."""

import math
import time

from geometry_msgs.msg import TwistStamped, Vector3Stamped
from pydantic import Field
from rclpy.node import Node

from siamhsft_ros.core.schema import Schema
from siamhsft_ros.guidance.follower import proportional_rates
from siamhsft_ros.msg import TrackerStatus
from siamhsft_ros.nodes.adapters.runtime import OUTPUT_DEPTH, STEADY_CLOCK, TRACKER_NAME, declare_parameters, run_node

GIMBAL_NAME = "siamhsft_gimbal"


class GimbalParameters(Schema):
    tracker: str = Field(TRACKER_NAME, description="The tracker node to follow.")
    frame_id: str = Field("camera_link", description="The commands' frame: x along the lens, y left, z up.")
    gain: float = Field(3.0, ge=0, le=50, description="Radians per second for each radian of error.")
    max_yaw_rate: float = Field(1.0, ge=0, le=20, description="Radians per second.")
    max_pitch_rate: float = Field(1.0, ge=0, le=20, description="Radians per second.")
    timeout: float = Field(0.25, ge=0.02, le=5, description="Seconds without input, after which the command is zero.")


class GimbalNode(Node):
    def __init__(self) -> None:
        super().__init__(GIMBAL_NAME)
        self._options = declare_parameters(self, GimbalParameters)
        self._rates = 0.0, 0.0
        self._bearing_time = self._tracking_time = -math.inf
        self._publisher = self.create_publisher(TwistStamped, "~/cmd_vel", OUTPUT_DEPTH)
        self.create_subscription(Vector3Stamped, f"{self._options.tracker}/bearing", self._on_bearing, 1)
        self.create_subscription(TrackerStatus, f"{self._options.tracker}/status", self._on_status, 1)
        self.create_timer(0.05, self._command, clock=STEADY_CLOCK)

    def _on_bearing(self, bearing: Vector3Stamped) -> None:
        ray, options = (bearing.vector.x, bearing.vector.y, bearing.vector.z), self._options
        self._rates = proportional_rates(ray, options.gain, (options.max_yaw_rate, options.max_pitch_rate))
        self._bearing_time = time.monotonic() if math.isfinite(sum(ray)) else -math.inf
        self._command()

    def _on_status(self, status: TrackerStatus) -> None:
        if status.state == TrackerStatus.TRACKING:
            self._tracking_time = time.monotonic()
        else:
            self._stop()

    def _stop(self) -> None:
        self._bearing_time = self._tracking_time = -math.inf
        self._command()

    def _command(self) -> None:
        command = TwistStamped()
        command.header.stamp, command.header.frame_id = self.get_clock().now().to_msg(), self._options.frame_id
        if time.monotonic() - min(self._bearing_time, self._tracking_time) < self._options.timeout:
            command.twist.angular.z, command.twist.angular.y = self._rates
        self._publisher.publish(command)

    def destroy_node(self) -> None:
        self._stop()
        time.sleep(0.05)  # lets that last command leave
        super().destroy_node()


def main() -> int:
    return run_node(GimbalNode)
