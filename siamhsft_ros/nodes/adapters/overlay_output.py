"""Draws and publishes overlays on a thread of their own, so that they never delay a detection."""

import threading
import time

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from siamhsft_ros.core.frame import Frame
from siamhsft_ros.core.result import Result
from siamhsft_ros.media.overlay import draw_result
from siamhsft_ros.nodes.adapters.images import to_compressed_image, to_image


class OverlayOutput:
    def __init__(self, node: Node) -> None:
        self._outputs = [
            (node.create_publisher(CompressedImage, "~/overlay/compressed", 1), to_compressed_image),
            (node.create_publisher(Image, "~/overlay", 1), to_image),
        ]
        self._newest: tuple[Header, Frame, Result, str] | None = None
        self._wanted = threading.Event()
        self._thread = threading.Thread(target=self._draw_until_closed, daemon=True)
        self._thread.start()

    def offer(self, header: Header, frame: Frame, result: Result, label: str) -> None:
        """Replaces any frame that still waits to be drawn."""
        if any(publisher.get_subscription_count() for publisher, _ in self._outputs):
            self._newest = header, frame, result, label
            self._wanted.set()

    def close(self) -> None:
        self._newest = None
        self._wanted.set()
        self._thread.join()

    def _draw_until_closed(self) -> None:
        drawn = None
        while self._wanted.wait():
            self._wanted.clear()
            # The pause lets the detection's subscribers have the processor first.
            time.sleep(0.002)
            if (job := self._newest) is None:
                return
            if job is not drawn:
                header, frame, result, label = drawn = job
                canvas = draw_result(frame.resized(frame.size), result, label)
                for publisher, encode in self._outputs:
                    if publisher.get_subscription_count():
                        publisher.publish(encode(canvas, header))
