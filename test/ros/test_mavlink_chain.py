"""From a tap in the station to the gimbal and the follow mode, through all three nodes."""

import math
import time
from collections import deque
from contextlib import closing

import numpy as np
from geometry_msgs.msg import PoseStamped
from mavlink_peers import CAMERA, HOME, POINT, STOP, Station, UdpLink, Vehicle, metres_from_home
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header

from siamhsft_ros.nodes.adapters.images import to_image
from siamhsft_ros.simulation.flight import Flight, FlightPlan

IN_PROGRESS = 5
STEP = 0.04
PLAN = FlightPlan(width=640, height=360)
LATE_FRAMES = 3  # from the exposure to the driver, which stamps on arrival
DOWNLINK_FRAMES = 5  # from there to the operator


class Aircraft:
    """Time is simulated, and waits for the tracker, so that a busy machine flies the same flight more slowly."""

    def __init__(self, rig, link):
        self.rig, self.link, self.flight = rig, link, Flight(PLAN)
        self.vehicle, self.station = Vehicle(link.write, "ardupilot"), Station(link.write)
        self.views = deque(maxlen=LATE_FRAMES + DOWNLINK_FRAMES + 1)
        self._clock = rig.create_publisher(Clock, "/clock", 1)
        self._steps = 0

    def step(self, is_moving=True):
        flight, vehicle, started = self.flight, self.vehicle, time.monotonic()
        self._steps += 1
        stamp = Time(nanoseconds=10**12 + self._steps * round(STEP * 1e9)).to_msg()
        self._clock.publish(Clock(clock=stamp))
        flight.step(STEP * is_moving, pan_rate=-vehicle.rates[1], tilt_rate=-vehicle.rates[0])
        self.views.append(flight.view() if is_moving or not self.views else self.views[-1])
        vehicle.position, vehicle.velocity = flight.position, flight.velocity * is_moving
        vehicle.attitude = [0.1, -0.1, math.atan2(*flight.velocity[:2])]
        vehicle.gimbal_pitch, vehicle.gimbal_yaw = -flight.gimbal.tilt, math.pi / 2 - flight.gimbal.pan
        vehicle.step(self._steps * STEP)
        if len(self.views) > LATE_FRAMES:
            self.rig.send(to_image(self.views[-1 - LATE_FRAMES].pixels, Header(stamp=stamp, frame_id="lens")))
        self.rig.pause(max(started + STEP - time.monotonic(), 0.005))
        self.station.heard.clear()
        self.link.deliver(vehicle, self.station)

    def command(self, *command):
        def final_results():
            self.link.deliver(self.vehicle, self.station)
            return [result for result in self.station.results() if result != IN_PROGRESS]

        self.station.command(*command)
        return self.rig.wait_for(final_results, "an acknowledgement")[-1]


def test_a_tap_keeps_the_car_centred_through_the_trees_and_the_vehicle_told_where_it_is(rig):
    poses = rig.collect(PoseStamped, "camera/camera_pose")
    with closing(UdpLink()) as link:
        switches = {"steer_gimbal": True, "send_follow_target": True, "video_delay": DOWNLINK_FRAMES * STEP}
        rig.start("mavlink_node", url=link.url, image_topic="camera/image_raw", use_sim_time=True, **switches)
        rig.start("gimbal_node", use_sim_time=True)
        rig.start_tracker(horizontal_fov=PLAN.horizontal_fov, stamp_lag=LATE_FRAMES * STEP, use_sim_time=True)
        aircraft = Aircraft(rig, link)
        flight, vehicle, station = aircraft.flight, aircraft.vehicle, aircraft.station
        rig.wait_for(lambda: aircraft.step(is_moving=False) or (len(poses) > 10 and not aircraft.command(STOP)), "all")
        for _ in aircraft.views.copy():
            aircraft.step()
        x, y, width, height = aircraft.views[0].box
        assert aircraft.command(POINT, (x + width / 2) / PLAN.width, (y + height / 2) / PLAN.height, 0.02) == 0

        off_centre, follow_errors, shown, ids, owners = [], [], [], set(), set()
        while flight.seconds < 12:
            aircraft.step()
            x, y, width, height = aircraft.views[-1].box
            if flight.seconds > 2:
                off_centre.append(math.hypot(x + (width - PLAN.width) / 2, y + (height - PLAN.height) / 2))
            for target in station.got("FOLLOW_TARGET"):
                place = [*metres_from_home(target), target.alt - HOME[2]]
                follow_errors.append((flight.seconds, math.dist(place, flight.target_position())))
            shown += [box.tracking_status for box in station.got("CAMERA_TRACKING_IMAGE_STATUS")]
            ids.add(rig.statuses[-1].id)
            owners.add(vehicle.owner)
        times, errors = np.transpose(follow_errors)
        print(f"Off centre: median {np.median(off_centre):.0f} px, at most {max(off_centre):.0f} px")
        print(f"{len(errors)} follow targets: median {np.median(errors):.2f} m, at most {errors.max():.2f} m")
        assert len(ids) == 1 and 0 in shown and shown[-1] == 1
        # The follower reckons in real time, so on a busy machine it steers this slowed flight less well.
        assert np.median(off_centre) < PLAN.width / 16 and max(off_centre) < PLAN.height / 2
        assert errors.max() < 3 and len(errors) > 50 and times[-1] > 11.5 and np.diff(times).max() > 1
        assert {command.command for command in vehicle.got("COMMAND_LONG")} <= {511, 512, 1001}
        assert CAMERA in owners

        assert aircraft.command(STOP) == 0
        rig.wait_for(lambda: aircraft.step() or vehicle.owner == (0, 0), "the release")
        assert vehicle.rates == (0, 0)
