"""A simulated camera on a gimbal, over the generated scene."""

import time

from geometry_msgs.msg import TwistStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D

from siamhsft_ros.core.result import Result
from siamhsft_ros.nodes.adapters.images import to_image
from siamhsft_ros.nodes.adapters.messages import to_detection
from siamhsft_ros.nodes.adapters.runtime import DEFAULT_IMAGE_TOPIC, OUTPUT_DEPTH, camera_info_topic_beside, run_node
from siamhsft_ros.nodes.gimbal_node import GIMBAL_NAME
from siamhsft_ros.simulation.gimbal import SimulatedGimbal
from siamhsft_ros.simulation.scene import AerialScene

SIMULATOR_NAME = "siamhsft_simulator"
FOCAL_LENGTH = 1100.0
FPS = 30


class SimulatorNode(Node):
    """Also publishes ~/truth: the target's box, scored 0 while trees may hide it."""

    def __init__(self) -> None:
        super().__init__(SIMULATOR_NAME)
        self._scene = AerialScene()
        self._gimbal = SimulatedGimbal(self._scene.target_position(0) + [-150, 60], FOCAL_LENGTH)
        self._command = TwistStamped()
        self._seconds, self._last_step = 0.0, time.monotonic()
        width, height = self._scene.size
        matrix = [FOCAL_LENGTH, 0.0, (width - 1) / 2, 0.0, FOCAL_LENGTH, (height - 1) / 2, 0.0, 0.0, 1.0]
        self._info = CameraInfo(width=width, height=height, k=matrix, distortion_model="plumb_bob", d=[0.0] * 5)
        self._images = self.create_publisher(Image, DEFAULT_IMAGE_TOPIC, 1)
        self._infos = self.create_publisher(CameraInfo, camera_info_topic_beside(DEFAULT_IMAGE_TOPIC), 1)
        self._truths = self.create_publisher(Detection2D, "~/truth", OUTPUT_DEPTH)
        self.create_subscription(TwistStamped, f"{GIMBAL_NAME}/cmd_vel", self._obey, 1)
        self.create_timer(1 / FPS, self._step)

    def _obey(self, command: TwistStamped) -> None:
        self._command = command

    def _step(self) -> None:
        now = time.monotonic()
        seconds, self._last_step = min(now - self._last_step, 0.1), now
        if self._images.get_subscription_count():  # the cars wait for the tracker to start
            self._seconds += seconds
        self._gimbal.step(self._command.twist.angular.z, self._command.twist.angular.y, seconds)
        frame, box = self._scene.render(self._seconds, self._gimbal.looking_at)
        self._info.header = header = Header(stamp=self.get_clock().now().to_msg(), frame_id="camera_optical_frame")
        truth = Result(box, float(not self._scene.is_covered(self._seconds)))
        self._truths.publish(to_detection(header, truth, "", "red car"))
        self._infos.publish(self._info)
        self._images.publish(to_image(frame, header))


def main() -> int:
    return run_node(SimulatorNode)
