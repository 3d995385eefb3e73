"""Publishes ~/bearing, from CameraInfo or from a field of view."""

import math

from geometry_msgs.msg import Vector3, Vector3Stamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from siamhsft_ros.camera.lens import ray_from_calibration, ray_from_fov
from siamhsft_ros.core.boxes import Array
from siamhsft_ros.nodes.adapters.runtime import OUTPUT_DEPTH, topic_beside
from siamhsft_ros.nodes.adapters.tracker_parameters import TrackerParameters


class BearingOutput:
    def __init__(self, node: Node, parameters: TrackerParameters) -> None:
        image_topic = node.resolve_topic_name(parameters.image_topic)
        self._node = node
        self._fov = parameters.horizontal_fov
        self._rectified = parameters.rectified or "image_rect" in image_topic
        self._info_topic = parameters.camera_info_topic or topic_beside(image_topic, "camera_info")
        self._info: CameraInfo | None = None
        self.problem: str | None = None
        self._publisher = node.create_publisher(Vector3Stamped, "~/bearing", OUTPUT_DEPTH)
        any_publisher = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        node.create_subscription(CameraInfo, self._info_topic, self._remember, any_publisher)

    def _remember(self, info: CameraInfo) -> None:
        self._info = info

    @property
    def focal_length(self) -> float | None:
        """In pixels of the image, by the latest calibration."""
        info = self._info
        return float(info.k[0]) / max(info.binning_x, 1) if info is not None and 0 < info.k[0] < math.inf else None

    def publish(self, header: Header, point: tuple[float, float], size: tuple[int, int]) -> None:
        try:
            x, y, z = self._ray(point, size).tolist()
        except ValueError as error:
            if str(error) != self.problem:
                self._node.get_logger().warning(f"No bearing is published: {error}")
            self.problem = str(error)
            return
        self.problem = None
        self._publisher.publish(Vector3Stamped(header=header, vector=Vector3(x=x, y=y, z=z)))

    def _ray(self, point: tuple[float, float], size: tuple[int, int]) -> Array:
        if self._info is not None and self._info.k[0]:
            return ray_from_calibration(point, size, self._info, self._rectified)
        if self._fov:
            return ray_from_fov(point, size, self._fov)
        raise ValueError(f"there is no calibrated CameraInfo on {self._info_topic}, and horizontal_fov is not set")
