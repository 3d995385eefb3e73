"""Joins the protocols to one link and one tracker.

Two clocks are passed in. `now` is steady, and times everything that must happen or expire.
`time` and `arrival` are by the node's clock, which may be simulated, and stamp things.
"""

import math
from collections.abc import Callable

import numpy as np

from siamhsft_ros.mavlink import reports
from siamhsft_ros.mavlink.camera import Camera
from siamhsft_ros.mavlink.commands import CommandServer
from siamhsft_ros.mavlink.dialect import mav
from siamhsft_ros.mavlink.gimbal import STILL, GimbalControl, Rates, about_gimbal_axes
from siamhsft_ros.mavlink.link import Link
from siamhsft_ros.mavlink.picks import Picks, TrackerClient
from siamhsft_ros.mavlink.pose import Pose, PoseEstimator
from siamhsft_ros.mavlink.settings import Controls, Setup
from siamhsft_ros.mavlink.streams import Pace, StatusStream
from siamhsft_ros.mavlink.target import Target
from siamhsft_ros.mavlink.vehicle import Vehicle

IMAGE_STATUS_SECONDS, GEO_STATUS_SECONDS, FOLLOW_SECONDS = 0.2, 0.5, 0.1
STALE_RATES_SECONDS = 0.3
FASTEST_RATE = 20.0  # radians a second; the follower's own limits are within it
FARTHEST_TARGET = 10_000.0  # metres; flat ground means nothing beyond

COMMANDS = {mav.MAVLINK_MSG_ID_COMMAND_LONG, mav.MAVLINK_MSG_ID_COMMAND_INT}
FOR_POSE = {
    mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT,
    mav.MAVLINK_MSG_ID_ATTITUDE_QUATERNION,
    mav.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS,
}
FOR_GIMBAL = {
    mav.MAVLINK_MSG_ID_GIMBAL_MANAGER_INFORMATION,
    mav.MAVLINK_MSG_ID_GIMBAL_MANAGER_STATUS,
    mav.MAVLINK_MSG_ID_COMMAND_ACK,
}
WANTED = COMMANDS | FOR_POSE | FOR_GIMBAL | {mav.MAVLINK_MSG_ID_HEARTBEAT, mav.MAVLINK_MSG_ID_TIMESYNC}


class Bridge:
    def __init__(
        self, setup: Setup, link: Link, tracker: TrackerClient, publish_pose: Callable[[Pose], None], now: float
    ) -> None:
        self._setup, self._link, self._publish_pose = setup, link, publish_pose
        self.controls = Controls()
        self.max_pan_rate = 0.0  # the follower's limit; until it is known, no rate is raised
        self.target = Target()
        self._vehicle = Vehicle(link)
        self._pose = PoseEstimator(setup, self._vehicle, link.incidents)
        self.gimbal = GimbalControl(link, self._vehicle, setup.gimbal_device_id)
        self._boxes = StatusStream(lambda now: reports.image_status(self.target.corners(now)), IMAGE_STATUS_SECONDS)
        self._places = StatusStream(lambda now: reports.geo_status(self._location(now)), GEO_STATUS_SECONDS)
        streams = {
            mav.MAVLINK_MSG_ID_CAMERA_TRACKING_IMAGE_STATUS: self._boxes,
            mav.MAVLINK_MSG_ID_CAMERA_TRACKING_GEO_STATUS: self._places,
        }
        self._server = CommandServer(link)
        self.camera = Camera(setup, link, self._server, self.target, streams, now)
        # One version of QGroundControl disables the box with each stop, and never asks for it again.
        self._picks = Picks(self._server, tracker, self.target, setup.component_id, on_pick=self._boxes.resume)
        self._heartbeats, self._follow_targets = Pace(1.0), Pace(FOLLOW_SECONDS)
        self._rates, self._rates_at = STILL, -math.inf
        self._time = 0.0

    def receive(self, data: bytes, arrival: float, now: float) -> None:
        self._picks.video_delay = self.controls.video_delay
        for message in self._link.receive(data, WANTED):
            is_from_vehicle = self._vehicle.hear(message, arrival, now)
            if message.id in COMMANDS:
                self._server.handle(message, now)
            elif is_from_vehicle and message.id in FOR_GIMBAL:
                self.gimbal.handle(message, arrival, now)
                self.camera.gimbal_device_id = self.gimbal.device_id
            elif is_from_vehicle and message.id in FOR_POSE and self._setup.mount != "none":
                pose = self._pose.handle(message, arrival, now, self.gimbal.device_id)
                if pose:
                    self._publish_pose(pose._replace(time=self.target.image_clock.stamp_at(pose.time)))

    def set_rates(self, yaw: float, pitch: float, now: float) -> None:
        """The follower's, by REP 103: positive is to the left and downwards."""
        if not (abs(yaw) <= FASTEST_RATE and abs(pitch) <= FASTEST_RATE):
            self._link.incidents.add(f"Refused the follower's rates {yaw:g}, {pitch:g}: out of range")
            yaw = pitch = 0.0
        camera = self._setup.mount_roll, self._pose.gimbal_pitch(now)
        self._rates, self._rates_at = about_gimbal_axes((-pitch, -yaw), *camera, self.max_pan_rate), now
        self._steer(now)

    def update(self, time: float, now: float) -> None:
        """Sends whatever is due. Call it 50 times a second."""
        self._time = time
        if self._heartbeats.is_due(now):
            self._link.send(self.camera.heartbeat())
            if self._setup.mount != "none" and self._vehicle.is_heard(self._vehicle.autopilot, now):
                self._vehicle.synchronise(time)
        if self._setup.mount != "none":
            self._pose.request_streams(self.gimbal.device_id, now)
        self._picks.update(now)
        self._steer(now)
        location, has_target = self._location(now), self.target.exists(now)
        for stream, is_active in (self._boxes, self.target.is_tracked(now)), (self._places, bool(location)):
            if message := stream.due(is_active, has_target, now):
                self._link.send(message)
        if location and self._may_follow(location) and self._follow_targets.is_due(now):
            message = reports.follow_target(location, self.camera.milliseconds(now))
            self._link.send(message, as_system=self._setup.follow_system_id)

    def close(self, now: float) -> None:
        self.gimbal.close()
        if self.target.exists(now):
            self._link.send(reports.image_status(None))
            self._link.send(reports.geo_status(None))

    def problems(self, now: float) -> dict[str, str]:
        """What is wrong with each part; empty where nothing is."""
        return {
            "link": self._vehicle.problem(now),
            "camera": "" if self.target.is_heard(now) else "No status comes from the tracker, or it has no picture",
            "pose": self._pose.problem(now),
            "gimbal": self.gimbal.problem(now) or self._steering_problem(now),
            "follow": self._follow_problem(now),
        }

    def _steer(self, now: float) -> None:
        self.gimbal.update(self.controls.steer_gimbal, self.target.id, self._rates_to_steer_by(now), now)

    def _rates_to_steer_by(self, now: float) -> Rates | None:
        """The follower's zeros count only while the target is seen: otherwise they would override the pilot."""
        target = self.target
        is_live = target.exists(now) and not target.dead_input and now - self._rates_at < STALE_RATES_SECONDS
        return self._rates if is_live and (self._rates != STILL or target.is_tracked(now)) else None

    def _steering_problem(self, now: float) -> str:
        if not self.controls.steer_gimbal:
            return ""
        if now - self._rates_at >= STALE_RATES_SECONDS:
            return "Not steering: no rates come from the follower. Launch with gimbal:=true, and leave it enabled"
        return f"Not steering: {self.target.dead_input}" if self.target.exists(now) and self.target.dead_input else ""

    def _location(self, now: float) -> reports.Location | None:
        fix, pose = self.target.ground(self._time, now), self._pose.latest
        if not (fix and pose and self._pose.is_fresh(now)):
            return None
        distance = float(np.linalg.norm(fix.position - pose.position))
        return (
            reports.Location(fix, self._pose.place_of(fix.position), distance) if distance < FARTHEST_TARGET else None
        )

    def _may_follow(self, location: reports.Location) -> bool:
        return self.controls.send_follow_target and location.fix.horizontal_error <= self.controls.follow_max_error

    def _follow_problem(self, now: float) -> str:
        if not (self.controls.send_follow_target and self.target.exists(now)):
            return ""
        if not self.target.is_tracked(now):
            return "No follow targets: the target is not seen"
        if not (location := self._location(now)):
            reason = self.target.dead_input or self.target.ground_problem or "the target has no recent ground position"
            return f"No follow targets: {reason}"
        if not self._may_follow(location):
            return f"No follow targets: the error of {location.fix.horizontal_error:.1f} m is over follow_max_error"
        return ""
