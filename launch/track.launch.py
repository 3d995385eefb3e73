"""Starts the tracker, and on request a video source, the console, the gimbal follower, MAVLink and rviz2."""

import os
from pathlib import Path

from ament_index_python.packages import get_package_share_path
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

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
    "video": ("", "A video file, or a camera's number or device, to play on image_topic"),
    "console": ("false", "Serve the operator's page"),
    "port": ("", "The port of the operator's page"),
    "gimbal": ("false", "Start the gimbal follower"),
    "mavlink": ("", "Join a MAVLink network at this address, such as udpout:127.0.0.1:14550 or /dev/ttyTHS1"),
    "rviz": ("false", "Show the overlay in rviz2"),
}
TYPES = {"use_sim_time": bool, "horizontal_fov": float, "port": int}  # the others are text
PARAMETER_NAMES = {"mavlink": "url"}  # where they differ from the argument's
# The profile would override a user's own transport settings, or undo their confinement to one machine.
DDS_VARIABLES = (
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "ROS_STATIC_PEERS",
)


def _dds_environment(config: Path) -> dict[str, str]:
    confined = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    confined |= os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
    if confined or any(os.environ.get(name) for name in DDS_VARIABLES):
        return {}
    return {DDS_VARIABLES[0]: str(config / "fastdds_large_images.xml")}


def _nodes(context: LaunchContext) -> list[Node]:
    given = {name: value for name in ARGUMENTS if (value := LaunchConfiguration(name).perform(context))}
    config = get_package_share_path("siamhsft_ros") / "config"
    files = [Path(given["params_file"]).expanduser()] if "params_file" in given else []
    if files and not files[0].is_file():
        raise FileNotFoundError(f"params_file {files[0]} does not exist")

    def node(executable: str, *names: str, package: str = "siamhsft_ros", **options: object) -> Node:
        values = {
            PARAMETER_NAMES.get(name, name): ParameterValue(LaunchConfiguration(name), value_type=TYPES.get(name, str))
            for name in (*names, "use_sim_time")
            if name in given
        }
        return Node(
            package=package,
            executable=executable,
            namespace=given.get("namespace"),
            parameters=[*files, values] if values else files,
            additional_env=_dds_environment(config),
            output="screen",
            **options,
        )

    def when(name: str) -> IfCondition:
        return IfCondition(LaunchConfiguration(name))

    return [
        node("tracker_node", "image_topic", "horizontal_fov", "model", "device", on_exit=Shutdown()),
        *([node("video_node", "image_topic", "video")] if "video" in given else []),
        *([node("mavlink_node", "image_topic", "mavlink")] if "mavlink" in given else []),
        node("console_node", "port", condition=when("console")),
        node("gimbal_node", condition=when("gimbal")),
        node("rviz2", package="rviz2", arguments=["-d", str(config / "track.rviz")], condition=when("rviz")),
    ]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_nodes)])
