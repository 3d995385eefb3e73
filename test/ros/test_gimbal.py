import math
import os
import signal
import subprocess
import sys

import pytest
from geometry_msgs.msg import TwistStamped, Vector3, Vector3Stamped
from helpers import ROOT
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from siamhsft_ros.msg import LineOfSight, TrackerStatus
from std_msgs.msg import Empty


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


def steered(rig, commands):
    """Feeds a follower a target to the right. Gives a function that waits for a yaw rate."""
    sights = rig.publisher(LineOfSight, "siamhsft_tracker/line_of_sight")
    sight = LineOfSight(source=LineOfSight.SEEN, direction=Vector3(x=math.tan(0.1), z=1.0), horizontal_fov=1.0)
    sight.vertical_fov = 0.6

    def wait_for_yaw(rate):
        commands.clear()
        rig.wait_for(
            lambda: commands and commands[-1].twist.angular.z == pytest.approx(rate, abs=1e-3), f"{rate} rad/s"
        )

    rig.create_timer(0.05, lambda: sights.publish(sight))
    return wait_for_yaw


def test_settings_change_in_flight_and_a_hang_up_ends_on_zero(rig):
    def change(name, value):
        request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
        return rig.call(SetParameters, "siamhsft_gimbal/set_parameters", request).results[0].successful

    commands = rig.collect(TwistStamped, "siamhsft_gimbal/cmd_vel")
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # in case the tests run under nohup
    follower = rig.start("gimbal_node", integral_gain=0, delay=0, timeout=5)
    signal.signal(signal.SIGHUP, before)
    wait_for_yaw = steered(rig, commands)
    wait_for_yaw(-0.3)
    for name, value, rate in (("gain", 2, -0.2), ("dead_band", 0.05, -0.1), ("enabled", False, 0)):
        assert change(name, value)
        wait_for_yaw(rate)
    rig.diagnostic("Disabled", "steering")
    assert not change("gain", math.nan) and change("enabled", True)
    wait_for_yaw(-0.1)
    rig.watched.clear()
    follower.send_signal(signal.SIGHUP)
    wait_for_yaw(0)
    assert follower.wait(20) == 0


FAILING_FOLLOWER = """
from siamhsft_ros.nodes import gimbal_node
from std_msgs.msg import Empty
class Failing(gimbal_node.GimbalNode):
    def __init__(self):
        super().__init__()
        self.create_subscription(Empty, "fail", lambda _: 1 / 0, 1)
gimbal_node.run_node(Failing)
"""


def test_an_exception_ends_on_zero(rig):
    commands = rig.collect(TwistStamped, "siamhsft_gimbal/cmd_vel")
    options = ["-r", f"__ns:={rig.get_namespace()}", "-p", "timeout:=5", "-p", "max_yaw_rate:=0.1"]
    with subprocess.Popen([sys.executable, "-c", FAILING_FOLLOWER, "--ros-args", *options]) as follower:
        try:
            wait_for_yaw = steered(rig, commands)
            wait_for_yaw(-0.1)
            failures = rig.publisher(Empty, "fail")
            rig.create_timer(0.1, lambda: failures.publish(Empty()))
            wait_for_yaw(0)
            assert follower.wait(20) == 1
        finally:
            follower.kill()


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
