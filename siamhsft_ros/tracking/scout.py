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
        self._surveyed_at, self._surveys = context.time, 0
        self._new_until = context.time + NEIGHBOURS.first_survey_seconds
        self._revisited_last = self._swept_last = False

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

    def is_new(self, context: FrameContext) -> bool:
        """Whether the neighbours are still unknown."""
        return self._surveys < NEIGHBOURS.first_surveys and context.time <= self._new_until

    def has_twin_near(self, context: FrameContext, target: MotionFilter) -> bool:
        """Whether a look-alike is close enough to be taken for the target."""
        return any(other.is_alike for other in self._neighbours.close_to(target, context, NEIGHBOURS.confusable))

    def survey_is_due(self, context: FrameContext, target: MotionFilter, on_probation: bool) -> bool:
        waited = context.time - self._surveyed_at
        is_wary = on_probation or self._neighbours.any_about(context)
        every = NEIGHBOURS.survey_every if is_wary else NEIGHBOURS.lonely_survey_every
        if self.is_new(context) or waited >= every:
            return True
        close = self._neighbours.close_to(target, context, NEIGHBOURS.close)
        return waited >= NEIGHBOURS.close_survey_every and any(other.is_alike for other in close)

    def survey(self, looks: Looks, target: MotionFilter, box: Centred, colours: Array) -> None:
        """One look for neighbours of a target that is certain, and lies in that box."""
        self._surveyed_at, self._surveys = looks.context.time, self._surveys + 1
        for seen in looks.around(self._next_place(looks, target, colours, box), box):
            self._neighbours.learn(seen, target, looks.context)

    def seek(self, looks: Looks, recovery: Recovery, followed: Centred | None, colours: Array) -> None:
        """Looks for claims to be the target. `followed` is a box that is on probation."""
        context = looks.context
        self._surveyed_at = context.time
        if followed is None:
            for window in looks.windows:
                self._search.mark_visited(window, context.time)
        unseen = context.time - recovery.whereabouts.seen_at
        if followed is not None or unseen < SEARCH.urgent_frames * context.usual_step:
            self._seek_urgently(looks, recovery, followed, colours)
        else:
            self._seek_patiently(looks, recovery, colours)

    def _seek_urgently(self, looks: Looks, recovery: Recovery, followed: Centred | None, colours: Array) -> None:
        """With all looks that are left."""
        self._follow_leads(looks, recovery, followed, only_promising=False)
        while looks.left > 0:
            self._sweep(looks, recovery, followed, colours)

    def _seek_patiently(self, looks: Looks, recovery: Recovery, colours: Array) -> None:
        """With one look a frame, in which new ground takes turns with the leads."""
        sweep_is_due = not self._swept_last
        self._follow_leads(looks, recovery, None, only_promising=sweep_is_due)
        self._swept_last = looks.left > 0 and (sweep_is_due or not looks.windows)
        if self._swept_last:
            self._sweep(looks, recovery, None, colours)

    def _follow_leads(self, looks: Looks, recovery: Recovery, followed: Centred | None, only_promising: bool) -> None:
        """The leading suspect, or else the place where the target should be."""
        context, leader = looks.context, recovery.leader(looks.context)
        if leader and leader.motion.seen_at < context.time and (_is_promising(leader) or not only_promising):
            self._check_alibis(leader, looks, recovery, keep=int(not looks.windows))
            if looks.left:
                leader.looked_for_at = context.time
                self._consider(looks, leader.motion.box, recovery, followed)
        elif not looks.windows and not only_promising and recovery.is_expected(context):
            self._consider(looks, recovery.whereabouts.box, recovery, followed)
        if leader := recovery.leader(context):
            self._check_alibis(leader, looks, recovery, keep=0)

    def _sweep(self, looks: Looks, recovery: Recovery, followed: Centred | None, colours: Array) -> None:
        self._consider(looks, self._next_place(looks, recovery.whereabouts, colours, followed), recovery, followed)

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


def _is_promising(suspect: Subject) -> bool:
    return bool(suspect.claim and suspect.claim.odds > RECOVERY.promising_odds)
