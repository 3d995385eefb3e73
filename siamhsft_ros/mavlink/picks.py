"""Track point, track rectangle and stop. Each is acknowledged once the tracker has done it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from siamhsft_ros.mavlink.commands import POINT, RECTANGLE, STOP, Command, CommandServer, Refusal
from siamhsft_ros.mavlink.dialect import mav
from siamhsft_ros.mavlink.target import SeenFrame, Target

PROGRESS_SECONDS = 0.4  # MAVSDK, the least patient client, repeats a command after 0.5 s
GIVE_UP_SECONDS = 3.0
RETRY_WINDOW_SECONDS = 8.0
ACCEPTED, IN_PROGRESS = mav.MAV_RESULT_ACCEPTED, mav.MAV_RESULT_IN_PROGRESS
COORDINATES = {POINT: 2, RECTANGLE: 4, STOP: 0}
CAMERA_ID_AT = {POINT: 3, RECTANGLE: 4, STOP: 0}

Answer = Callable[[bool, str, float], None]  # success; the reason, or a warning; and the time


class TrackerClient(Protocol):
    def is_ready(self) -> bool: ...

    def select(self, pick: Sequence[float], frame: SeenFrame, answer: Answer) -> None:
        """Starts on a point, or a box from the top left, in pixels."""

    def clear(self, answer: Answer) -> None: ...


@dataclass
class _Job:
    command: Command
    start: Callable[[Answer], None]
    received_at: float
    reported_at: float
    result: int = IN_PROGRESS

    def is_repeated_by(self, command: Command, now: float) -> bool:
        count = COORDINATES[command.number]
        ours, theirs = ((each.number, each.sender, each.parameters[:count]) for each in (self.command, command))
        answer_was_lost = command.is_retry and now - self.received_at < RETRY_WINDOW_SECONDS
        return ours == theirs and (self.result == IN_PROGRESS or (self.result == ACCEPTED and answer_was_lost))


class Picks:
    """One command runs at a time, so that they take effect in their order. Of those that wait, the newest counts."""

    def __init__(
        self, server: CommandServer, tracker: TrackerClient, target: Target, camera_id: int, on_pick: Callable[[], None]
    ) -> None:
        self._server, self._tracker, self._target = server, tracker, target
        self._camera_id, self._on_pick = camera_id, on_pick
        self.video_delay = 0.0
        self._running: _Job | None = None
        self._waiting: _Job | None = None
        self._last: _Job | None = None
        server.handlers |= dict.fromkeys(COORDINATES, self._handle)

    def update(self, now: float) -> None:
        for job in filter(None, (self._waiting, self._running)):
            if now - job.received_at > GIVE_UP_SECONDS:
                self._finish(job, False, "the tracker does not answer", now)
            elif now - job.reported_at > PROGRESS_SECONDS:
                job.reported_at = now
                self._server.acknowledge(job.command, IN_PROGRESS)

    def _handle(self, command: Command, now: float) -> None:
        if (camera := command.whole(CAMERA_ID_AT[command.number])) not in (0, self._camera_id):
            raise Refusal(mav.MAV_RESULT_DENIED, "" if command.is_broadcast else f"this is not camera {camera}")
        if self._last and self._last.is_repeated_by(command, now):
            self._server.acknowledge(command, self._last.result)  # to pick again would take what has since come there
            return
        start = self._tracker.clear if command.number == STOP else self._selection(command, now)
        if not self._tracker.is_ready():
            raise Refusal(mav.MAV_RESULT_TEMPORARILY_REJECTED, "the tracker is not running")
        if self._waiting:
            self._server.acknowledge(self._waiting.command, mav.MAV_RESULT_TEMPORARILY_REJECTED)
        self._waiting = self._last = _Job(command, start, now, now)
        self._start_next()

    def _selection(self, command: Command, now: float) -> Callable[[Answer], None]:
        values = command.parameters[: COORDINATES[command.number]]
        if not all(0 <= value <= 1 for value in values):
            listed = ", ".join(f"{value:.3g}" for value in values)
            raise Refusal(mav.MAV_RESULT_DENIED, f"the coordinates {listed} are not all from 0 to 1")
        if command.number == RECTANGLE and (values[0] == values[2] or values[1] == values[3]):
            raise Refusal(mav.MAV_RESULT_DENIED, "the rectangle is empty")
        if not (frame := self._target.frame_at(now - self.video_delay)):
            raise Refusal(mav.MAV_RESULT_TEMPORARILY_REJECTED, "the tracker has no picture")
        xs, ys = [x * frame.size[0] for x in values[::2]], [y * frame.size[1] for y in values[1::2]]
        pick = [min(xs), min(ys)]  # a drag may begin at any corner
        if command.number == RECTANGLE:
            pick += [max(xs) - min(xs), max(ys) - min(ys)]
        return partial(self._tracker.select, pick, frame)

    def _start_next(self) -> None:
        if self._waiting and not self._running:
            job = self._running = self._waiting
            self._waiting = None
            job.start(partial(self._finish, job))

    def _finish(self, job: _Job, success: bool, text: str, now: float) -> None:
        is_pick = job.command.number != STOP
        if job.result != IN_PROGRESS:
            # The operator was told that this pick had failed, so nothing may steer by it.
            is_replaced = self._last and self._last.result in (ACCEPTED, IN_PROGRESS)
            if success and is_pick and not is_replaced:
                self._tracker.clear(lambda *_: None)
            return
        job.result = ACCEPTED if success else mav.MAV_RESULT_FAILED
        if success:
            self._server.acknowledge(job.command)
            if text:
                self._server.tell_operator(text, now)
            if is_pick:
                self._on_pick()
        else:
            self._server.refuse(job.command, Refusal(job.result, text), now)
        if job is self._waiting:
            self._waiting = None
        else:
            self._running = None
            self._start_next()
