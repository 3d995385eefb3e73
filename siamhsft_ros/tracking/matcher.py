"""Asks the network where the target is, and holds the templates that it asks with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from siamhsft_ros.architecture import Architecture
from siamhsft_ros.engines import Engine
from siamhsft_ros.tracking.frame import Frame
from siamhsft_ros.tracking.geometry import (
    Array,
    cell_centres,
    crop_to_frame,
    decode_boxes,
    frame_to_crop,
    side_of,
    window_around,
)
from siamhsft_ros.tracking.template import SAMPLES, blank_inputs, sample_view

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

    def view_of(self, box: Array) -> Array:
        return sample_view(self.embeddings, frame_to_crop(box, self.window))


class Matcher:
    def __init__(self, engine: Engine, architecture: Architecture) -> None:
        self._engine = engine
        self._crop_size = architecture.crop_size
        self._templates = np.stack(blank_inputs(architecture)[1:])
        self._first_view = self._templates[:, 0, :SAMPLES].copy()
        for _ in range(3):  # the first runs allocate; the first target must not wait for that
            engine.run(blank_inputs(architecture))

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
        view = self.look(frame, box, anywhere=0).view_of(box)
        if not np.isfinite(view).all():
            raise ValueError("the network gave values that are not finite for this box")
        self._templates[:, 0, :SAMPLES] = self._templates[:, 0, SAMPLES:] = self._first_view = view

    def learn_recent_view(self, seen: Candidate) -> None:
        view = seen.view_of(seen.box)
        if math.isfinite(view.sum()):
            recent = self._templates[:, 0, SAMPLES:]
            recent += RECENT_VIEW_RATE * (view - recent)
            self._templates[:, 0, :SAMPLES] = FIRST_VIEW_SHARE * self._first_view + (1 - FIRST_VIEW_SHARE) * recent
