"""One target's life, and its states: TRACKING, COASTING and LOST."""

import copy
import math

import numpy as np

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.camera.registration import rescaling
from siamhsft_ros.core.boxes import Point, box_at, centre_of, to_top_left
from siamhsft_ros.core.result import Result, State
from siamhsft_ros.tracking.appearance import Appearance
from siamhsft_ros.tracking.audit import Audit, Slip
from siamhsft_ros.tracking.candidates import Candidate
from siamhsft_ros.tracking.colour_modes import ColourModes
from siamhsft_ros.tracking.identity import odds_by_score, probability
from siamhsft_ros.tracking.looks import Looks
from siamhsft_ros.tracking.model import Model
from siamhsft_ros.tracking.motion import MotionFilter
from siamhsft_ros.tracking.neighbours import Neighbours
from siamhsft_ros.tracking.pursuit import Pursuit, Sighting
from siamhsft_ros.tracking.recovery import Recovery
from siamhsft_ros.tracking.scenery import Scenery
from siamhsft_ros.tracking.scout import Scout
from siamhsft_ros.tracking.settings import Settings
from siamhsft_ros.tracking.subject import Subject
from siamhsft_ros.tracking.tuning import IDENTITY, RECOVERY, SCENERY, TRACK


class Track:
    """A pursuit follows the target while it can. A recovery lasts from its loss until a new pursuit is trusted."""

    def __init__(self, model: Model, context: FrameContext, first: Candidate) -> None:
        self._model = model
        self._appearance = Appearance(first, context.time)
        self._colour_modes = ColourModes(model, self._appearance, context)
        self._neighbours = Neighbours()
        self._pursuit: Pursuit | None = Pursuit(Subject(first, context), context)
        self._recovery: Recovery | None = None
        self._scout = Scout(context, self._pursuit.motion, self._neighbours, model.layout.reach)
        self._audit = Audit(self._appearance.gallery, self._pursuit.motion, context.time)
        self._scenery = Scenery(context)
        self._unseen_seconds = 0.0
        self._box, self._frame_size, self._shot = first.box, context.frame.size, context.shot
        self.result = Result(tuple(to_top_left(first.box).tolist()), 1.0, State.TRACKING)

    def follow(self, context: FrameContext, settings: Settings) -> Result:
        context = self._match_colour(context)
        self._predict(context)
        looks = Looks(self._model, self._appearance, context)
        glanced = self._pursuit.glance(looks, self._appearance) if self._pursuit else None
        odds = self._take_on_trust(glanced, context, settings) if glanced else None
        if odds is None:
            odds = self._look(looks, glanced, settings)
        self.result = self._unseen_result(context, settings) if odds is None else self._seen_result(odds)
        return self.result

    @property
    def predicted(self) -> Point | None:
        """Where the target should be by its motion alone, which may be outside the frame. None after a cut."""
        motion = self._pursuit.motion if self._pursuit else self._recovery and self._recovery.whereabouts
        return motion.position if motion and motion.shot == self._shot else None

    def _look(self, looks: Looks, glanced: Candidate | None, settings: Settings) -> float | None:
        """The odds that the pursued object is the target, or None if none can be reported."""
        if self._pursuit:
            self._pursuit.schedule.doubt()
        sighting = self._pursue(looks, glanced, settings)
        if sighting:
            self._learn(sighting, looks.context)
            self._explore(sighting, looks)
        else:
            self._miss(looks)
        odds = sighting.odds if sighting and self._pursuit else None
        claimed = self._take_better_claim(looks.context, odds is not None, settings)
        return odds if claimed is None else claimed

    def _match_colour(self, context: FrameContext) -> FrameContext:
        appearance, context = self._colour_modes.match(context)
        if appearance is not self._appearance:
            self._appearance = appearance
            self._audit = Audit(appearance.gallery, self._audit.last_faithful, context.time)
            if self._recovery:
                self._recovery.gallery = appearance.gallery
        return context

    def _predict(self, context: FrameContext) -> None:
        if context.frame.size != self._frame_size:
            self._box = rescaling(self._frame_size, context.frame.size).move_box(self._box)
            self._frame_size = context.frame.size
        self._shot = context.shot
        for part in (self._pursuit, self._neighbours, self._recovery, self._scout, self._audit, self._scenery):
            if part:
                part.predict(context)

    def _is_on_trial(self, context: FrameContext) -> bool:
        pursuit = self._pursuit
        return bool(pursuit and pursuit.subject.claim and context.time - pursuit.started <= RECOVERY.trial_seconds)

    def _take_on_trust(self, seen: Candidate, context: FrameContext, settings: Settings) -> float | None:
        """Settles an easy frame without asking who it is, if that was asked a moment ago."""
        assert self._pursuit
        odds = IDENTITY.most_by_place + odds_by_score(seen, self._appearance.gallery)
        if not self._pursuit.schedule.trusts(context.time) or probability(odds) < settings.lose_score:
            return None
        self._pursuit.accept(seen, context, clear=True)
        if self._pursuit.schedule.link_is_due(context.time):
            self._pursuit.schedule.note_link()
            self._pursuit.subject.descriptor = seen.descriptor
        self._pursuit.certain_at = context.time
        self._appearance.learn_template(seen, context.time)
        return odds

    def _pursue(self, looks: Looks, glanced: Candidate | None, settings: Settings) -> Sighting | None:
        """The pursued object, if it is where it should be and sure enough to report."""
        pursuit, context = self._pursuit, looks.context
        if not pursuit:
            return None
        sighting = pursuit.look(looks, self._appearance.gallery, self._neighbours.seen_with_target, glanced)
        if not sighting or pursuit.is_a_leap(sighting.seen):
            return None
        unbroken = self.result.state is State.TRACKING and context.shot == pursuit.motion.shot
        if not unbroken and pursuit.offset(sighting.seen) > TRACK.resume_distance:
            return None
        as_scenery = self._scenery.likeness(context, sighting.seen.box, pursuit.motion)
        if as_scenery > SCENERY.certain:
            return None
        if as_scenery > SCENERY.doubtful:
            sighting = Sighting(sighting.seen, min(sighting.odds, TRACK.sure_odds))
        if self._is_on_trial(context):
            assert self._recovery and pursuit.subject.claim
            self._recovery.review(pursuit.subject, sighting.seen, context)
            sighting = Sighting(sighting.seen, min(sighting.odds, pursuit.subject.claim.odds + RECOVERY.trial_credit))
        needed = settings.lose_score if unbroken else settings.regain_score
        return sighting if probability(sighting.odds) >= needed else None

    def _learn(self, sighting: Sighting, context: FrameContext) -> None:
        """The more that a mistake would cost, the less doubt a frame may leave."""
        pursuit, appearance, seen = self._pursuit, self._appearance, sighting.seen
        assert pursuit
        on_probation = pursuit.subject.claim and context.time - pursuit.started <= RECOVERY.probation_seconds
        if self._recovery and not on_probation:
            self._recovery = pursuit.subject.claim = None
            self._neighbours.settle()
        apart, whole = not self._neighbours.touch(seen.box, context), pursuit.is_whole(seen)
        clear = apart and appearance.is_clear(seen.score)
        pursuit.accept(seen, context, clear)
        if self._is_on_trial(context):
            pursuit.subject.descriptor = seen.descriptor
            return
        if sighting.odds <= TRACK.sure_odds:
            return
        pursuit.certain_at, pursuit.subject.score = context.time, seen.score
        appearance.learn_score(seen.score, context.time)
        if apart and seen.score > appearance.gallery.usual_score - TRACK.continuity_drop:
            pursuit.subject.descriptor = seen.descriptor
            appearance.learn_template(seen, context.time)
        self._scenery.remember(context, seen.box)
        if clear and whole:
            appearance.learn_identity(seen, context.time)
            if not self._recovery:
                self._scout.note_certain(context, seen.box)
            self._audit.record(appearance.gallery, pursuit.motion.size, context.time)
        if clear and not self._scout.has_twin_near(context, pursuit.motion):
            trusted_for = TRACK.narrow_seconds if whole else TRACK.narrow_seconds_resizing
            pursuit.schedule.note_clear(context.time, 0.0 if self._scout.is_new(context) else trusted_for)

    def _explore(self, sighting: Sighting, looks: Looks) -> None:
        """Spends the look that is left beside a sighting."""
        pursuit, context, seen, colours = self._pursuit, looks.context, sighting.seen, self._appearance.colours
        assert pursuit
        on_trial = self._is_on_trial(context)
        if looks.left and not on_trial:
            slip = self._audit.check(seen, pursuit.motion, self._neighbours.seen_with_target, looks)
            if slip:
                self._go_back(slip, seen, context)
        if not looks.left:
            return
        due = self._scout.survey_is_due(context, pursuit.motion, on_probation=self._recovery is not None)
        if self._recovery and (on_trial or due or self._recovery.leader(context)):
            self._scout.seek(looks, self._recovery, seen.box, colours)
        elif due and sighting.odds > TRACK.sure_odds and self._appearance.is_clear(seen.score):
            self._scout.survey(looks, pursuit.motion, seen.box, colours)

    def _go_back(self, slip: Slip, followed: Candidate, context: FrameContext) -> None:
        self._appearance.restore(self._audit.trusted, slip.real)
        self._scout.retract()
        if slip.real:
            self._pursuit = Pursuit(Subject(slip.real, context), context)
            motion = self._pursuit.motion
        else:
            self._pursuit, motion = None, self._audit.last_faithful
            self._neighbours.learn(followed, motion, context)
            self._begin_recovery(motion, context)
        self._audit = Audit(self._appearance.gallery, motion, context.time)

    def _begin_recovery(self, motion: MotionFilter, context: FrameContext) -> None:
        self._neighbours.settle(keeping_odds=0)
        self._recovery = Recovery(motion, self._appearance.gallery, self._neighbours)
        self._scout.start_over(context, motion.size)

    def _miss(self, looks: Looks) -> None:
        pursuit, context = self._pursuit, looks.context
        if pursuit:
            on_trial = self._is_on_trial(context)
            given_up = context.time - pursuit.motion.seen_at > TRACK.resume_seconds
            if on_trial:
                pursuit.subject.looked_for_at = pursuit.motion.seen_at
                self._neighbours.add(pursuit.subject, context)
            elif not self._recovery or (given_up and pursuit.subject.claim):
                self._begin_recovery(pursuit.motion, context)
            if on_trial or given_up:
                self._pursuit = None
        assert self._recovery
        for seen in pursuit.passed_over if pursuit else []:
            self._recovery.consider(seen, context, beside_target=False)
        self._scout.seek(looks, self._recovery, None, self._appearance.colours)

    def _take_better_claim(self, context: FrameContext, present: bool, settings: Settings) -> float | None:
        """Begins to pursue a suspect that is confirmed, if its claim beats that of the object reported so far."""
        suspect = self._recovery.best_seen(context) if self._recovery else None
        if not self._recovery or not suspect or not (claim := suspect.claim):
            return None
        odds = claim.odds if present else self._recovery.odds_among_suspects(suspect, context)
        if claim.alibis_left or claim.sightings < settings.confirm_frames or probability(odds) < settings.regain_score:
            return None
        if claim.by_looks < RECOVERY.least_by_looks:
            return None
        if self._scenery.likeness(context, suspect.last_seen.box, suspect.motion) > SCENERY.certain:
            return None
        if present and self._pursuit:
            former = self._pursuit.subject
            if not former.claim or claim.odds < former.claim.odds + RECOVERY.switch_margin:
                return None
            former.prove_other()
            self._neighbours.all.append(former)
        self._neighbours.all.remove(suspect)
        suspect.seen_with_target = False
        self._pursuit = Pursuit(suspect, context)
        self._audit.last_faithful = copy.copy(suspect.motion)
        return odds

    def _seen_result(self, odds: float) -> Result:
        assert self._pursuit
        self._box, self._unseen_seconds = self._pursuit.box, 0.0
        return self._report(State.TRACKING, probability(odds), self._pursuit.image_velocity)

    def _unseen_result(self, context: FrameContext, settings: Settings) -> Result:
        assert self._recovery
        glimpse = self._recovery.best_seen(context)
        odds = self._recovery.odds_among_suspects(glimpse, context) if glimpse else -math.inf
        glimpsed = odds > TRACK.glimpse_odds
        self._unseen_seconds += context.step * (1 - TRACK.glimpse_patience * glimpsed)
        coasting = self.result.state is not State.LOST and self._unseen_seconds <= settings.coast_seconds
        if glimpse and glimpsed:
            self._box = glimpse.motion.box
        elif coasting:
            self._box = self._pursuit.motion.box if self._pursuit else self._recovery.whereabouts.box
        return self._report(State.COASTING if coasting else State.LOST, probability(odds))

    def _report(self, state: State, score: float, velocity: Point = 0) -> Result:
        with_rim = box_at(centre_of(self._box), np.hypot(self._box[2:], TRACK.faint_rim))
        box = tuple(to_top_left(with_rim).tolist())
        return Result(box, score, state, (float(velocity.real), float(velocity.imag)))
