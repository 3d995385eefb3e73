"""Flies the simulator, tracker and follower in closed loop: ./dev run python benchmarks/guidance.py [FLIGHT ...]"""

import argparse
import math
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import rclpy
from geometry_msgs.msg import TwistStamped
from tqdm import tqdm

from siamhsft_ros.core.tables import format_table
from siamhsft_ros.nodes.adapters.runtime import to_seconds
from siamhsft_ros.nodes.harness.flight_log import FlightLog
from siamhsft_ros.nodes.harness.remote import Remote, running

# From here the car is 54 to 66 m away, and its line of sight turns at 0.11 rad/s on average.
HOVER = {"width": 640, "height": 360, "airspeed": 0.0, "altitude": 40.0}
NARROW = HOVER | {"horizontal_fov": math.radians(20), "publish_pose": False}
CIRCLING = {"altitude": 32.0, "wood_scale": 0.1}  # 56 m from the car on average
TWO_SECONDS_OF_TREES = 1.72
PLAIN_FOLLOWER = {"feed_forward": 0.0, "integral_gain": 0.0, "delay": 0.0, "cover_seconds": 0.0}


def fly(name, seconds, simulator, follower=None):
    remote = Remote(f"/{name}")
    log, commands = FlightLog(remote), remote.collect(TwistStamped, "siamhsft_gimbal/cmd_vel")
    camera = {"image_topic": "camera/image_raw"}
    simulator = simulator | {"wait_for_steering": True}
    nodes = {"gimbal_node": follower or {}, "tracker_node": camera, "simulator_node": camera | simulator}
    with ExitStack() as stack:
        for node, parameters in nodes.items():
            remote.watched.append(stack.enter_context(running(node, f"/{name}", subprocess.DEVNULL, **parameters)))
        remote.wait_for(lambda: commands, "the follower")
        answer = log.pick_the_car("car")
        if not answer.success:
            raise ValueError(answer.message)
        log.wait_for_take_off()
        remote.pause(seconds)
    remote.destroy_node()
    return SimpleNamespace(moments=log.moments(answer.id), commands=list(commands), statuses=list(log.statuses))


def spread(values, unit, digits=1):
    if not len(values):
        return "nothing was published"
    mean, most, worst = (f"{value:.{digits}f}" for value in (np.mean(values), *np.percentile(values, [95, 100])))
    return f"mean {mean}, 95% under {most}, worst {worst} {unit}"


def trailing(moments):
    """Once settled, and before any trees."""
    clear = moments[: next((n for n, moment in enumerate(moments) if not moment.is_whole), None)]
    return spread([math.hypot(*moment.offset) for moment in clear if moment.is_settled], "px")


def cover(name, follower):
    moments = fly(name, 12, NARROW | {"wood_scale": TWO_SECONDS_OF_TREES}, follower).moments
    yield "Trailing, 20 degree lens, no pose", trailing(moments)
    hidden = [moment.stamp for moment in moments if moment.is_hidden]
    after = [moment for moment in moments if moment.stamp > hidden[-1] and moment.is_whole]
    held, wrong = sum(m.is_held for m in after), sum(m.is_tracking and not m.overlap for m in moments)
    yield f"Hidden for {hidden[-1] - hidden[0]:.1f} s", f"same id in {held} of {len(after)} frames after; {wrong} wrong"


def follower(name):
    yield from cover(name, None)


def proportional(name):
    for measure, result in cover(name, PLAIN_FOLLOWER):
        yield f"{measure}; gain alone", result


def exact_pose(name):
    flight = fly(name, 15, CIRCLING)
    start = next(moment.stamp for moment in flight.moments if moment.is_settled)
    errors = [moment.ground_error for moment in flight.moments if moment.stamp >= start and moment.ground_error]
    yield "Ground position, exact pose", spread([error.metres for error in errors], "m", 2)
    yield "Ground velocity, exact pose", spread([error.metres_per_second for error in errors], "m/s", 2)
    beside_tracking = np.median([status.processing_time - status.tracking_time for status in flight.statuses])
    yield "Time to a detection besides tracking, with a pose", f"{1000 * beside_tracking:.2f} ms"


def noisy_pose(name):
    moments = fly(name, 40, CIRCLING | {"attitude_noise": math.radians(1)}).moments
    errors = [moment.ground_error for moment in moments if moment.ground_error]
    inside = np.mean([error.is_inside_ellipse for error in errors])
    yield "Truth inside the 95% ellipse, 1 degree of noise", f"{inside:.1%} of {len(errors)} frames"
    yield "Ground position, 1 degree of noise", spread([error.metres for error in errors], "m", 2)


def frozen(name):
    flight = fly(name, 6, NARROW | {"freeze_after": 3.0})
    last = flight.moments[-1]
    froze_at = next(moment.stamp for moment in flight.moments if (moment.offset == last.offset).all())
    rates = {to_seconds(c.header.stamp): math.hypot(c.twist.angular.y, c.twist.angular.z) for c in flight.commands}
    later = max(rate for stamp, rate in rates.items() if stamp > froze_at + 2)
    stopped = max(stamp for stamp, rate in rates.items() if rate) - froze_at
    yield "Rate after 2 s of a frozen picture", f"{later:g} rad/s; it stopped after {stopped:.2f} s"


def lenses(name):
    for degrees, altitude in ((70, 30.0), (5, 400.0)):
        view = HOVER | {"horizontal_fov": math.radians(degrees), "altitude": altitude, "video_delay": 0.15}
        moments = fly(f"{name}_{degrees}", 6, view | {"publish_pose": False}).moments
        yield f"Trailing, {degrees} degree lens, 150 ms of delay", trailing(moments)


FLIGHTS = {flight.__name__: flight for flight in (follower, proportional, exact_pose, noisy_pose, frozen, lenses)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flights", nargs="*", metavar="FLIGHT", help=f"of {', '.join(FLIGHTS)}; all by default")
    names = parser.parse_args().flights or list(FLIGHTS)
    if unknown := set(names) - set(FLIGHTS):
        parser.error(f"there is no flight {unknown.pop()!r}")
    rclpy.init(args=[])
    rows = [row for name in tqdm(names) for row in FLIGHTS[name](name)]
    print(format_table(["In closed loop", "Result"], rows))


if __name__ == "__main__":
    main()
