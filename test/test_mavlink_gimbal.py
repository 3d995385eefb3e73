import math

import pytest
from mavlink_bench import Bench
from mavlink_peers import CAMERA, POINT, STOP

from siamhsft_ros import State
from siamhsft_ros.mavlink.settings import Controls

RATES, CONFIGURE = "GIMBAL_MANAGER_SET_ATTITUDE", 1001
STATION = 255, 190
STILL = 0, 0


@pytest.fixture(params=["px4", "ardupilot"])
def bench(request):
    """Steering right at 0.25 rad/s and up at 0.125."""
    bench = Bench(request.param, mount="none", steer_gimbal=True).run(2)
    bench.tracker.rates = -0.25, -0.125
    bench.ask(POINT, 0.5, 0.5)
    return bench.run(0.5)


def is_silent(bench):
    return not bench.vehicle.got(RATES) and not bench.vehicle.commands(CONFIGURE)


def is_steering(bench):
    return bench.vehicle.owner == CAMERA and bench.vehicle.rates == (0.125, 0.25)


def test_it_claims_once_with_its_own_ids_and_streams_rates(bench):
    (claim,) = bench.vehicle.commands(CONFIGURE)
    assert (claim.param1, claim.param2, claim.param3, claim.param4) == (1, 100, -1, -1)
    assert is_steering(bench)
    rates = bench.run(1).vehicle.got(RATES)
    assert 15 <= len(rates) <= 40 and not bench.vehicle.commands(CONFIGURE)
    assert rates[0].flags == 28 and all(map(math.isnan, rates[0].q)) and rates[0].angular_velocity_x == 0


@pytest.mark.parametrize(
    "degrees_down, mount_roll, limit, expected",
    [
        (60, 0, 1, (0.125, 0.5)),
        (90, 0, 1, (0.125, 1)),
        (60, 0, 0, (0.125, 0.25)),
        (0, math.pi, 1, (-0.125, -0.25)),
        (0, math.pi / 2, 1, (-0.25, 0.125)),  # on its right side, the picture's right is down
    ],
)
def test_rates_are_about_the_gimbals_axes_within_the_followers_limit(degrees_down, mount_roll, limit, expected):
    bench = Bench(steer_gimbal=True, mount_roll=mount_roll)
    bench.vehicle.gimbal_pitch, bench.bridge.max_pan_rate = -math.radians(degrees_down), limit
    bench.tracker.rates = -0.25, -0.125
    bench.tracker.lock_on()
    assert bench.run(1).vehicle.rates == pytest.approx(expected, abs=1e-5)


def test_it_is_off_by_default_and_silent_with_no_target():
    bench = Bench()
    bench.tracker.rates = 0.2, 0.2
    bench.tracker.lock_on()
    assert is_silent(bench.run(3))
    bench.tracker.drop()
    bench.run(0.1).bridge.controls = Controls(steer_gimbal=True)
    assert is_silent(bench.run(3))
    bench.bridge.close(bench.now)
    assert is_silent(bench.run(0.1))


def lose_target(bench):
    bench.tracker.state, bench.tracker.rates = State.LOST, STILL


ENDINGS = {
    "stop": lambda bench: bench.station.command(STOP),
    "loss": lose_target,
    "dead tracker": lambda bench: setattr(bench.tracker, "is_alive", False),
    "dead follower": lambda bench: setattr(bench.tracker, "rates", None),
    "frozen picture": lambda bench: setattr(bench.bridge.target, "dead_input", "the picture is frozen"),
    "switched off": lambda bench: setattr(bench.bridge, "controls", Controls()),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_it_ends_with_zero_within_a_second_and_a_release_and_silence(bench, ending):
    ENDINGS[ending](bench)
    assert bench.run(1).vehicle.rates == STILL
    assert bench.run(0.5).vehicle.owner == (0, 0)
    assert is_silent(bench.run(3))


def test_shutting_down_ends_likewise(bench):
    bench.bridge.close(bench.now)
    bench.deliver()
    assert bench.vehicle.rates == STILL and bench.vehicle.owner == (0, 0)


@pytest.mark.parametrize("rate", [math.nan, math.inf, 1e300])
def test_impossible_rates_stop_the_gimbal(bench, rate):
    bench.tracker.rates = rate, 0.1
    assert bench.run(0.1).vehicle.rates == STILL and bench.says("out of range")


def test_it_steers_through_cover_and_resumes_after_a_loss(bench):
    bench.tracker.state = State.LOST
    assert is_steering(bench.run(2)) and not bench.vehicle.commands(CONFIGURE)
    lose_target(bench)
    bench.run(2).tracker.state, bench.tracker.rates = State.TRACKING, (-0.25, -0.125)
    assert is_steering(bench.run(0.1))


@pytest.mark.parametrize("owner", [STATION, (1, 1), (0, 0)])
def test_it_yields_at_once_until_the_next_pick(bench, owner):
    bench.vehicle.owner = owner
    last = bench.run(0.12).vehicle.got(RATES)[-1]
    assert (last.angular_velocity_y, last.angular_velocity_z) == STILL and not bench.vehicle.commands(CONFIGURE)
    assert is_silent(bench.run(3)) and bench.says("Pick the target again")
    bench.station.command(STOP)
    assert is_silent(bench.run(1)) and bench.vehicle.owner == owner
    bench.ask(POINT, 0.5, 0.5)
    assert is_steering(bench.run(1))


def test_a_target_found_again_does_not_take_the_gimbal_from_the_pilot(bench):
    lose_target(bench)
    bench.run(1).vehicle.owner = STATION
    bench.run(1).tracker.state, bench.tracker.rates = State.TRACKING, (0.2, 0.2)
    assert is_silent(bench.run(2)) and bench.says("255/190 has control")


def test_a_status_from_before_the_claim_is_no_takeover():
    bench = Bench(mount="none", steer_gimbal=True)
    bench.vehicle.owner, bench.tracker.rates = STATION, (-0.25, -0.125)
    bench.run(2).tracker.lock_on()
    bench.run(0.02).vehicle.mav.gimbal_manager_status_send(102000, 0, 154, *STATION, 0, 0)
    assert is_steering(bench.run(1)) and bench.vehicle.got(RATES)[-1].angular_velocity_z == 0.25


@pytest.mark.parametrize("result, reason", [(2, "refused control"), (None, "does not answer")])
def test_no_rates_without_control(result, reason):
    bench = Bench("ardupilot", mount="none", steer_gimbal=True)
    bench.vehicle.configure_result, bench.tracker.rates = result, (0.2, 0.2)
    bench.tracker.lock_on()
    assert not bench.run(3).vehicle.got(RATES) and bench.says(reason)


def test_it_claims_again_after_a_reboot(bench):
    bench.vehicle.reboot(bench.now)
    assert is_steering(bench.run(1)) and bench.says("rebooted")


def test_after_a_lost_link_it_stops_what_it_left_turning(bench):
    bench.is_connected = False
    bench.tracker.drop()
    assert bench.run(4).says("link to the gimbal manager is lost") and is_steering(bench)
    bench.is_connected = True
    assert bench.run(2).vehicle.rates == STILL and bench.vehicle.owner == (0, 0)


@pytest.mark.parametrize("owner", [CAMERA, STATION])
def test_after_a_lost_link_it_resumes_unless_somebody_took_over(bench, owner):
    bench.is_connected = False
    bench.run(4).vehicle.owner = owner
    bench.is_connected = True
    bench.vehicle.mav.heartbeat_send(2, 12, 0, 0, 4)
    assert is_silent(bench.run(2)) == (owner == STATION) and bench.vehicle.owner == owner
