"""The tracker's side of the console: clean pictures and state out, commands in. It idles while nobody watches."""

import array
import math
import time

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from siamhsft_ros.console.commands import Command
from siamhsft_ros.console.desk import Desk
from siamhsft_ros.console.reel import Reel, Still
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.core.result import State
from siamhsft_ros.media.jpeg import to_jpeg
from siamhsft_ros.msg import ConsolePicture, ConsoleState, LineOfSight, TrackerStatus
from siamhsft_ros.nodes.adapters.runtime import STEADY_CLOCK, to_seconds
from siamhsft_ros.nodes.adapters.side_thread import SideThread
from siamhsft_ros.srv import ConsoleCommand
from siamhsft_ros.tracking.session import Session

PICTURE_SECONDS = 1 / 45  # at least, between pictures: all of a 30 Hz camera's, and half of a 60 Hz one's
VIEW_QUALITY = 75
NOT_ACTIVE = "The tracker is switched off."


def _first_view(session: Session) -> "array.array[int]":
    return array.array("B", b"" if session.first_view is None else to_jpeg(session.first_view, VIEW_QUALITY))


def _expected(session: Session, sight: LineOfSight) -> tuple[float, float]:
    """Where the gimbal looks for the target, if it has a line of sight, and else where the tracker does."""
    if sight.source != LineOfSight.NONE:
        return sight.x, sight.y
    place = session.tracker.predicted
    return (math.nan, math.nan) if place is None else (float(place.real), float(place.imag))


class ConsoleDesk:
    def __init__(self, node: Node) -> None:
        self._desk: Desk | None = None
        self._reel, self._thread = Reel(), SideThread()
        self._pictured_at = -math.inf
        self._announced = "", State.IDLE
        self._sight, self._dead_input = LineOfSight(), False
        self._states = node.create_publisher(ConsoleState, "~/console/state", 1)
        self._pictures = node.create_publisher(ConsolePicture, "~/console/picture", 1)
        # Reentrant, so that frames and further commands are served while a pick's answer is awaited.
        node.create_service(ConsoleCommand, "~/console/command", self._serve, callback_group=ReentrantCallbackGroup())
        node.create_timer(0.1, self._tick, clock=STEADY_CLOCK)
        self._catching_up = node.create_timer(0.002, self._catch_up, clock=STEADY_CLOCK)
        self._catching_up.cancel()

    def attach(self, session: Session | None) -> None:
        """The session to operate, or None while the tracker is not active."""
        if self._desk:
            self._desk.drop_pick(NOT_ACTIVE)
        self._reel = Reel()
        self._desk = Desk(session, self._reel) if session else None

    def close(self) -> None:
        self._thread.close()

    def offer(self, frame: Frame, status: TrackerStatus, sight: LineOfSight | None, dead_input: bool) -> None:
        """After the frame's outputs have been published."""
        assert self._desk
        session, now = self._desk.session, time.monotonic()
        self._sight, self._dead_input = sight or LineOfSight(), dead_input
        if (session.id, session.result.state) != self._announced:
            self._announce()
        if now - self._pictured_at >= PICTURE_SECONDS and self._pictures.get_subscription_count():
            self._pictured_at = now
            picture = ConsolePicture(clock=now, status=status)
            picture.expected_x, picture.expected_y = _expected(session, self._sight)
            self._thread.offer(lambda: self._publish_picture(picture, frame))
        self._desk.follow(frame, to_seconds(status.header.stamp))

    def _publish_picture(self, picture: ConsolePicture, frame: Frame) -> None:
        still = Still(frame, to_seconds(picture.status.header.stamp), picture.clock)
        self._reel.add(still)
        picture.jpeg = array.array("B", still.jpeg)
        self._pictures.publish(picture)

    def _tick(self) -> None:
        self._reel.prune(time.monotonic())
        if self._desk:
            self._desk.expire(time.monotonic())
        self._announce()

    def _announce(self) -> None:
        if not self._states.get_subscription_count():
            return
        state = ConsoleState(clock=time.monotonic())
        if desk := self._desk:
            session = desk.session
            self._announced = session.id, session.result.state
            state.active, state.catching_up = True, desk.is_catching_up
            state.id, state.label, state.state = session.id, session.label, int(session.result.state)
            state.first_view, state.sight, state.dead_input = _first_view(session), self._sight, self._dead_input
            if previous := desk.previous:
                state.previous_id, state.previous_label = previous.id, previous.label
                state.previous_view, state.previous_state = _first_view(previous), int(previous.result.state)
                state.previous_seconds_left = desk.previous_until - state.clock
        self._states.publish(state)

    def _catch_up(self) -> None:
        if self._desk and self._desk.is_catching_up:
            self._desk.catch_up(time.monotonic())
        else:
            self._catching_up.cancel()

    async def _serve(self, request: ConsoleCommand.Request, _: ConsoleCommand.Response) -> ConsoleCommand.Response:
        if not self._desk:
            return ConsoleCommand.Response(message=NOT_ACTIVE)
        try:
            command = Command.parse({name: getattr(request, name) for name in Command.model_fields})
            answer = self._desk.obey(command, time.monotonic())
            if not answer.done():
                settled = Future()
                answer.add_done_callback(settled.set_result)
                self._catching_up.reset()
                await settled
            message = answer.result()
        except ValueError as refusal:
            return ConsoleCommand.Response(message=str(refusal))
        self._announce()
        return ConsoleCommand.Response(success=True, message=message)
