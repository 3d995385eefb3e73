"""Fits the part of a picture that a viewer looks at into the bytes that its link allows."""

import cv2
import numpy as np

from siamhsft_ros.console.link import Picture
from siamhsft_ros.core.boxes import Array, Box, to_centred
from siamhsft_ros.core.crops import crop, window_around
from siamhsft_ros.media.jpeg import to_jpeg
from siamhsft_ros.tracking.session import VIEW_CONTEXT

WHOLE: Box = (0.0, 0.0, 1.0, 1.0)
# As the detail falls from 1, quality gives way first, and then size.
DETAILS, QUALITIES, SCALES = (0.05, 0.7, 1.0), (22, 35, 80), (0.07, 1.0, 1.0)
# In so few bytes WebP is half as wide again as JPEG. It takes twenty times as long, so it is kept to small pictures.
WEBP_BYTES, WEBP_WIDTH = 12_000, 800
OVERSHOOT = 1.25  # a picture that is so much too large is encoded again
ATTEMPTS = 4
SPARE_WIDTH = 1.5  # a picture up to so much wider than the viewer's screen is passed on as it is
CLOSE_UP_SIDE, CLOSE_UP_QUALITY = 96, 60


class Encoder:
    """One for each viewer. It starts each picture from the detail that suited the last."""

    def __init__(self) -> None:
        self._detail = 0.3

    def encode(self, picture: Picture, region: Box, shown_width: int, budget: float) -> tuple[bytes, Box]:
        """A JPEG or WebP, and the region that it shows. Regions are in fractions of the picture."""
        if region == WHOLE and len(picture.jpeg) <= budget and picture.size[0] <= SPARE_WIDTH * shown_width:
            return picture.jpeg, WHOLE
        size = np.array(picture.pixels.shape[1::-1])
        low = np.minimum(np.floor(size * region[:2]), size - 1).astype(int)
        high = np.clip(np.ceil(size * np.add(region[:2], region[2:])), low + 1, size).astype(int)
        part = picture.pixels[low[1] : high[1], low[0] : high[0]]
        compress, width = (_to_webp, min(shown_width, WEBP_WIDTH)) if budget < WEBP_BYTES else (to_jpeg, shown_width)
        for _ in range(ATTEMPTS):
            scale = min(width / part.shape[1], 1.0) * np.interp(self._detail, DETAILS, SCALES)
            encoded = compress(_shrunk(part, scale), round(np.interp(self._detail, DETAILS, QUALITIES)))
            self._detail = min(max(self._detail * (budget / len(encoded)) ** 0.4, DETAILS[0]), 1.0)
            if len(encoded) <= OVERSHOOT * budget:
                break
        return encoded, (*(low / size).tolist(), *((high - low) / size).tolist())


def _to_webp(pixels: Array, quality: int) -> bytes:
    return cv2.imencode(".webp", pixels, [cv2.IMWRITE_WEBP_QUALITY, quality])[1].tobytes()


def _shrunk(pixels: Array, scale: float) -> Array:
    """By halves while it can: OpenCV averages those far faster than any other ratio."""
    size = [max(round(scale * side), 1) for side in pixels.shape[1::-1]]
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, size)


def close_up(picture: Picture) -> bytes:
    """The tracked box, framed as the target's first view is."""
    box = to_centred(np.multiply(picture.box, picture.pixels.shape[1] / picture.size[0]))
    return _to_webp(crop(picture.pixels, window_around(box, VIEW_CONTEXT), CLOSE_UP_SIDE), CLOSE_UP_QUALITY)
