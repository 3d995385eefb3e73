"""The gimbal follower: the line of sight in, limited yaw and pitch rates out."""

import math
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import TwistStamped, Vector3Stamped
from pydantic import Field
from rclpy.node import Node
from std_msgs.msg import Header

from siamhsft_ros.core.schema import Schema
from siamhsft_ros.guidance.follower import (
    LONGEST_DELAY,
    STOPPED,
    Follower,
    FollowerSettings,
    Rates,
    proportional_rates,
)
from siamhsft_ros.msg import LineOfSight, TrackerStatus
from siamhsft_ros.nodes.adapters.guidance_messages import to_sight
from siamhsft_ros.nodes.adapters.messages import from_xyz
from siamhsft_ros.nodes.adapters.runtime import (
    OUTPUT_DEPTH,
    STEADY_CLOCK,
    TRACKER_NAME,
    declare_parameters,
    follow_changes,
    run_node,
    to_seconds,
)

GIMBAL_NAME = "siamhsft_gimbal"
PARTING_SECONDS = 0.5  # of zeros after it is disabled. Then it is silent, so that others can use the gimbal.


class GimbalParameters(Schema):
    tracker: str = Field(TRACKER_NAME, description="The tracker node to follow.")
    frame_id: str = Field("camera_link", description="The commands' frame: x along the lens, y left, z up.")


class GimbalNode(Node):
    """A tracker that publishes no line of sight, as in an older bag, is followed by its bearing and status."""

    def __init__(self) -> None:
        super().__init__(GIMBAL_NAME)
        self._options = declare_parameters(self, GimbalParameters, FollowerSettings)
        self._settings = follow_changes(self, FollowerSettings, self._change_settings)
        self._follower, self._id = Follower(), ""
        self._rates, self._rates_at = STOPPED, -math.inf
        self._sight_at = self._tracking_at = self._enabled_at = -math.inf
        self._heard_at, self._is_idle = -math.inf, False
        self._problem = ""
        self._publisher = self.create_publisher(TwistStamped, "~/cmd_vel", OUTPUT_DEPTH)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", OUTPUT_DEPTH)
        self.create_subscription(LineOfSight, f"{self._options.tracker}/line_of_sight", self._on_sight, 1)
        self.create_subscription(Vector3Stamped, f"{self._options.tracker}/bearing", self._on_bearing, 1)
        self.create_subscription(TrackerStatus, f"{self._options.tracker}/status", self._on_status, 1)
        self.create_timer(0.05, self._command, clock=STEADY_CLOCK)
        self.create_timer(1.0, self._report, clock=STEADY_CLOCK)

    def _change_settings(self, settings: FollowerSettings) -> None:
        self._settings = settings

    def _is_fresh(self, when: float) -> bool:
        return time.monotonic() - when < self._settings.timeout

    def _on_sight(self, message: LineOfSight) -> None:
        if message.id != self._id or not self._is_fresh(self._rates_at):
            self._follower, self._id = Follower(), message.id
        self._sight_at = time.monotonic()
        try:
            sight = to_sight(message)
        except ValueError as error:
            self._stop(str(error))
            return
        age = to_seconds(self.get_clock().now().to_msg()) - to_seconds(message.header.stamp)
        if not self._settings.enabled:
            self._stop()
        elif rates := self._follower.steer(sight, self._sight_at, age if age < LONGEST_DELAY else 0, self._settings):
            self._steer(rates)
        else:
            self._stop(f"the target has not been seen for {sight.unseen_seconds:.0f} s")

    def _on_bearing(self, bearing: Vector3Stamped) -> None:
        if self._is_fresh(self._sight_at):
            return
        ray = from_xyz(bearing.vector)
        if not math.isfinite(sum(ray)):
            self._stop("the bearing is not finite")
        elif self._is_fresh(self._tracking_at):
            self._steer(proportional_rates(ray, self._settings))

    def _on_status(self, status: TrackerStatus) -> None:
        self._heard_at, self._is_idle = time.monotonic(), status.state == TrackerStatus.IDLE
        self._tracking_at = self._heard_at if status.state == TrackerStatus.TRACKING else -math.inf
        if status.stalled:
            self._stop("no frames reach the tracker")
        elif self._is_idle:
            self._stop()
        elif status.state != TrackerStatus.TRACKING and not self._is_fresh(self._sight_at):
            self._stop("the target is not seen")

    def _steer(self, rates: Rates) -> None:
        self._rates, self._rates_at, self._problem = rates, time.monotonic(), ""
        self._command()

    def _stop(self, problem: str = "") -> None:
        self._rates_at, self._problem = -math.inf, problem
        self._command()

    def _command(self) -> None:
        if self._settings.enabled:
            self._enabled_at = time.monotonic()
        elif time.monotonic() - self._enabled_at > PARTING_SECONDS:
            return
        command = TwistStamped(header=Header(stamp=self.get_clock().now().to_msg(), frame_id=self._options.frame_id))
        if self._settings.enabled and self._is_fresh(self._rates_at):
            command.twist.angular.z, command.twist.angular.y = self._rates
        self._publisher.publish(command)

    def _condition(self) -> tuple[bytes, str]:
        if not self._settings.enabled:
            return DiagnosticStatus.OK, "Disabled"
        if self._is_fresh(self._rates_at):
            return DiagnosticStatus.OK, "Steering"
        if time.monotonic() - self._heard_at > max(self._settings.timeout, 1):
            return DiagnosticStatus.ERROR, f"Stopped: the tracker {self._options.tracker} is silent"
        if self._is_idle and not self._problem:
            return DiagnosticStatus.OK, "No target"
        return DiagnosticStatus.WARN, f"Stopped: {self._problem or 'no line of sight came within the timeout'}"

    def _report(self) -> None:
        level, message = self._condition()
        name = f"{self.get_fully_qualified_name()[1:]}: steering"
        status = DiagnosticStatus(name=name, hardware_id=self._publisher.topic_name, level=level, message=message)
        self._diagnostics.publish(
            DiagnosticArray(header=Header(stamp=self.get_clock().now().to_msg()), status=[status])
        )

    def destroy_node(self) -> None:
        self._stop()
        time.sleep(0.05)  # lets that last command leave
        super().destroy_node()


def main() -> int:
    return run_node(GimbalNode)
