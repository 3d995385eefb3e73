"""Results as ROS messages."""

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, ObjectHypothesisWithPose

from siamhsft_ros.camera.rotations import to_quaternion
from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.result import Result, State
from siamhsft_ros.msg import TrackerStatus


def to_vector(vector: Array) -> Vector3:
    x, y, z = map(float, vector)
    return Vector3(x=x, y=y, z=z)


def to_point(place: Array) -> Point:
    x, y, z = map(float, place)
    return Point(x=x, y=y, z=z)


def to_pose(position: Array, orientation: Array) -> Pose:
    x, y, z, w = to_quaternion(orientation)
    return Pose(position=to_point(position), orientation=Quaternion(x=x, y=y, z=z, w=w))


def from_xyz(message: Vector3 | Point) -> Array:
    return np.array([message.x, message.y, message.z])


def to_detection(header: Header, result: Result, track_id: str, label: str) -> Detection2D:
    hypothesis = ObjectHypothesisWithPose()
    hypothesis.hypothesis.class_id, hypothesis.hypothesis.score = label, result.score
    detection = Detection2D(header=header, id=track_id, results=[hypothesis])
    box = detection.bbox
    box.center.position.x, box.center.position.y = result.centre
    box.size_x, box.size_y = result.box[2:]
    return detection


def to_status(header: Header, result: Result, size: tuple[int, int], **fields: object) -> TrackerStatus:
    status = TrackerStatus(header=header, state=int(result.state), score=result.score, **fields)
    status.x, status.y, status.width, status.height = result.box
    status.velocity_x, status.velocity_y = result.velocity
    status.image_width, status.image_height = size
    if result.state is not State.IDLE:
        status.offset_x, status.offset_y = result.centre[0] - size[0] / 2, result.centre[1] - size[1] / 2
    return status


def to_diagnostic(
    name: str, camera: str, status: TrackerStatus, problem: str | None, caution: str, details: dict[str, str]
) -> DiagnosticStatus:
    """A problem concerns tracking itself, and a caution only what is made of it."""
    state = State(status.state)
    if problem:
        level = DiagnosticStatus.WARN if status.frame_rate and not status.stalled else DiagnosticStatus.ERROR
    else:
        level = DiagnosticStatus.OK if state in (State.IDLE, State.TRACKING) and not caution else DiagnosticStatus.WARN
    message = problem or (f"{state.name}; {caution}" if caution else state.name)
    values = {
        "state": state.name,
        "input rate (Hz)": f"{status.frame_rate:.1f}",
        "latency (ms)": f"{1000 * status.processing_time:.2f}",
        **details,
    }
    pairs = [KeyValue(key=key, value=value) for key, value in values.items()]
    return DiagnosticStatus(name=name, hardware_id=camera, level=level, message=message, values=pairs)
