"""One target's states: TRACKING, COASTING and LOST."""

import math
from dataclasses import replace

import numpy as np

from siamhsft_ros.core.boxes import Array, side_of, to_top_left
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.core.result import Result, State
from siamhsft_ros.tracking.matcher import Candidate, Matcher
from siamhsft_ros.tracking.motion import HORIZON, Motion
from siamhsft_ros.tracking.profile import Profile
from siamhsft_ros.tracking.recovery import Recovery, distance_doubt, score_needed
from siamhsft_ros.tracking.settings import Settings

LOOKS_PER_FRAME = 2  # passes of the network, at most; an easy frame takes one
ANYWHERE = 0.3
NEAR = 1.2  # sides from the prediction; further off, a candidate counts as found anew
SECOND_LOOK_SCORE, SECOND_LOOK_DISTANCE = 0.7, 0.6
GLIMPSE_SCORE = 0.25  # too low to report, but still the best guess
GLIMPSE_PATIENCE = 0.75  # the share of the time that a clear glimpse keeps off the clock
LEARN_EVERY = 3  # frames that leave no doubt
SIZE_RATE = 0.4
MOST_GROWTH = 1.3  # that one frame may claim
SIZE_ANCHOR = 0.1  # the pull towards the usual size, which keeps a box from swallowing its neighbours


class Track:
    def __init__(self, matcher: Matcher, frame: Frame, box: Array, stamp: float | None) -> None:
        matcher.learn_first_view(frame, box)
        self._matcher, self._motion, self._profile = matcher, Motion(frame, box, stamp), Profile(frame, box)
        self._recovery: Recovery | None = None
        self._unseen_seconds, self._sure_frames = 0.0, 0
        self.result = self._report(State.TRACKING, 1.0)

    def follow(self, frame: Frame, stamp: float | None, settings: Settings) -> Result:
        self.result = self._advance(frame, stamp, settings)
        return self.result

    def _advance(self, frame: Frame, stamp: float | None, settings: Settings) -> Result:
        motion, state = self._motion, self.result.state
        if frame.size != motion.frame_size:
            self._rescale(frame.size)
        motion.predict(frame, stamp)
        nearby, looks = None, LOOKS_PER_FRAME
        if state is State.TRACKING or (state is State.COASTING and not motion.cut):
            nearby, looks = self._look_nearby(frame)
            if nearby.score >= self._score_needed(nearby, settings):
                return self._accept(frame, nearby)
        glimpse = self._coast(nearby)
        self._unseen_seconds += motion.clock.step * (1 - GLIMPSE_PATIENCE * glimpse)
        self._recovery = self._recovery or Recovery(self._matcher, motion, self._profile)
        if found := self._recovery.seek(frame, settings, looks, nearby, glimpse):
            motion.jump(found.box)
            return self._accept(frame, found)
        if state is not State.LOST and self._unseen_seconds <= settings.coast_seconds:
            return self._report(State.COASTING, nearby.score if nearby else 0.0)
        motion.slow_down(0)
        return Result(self.result.box, 0.0, State.LOST)

    def _distance(self, candidate: Candidate) -> float:
        return math.dist(candidate.box[:2], self._motion.box[:2]) / side_of(self._motion.box)

    def _look_nearby(self, frame: Frame) -> tuple[Candidate, int]:
        """The best candidate around the prediction, and how many looks are left."""
        expected = self._motion.box
        first = self._matcher.look(frame, expected, ANYWHERE)
        doubtful = first.score < SECOND_LOOK_SCORE or self._distance(first) > SECOND_LOOK_DISTANCE
        if self.result.state is not State.TRACKING or first.score < GLIMPSE_SCORE or not doubtful:
            return first, LOOKS_PER_FRAME - 1
        second = self._matcher.look(frame, np.concatenate([first.box[:2], expected[2:]]), anywhere=0)
        return max(first, second, key=lambda candidate: candidate.score), LOOKS_PER_FRAME - 2

    def _score_needed(self, nearby: Candidate, settings: Settings) -> float:
        motion, tracking, near = self._motion, self.result.state is State.TRACKING, self._distance(nearby) < NEAR
        if tracking and near and not motion.cut and motion.clock.step < HORIZON:
            return settings.lose_score
        if not tracking and not near:
            return math.inf  # recovery must confirm it first
        doubt = motion.strangeness() + distance_doubt(nearby.box, [] if motion.cut else [motion.box[:2]])
        return score_needed(doubt, self._profile, settings)

    def _coast(self, nearby: Candidate | None) -> float:
        """Moves the guess to a glimpse of the target, and returns how clear that was, from 0 to 1."""
        if not nearby or nearby.score <= GLIMPSE_SCORE or self._distance(nearby) > NEAR or self._motion.cut:
            self._motion.slow_down(0.95)
            return 0.0
        self._motion.correct(nearby.box[:2], self._motion.box[2:], trust=min(1.6 * nearby.score, 0.8))
        return min((nearby.score - GLIMPSE_SCORE) / 0.15, 1)

    def _accept(self, frame: Frame, seen: Candidate) -> Result:
        motion, profile = self._motion, self._profile
        sure, size = profile.is_sure(seen.score), motion.box[2:]
        growth = np.minimum(np.maximum(seen.box[2:] / size, 1 / MOST_GROWTH), MOST_GROWTH)
        size = size * growth ** (SIZE_RATE if sure else 0.4 * SIZE_RATE) * (profile.size / size) ** SIZE_ANCHOR
        motion.correct(seen.box[:2], size)
        motion.mark_seen()
        profile.learn(motion.box, seen.score)
        self._sure_frames += sure
        if sure and self._sure_frames % LEARN_EVERY == 0:
            self._matcher.learn_recent_view(seen)
            profile.learn_colours(frame, motion.box)
        self._recovery, self._unseen_seconds = None, 0.0
        return self._report(State.TRACKING, seen.score)

    def _report(self, state: State, score: float) -> Result:
        across, down = self._motion.image_velocity.tolist() if state is State.TRACKING else (0.0, 0.0)
        return Result(tuple(to_top_left(self._motion.box).tolist()), score, state, (across, down))

    def _rescale(self, frame_size: tuple[int, int]) -> None:
        scale = np.divide(frame_size, self._motion.frame_size)
        self._motion.rescale(scale, frame_size)
        self._profile.size, self._recovery = self._profile.size * scale, None
        self.result = replace(self.result, box=tuple((np.tile(scale, 2) * self.result.box).tolist()))
