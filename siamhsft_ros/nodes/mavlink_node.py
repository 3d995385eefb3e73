"""The tracker as a MAVLink camera, for PX4, ArduPilot and their ground stations."""

from typing import TYPE_CHECKING

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import Header

from siamhsft_ros.mavlink.incidents import kind_of
from siamhsft_ros.mavlink.optional import require
from siamhsft_ros.mavlink.settings import Controls
from siamhsft_ros.nodes.adapters.mavlink_parameters import MavlinkParameters
from siamhsft_ros.nodes.adapters.runtime import OUTPUT_DEPTH, STEADY_CLOCK, declare_parameters, follow_changes, run_node

if TYPE_CHECKING:
    from siamhsft_ros.nodes.adapters.mavlink_session import MavlinkSession

QUIET_REPORTS = 2  # at the start, while the other nodes and the vehicle are being found


class MavlinkNode(Node):
    def __init__(self) -> None:
        super().__init__("siamhsft_mavlink")
        self._options = options = declare_parameters(self, MavlinkParameters, changeable=Controls)
        self._session: MavlinkSession | None = None
        if options.url:
            require("pymavlink.dialects.v20.common", "pymavlink", "mavlink_node", "VIDEO_STREAM_ENCODING_H264")
            from siamhsft_ros.nodes.adapters import mavlink_session

            self._session = mavlink_session.MavlinkSession(self, options)
            self.get_logger().info(f"Camera {options.system_id}/{options.component_id} on {options.url}")
        self._apply(follow_changes(self, Controls, self._apply))
        self._reports = 0
        self._logged: set[str] = set()
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", OUTPUT_DEPTH)
        self.create_timer(1.0, self._report, clock=STEADY_CLOCK)

    def destroy_node(self) -> None:
        if self._session:
            self._session.close()
        super().destroy_node()

    def _apply(self, controls: Controls) -> None:
        if self._session:
            self._session.bridge.controls = controls

    def _report(self) -> None:
        problems = self._session.problems() if self._session else {"link": ["No url is set, so there is no link"]}
        statuses = [
            DiagnosticStatus(
                name=f"{self.get_fully_qualified_name()[1:]}: {part}",
                hardware_id=self._options.url,
                level=DiagnosticStatus.WARN if texts else DiagnosticStatus.OK,
                message="; ".join(texts) or "OK",
            )
            for part, texts in problems.items()
        ]
        self._diagnostics.publish(
            DiagnosticArray(header=Header(stamp=self.get_clock().now().to_msg()), status=statuses)
        )
        self._reports += 1
        if self._reports > QUIET_REPORTS:
            self._log_what_is_new({kind_of(text): text for texts in problems.values() for text in texts})

    def _log_what_is_new(self, problems: dict[str, str]) -> None:
        for kind in problems.keys() - self._logged:
            self.get_logger().warning(problems[kind])
        self._logged = set(problems)


def main() -> int:
    return run_node(MavlinkNode)
