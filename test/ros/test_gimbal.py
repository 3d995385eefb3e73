import math
import os
import subprocess

import pytest
from geometry_msgs.msg import TwistStamped, Vector3, Vector3Stamped
from helpers import ROOT
from siamhsft_ros.msg import TrackerStatus


@pytest.fixture
def gimbal(rig):
    """Gives a function that feeds the follower and returns its (yaw, pitch) rates."""
    commands = rig.collect(TwistStamped, "siamhsft_gimbal/cmd_vel")
    rig.start("gimbal_node", gain=2, max_yaw_rate=0.5, max_pitch_rate=0.4, timeout=1)
    bearings = rig.publisher(Vector3Stamped, "siamhsft_tracker/bearing")
    statuses = rig.create_publisher(TrackerStatus, "siamhsft_tracker/status", 1)
    rig.wait_for(lambda: statuses.get_subscription_count() == 2, "the follower")

    def rates(right=None, down=0.0, state=TrackerStatus.TRACKING):
        for _ in range(3):
            if right is not None:
                statuses.publish(TrackerStatus(state=state))
                bearings.publish(Vector3Stamped(vector=Vector3(x=right, y=down, z=1.0)))
            rig.pause(0.1)
        return commands[-1].twist.angular.z, commands[-1].twist.angular.y

    return rates


def test_signs_follow_rep_103_and_rates_are_limited(gimbal):
    # z points up, so turning right is negative; y points left, so turning down is positive.
    assert gimbal(right=math.tan(0.1)) == pytest.approx((-0.2, 0))
    assert gimbal(right=0.0, down=math.tan(0.1)) == pytest.approx((0, 0.2))
    assert gimbal(right=-1.0, down=-1.0) == (0.5, -0.4)


def test_zero_unless_tracking_and_fresh(gimbal, rig):
    for state in (TrackerStatus.COASTING, TrackerStatus.LOST, TrackerStatus.IDLE):
        assert gimbal(right=0.2) != (0, 0)
        assert gimbal(right=0.2, state=state) == (0, 0)
    assert gimbal(right=math.nan) == (0, 0)
    assert gimbal(right=0.2) != (0, 0)
    rig.pause(1)  # as if the tracker had died
    assert gimbal() == (0, 0)


def demo(*arguments):
    environment = os.environ | {"ROS_DOMAIN_ID": str(90 + os.getpid() % 10)}
    return subprocess.run([ROOT / "dev", "demo", *map(str, arguments)], capture_output=True, text=True, env=environment)


def test_the_demo_closes_the_loop_through_cover():
    run = demo("--seconds", 12)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "COASTING" in run.stdout or "LOST" in run.stdout


def test_the_demo_plays_a_video_and_fails_on_a_bad_box(clip, drive):
    assert demo("--seconds", 3, "--video", clip / "video.mp4", "--box", *drive[0][1]).returncode == 0
    run = demo("--seconds", 3, "--video", clip / "video.mp4", "--box", 900, 0, 9, 9)
    assert run.returncode == 1 and "outside" in run.stderr
