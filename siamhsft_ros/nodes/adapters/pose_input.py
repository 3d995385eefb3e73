"""Subscribes to the camera's pose, and gives it at a frame's stamp."""

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from siamhsft_ros.camera.poses import CameraPose, PoseHistory
from siamhsft_ros.nodes.adapters.runtime import take_waiting, to_seconds, topic_beside
from siamhsft_ros.nodes.adapters.tracker_parameters import TrackerParameters


class PoseInput:
    def __init__(self, node: Node, parameters: TrackerParameters) -> None:
        beside = topic_beside(node.resolve_topic_name(parameters.image_topic), "camera_pose")
        self._topic = node.resolve_topic_name(parameters.camera_pose_topic or beside)
        self.is_expected = bool(parameters.camera_pose_topic)  # a pose is optional until it is named or heard
        self.problem = f"there is no pose on {self._topic}"  # for the last frame asked about
        self._history = PoseHistory(parameters.pose_timeout)
        self._stamp_lag, self._refusal = parameters.stamp_lag, ""
        any_publisher = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._subscription = node.create_subscription(PoseStamped, self._topic, self._remember, any_publisher)

    def _remember(self, message: PoseStamped) -> None:
        place, turn, self.is_expected = message.pose.position, message.pose.orientation, True
        position, quaternion = (place.x, place.y, place.z), (turn.x, turn.y, turn.z, turn.w)
        try:
            self._history.add(to_seconds(message.header.stamp), message.header.frame_id, position, quaternion)
            self._refusal = ""
        except ValueError as error:
            self._refusal = self.problem = f"the pose on {self._topic} is refused: {error}"

    def at(self, stamp: float) -> CameraPose | None:
        take_waiting(self._subscription)
        if not self._history:
            return None
        try:
            pose, self.problem = self._history.at(stamp - self._stamp_lag), ""
        except ValueError as error:
            pose, self.problem = None, self._refusal or str(error)
        return pose
