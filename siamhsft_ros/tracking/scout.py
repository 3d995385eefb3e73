"""Spends a frame's spare looks: on neighbours while the target is seen, and on finding it while it is not."""

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.core.boxes import Array, Centred
from siamhsft_ros.core.crops import window_around
from siamhsft_ros.tracking.looks import Looks
from siamhsft_ros.tracking.motion import MotionFilter
from siamhsft_ros.tracking.neighbours import Neighbours
from siamhsft_ros.tracking.recovery import Recovery
from siamhsft_ros.tracking.search import Search
from siamhsft_ros.tracking.snapshot import Snapshot
from siamhsft_ros.tracking.subject import Subject
from siamhsft_ros.tracking.tuning import NEIGHBOURS, RECOVERY, SEARCH


class Scout:
    def __init__(self, context: FrameContext, target: MotionFilter, neighbours: Neighbours, reach: float) -> None:
        self._neighbours, self._reach = neighbours, reach
        self._search = Search(context, target.size, reach)
        self._snapshot: Snapshot | None = Snapshot(context, target.box)
        self._started = self._surveyed_at = context.time
        self._revisited_last = False

    def predict(self, context: FrameContext) -> None:
        if self._snapshot:
            self._snapshot.carry(context)

    def note_certain(self, context: FrameContext, target: Centred) -> None:
        if not self._snapshot or context.time - self._snapshot.time >= NEIGHBOURS.snapshot_every:
            self._snapshot = Snapshot(context, target)

    def retract(self) -> None:
        """The track had slipped, so what was seen beside it may have been the target."""
        self._snapshot = None
        self._neighbours.forget_those_met_beside_target()

    def start_over(self, context: FrameContext, size: Array) -> None:
        self._search = Search(context, size, self._reach)

    def needs_every_frame(self, context: FrameContext, target: MotionFilter) -> bool:
        """Whether the neighbours are still unknown, or one is close enough to be taken for the target."""
        is_new = context.time - self._started <= NEIGHBOURS.first_survey_seconds
        return is_new or any(
            other.is_alike for other in self._neighbours.close_to(target, context, NEIGHBOURS.confusable)
        )

    def survey_is_due(self, context: FrameContext, target: MotionFilter) -> bool:
        waited = context.time - self._surveyed_at
        if context.time - self._started <= NEIGHBOURS.first_survey_seconds or waited >= NEIGHBOURS.survey_every:
            return True
        close = self._neighbours.close_to(target, context, NEIGHBOURS.close)
        return waited >= NEIGHBOURS.close_survey_every and any(other.is_alike for other in close)

    def survey(self, looks: Looks, target: MotionFilter, box: Centred, colours: Array) -> None:
        """One look for neighbours of a target that is certain, and lies in that box."""
        self._surveyed_at = looks.context.time
        for seen in looks.around(self._next_place(looks, target, colours, box), box):
            self._neighbours.learn(seen, target, looks.context)

    def seek(self, looks: Looks, recovery: Recovery, followed: Centred | None, colours: Array) -> None:
        """All looks that are left, for claims to be the target. `followed` is a box that is on probation."""
        context = looks.context
        self._surveyed_at = context.time
        if followed is None:
            for window in looks.windows:
                self._search.mark_visited(window, context.time)
        leader = recovery.leader(context)
        if leader and leader.motion.seen_at < context.time:
            self._check_alibis(leader, looks, recovery, keep=int(not looks.windows))
        if leader and leader.motion.seen_at < context.time and looks.left:
            leader.looked_for_at = context.time
            self._consider(looks, leader.motion.box, recovery, followed)
        elif not looks.windows and recovery.is_expected(context):
            self._consider(looks, recovery.whereabouts.box, recovery, followed)
        if leader := recovery.leader(context):
            self._check_alibis(leader, looks, recovery, keep=0)
        while looks.left > 0 and not (looks.windows and not leader and self._is_a_long_search(recovery, context)):
            self._consider(looks, self._next_place(looks, recovery.whereabouts, colours, followed), recovery, followed)

    @staticmethod
    def _is_a_long_search(recovery: Recovery, context: FrameContext) -> bool:
        """Then one look at each of a fast camera's frames sweeps the picture often enough."""
        is_long = context.time - recovery.whereabouts.seen_at > SEARCH.urgent_seconds
        return is_long and context.usual_step < SEARCH.fast_step

    def _check_alibis(self, suspect: Subject, looks: Looks, recovery: Recovery, keep: int) -> None:
        """Whatever the snapshot shows beside the target is not the target. Leaves `keep` looks."""
        claim = suspect.claim
        if claim and not self._snapshot:
            claim.alibis_left = 0
        while self._snapshot and claim and claim.alibis_left and claim.odds > RECOVERY.alibi_odds and looks.left > keep:
            claim.alibis_left -= 1
            found = self._snapshot.others_like(suspect.motion.box, recovery.whereabouts, looks, not claim.alibis_left)
            for other in found:
                self._neighbours.add(other, looks.context)
            if found:
                recovery.reopen(suspect, found, looks.context)

    def _consider(self, looks: Looks, place: Centred, recovery: Recovery, followed: Centred | None) -> None:
        for seen in looks.around(place, followed):
            recovery.consider(seen, looks.context, beside_target=followed is not None)
        self._search.mark_visited(looks.windows[-1], looks.context.time)

    def _next_place(self, looks: Looks, target: MotionFilter, colours: Array, taken: Centred | None) -> Centred:
        """Close neighbours and new ground take turns."""
        context = looks.context
        neighbour = None if self._revisited_last else self._neighbours.next_to_revisit(target, context)
        self._revisited_last = neighbour is not None
        if not self._search.suits(context, target.size):
            self.start_over(context, target.size)
        place = neighbour.motion.box if neighbour else self._search.next_box(context, target, colours, taken)
        self._search.mark_visited(window_around(place), context.time)
        return place
