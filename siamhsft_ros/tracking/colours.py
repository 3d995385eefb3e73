"""Colour histograms: a cheap hint of where the target may be, and of whether the scene is the same."""

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array

RARITY = 8  # how much commoner in the target than in the picture a colour must be, to tell
_BINS = 12
_BIN_OF_VALUE = (np.arange(256) * _BINS // 256).astype(np.uint16)
_STRIDES = np.array([[_BINS**2, _BINS, 1]], np.float32)


def colours_of(pixels: Array) -> Array:
    """The share of the BGR pixels in each bin."""
    return cv2.calcHist([pixels], [0, 1, 2], None, [_BINS] * 3, [0, 256] * 3) / (pixels.size / 3)


def colour_likeness(first: Array, second: Array) -> float:
    """0 for histograms that share no colour, 1 for equal ones."""
    return float(np.sqrt(first * second).sum())


def telling_pixels(pixels: Array, target: Array) -> Array:
    """Near 1 where a colour is common in the target and rare in the picture."""
    telling = target / (target + RARITY * colours_of(pixels[::2, ::2]) + 1e-4)
    return telling.ravel().take(cv2.transform(cv2.LUT(pixels, _BIN_OF_VALUE), _STRIDES))
