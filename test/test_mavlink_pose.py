import math

import numpy as np
import pytest
from mavlink_bench import EPOCH, Bench
from mavlink_peers import HOME, metres_from_home
from pymavlink.quaternion import QuaternionBase

from siamhsft_ros import State
from siamhsft_ros.mavlink.frames import Place
from siamhsft_ros.mavlink.settings import Controls

EAST, NORTH, UP = np.eye(3)
QUARTER = math.pi / 2
LOCK, FROM_VEHICLE, FROM_NORTH = 16, 32, 64
GEO = "CAMERA_TRACKING_GEO_STATUS"


def report_gimbal(bench, flags, attitude, failures=0, device=1):
    """The pose that one report gives, if any."""
    bench.poses.clear()
    quaternion = QuaternionBase(attitude).q.tolist() if len(attitude) == 3 else attitude
    stamp = round((bench.now - bench.vehicle.booted_at) * 1000)
    bench.vehicle.mav.gimbal_device_attitude_status_send(
        0, 0, stamp, flags, quaternion, 0, 0, 0, failures, 0, 0, device
    )
    bench.deliver()
    return bench.poses[0] if bench.poses else None


@pytest.fixture
def banked():
    """Heading east, banked and nose down, which no gimbal's report depends on."""
    bench = Bench("ardupilot")
    bench.vehicle.attitude = [0.4, -0.3, QUARTER]
    return bench.run(1)


@pytest.mark.parametrize(
    "flags, ahead",
    [(FROM_NORTH, EAST), (LOCK, EAST), (FROM_VEHICLE, -NORTH), (FROM_VEHICLE | LOCK, -NORTH), (0, -NORTH)],
)
def test_a_gimbal_turned_a_quarter_right_and_30_degrees_down(banked, flags, ahead):
    right, down, forward = report_gimbal(banked, flags, [0, -math.pi / 6, QUARTER]).orientation.T
    assert forward == pytest.approx(ahead * 3**0.5 / 2 - UP / 2, abs=1e-6)
    assert right == pytest.approx(np.cross(ahead, UP), abs=1e-6)
    assert down == pytest.approx(-ahead / 2 - UP * 3**0.5 / 2, abs=1e-6)


@pytest.mark.parametrize(
    "attitude, mount, right, forward",
    [
        ([0, 0, 0], {}, EAST, NORTH),
        ([0, 0, QUARTER], {"mount_pitch": -QUARTER}, -NORTH, -UP),
        ([QUARTER, 0, 0], {"mount_pitch": -QUARTER}, -UP, -EAST),  # banked right, the belly looks left
        ([0, QUARTER, 0], {"mount_yaw": QUARTER}, -UP, EAST),
        ([0, 0, 0], {"mount_roll": math.pi}, -EAST, NORTH),
    ],
)
def test_a_fixed_camera_turns_with_the_airframe(attitude, mount, right, forward):
    bench = Bench(mount="fixed", **mount)
    bench.vehicle.attitude = attitude
    axes = bench.run(0.3).poses[-1].orientation.T
    assert axes[0] == pytest.approx(right, abs=1e-6) and axes[2] == pytest.approx(forward, abs=1e-6)


@pytest.mark.parametrize(
    "report, reason",
    [
        ((FROM_NORTH | FROM_VEHICLE, [0, 0, 0]), "both"),
        ((FROM_NORTH, [math.nan] * 4), "quaternion"),
        ((FROM_NORTH, [0] * 4), "quaternion"),
        ((FROM_NORTH, [0, 0, 0], 256), "calibrating"),
    ],
)
def test_impossible_attitudes_give_no_pose(banked, report, reason):
    assert report_gimbal(banked, *report) is None and banked.says(reason)


def test_a_second_gimbal_is_not_mixed_in(banked):
    assert report_gimbal(banked, FROM_NORTH, [0, 0, 0], device=2) is None
    second = Bench("ardupilot", gimbal_device_id=2).run(1)
    assert not second.poses and second.says("no GIMBAL_DEVICE_ATTITUDE_STATUS")
    assert report_gimbal(second, FROM_NORTH, [0, 0, 0], device=2)


def test_positions_that_cannot_be_are_refused():
    bench = Bench("ardupilot")
    for latitude, longitude in (0, 0), (2**31 - 1, 2**31 - 1):
        bench.vehicle.mav.global_position_int_send(100000, latitude, longitude, 0, 0, 0, 0, 0, 0)
        assert report_gimbal(bench, FROM_NORTH, [0, 0, 0]) is None
    assert bench.says("out of range")
    assert bench.run(1).poses[-1].position == pytest.approx([0, 0, 40])


def test_degrees_and_metres():
    # The lengths of a degree at the equator, and across the date line.
    assert Place(0, 0, 0).offset_to(Place(0.001, 0.001, 5)) == pytest.approx([111.319, 110.574, 5], abs=1e-3)
    assert Place(0, 179.9995, 0).offset_to(Place(0, -179.9995, 0))[0] == pytest.approx(111.319, abs=1e-3)
    assert Place(0, 179.9995, 0).moved(np.array([111.3195, 0, 0])).longitude == pytest.approx(-179.9995, abs=1e-8)


def fly(bench, seconds):
    """East at 10 m/s and climbing, spinning at 1 rad/s, with the gimbal panning at 0.5 rad/s."""

    def move():
        vehicle, now = bench.vehicle, bench.now
        vehicle.velocity = np.array([10.0, -2.0, 1.0])
        vehicle.position = vehicle.velocity * now + [0, 0, 40]
        vehicle.attitude, vehicle.gimbal_yaw = [0, 0, now], now / 2

    return bench.run(seconds, move)


def timing_errors(bench, stamp_at_zero):
    """Of the last poses, in seconds: by the height, and by where the camera looks."""
    for pose in bench.poses[-20:]:
        time, forward = pose.time - stamp_at_zero, pose.orientation[:, 2]
        yield pose.position[2] - 40 - time
        yield 2 * math.remainder(math.atan2(forward[0], forward[1]) - time / 2, math.tau)


@pytest.mark.parametrize("firmware, link_delay", [("px4", 0), ("ardupilot", 0), ("ardupilot", 0.08)])
def test_poses_are_stamped_for_when_they_held(firmware, link_delay):
    bench = fly(Bench(firmware, link_delay=link_delay), 4)
    assert max(map(abs, timing_errors(bench, EPOCH))) < 0.005
    first, last = bench.poses[-26], bench.poses[-1]
    assert (last.position - first.position) / (last.time - first.time) == pytest.approx([10, -2, 1], abs=0.05)
    assert last.time - first.time == pytest.approx(1, abs=0.05)


def test_poses_follow_a_camera_with_a_clock_of_its_own():
    bench = Bench()
    bench.stamp_offset = 500.0
    assert max(map(abs, timing_errors(fly(bench, 2), 500 - 0.1))) < 0.005  # the frames' age cannot be known


def test_poses_stop_with_the_link_and_return_after_a_reboot():
    bench = fly(Bench("ardupilot"), 2)
    bench.is_connected, count = False, len(bench.poses)
    assert fly(bench, 3).says("link to the autopilot is lost") and bench.says("No camera pose")
    assert len(bench.poses) == count
    bench.vehicle.reboot(bench.now - 2)
    bench.is_connected = True
    assert max(map(abs, timing_errors(fly(bench, 2), EPOCH))) < 0.005 and len(bench.poses) > count + 20
    assert bench.poses[-1].position[0] == pytest.approx(10 * bench.now, abs=2)  # the world's origin stays


def test_a_wrong_system_id_and_a_taken_address_are_named():
    bench = Bench()
    bench.vehicle.mav.srcSystem = 7
    bench.station.mav.srcSystem, bench.station.mav.srcComponent = 1, 100
    bench.station.mav.heartbeat_send(30, 8, 0, 0, 4)
    assert bench.run(1).says("autopilot is system 7") and bench.says("Another component has our address")


@pytest.fixture
def following():
    """The target is 30 m east and 20 m south of the vehicle, driving at 3 m/s east and 4 m/s north."""
    bench = Bench(send_follow_target=True)
    bench.tracker.ground = (30.0, -20.0, 0.0), (3.0, 4.0, 0.0)
    bench.tracker.lock_on()
    return bench.run(1).run(1)


def test_follow_targets_are_in_ned_from_a_second_system_and_up_to_date(following):
    targets = following.vehicle.got("FOLLOW_TARGET")
    assert len(targets) == 10 and np.diff([target.timestamp for target in targets]).min() >= 80
    target = targets[-1]
    assert (target.get_srcSystem(), target.est_capabilities, target.alt) == (200, 3, HOME[2])
    assert metres_from_home(target) == pytest.approx([30.3, -19.6], abs=0.02)  # a tenth of a second after the frame
    assert target.vel == [4, 3, 0] and target.position_cov[0] == 1
    assert {(b.get_seq() - a.get_seq()) for a, b in zip(targets, targets[1:], strict=False)} == {1}
    assert {command.command for command in following.vehicle.got("COMMAND_LONG")} <= {511}


def test_the_geo_status(following):
    status = following.station.got(GEO)[-1]
    assert status.tracking_status == 1 and metres_from_home(status) == pytest.approx([30.3, -19.6], abs=0.02)
    assert (status.vel_n, status.vel_e, status.alt, status.h_acc) == (4, 3, HOME[2], 1)
    assert (status.dist, status.hdg) == pytest.approx((math.hypot(30.3, 19.6, 40), math.atan2(3, 4)), abs=1e-3)
    following.tracker.state = State.COASTING
    assert [status.tracking_status for status in following.run(0.02).station.got(GEO)] == [0]


CAUSES = {
    "not seen": (0, lambda bench: setattr(bench.tracker, "state", State.COASTING)),
    "over follow_max_error": (0, lambda bench: setattr(bench.tracker, "error", 5.1)),
    "frozen": (0, lambda bench: setattr(bench.bridge.target, "dead_input", "the picture is frozen")),
    "no recent ground position": (0, lambda bench: setattr(bench.tracker, "error", math.nan)),
    "No status comes": (0.5, lambda bench: setattr(bench.tracker, "is_alive", False)),
    "": (0, lambda bench: setattr(bench.bridge, "controls", Controls())),
}


@pytest.mark.parametrize("reason", CAUSES)
def test_follow_targets_stop(following, reason):
    grace, cause = CAUSES[reason]
    cause(following)
    assert not following.run(grace).run(1).vehicle.got("FOLLOW_TARGET") and following.says(reason)


def test_a_new_target_does_not_inherit_the_old_ones_position(following):
    following.tracker.ground = None
    following.tracker.lock_on()
    assert not following.run(0.4).vehicle.got("FOLLOW_TARGET")


def test_follow_targets_make_up_for_a_driver_that_stamps_late(following):
    following.bridge.target.stamp_lag = 0.2
    target = following.run(0.2).vehicle.got("FOLLOW_TARGET")[-1]
    assert metres_from_home(target) == pytest.approx([30.9, -18.8], abs=0.02)
