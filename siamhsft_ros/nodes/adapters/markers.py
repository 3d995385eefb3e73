"""Shows the target in rviz2: its place and velocity, its 95% ellipse, its trail, and the line of sight."""

import math
from collections import deque

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.guidance.ground import GroundFix
from siamhsft_ros.nodes.adapters.messages import to_point
from siamhsft_ros.nodes.adapters.runtime import OUTPUT_DEPTH

INTERVAL = 0.2  # seconds
TRAIL_POINTS = 150
LIFETIME = Duration(sec=1)  # so that nothing looks live once the target is unseen
GREEN, YELLOW, WHITE = (0.1, 0.9, 0.3, 1.0), (1.0, 0.8, 0.1, 0.4), (1.0, 1.0, 1.0, 0.5)


class MarkerOutput:
    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(MarkerArray, "~/markers", OUTPUT_DEPTH)
        self._trail: deque[Point] = deque(maxlen=TRAIL_POINTS)
        self._trail_of = "", ""
        self._sent_at = -math.inf

    def publish(self, header: Header, track_id: str, time: float, fix: GroundFix, camera: Array) -> None:
        if self._trail_of != (track_id, header.frame_id):
            self._trail_of, self._sent_at = (track_id, header.frame_id), -math.inf
            self._trail.clear()
        if time - self._sent_at < INTERVAL:
            return
        self._sent_at = time
        self._trail.append(to_point(fix.position))
        if self._publisher.get_subscription_count():
            self._publisher.publish(MarkerArray(markers=self._markers(header, fix, camera)))

    def _markers(self, header: Header, fix: GroundFix, camera: Array) -> list[Marker]:
        def marker(name: str, kind: int, colour: tuple[float, ...], scale: tuple[float, ...], **more: object) -> Marker:
            paint, size = dict(zip("rgba", colour, strict=True)), dict(zip("xyz", scale, strict=True))
            style = {"color": ColorRGBA(**paint), "scale": Vector3(**size), "lifetime": LIFETIME}
            return Marker(header=header, ns=name, type=kind, **style, **more)

        place, (length, width, angle) = self._trail[-1], fix.ellipse
        target = marker("target", Marker.SPHERE, GREEN, (1.0, 1.0, 1.0))
        ellipse = marker("uncertainty", Marker.CYLINDER, YELLOW, (2 * length, 2 * width, 0.05))
        target.pose.position = ellipse.pose.position = place
        ellipse.pose.orientation.z, ellipse.pose.orientation.w = math.sin(angle / 2), math.cos(angle / 2)
        ahead = to_point(fix.position + fix.velocity)
        return [
            target,
            ellipse,
            marker("velocity", Marker.ARROW, GREEN, (0.3, 0.8, 0.0), points=[place, ahead]),
            marker("trail", Marker.LINE_STRIP, GREEN, (0.2, 0.0, 0.0), points=[*self._trail, place]),
            marker("line of sight", Marker.LINE_STRIP, WHITE, (0.1, 0.0, 0.0), points=[to_point(camera), place]),
        ]
