"""The bridge between a station, a vehicle and a scripted tracker, on simulated time and without sockets."""

import time
from collections import deque

import numpy as np
from mavlink_peers import CAMERA, Station, Vehicle

from siamhsft_ros.core.result import Result, State
from siamhsft_ros.mavlink.bridge import Bridge
from siamhsft_ros.mavlink.dialect import Address
from siamhsft_ros.mavlink.incidents import Incidents
from siamhsft_ros.mavlink.link import Link
from siamhsft_ros.mavlink.settings import Controls, Setup
from siamhsft_ros.mavlink.target import GroundFix, SeenFrame

STEP = 0.02
EPOCH = 1_800_000_000.0  # the node's clock, when the steady one reads 0
SIZE = 640, 480


class ScriptedTracker:
    def __init__(self):
        self.is_alive = self.answers_at_once = self.has_picture = True
        self.id, self.state, self.box = "", State.IDLE, (64.0, 96.0, 128.0, 48.0)
        self.rates, self.ground, self.error = (0.0, 0.0), None, 1.0
        self.refusal = ""
        self.picks, self.clears, self.pending = [], 0, deque()

    def is_ready(self):
        return self.is_alive

    def select(self, pick, frame, answer):
        self.picks.append((pick, frame))
        self.pending.append((self.lock_on, answer))

    def clear(self, answer):
        self.clears += 1
        self.pending.append((self.drop, answer))

    def lock_on(self):
        self.id, self.state = f"{self.id}+", State.TRACKING

    def drop(self):
        self.id, self.state = "", State.IDLE

    def answer(self, now):
        while self.pending:
            act, answer = self.pending.popleft()
            if not self.refusal:
                act()
            answer(not self.refusal, self.refusal, now)


class Bench:
    def __init__(self, firmware="px4", key=None, link_delay=0.0, **parameters):
        self.now, self.link_delay, self.is_connected = 0.0, link_delay, True
        self.stamp_offset = EPOCH
        self._inbound, self._outbound = deque(), deque()
        self.station = Station(self.inject)
        self.vehicle = Vehicle(self.inject, firmware)
        self.tracker, self.incidents, self.poses = ScriptedTracker(), Incidents(), []
        controls = {name: parameters.pop(name) for name in Controls.model_fields if name in parameters}
        link = Link(lambda data: self._carry(self._outbound, data), Address(*CAMERA), key, self.incidents)
        self.bridge = Bridge(Setup(**parameters), link, self.tracker, self.poses.append, self.now)
        self.bridge.controls = Controls(**controls)

    def inject(self, data):
        self._carry(self._inbound, data)

    def _carry(self, queue, data):
        if self.is_connected:
            queue.append((self.now + self.link_delay, bytes(data)))

    def run(self, seconds, each_step=lambda: None):
        """Forgets what was heard before."""
        self.station.heard.clear()
        self.vehicle.heard.clear()
        for _ in range(round(seconds / STEP)):
            self.now += STEP
            each_step()
            self.vehicle.step(self.now)
            self._run_tracker()
            self.bridge.update(EPOCH + self.now, self.now)
            self.deliver()
            if self.tracker.answers_at_once:
                self.tracker.answer(self.now)
                self.deliver()
        return self

    def deliver(self):
        while any(queue and queue[0][0] <= self.now + 1e-9 for queue in (self._inbound, self._outbound)):
            while self._inbound and self._inbound[0][0] <= self.now + 1e-9:
                self.bridge.receive(self._inbound.popleft()[1], EPOCH + self.now, self.now)
            while self._outbound and self._outbound[0][0] <= self.now + 1e-9:
                data = self._outbound.popleft()[1]
                self.station.receive(data)
                self.vehicle.receive(data)

    def _run_tracker(self):
        """Its frames are a tenth of a second old."""
        tracker, stamp = self.tracker, self.stamp_offset + self.now - 0.1
        if tracker.rates:
            self.bridge.set_rates(*tracker.rates, self.now)
        if not tracker.is_alive:
            return
        if tracker.ground and tracker.state is State.TRACKING:
            covariances = np.diag([tracker.error**2, 0.25, 0.0]), np.eye(3) * 0.04
            self.bridge.target.locate(GroundFix(stamp, *map(np.array, tracker.ground), *covariances), self.now)
        frame = SeenFrame(stamp, SIZE, 50.0) if tracker.has_picture else None
        self.bridge.target.update(
            tracker.id, Result(tracker.box, 1.0, tracker.state), frame, EPOCH + self.now, self.now
        )

    def ask(self, *command, **options):
        """The results that a command gets."""
        self.station.command(*command, **options)
        return self.run(STEP).station.results()

    def says(self, text):
        return text in " ".join([*self.incidents.report(), *self.bridge.problems(self.now).values()])


def signing_timestamp(seconds_from_now=0):
    return int((time.time() + seconds_from_now - 1420070400) * 100_000)
