"""How far the picture moved between two frames, by phase correlation of thumbnails."""

from functools import cached_property

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.frame import Frame
from siamhsft_ros.tracking.colours import colours_of

COLUMNS, ROWS = 96, 64
AGREEMENT = 0.15  # the peak is 1 for a pure shift, and about 0.08 for unrelated pictures
_TAPER = np.sqrt(cv2.createHanningWindow((COLUMNS, ROWS), cv2.CV_32F))
# Leave out the finest detail, which a thumbnail aliases.
_LOW_PASS = np.exp(-12 * (np.fft.fftfreq(ROWS)[:, None] ** 2 + np.fft.fftfreq(COLUMNS) ** 2)).astype(np.float32)
_LOW_PASS /= _LOW_PASS.sum()


class Scenery:
    """A frame's spectrum, kept so that each frame is transformed once."""

    def __init__(self, frame: Frame) -> None:
        self._pixel = np.array(frame.size) / (COLUMNS, ROWS)
        self._thumbnail = frame.resized((COLUMNS, ROWS))
        grey = cv2.cvtColor(self._thumbnail, cv2.COLOR_BGR2GRAY).astype(np.float32)
        spectrum = cv2.dft((grey - cv2.mean(grey)[0]) * _TAPER, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)[..., 0]
        self._phases = spectrum * (1 / (np.abs(spectrum) + 1e-3))

    @cached_property
    def colours(self) -> Array:
        return colours_of(self._thumbnail)

    def shift_since(self, earlier: "Scenery") -> Array | None:
        """The shift in pixels, or None if no shift makes the two agree."""
        product = (self._phases * earlier._phases.conj() * _LOW_PASS)[..., None].view(np.float32)
        surface = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT)
        _, peak, _, (x, y) = cv2.minMaxLoc(surface)
        return self._pixel * (_refine(surface[y], x), _refine(surface[:, x], y)) if peak > AGREEMENT else None


def _refine(line: Array, index: int) -> float:
    """The signed position of a circular line's peak, from a parabola through three samples."""
    before, peak, after = line.item(index - 1), line.item(index), line.item((index + 1) % len(line))
    offset = 0.5 * (after - before) / max(2 * peak - before - after, 1e-9)
    return (index + len(line) // 2) % len(line) - len(line) // 2 + offset
