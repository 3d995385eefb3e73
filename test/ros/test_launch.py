import signal
import subprocess

import pytest
import yaml
from helpers import ROOT

from siamhsft_ros.guidance.follower import FollowerSettings
from siamhsft_ros.mavlink.settings import Controls
from siamhsft_ros.nodes.adapters.mavlink_parameters import MavlinkParameters
from siamhsft_ros.nodes.adapters.tracker_parameters import LiveSettings, TrackerParameters
from siamhsft_ros.nodes.console_node import ConsoleParameters
from siamhsft_ros.nodes.gimbal_node import GimbalParameters

PARAMETERS = ROOT / "config/tracker.yaml"


def test_the_parameter_file_repeats_the_defaults():
    assert {node: entry["ros__parameters"] for node, entry in yaml.safe_load(PARAMETERS.read_text()).items()} == {
        "/**/siamhsft_tracker": TrackerParameters().model_dump() | LiveSettings().model_dump(),
        "/**/siamhsft_console": ConsoleParameters().model_dump(),
        "/**/siamhsft_gimbal": GimbalParameters().model_dump() | FollowerSettings().model_dump(),
        "/**/siamhsft_mavlink": MavlinkParameters().model_dump() | Controls().model_dump(),
    }


def test_the_launch_file_tracks_a_video_with_arguments_over_the_parameter_file(rig, clip, drive):
    pytest.importorskip("launch_ros")
    arguments = {"namespace": rig.get_namespace(), "video": clip / "video.mp4", "image_topic": "lens", "gimbal": "true"}
    command = ["ros2", "launch", "siamhsft_ros", "track.launch.py", f"params_file:={PARAMETERS}"]
    with subprocess.Popen([*command, *(f"{name}:={value}" for name, value in arguments.items())]) as launch:
        try:
            rig.wait_for(lambda: rig.statuses and rig.count_publishers("siamhsft_gimbal/cmd_vel"), "the nodes")
            assert rig.count_subscribers("lens") == 1
            assert rig.set_target(drive[0][1]).success
        finally:
            launch.send_signal(signal.SIGINT)
    assert launch.returncode == 0
