"""Finds burnt-in text. One frame is enough to tell it from scenery: thin glyphs of full ink, in a level row."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array

SEEK_SIDE = 720  # pixels; a frame whose shorter side is a multiple of this is searched that much more coarsely
WIDEST_STROKE = 9  # pixels of that search
GLYPH_HEIGHTS = (7, 60)  # likewise
GLYPH_ASPECTS = (0.45, 4.0)  # width over height; posts are narrower, and glyphs that touch count as one
GLYPH_FILLS = (0.2, 0.8)  # of its box; windows and cars are fuller
LEAST_GLYPHS = 4
WIDEST_GAP = 3.0  # glyph heights, between two of one row
MARGINS = (0.3, 0.4, 2.5)  # glyph heights above, below and beside a row, for outlines, tails and further digits
CONTRAST = 40  # levels by which a stroke stands out

Region = tuple[slice, slice]  # of a frame: its rows, then its columns


def span(start: float, stop: float) -> slice:
    return slice(max(int(start), 0), max(math.ceil(stop), 0))


def _darkest(pixels: Array) -> Array:
    """Each pixel's lowest channel, which is high only where it is white."""
    return pixels if pixels.ndim == 2 else reduce(cv2.min, cv2.split(pixels)[:3])


def _brightest(pixels: Array) -> Array:
    return pixels if pixels.ndim == 2 else reduce(cv2.max, cv2.split(pixels)[:3])


@dataclass(frozen=True)
class Ink:
    strength: Callable[[Array], Array]  # of each pixel, in levels
    core: int  # the least strength inside a stroke
    rim: float  # the share of a row's own strength that is left at a stroke's edge

    def strokes(self, strength: Array, least: float, widest: int) -> Array:
        standing_out = cv2.morphologyEx(strength, cv2.MORPH_TOPHAT, np.ones((widest, widest), np.uint8))
        return ((strength > least) & (standing_out > CONTRAST)).view(np.uint8)


WHITE = Ink(_darkest, core=185, rim=0.86)
VIVID = Ink(lambda pixels: _brightest(pixels) - _darkest(pixels), core=95, rim=0.55)


@dataclass(frozen=True)
class TextRow:
    band: Region
    ink: Ink
    strength: float  # of its ink
    height: int  # of its glyphs, in pixels

    def strokes_in(self, pixels: Array) -> Array:
        """A mask of the band."""
        ink = self.ink
        return ink.strokes(ink.strength(pixels[self.band]), ink.rim * self.strength, max(self.height // 2, 5) | 1)


def find_rows(pixels: Array, region: Region) -> Iterator[TextRow]:
    step = max(min(pixels.shape[:2]) // SEEK_SIDE, 1)
    searched, corner = np.ascontiguousarray(pixels[region][::step, ::step]), (region[1].start, region[0].start)
    if min(searched.shape[:2]) < GLYPH_HEIGHTS[0]:
        return
    for ink in (WHITE, VIVID):
        strength = ink.strength(searched)
        for line in _lines(_marks(ink, strength)):
            peak = np.median([strength[y : y + h, x : x + w].max() for x, y, w, h, _ in line])
            left, top = step * line[:, :2].min(0) + corner
            right, bottom = step * (line[:, :2] + line[:, 2:4]).max(0) + corner
            above, below, beside = np.multiply(MARGINS, bottom - top)
            band = span(top - above, bottom + below), span(left - beside, right + beside)
            yield TextRow(band, ink, float(peak), int(bottom - top))


def _marks(ink: Ink, strength: Array) -> Array:
    """Connected strokes as high as a glyph, from left to right: x, y, width, height and area of each."""
    if cv2.minMaxLoc(strength)[1] <= ink.core:
        return np.empty((0, 5), int)
    strokes = ink.strokes(strength, ink.core, WIDEST_STROKE)
    # Strokes are few, so tracing them is quicker than labelling every pixel.
    outlines, _ = cv2.findContours(strokes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = sorted(tuple(cv2.boundingRect(outline)) for outline in outlines)
    high = [box for box in boxes if GLYPH_HEIGHTS[0] <= box[3] <= GLYPH_HEIGHTS[1]]
    marks = [(x, y, w, h, cv2.countNonZero(strokes[y : y + h, x : x + w])) for x, y, w, h in high]
    return np.array(marks, int).reshape(-1, 5)


def _within(values: Array, limits: tuple[float, float]) -> Array:
    return (limits[0] <= values) & (values <= limits[1])


def _lines(marks: Array) -> Iterator[Array]:
    """Marks with one top and one foot that follow each other closely, if enough of them are shaped like glyphs."""
    left, top, width, height, area = marks.T
    is_glyph = _within(width / height, GLYPH_ASPECTS) & _within(area / (width * height), GLYPH_FILLS)
    edges, unused = np.column_stack([top, top + height]), is_glyph.copy()
    while unused.sum() >= LEAST_GLYPHS:
        errors = np.abs(edges[unused, None] - edges).max(2)
        best = ((errors <= 1) & unused).sum(1).argmax()
        aligned = (errors[best] <= 1) & unused
        if aligned.sum() < LEAST_GLYPHS:
            return
        # Small letters, and glyphs that scenery has touched, carry a row on but do not prove it.
        glyph_height = height[aligned].max()
        members = np.flatnonzero(errors[best] <= 0.3 * glyph_height)
        gaps = left[members[1:]] - (left + width)[members[:-1]]
        for run in np.split(members, np.flatnonzero(gaps > WIDEST_GAP * glyph_height) + 1):
            if aligned[run].sum() >= LEAST_GLYPHS:
                yield marks[run]
        unused[members] = False
