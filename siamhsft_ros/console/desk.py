"""Carries out operators' commands inside the tracker, on its thread. Every `now` is the tracker's steady clock.

A new target is prepared in a spare session while the present one goes on, and then the two are swapped.
The target that was swapped out is still followed for a while, so bringing it back needs no search.
"""

import logging
from concurrent.futures import Future
from dataclasses import dataclass

from siamhsft_ros.console.commands import Command, Refusal
from siamhsft_ros.console.reel import Reel, Still
from siamhsft_ros.core.frame import MIN_BOX_SIDE, Frame
from siamhsft_ros.core.result import State
from siamhsft_ros.tracking.session import MAX_LABEL_LENGTH, Session

logger = logging.getLogger(__name__)

UNDO_SECONDS = 120.0
CATCH_UP_GRACE = 2.0  # seconds that a pick may take past its deadline, besides the stretch that it has to cover
STEPS_PER_TURN = 2  # a live frame adds at most one, so a pick catches up however busy the machine is

LATE = "That arrived too late, so it was dropped."
CHANGED = "The target had changed meanwhile, so that was dropped."
OVERTAKEN = "A later command took the place of that pick."
POOR_PICK = "Target set, but nothing stands out there, so it may wander."


@dataclass
class _Pick:
    command: Command
    session: Session
    reached: Still
    finish_by: float
    is_poor: bool
    answer: Future[str]


class Desk:
    def __init__(self, session: Session, reel: Reel) -> None:
        self.session, self._reel = session, reel
        self.previous: Session | None = None
        self.previous_until = 0.0
        self._pick: _Pick | None = None

    @property
    def is_catching_up(self) -> bool:
        return self._pick is not None

    def obey(self, command: Command, now: float) -> Future[str]:
        """The answer is a message or a Refusal. A pick's comes once `catch_up` has brought it to the present."""
        answer: Future[str] = Future()
        try:
            if command.action == "hold":
                self._reel.hold(command.picture, now)
                answer.set_result("")
                return answer
            self._check(command, command.deadline, now)
            if command.action == "pick":
                self._begin_pick(command, now, answer)
            elif command.action == "rename":
                answer.set_result(self._rename(command.label))
            else:
                answer.set_result(self._clear(now) if command.action == "clear" else self._restore(now))
        except Refusal as refusal:
            answer.set_exception(refusal)
        return answer

    def follow(self, frame: Frame, stamp: float) -> None:
        """Gives a live frame to the previous target."""
        if self.previous:
            self.previous.process(frame, stamp)

    def expire(self, now: float) -> None:
        if now > self.previous_until:
            self.previous = None

    def catch_up(self, now: float) -> None:
        """One short turn of a pick's way to the present."""
        if not (pick := self._pick):
            return
        try:
            self._check(pick.command, pick.finish_by, now)
            self._reel.hold(pick.command.picture, now)
        except Refusal as refusal:
            self.drop_pick(str(refusal))
            return
        for _ in range(STEPS_PER_TURN):
            if not (still := self._reel.step_after(pick.reached)):
                self._finish(pick, now)
                return
            pick.session.process(still.frame(), still.stamp)
            pick.reached = still

    def drop_pick(self, reason: str) -> None:
        if pick := self._pick:
            self._pick = None
            pick.answer.set_exception(Refusal(reason))

    def _check(self, command: Command, deadline: float, now: float) -> None:
        if now > deadline:
            raise Refusal(LATE)
        if command.track != self.session.id:
            raise Refusal(CHANGED)
        if len(command.label) > MAX_LABEL_LENGTH:
            raise Refusal(f"A label may have at most {MAX_LABEL_LENGTH} characters.")

    def _begin_pick(self, command: Command, now: float, answer: Future[str]) -> None:
        still = self._reel.hold(command.picture, now)
        frame, spare = still.frame(), self.session.spare()
        place = [fraction * side for fraction, side in zip(command.place, 2 * frame.size, strict=False)]
        if any(side < MIN_BOX_SIDE for side in place[2:]):
            raise Refusal("That box is too small. Draw it around the whole target.")
        spare.process(frame, still.stamp)
        try:
            is_poor = bool(spare.select(place, 0, command.label).first.warning)
        except ValueError as error:
            logger.warning("Target refused: %s", error)
            raise Refusal("The tracker could not start there. Pick again.") from error
        self.drop_pick(OVERTAKEN)
        finish_by = command.deadline + CATCH_UP_GRACE + now - still.clock
        self._pick = _Pick(command, spare, still, finish_by, is_poor, answer)

    def _finish(self, pick: _Pick, now: float) -> None:
        self._pick = None
        self._swap_in(pick.session, now)
        logger.info("Target %s set from a console", self.session.id)
        if pick.is_poor:
            pick.answer.set_result(POOR_PICK)
        elif self.session.result.state is not State.TRACKING:
            pick.answer.set_result("Target set, but it has since gone out of sight.")
        else:
            pick.answer.set_result("Target set.")

    def _clear(self, now: float) -> str:
        self._swap_in(self.session.spare(), now)
        logger.info("Target cleared from a console")
        return "Target cleared."

    def _restore(self, now: float) -> str:
        self.expire(now)
        previous, self.previous = self.previous, None
        if not previous:
            raise Refusal("There is no previous target to bring back.")
        self._swap_in(previous, now)
        logger.info("Target %s brought back from a console", self.session.id)
        return "The previous target is back."

    def _rename(self, label: str) -> str:
        if not self.session.id:
            raise Refusal("There is no target to name.")
        self.session.label = label
        return "Target renamed."

    def _swap_in(self, other: Session, now: float) -> None:
        self.drop_pick(OVERTAKEN)
        self.session.swap_target(other)
        if other.id:
            self.previous, self.previous_until = other, now + UNDO_SECONDS
