"""Starts the tracker, and on request a video source, the console, the gimbal follower, MAVLink and rviz2."""

import json
import os
import shutil
from pathlib import Path

from ament_index_python.packages import get_package_share_path
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription

# An empty value leaves the choice to params_file, and then to the node's own default.
ARGUMENTS = {
    "image_topic": ("", "The camera's Image or CompressedImage topic"),
    "horizontal_fov": ("", "The field of view of an uncalibrated camera, in radians"),
    "model": ("", "A shipped model's name, or the path of a checkpoint"),
    "device": ("", "auto, cpu, cuda or cuda:N"),
    "params_file": ("", "Parameters for all nodes; start from config/tracker.yaml"),
    "namespace": ("", "The namespace of all nodes"),
    "use_sim_time": ("", "true to follow /clock"),
    "video": ("", "A video file, folder of pictures, camera, or stream address (rtsp://, udp://, http://) to play"),
    "console": ("false", "Serve the operator's page"),
    "port": ("", "The port of the operator's page"),
    "gimbal": ("false", "Start the gimbal follower"),
    "mavlink": ("", "Join a MAVLink network at this address, such as udpout:127.0.0.1:14550 or /dev/ttyTHS1"),
    "rviz": ("false", "Show the overlay in rviz2"),
}
PARAMETER_NAMES = {"mavlink": "url"}  # where they differ from the argument's
VIDEO_TOPIC = "camera/image_raw"  # relative, so that each namespace has its own
# The profile would override a user's own transport settings, or undo their confinement to one machine.
DDS_VARIABLES = (
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "ROS_STATIC_PEERS",
)
PROFILE_BYTES = 48 << 20  # of shared memory for each node that has the profile, with room for the others


def _dds_environments(config: Path, image_publishers: list[str]) -> dict[str, dict[str, str]]:
    """The profile, for as many as have room: a node that finds none would lose shared memory altogether."""
    confined = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    confined |= os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
    if confined or any(os.environ.get(name) for name in DDS_VARIABLES) or not os.path.isdir("/dev/shm"):
        return {}
    renamed = os.environ.get("ROS_DISTRO", "") >= "kilted"  # releases are named in alphabetical order
    variable = "FASTDDS_DEFAULT_PROFILES_FILE" if renamed else "FASTRTPS_DEFAULT_PROFILES_FILE"
    room = shutil.disk_usage("/dev/shm").free // PROFILE_BYTES
    return {executable: {variable: str(config / "fastdds_large_images.xml")} for executable in image_publishers[:room]}


def _fail_unless_stopping(event: ProcessExited, context: LaunchContext) -> None:
    """Only an exception makes launch exit non-zero, which is what a supervisor restarts on."""
    if not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} ended with code {event.returncode}, so all nodes are stopped")


def _nodes(context: LaunchContext) -> list[Node]:
    given = {name: value for name in ARGUMENTS if (value := LaunchConfiguration(name).perform(context))}
    config = get_package_share_path("siamhsft_ros") / "config"
    files = [Path(given["params_file"]).expanduser()] if "params_file" in given else []
    if files and not files[0].is_file():
        raise FileNotFoundError(f"params_file {files[0]} does not exist")
    if "video" in given:
        given.setdefault("image_topic", VIDEO_TOPIC)
    dds = _dds_environments(config, ["video_node", "tracker_node"] if "video" in given else ["tracker_node"])

    def node(executable: str, *names: str, **options: object) -> Node:
        # ROS ranks parameters by where their node's pattern first appears, so a file could beat an argument.
        # The environment also keeps a stream's password out of the command line.
        values = {PARAMETER_NAMES.get(name, name): given[name] for name in (*names, "use_sim_time") if name in given}
        return Node(
            package="siamhsft_ros",
            executable=executable,
            namespace=given.get("namespace"),
            parameters=files,
            additional_env={"SIAMHSFT_LAUNCH_ARGUMENTS": json.dumps(values), **dds.get(executable, {})},
            output="screen",
            on_exit=_fail_unless_stopping,
            **options,
        )

    def when(name: str) -> IfCondition:
        return IfCondition(LaunchConfiguration(name))

    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=given.get("namespace"),
        parameters=[*files, {"use_sim_time": LaunchConfiguration("use_sim_time")}]
        if "use_sim_time" in given
        else files,
        arguments=["-d", str(config / "track.rviz")],
        output="screen",
        condition=when("rviz"),
    )
    return [
        node("tracker_node", "image_topic", "horizontal_fov", "model", "device"),
        *([node("video_node", "image_topic", "video")] if "video" in given else []),
        *([node("mavlink_node", "image_topic", "mavlink")] if "mavlink" in given else []),
        node("console_node", "port", condition=when("console")),
        node("gimbal_node", condition=when("gimbal")),
        rviz,
    ]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_nodes)])
