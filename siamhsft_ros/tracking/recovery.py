"""Looks for a target that is not seen, and decides when a candidate is good enough to report."""

import math
from dataclasses import dataclass

import numpy as np

from siamhsft_ros.core.boxes import Array, iou, side_of
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.tracking.matcher import Candidate, Matcher
from siamhsft_ros.tracking.motion import STRANGE, Motion
from siamhsft_ros.tracking.profile import Profile
from siamhsft_ros.tracking.search import Search
from siamhsft_ros.tracking.settings import Settings

FAR = 3.0  # sides from where the target should be
FIRST_DOUBT, LAST_DOUBT = 1.0, 0.6  # of a far candidate: at first, and once nothing better has turned up
PATIENCE = 10  # frames from the one to the other
MOST_RESIZING = 2.5
HINT_MARGIN = 0.2  # a target off a window's centre scores about this much less
GLIMPSED_MARGIN = 0.3  # while the target may still be where it was, nothing far off will do
KEEP_MARGIN = 0.05


def score_needed(doubt: float, profile: Profile, settings: Settings) -> float:
    """`regain_score` when all else fits; at full doubt, better than the target itself usually scores."""
    return settings.regain_score + min(doubt, 1) * max(profile.score + 0.03 - settings.regain_score, 0)


def distance_doubt(box: Array, places: list[Array]) -> float:
    distance = min((math.dist(box[:2], place) for place in places), default=math.inf) / side_of(box)
    return min(max(distance - 0.5, 0) / FAR, 1)


@dataclass
class Leader:
    """The best candidate so far. It is followed while the search goes on for a better one."""

    box: Array
    score: float = 0.0
    frames: int = 0


class Recovery:
    def __init__(self, matcher: Matcher, motion: Motion, profile: Profile) -> None:
        self._matcher, self._motion, self._profile = matcher, motion, profile
        self._search = Search(motion.frame_size, profile.size, profile.colours)
        self._leader: Leader | None = None
        self._places: list[Array] = []
        self._strangeness = self._glimpsed = 0.0

    def seek(
        self, frame: Frame, settings: Settings, looks: int, nearby: Candidate | None, glimpse: float
    ) -> Candidate | None:
        """Spends that many passes of the network, and returns the target once it is confirmed.

        `nearby` is what this frame showed at the prediction, and `glimpse` how like the target that was.
        """
        self._take_stock(glimpse)
        found = []
        if nearby:
            self._search.mark_visited(nearby.window)
            if math.dist(nearby.box[:2], nearby.window[:2]) > side_of(nearby.box):
                found.append(nearby)
        if self._leader and looks:
            looks -= 1
            if confirmed := self._follow(frame, self._leader, settings):
                return confirmed
        origin = self._places[0] if self._places else self._motion.box[:2]
        found += [self._matcher.look(frame, box, anywhere=1) for box in self._search.next_boxes(frame, origin, looks)]
        best = max(found, key=lambda candidate: candidate.score, default=None)
        if best and best.score >= self._needed(best.box, PATIENCE, settings) - HINT_MARGIN and self._beats_leader(best):
            self._leader = Leader(best.box)
        return None

    def _take_stock(self, glimpse: float) -> None:
        before, self._strangeness = self._strangeness, self._motion.strangeness()
        if before > STRANGE >= self._strangeness:  # the camera is back
            self._search.restart()
        self._places = self._motion.likely_places()
        self._glimpsed += 0.3 * (glimpse - self._glimpsed)

    def _needed(self, box: Array, frames_as_leader: int, settings: Settings) -> float:
        doubt = FIRST_DOUBT + (LAST_DOUBT - FIRST_DOUBT) * min(frames_as_leader / PATIENCE, 1)
        far = distance_doubt(box, self._places)
        needed = score_needed(self._strangeness + doubt * far, self._profile, settings)
        return needed + GLIMPSED_MARGIN * self._glimpsed * far

    def _follow(self, frame: Frame, leader: Leader, settings: Settings) -> Candidate | None:
        """Looks at the leader again, and confirms, keeps or drops it."""
        seen = self._matcher.look(frame, leader.box, anywhere=0)
        self._search.mark_visited(seen.window)
        leader.frames += 1
        leader.score += (seen.score - leader.score) / min(leader.frames, 4)
        leader.box = np.concatenate([seen.box[:2], np.sqrt(seen.box[2:] * leader.box[2:])])
        fits = 1 / MOST_RESIZING < side_of(seen.box) / side_of(self._profile.size) < MOST_RESIZING
        convinces = min(leader.score, seen.score) >= self._needed(seen.box, leader.frames, settings)
        if fits and convinces and leader.frames >= settings.confirm_frames:
            return seen
        hopeful = leader.score >= self._needed(seen.box, PATIENCE, settings) - KEEP_MARGIN
        if not (fits and hopeful) or leader.frames > max(2 * PATIENCE, settings.confirm_frames):
            self._leader = None
        return None

    def _beats_leader(self, rival: Candidate) -> bool:
        return not self._leader or (rival.score > self._leader.score and bool(iou(rival.box, self._leader.box) < 0.3))
