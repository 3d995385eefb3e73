"""Crosshairs and telemetry text, as cameras burn them into their pictures."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from siamhsft_ros.core.boxes import Array

COLOURS = [(255, 255, 255)] * 3 + [(0, 255, 0)] * 2 + [(0, 0, 255), (0, 255, 255), (255, 255, 0), (0, 0, 0)]
GLYPHS = list("01234567890123456789.:-%   ABDEGHLNPSTVkms")
SUBPIXELS = 4  # strokes are drawn this much finer, since a crop may shrink them to under a pixel


def _arms(inner: float, outer: float) -> list[Array]:
    return [np.array([[inner, 0], [outer, 0]]) @ turn for turn in _quarter_turns()]


def _quarter_turns() -> list[Array]:
    return [np.linalg.matrix_power([[0, 1], [-1, 0]], turns) for turns in range(4)]


def _reticle_strokes(rng: Generator) -> list[Array]:
    """Lines of points, in radii from the centre."""
    strokes = []
    if rng.random() < 0.4:
        angles = np.linspace(0, 2 * np.pi, 25)
        strokes.append(rng.uniform(0.3, 1) * np.column_stack([np.cos(angles), np.sin(angles)]))
    if rng.random() < 0.3:
        bend = rng.uniform(0, 0.7)
        corner = rng.uniform(0.6, 1) * np.array([[bend, 1], [1, 1], [1, bend]])
        strokes += [corner @ turn for turn in _quarter_turns()]
    if not strokes or rng.random() < 0.8:
        gap = rng.uniform(0.1, 0.5) if rng.random() < 0.5 else 0.0
        strokes += _arms(gap, 4.0 if rng.random() < 0.1 else 1.0)
    return strokes


@dataclass(frozen=True)
class Graphics:
    """One camera's overlay, which looks the same in every view."""

    strokes: list[Array]
    text_rows: list[str]
    radius: float  # pixels of the crop
    thickness: float
    colour: tuple[int, int, int]
    outlined: bool

    @classmethod
    def random(cls, side: float, rng: Generator) -> "Graphics":
        """For a target of that side."""
        rows = ["".join(rng.choice(GLYPHS, 18)) for _ in range(rng.choice([0, 1, 2, 5], p=[0.5, 0.2, 0.15, 0.15]))]
        radius = side * np.exp(rng.uniform(np.log(0.25), np.log(1.6)))
        thickness = min(radius * rng.uniform(0.03, 0.14), 0.14 * side)
        colour = COLOURS[rng.integers(len(COLOURS))]
        return cls([] if rows else _reticle_strokes(rng), rows, radius, thickness, colour, rng.random() < 0.25)

    def burn(self, canvas: Array, centre: Array) -> None:
        if self.outlined:
            self._paint(canvas, centre, 2.2 * self.thickness, (0, 0, 0))
        self._paint(canvas, centre, self.thickness, self.colour)

    def _paint(self, canvas: Array, centre: Array, thickness: float, colour: tuple[int, int, int]) -> None:
        size, width = len(canvas), max(round(SUBPIXELS * thickness), 2)
        mask = np.zeros((SUBPIXELS * size, SUBPIXELS * size), np.uint8)
        lines = [(SUBPIXELS * (centre + self.radius * stroke)).astype(np.int32) for stroke in self.strokes]
        cv2.polylines(mask, lines, False, (255,), width)
        for number, row in enumerate(self.text_rows):
            start = centre + self.radius * np.array([-3.5, 0.3 + number - len(self.text_rows) // 2])
            corner, scale = (SUBPIXELS * start).astype(int).tolist(), SUBPIXELS * self.radius / 36
            cv2.putText(mask, row, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, (255,), width)
        alpha = cv2.resize(mask, (size, size), interpolation=cv2.INTER_AREA) * np.float32(1 / 255)
        canvas[:] = cv2.blendLinear(np.full_like(canvas, colour), canvas, alpha, 1 - alpha)
