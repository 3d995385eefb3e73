"""Asks the network where the target is, and holds the templates that it asks with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from siamhsft_ros.core.architecture import Architecture
from siamhsft_ros.core.boxes import Array, side_of
from siamhsft_ros.core.crops import cell_centres, crop_to_frame, decode_boxes, frame_to_crop, window_around
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.engines import Engine

SPREAD = 1.0  # of the target around its predicted place, in sides
SIZE_PENALTY = 0.5
RECENT_VIEW_RATE = 0.27
# The network lets the first view overrule the recent one. Undiluted, it rejects a target that has turned.
FIRST_VIEW_SHARE = 0.7


@dataclass(frozen=True)
class Candidate:
    box: Array  # centred, in the frame
    score: float
    window: Array
    embeddings: Sequence[Array]


class Matcher:
    def __init__(self, engine: Engine, architecture: Architecture) -> None:
        self._engine = engine
        self._crop_size = architecture.crop_size
        self._layout = architecture.layout
        self._templates = architecture.blank_inputs()[1:]
        self._first_view: list[Array] = []
        self._recent_view: list[Array] = []
        for _ in range(3):  # the first runs allocate; the first target must not wait for that
            engine.run(architecture.blank_inputs())

    def look(self, frame: Frame, expected: Array, anywhere: float) -> Candidate:
        """One pass of the network around a centred box.

        `anywhere` weighs a candidate far from that box against one on it, from 0 to 1.
        """
        window = window_around(expected)
        cells, *embeddings = self._engine.run([frame.crop(window, self._crop_size)[None], *self._templates])
        cells = cells[0]
        if not np.abs(cells).max() < 50:  # true of NaN too
            return Candidate(expected, 0.0, window, embeddings)
        scores = cells[:, 0]
        boxes = crop_to_frame(decode_boxes(cells[:, 1:], cell_centres(math.isqrt(len(cells)))), window)
        distance = np.square(boxes[:, :2] - expected[:2]).sum(1) / (SPREAD * side_of(expected)) ** 2
        misfit = np.square(np.log(boxes[:, 2:] / expected[2:])).sum(1)
        best = (
            scores * (anywhere + (1 - anywhere) * np.exp(-0.5 * distance)) * np.exp(-SIZE_PENALTY * misfit)
        ).argmax()
        # Cells that name the same object vote on its box, which steadies it.
        votes = np.square(scores + 1e-6) * (np.abs(boxes[:, :2] - boxes[best, :2]) <= 0.2 * boxes[best, 2:]).all(1)
        return Candidate(votes @ boxes / votes.sum(dtype=np.float64), float(scores[best]), window, embeddings)

    def learn_first_view(self, frame: Frame, box: Array) -> None:
        """The operator's view, which stays for the whole track."""
        view = self._view(self.look(frame, box, anywhere=0), box)
        if view is None:
            raise ValueError("the network gave values that are not finite for this box")
        self._first_view, self._recent_view = view, [level.copy() for level in view]
        self._compose_templates()

    def learn_recent_view(self, seen: Candidate) -> None:
        if view := self._view(seen, seen.box):
            for recent, level in zip(self._recent_view, view, strict=True):
                recent += RECENT_VIEW_RATE * (level - recent)
            self._compose_templates()

    def _view(self, seen: Candidate, box: Array) -> list[Array] | None:
        view = self._layout.sample_view(seen.embeddings, frame_to_crop(box, seen.window))
        return view if math.isfinite(sum(level.sum() for level in view)) else None

    def _compose_templates(self) -> None:
        self._templates = [
            np.concatenate([recent + FIRST_VIEW_SHARE * (first - recent), recent][: self._layout.views], 1)
            for first, recent in zip(self._first_view, self._recent_view, strict=True)
        ]
