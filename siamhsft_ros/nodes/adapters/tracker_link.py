"""The console's side of the tracker. ROS fills it on one thread, and the web server reads it on another."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.node import Node

from siamhsft_ros.console.commands import Command
from siamhsft_ros.console.link import Picture
from siamhsft_ros.core.result import State
from siamhsft_ros.msg import ConsolePicture, ConsoleState, TrackerStatus
from siamhsft_ros.srv import ConsoleCommand

SILENT_SECONDS = 1.0  # without a state, from which the tracker counts as down
DISCOVERY_SECONDS = 3.0  # within which a tracker that runs is heard
MOST_SPEED_ERROR = 2.0  # m/s, or half the speed if that is more; a speed that is less certain is not shown
ANSWER_SECONDS = 5.0  # for which an answer is awaited once no pick is catching up


def _level(vector: Any) -> list[float]:
    return [round(vector.x, 1), round(vector.y, 1)]


class TrackerLink:
    def __init__(self, node: Node, tracker: str, on_state: Callable[[], None], on_picture: Callable[[], None]) -> None:
        self.picture: Picture | None = None
        self._node, self._tracker = node, tracker
        self._announce_state, self._announce_picture = on_state, on_picture
        self._status = TrackerStatus()
        self._state, self._state_time = ConsoleState(), -math.inf
        self._odometry, self._odometry_time = Odometry(), -math.inf
        self._subscriptions: list[Any] = []
        self._watching_since = math.inf
        self._commands = node.create_client(ConsoleCommand, f"{tracker}/console/command")
        node.create_subscription(TrackerStatus, f"{tracker}/status", self._on_status, 1)

    def watch(self, wanted: bool) -> None:
        """The tracker makes no pictures while nobody subscribes."""
        if wanted and not self._subscriptions:
            self._watching_since = time.monotonic()
            self._subscriptions = [
                self._node.create_subscription(ConsoleState, f"{self._tracker}/console/state", self._on_state, 1),
                self._node.create_subscription(ConsolePicture, f"{self._tracker}/console/picture", self._on_picture, 1),
                self._node.create_subscription(Odometry, f"{self._tracker}/odometry", self._on_odometry, 1),
            ]
        elif not wanted:
            self._watching_since = math.inf
            while self._subscriptions:
                self._node.destroy_subscription(self._subscriptions.pop())
            self.picture, self._state, self._state_time = None, ConsoleState(), -math.inf

    def _on_status(self, status: TrackerStatus) -> None:
        self._status = status

    def _on_state(self, state: ConsoleState) -> None:
        before, self._state, self._state_time = self._state, state, time.monotonic()
        if any(getattr(state, name) != getattr(before, name) for name in ("id", "label", "state", "previous_id")):
            self._announce_state()

    def _on_odometry(self, odometry: Odometry) -> None:
        self._odometry, self._odometry_time = odometry, time.monotonic()

    def _on_picture(self, picture: ConsolePicture) -> None:
        status, expected = picture.status, (picture.expected_x, picture.expected_y)
        self.picture = Picture(
            jpeg=bytes(picture.jpeg),
            size=(status.image_width, status.image_height),
            clock=picture.clock,
            id=status.id,
            state=State(status.state).name,
            box=(status.x, status.y, status.width, status.height),
            expected=expected if math.isfinite(sum(expected)) else None,
        )
        self._announce_picture()

    def _condition(self) -> str:
        if math.isinf(self._state_time):
            return "absent" if time.monotonic() - self._watching_since > DISCOVERY_SECONDS else "sought"
        if time.monotonic() - self._state_time > SILENT_SECONDS:
            return "silent"
        if not self._state.active:
            return "inactive"
        return "stalled" if self._status.stalled else "running"

    def state(self) -> dict[str, Any]:
        state, status = self._state, self._status
        previous = {
            "id": state.previous_id,
            "label": state.previous_label,
            "state": State(state.previous_state).name,
            "seconds_left": round(state.previous_seconds_left),
        }
        return {
            "tracker": self._condition(),
            "clock": round(state.clock, 2),
            "id": state.id,
            "label": state.label,
            "state": State(state.state).name,
            "unseen_seconds": round(state.sight.unseen_seconds, 1) if state.sight.id == state.id else 0,
            "dead_input": state.dead_input,
            "ground": self._ground(state),
            "catching_up": state.catching_up,
            "previous": previous if state.previous_id else None,
            "score": round(status.score, 2),
            "frame_rate": round(status.frame_rate),
            "processing_time": round(status.processing_time, 4),
            "frames_dropped": status.frames_dropped,
        }

    def _ground(self, state: ConsoleState) -> dict[str, Any] | None:
        """The target's place and velocity are there only while they are measured."""
        sight, odometry = state.sight, self._odometry
        if sight.id != state.id or not (sight.fixed_frame_id and math.isfinite(sight.range)):
            return None
        ground = {"range": round(sight.range, 1), "aircraft": _level(sight.camera_pose.position)}
        is_fresh = time.monotonic() - self._odometry_time < SILENT_SECONDS
        if is_fresh and state.state == State.TRACKING and odometry.child_frame_id == f"target_{state.id}":
            ground["target"], velocity = _level(odometry.pose.pose.position), _level(odometry.twist.twist.linear)
            error = math.sqrt(odometry.twist.covariance[0] + odometry.twist.covariance[7])
            if error < max(MOST_SPEED_ERROR, math.hypot(*velocity) / 2):
                ground["velocity"] = velocity
        return ground

    def first_views(self) -> dict[str, bytes]:
        state = self._state
        views = {state.id: state.first_view, state.previous_id: state.previous_view}
        return {track: bytes(jpeg) for track, jpeg in views.items() if track}

    async def obey(self, command: Command) -> tuple[bool, str]:
        if not self._commands.service_is_ready():
            return False, "The tracker is not running."
        answer: Future[Any] = Future()
        call = self._commands.call_async(ConsoleCommand.Request(**command.model_dump()))
        call.add_done_callback(lambda done: answer.set_result(done.result()))
        awaited = asyncio.wrap_future(answer)
        while not (await asyncio.wait([awaited], timeout=ANSWER_SECONDS))[0]:
            if not (self._state.catching_up and self._condition() == "running"):
                self._commands.remove_pending_request(call)
                return False, "The tracker did not answer."
        return awaited.result().success, awaited.result().message
