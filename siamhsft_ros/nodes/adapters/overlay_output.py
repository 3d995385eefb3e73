"""Draws and publishes overlays on a thread of their own, so that they never delay a detection."""

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from siamhsft_ros.core.frame import Frame
from siamhsft_ros.core.result import Result
from siamhsft_ros.media.overlay import draw_result
from siamhsft_ros.nodes.adapters.images import to_compressed_image, to_image
from siamhsft_ros.nodes.adapters.side_thread import SideThread


class OverlayOutput:
    def __init__(self, node: Node) -> None:
        self._outputs = [
            (node.create_publisher(CompressedImage, "~/overlay/compressed", 1), to_compressed_image),
            (node.create_publisher(Image, "~/overlay", 1), to_image),
        ]
        self._thread = SideThread()

    def offer(self, header: Header, frame: Frame, result: Result, label: str) -> None:
        """Replaces any frame that still waits to be drawn."""
        if any(publisher.get_subscription_count() for publisher, _ in self._outputs):
            self._thread.offer(lambda: self._draw(header, frame, result, label))

    def close(self) -> None:
        self._thread.close()

    def _draw(self, header: Header, frame: Frame, result: Result, label: str) -> None:
        canvas = draw_result(frame.resized(frame.size), result, label)
        for publisher, encode in self._outputs:
            if publisher.get_subscription_count():
                publisher.publish(encode(canvas, header))
