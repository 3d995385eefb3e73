"""Chooses where to look next, for the target or for its neighbours, at a fixed cost for each frame."""

import math
from itertools import cycle

import cv2
import numpy as np

from siamhsft_ros.camera.context import FrameContext
from siamhsft_ros.core.boxes import Array, Centred, Point, box_at, side_of
from siamhsft_ros.tracking.colours import back_project
from siamhsft_ros.tracking.motion import MotionFilter
from siamhsft_ros.tracking.tuning import SEARCH

CELLS_PER_SIDE = 4


class Search:
    """Prefers places that are likely, have the target's colours, and have long gone unvisited.

    The last grows without bound, so every place in the frame gets its turn.
    """

    def __init__(self, context: FrameContext, size: Array, reach: float) -> None:
        """`reach` is the model's, in crop sides."""
        self._view = context.shot, context.frame.size
        self._side, self._reach = side_of(size), reach - SEARCH.edge
        cell = max(self._side / CELLS_PER_SIDE, math.sqrt(context.frame.area / SEARCH.map_cells))
        width, height = context.frame.size
        self._shape = math.ceil(width / cell), math.ceil(height / cell)
        self._cell = np.divide(context.frame.size, self._shape)
        self._across, self._down = (
            (np.arange(count, dtype=np.float32) + 0.5) * length
            for count, length in zip(self._shape, self._cell.tolist(), strict=True)
        )
        self._started = context.time
        self._visited_at = np.full(self._shape[::-1], -SEARCH.first_staleness, np.float32)  # seconds since the start
        self._sizes = cycle(SEARCH.later_sizes)

    def suits(self, context: FrameContext, size: Array) -> bool:
        return self._view == (context.shot, context.frame.size) and 0.5 < side_of(size) / self._side < 2

    def next_box(
        self, context: FrameContext, likely: MotionFilter, colours: Array, taken: Centred | None = None
    ) -> Centred:
        """The most promising place of this frame, as a box to look around. The colours in `taken` are accounted for."""
        staleness = np.float32(context.time - self._started + context.usual_step) - self._visited_at
        priority = self._colour_priority(context, likely.size, colours, taken) * np.square(staleness)
        if likely.shot == context.shot:
            priority *= self._place_priority(context, likely)
        column, row = cv2.minMaxLoc(priority)[3]
        scale = next(self._sizes) if context.time - likely.seen_at > SEARCH.one_size_seconds else 1
        return box_at(complex(self._across[column], self._down[row]), SEARCH.widening * scale * likely.size)

    def mark_visited(self, window: Centred, time: float) -> None:
        self._visited_at[self._cells_within(window, self._reach)] = time - self._started

    def _cells_within(self, box: Centred, reach: float) -> tuple[slice, slice]:
        """Up to that share of its width and height from the box's centre."""
        x, y, width, height = (box / np.tile(self._cell, 2)).tolist()
        rows = slice(max(round(y - reach * height), 0), max(round(y + reach * height) + 1, 0))
        return rows, slice(max(round(x - reach * width), 0), max(round(x + reach * width) + 1, 0))

    def _place_priority(self, context: FrameContext, likely: MotionFilter) -> Array:
        reach = SEARCH.least_reach * likely.side
        priority = self._around(likely.position, max(reach, min(likely.deviation, 2 * reach)), context)
        if (place := likely.escorted_place) is not None and likely.deviation > likely.side:
            priority = np.maximum(priority, self._around(place, 1.5 * reach, context))
        return priority + SEARCH.far_priority

    def _around(self, place: Point, reach: float, context: FrameContext) -> Array:
        """A target that has left the frame comes back over the nearest edge."""
        width, height = context.frame.size
        x, y = min(max(place.real, 0), width), min(max(place.imag, 0), height)
        offset = np.square((self._across - x) / reach) + np.square((self._down - y) / reach)[:, None]
        return np.square(1 / (1 + offset / 2))

    def _colour_priority(self, context: FrameContext, size: Array, colours: Array, taken: Centred | None) -> Array:
        """High on patches of the target's size that have its colours while their surroundings do not."""
        likeness = back_project(context.compensated(context.frame.resized(self._shape)), colours)
        if taken is not None:
            likeness[self._cells_within(taken, 0.6)] = 0
        patch = np.clip(np.rint(0.8 * size / self._cell), 1, self._shape).astype(int)
        contrast = cv2.blur(likeness, patch.tolist()) - 0.7 * cv2.blur(likeness, (3 * patch + 2).tolist())
        return (
            cv2.pow(np.maximum(contrast, 0) / max(contrast.max(), SEARCH.least_contrast), 2)
            + SEARCH.colourless_priority
        )
