"""The objects that one pass of the network found, and descriptors to compare them by."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from siamhsft_ros.core.boxes import Array, Centred, Point, centre_of, side_of
from siamhsft_ros.core.crops import crop, frame_to_crop
from siamhsft_ros.tracking.colours import stripe_colours
from siamhsft_ros.tracking.model import Response
from siamhsft_ros.tracking.tuning import APPEARANCE, CANDIDATES

PATCH_PIXELS, PATCH_SCALE = 36, np.array([1, 1, 1.5, 1.5])  # a patch shows a box and the ground around it
CORE = np.s_[6:30, 10:26]  # the part of it that is mostly object
_INSIDE_RIM = np.zeros((PATCH_PIXELS, PATCH_PIXELS), bool)
_INSIDE_RIM[4:-4, 5:-5] = True
RIM = np.flatnonzero(~_INSIDE_RIM)


@dataclass(frozen=True, eq=False)
class Candidate:
    box: Centred  # in the frame
    score: float  # the network's, which says "one of these" and not "this one"
    response: Response

    @property
    def centre(self) -> Point:
        return centre_of(self.box)

    @property
    def is_solid(self) -> bool:
        return self.score > CANDIDATES.solid_score

    @cached_property
    def view(self) -> list[Array]:
        """How the network saw it: for each level, (1, samples, channels)."""
        return self.response.layout.sample_view(self.response.embeddings, self._box_in_crop)

    @property
    def core_pixels(self) -> Array:
        return self._patch[CORE]

    @cached_property
    def descriptor(self) -> Array:
        """A unit vector of embeddings and colours, pooled along rows so that facing left or right matters little."""
        share = (1 - APPEARANCE.colour_share) / len(self.view)
        parts = [_with_length(_pool_rows(level[0]), math.sqrt(share)) for level in self.view]
        colours = stripe_colours(self.core_pixels, self._patch.reshape(1, -1, 3).take(RIM, axis=1))
        return np.concatenate([*parts, math.sqrt(APPEARANCE.colour_share) * colours])

    @cached_property
    def _patch(self) -> Array:
        pixels = self.response.pixels
        return crop(pixels, Centred(self._box_in_crop * PATCH_SCALE * len(pixels)), PATCH_PIXELS)

    @cached_property
    def _box_in_crop(self) -> Centred:
        return frame_to_crop(self.box, self.response.window)


def distance(first: Array, second: Array) -> float:
    """Between descriptors: 0 for equal ones, and about 0.6 for unrelated things."""
    return max(1 - float(first.dot(second)), 0.0)


@cache
def _row_pooling(samples: int) -> Array:
    """(rows, samples). A lattice's rim lies on the background as often as not, and so counts less."""
    rows = math.isqrt(samples)
    bell = np.sin(np.pi * (np.arange(rows) + 0.5) / rows)
    return np.kron(np.diag(np.sqrt(bell)), bell).astype(np.float32)


def _pool_rows(samples: Array) -> Array:
    return (_row_pooling(len(samples)) @ samples).ravel()


def _with_length(vector: Array, length: float) -> Array:
    return vector * (length / math.sqrt(vector.dot(vector) + 1e-12))


def find_candidates(response: Response, expected: Centred | None = None) -> Iterator[Candidate]:
    """Distinct objects, the best first. Those of the expected place and size are preferred."""
    scores, boxes = response.scores, response.boxes
    preference = scores * (scores > CANDIDATES.least_score)
    if expected is not None:
        preference = preference * _closeness(boxes, expected)
    for _ in range(CANDIDATES.most_per_look):
        best = preference.argmax()
        if not preference[best]:
            return
        apart = (np.abs(boxes[:, :2] - boxes[best, :2]) / boxes[best, 2:]).max(1)
        # Cells that name the same object vote on its box, which steadies it.
        votes = np.square(scores) * (apart <= CANDIDATES.vote_radius)
        yield Candidate(votes @ boxes / votes.sum(dtype=np.float64), float(scores[best]), response)
        preference = preference * (apart > CANDIDATES.same_object)


def _closeness(boxes: Centred, expected: Centred) -> Array:
    offset = np.square(boxes[:, :2] - expected[:2]).sum(1) / (CANDIDATES.spread * side_of(expected)) ** 2
    misfit = np.square(np.log(boxes[:, 2:] / expected[2:])).sum(1)
    by_place = CANDIDATES.far_weight + (1 - CANDIDATES.far_weight) * np.exp(-0.5 * offset)
    return by_place * np.exp(-CANDIDATES.size_penalty * misfit)
