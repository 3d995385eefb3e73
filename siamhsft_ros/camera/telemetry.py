"""Paints out the telemetry text that a camera burns in, where it comes near the target."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from siamhsft_ros.camera.text_rows import Region, TextRow, find_rows, span
from siamhsft_ros.core.boxes import Array, Point
from siamhsft_ros.core.frame import Frame

REACH = (0.3, 0.18)  # of the frame's shorter side, across and down from the target
SEEK_AFTER = 0.1  # of that side, which the target may move before text is sought around it anew
SEEK_EVERY, SEEK_EVERY_NEAR_TEXT = 2.0, 0.5  # seconds; overlays are switched on, and rows come off bright ground
LEAST_STILL_THERE = 0.6  # of a row's pixels, in a later frame; its digits change


@dataclass(frozen=True)
class _Known:
    row: TextRow
    strokes: Array  # when it was last found

    def is_still(self, strokes: Array) -> bool:
        return bool(np.count_nonzero(strokes & self.strokes) > LEAST_STILL_THERE * np.count_nonzero(self.strokes))


_Present = list[tuple[_Known, Array]]  # rows, each with its strokes in this frame


class TelemetryFilter:
    def __init__(self) -> None:
        self._known: list[_Known] = []
        self._shape: tuple[int, ...] = ()
        self._due_at = 0.0
        self._sought_around: Point = 0

    def clean(self, frame: Frame, time: float, target: Point) -> Frame:
        """The frame itself if no text is near that point, and otherwise a copy."""
        pixels = frame.pixels
        if pixels.shape != self._shape:
            self._known, self._shape, self._due_at = [], pixels.shape, time
        now = [(known, known.row.strokes_in(pixels)) for known in self._known]
        present = [(known, strokes) for known, strokes in now if known.is_still(strokes)]
        has_moved = abs(target - self._sought_around) > SEEK_AFTER * min(frame.size)
        if time >= self._due_at or has_moved or len(present) < len(now):
            region = _region_around(target * pixels.shape[1] / frame.size[0], pixels)
            present = _seek(pixels, region, present)
            self._known = [known for known, _ in present]
            self._due_at, self._sought_around = time + (SEEK_EVERY_NEAR_TEXT if self._known else SEEK_EVERY), target
        if not present:
            return frame
        cleaned = pixels.copy()
        for known, strokes in present:
            _paint_out(cleaned[known.row.band], strokes, known.row.height)
        return replace(frame, pixels=cleaned)


def _region_around(point: Point, pixels: Array) -> Region:
    across, down = np.multiply(REACH, min(pixels.shape[:2]))
    return span(point.imag - down, point.imag + down), span(point.real - across, point.real + across)


def _seek(pixels: Array, region: Region, earlier: _Present) -> _Present:
    """Bright ground can make a row illegible, or a part of it, so what was found earlier still counts."""
    rows = [(known, strokes) for known, strokes in earlier if all(map(_overlap, known.row.band, region))]
    for row in find_rows(pixels, region):
        same = [known.row for known, _ in rows if _are_one(known.row, row)]
        columns = [part.band[1] for part in (row, *same)]
        row = replace(row, band=(row.band[0], span(min(c.start for c in columns), max(c.stop for c in columns))))
        rows = [(known, strokes) for known, strokes in rows if known.row not in same]
        strokes = row.strokes_in(pixels)
        rows.append((_Known(row, strokes), strokes))
    return rows


def _overlap(first: slice, second: slice) -> bool:
    return bool(first.start < second.stop and second.start < first.stop)


def _are_one(first: TextRow, second: TextRow) -> bool:
    middle = (second.band[0].start + second.band[0].stop) / 2
    is_level = first.band[0].start < middle < first.band[0].stop
    return first.ink is second.ink and is_level and _overlap(first.band[1], second.band[1])


def _paint_out(band: Array, strokes: Array, glyph_height: int) -> None:
    """In place, with the mean of what is uncovered around each pixel. A stroke's edge or outline goes too."""
    covered = cv2.dilate(strokes, np.ones((3, 3), np.uint8))
    uncovered = cv2.merge([np.float32(1.00001) - covered] * np.atleast_3d(band).shape[2]).reshape(band.shape)
    spread = 1.5 + glyph_height / 30
    window = (2 * round(2.5 * spread) + 1,) * 2
    sums, weights = (cv2.GaussianBlur(part, window, spread) for part in (band * uncovered, uncovered))
    cv2.copyTo(cv2.divide(sums, weights, dtype=cv2.CV_8U), covered, band)
