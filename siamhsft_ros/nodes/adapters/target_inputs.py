"""The ways to choose a target: the services, a detector's Detection2D, and two clicks."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from geometry_msgs.msg import Point, PointStamped
from rclpy.node import Node
from vision_msgs.msg import Detection2D

from siamhsft_ros.nodes.adapters.runtime import to_seconds
from siamhsft_ros.nodes.adapters.tracker_parameters import TrackerParameters
from siamhsft_ros.srv import SetTarget, SetTargetPoint
from siamhsft_ros.tracking.session import Selection

SECOND_CLICK_SECONDS = 5.0
COMMAND_DEPTH = 10  # and reliable: a command is sent once, and must not get lost


class TargetInputs:
    """`select(box or point, stamp, label)` starts a track, or raises a ValueError with the reason."""

    def __init__(
        self, node: Node, parameters: TrackerParameters, select: Callable[[Sequence[float], float, str], Selection]
    ) -> None:
        self._logger, self._select = node.get_logger(), select
        self._corner: tuple[Point, float] | None = None
        node.create_service(SetTarget, "~/set_target", self._serve_box)
        node.create_service(SetTargetPoint, "~/set_target_point", self._serve_point)
        node.create_subscription(Detection2D, "~/target", self._take_detection, COMMAND_DEPTH)
        camera = node.resolve_topic_name(parameters.image_topic).removesuffix("/compressed")
        for viewed in (camera, f"{camera}/compressed", "~/overlay", "~/overlay/compressed"):
            node.create_subscription(Point, f"{viewed}_mouse_left", self._click, COMMAND_DEPTH)
        if parameters.click_topic:
            node.create_subscription(PointStamped, parameters.click_topic, self._stamped_click, COMMAND_DEPTH)

    def _try(self, pick: Sequence[float], stamp: float, label: str) -> dict[str, Any]:
        """The fields of either service's response."""
        try:
            selection = self._select(pick, stamp, label)
        except ValueError as error:
            self._logger.warning(f"Target refused: {error}")
            return {"success": False, "message": str(error)}
        self._logger.info(f"Target {selection.id} set at {tuple(round(value) for value in selection.first.box)}")
        message = "target set"
        if selection.first.warning:
            message += f", but it is a poor pick: {selection.first.warning}"
            self._logger.warning(message.capitalize())
        return {"success": True, "message": message, "id": selection.id}

    def _serve_box(self, request: SetTarget.Request, _: SetTarget.Response) -> SetTarget.Response:
        box = request.x, request.y, request.width, request.height
        return SetTarget.Response(**self._try(box, to_seconds(request.stamp), request.label))

    def _serve_point(self, request: SetTargetPoint.Request, _: SetTargetPoint.Response) -> SetTargetPoint.Response:
        return SetTargetPoint.Response(**self._try((request.x, request.y), to_seconds(request.stamp), request.label))

    def _take_detection(self, detection: Detection2D) -> None:
        centre, width, height = detection.bbox.center.position, detection.bbox.size_x, detection.bbox.size_y
        best = max(detection.results, key=lambda result: result.hypothesis.score, default=None)
        box = centre.x - width / 2, centre.y - height / 2, width, height
        self._try(box, to_seconds(detection.header.stamp), best.hypothesis.class_id if best else "")

    def _stamped_click(self, click: PointStamped) -> None:
        self._click(click.point)

    def _click(self, point: Point) -> None:
        earlier, self._corner = self._corner, None
        if earlier is None or time.monotonic() - earlier[1] > SECOND_CLICK_SECONDS:
            self._corner = point, time.monotonic()
            self._logger.info(f"Corner at ({point.x:.0f}, {point.y:.0f}); now click the opposite one")
            return
        first = earlier[0]
        self._try((min(first.x, point.x), min(first.y, point.y), abs(first.x - point.x), abs(first.y - point.y)), 0, "")
