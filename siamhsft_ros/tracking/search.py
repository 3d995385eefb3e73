"""Chooses where to look for a target that is not seen, at a fixed cost for each frame."""

import math

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array, side_of
from siamhsft_ros.core.crops import window_around
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.tracking.colours import telling_pixels

MAP_CELLS = 24_000  # at most
REACH = 3.0  # sides from the origin at which a place is half as promising
FAR_PROMISE = 0.05
DRAB_PROMISE = 0.03  # of a place without the target's colours
WIDENING = 1.15  # a wider window covers the frame sooner
# After this many frames, the target may well be nearer or further than it was.
FRAMES_AT_ONE_SIZE, LATER_SIZES = 40, (1.0, 0.55, 1.7)


class Search:
    """Prefers places that are near, have the target's colours, and have long gone unvisited.

    The last grows without bound, so every place in the frame gets its turn.
    """

    def __init__(self, frame_size: tuple[int, int], size: Array, colours: Array) -> None:
        self._size, self._colours = size, colours
        cell = max(side_of(size) / 5, math.sqrt(math.prod(frame_size) / MAP_CELLS))
        self._shape = math.ceil(frame_size[0] / cell), math.ceil(frame_size[1] / cell)
        self._cell = np.divide(frame_size, self._shape)
        self._across, self._down = (
            (np.arange(count, dtype=np.float32) + 0.5) * length
            for count, length in zip(self._shape, self._cell.tolist(), strict=True)
        )
        self.restart()

    def restart(self) -> None:
        self._neglect = np.full(self._shape[::-1], 30, np.float32)
        self._frames = 0

    def next_boxes(self, frame: Frame, origin: Array, count: int) -> list[Array]:
        """The most promising places of this frame, as centred boxes to look around."""
        if not count:
            return []
        self._neglect += 1
        self._frames += 1
        scale = LATER_SIZES[self._frames % len(LATER_SIZES)] if self._frames > FRAMES_AT_ONE_SIZE else 1
        x, y = origin.tolist()
        distance = np.square(self._across - x) + np.square(self._down - y)[:, None]
        promise = (1 / (1 + distance * (REACH * side_of(self._size)) ** -2) + FAR_PROMISE) * self._colour_promise(frame)
        boxes = []
        for _ in range(count):
            column, row = cv2.minMaxLoc(promise * np.square(self._neglect))[3]
            boxes.append(np.array([self._across[column], self._down[row], *(WIDENING * scale * self._size)]))
            self.mark_visited(window_around(boxes[-1]))
        return boxes

    def mark_visited(self, window: Array) -> None:
        reach = 0.36 * window[2:]  # the network is unsure near a window's edge
        left, top = np.maximum((window[:2] - reach) / self._cell, 0).astype(int)
        right, bottom = np.maximum((window[:2] + reach) / self._cell + 1, 0).astype(int)
        self._neglect[top:bottom, left:right] = 0

    def _colour_promise(self, frame: Frame) -> Array:
        """High on patches of the target's size that have its colours while their surroundings do not."""
        telling = telling_pixels(frame.resized(self._shape), self._colours)
        patch = np.maximum(np.rint(0.8 * self._size / self._cell), 1).astype(int)
        contrast = np.maximum(cv2.blur(telling, patch.tolist()) - 0.7 * cv2.blur(telling, (3 * patch + 2).tolist()), 0)
        return cv2.pow(contrast / (contrast.max() + 1e-6), 3) + DRAB_PROMISE
