"""Reads picture files."""

import logging
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.media.encodings import ANY_PICTURE, to_bgr
from siamhsft_ros.media.listing import has_decimals
from siamhsft_ros.media.shots import Shot, Start

logger = logging.getLogger(__name__)


def read_image(path: Path, flags: int = ANY_PICTURE) -> Array:
    """As 8-bit BGR, unless OpenCV's flags ask for something else."""
    data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, flags) if data.size else None
    if image is None:
        raise ValueError(f"{path} is not a readable picture")
    return to_bgr(image) if flags == ANY_PICTURE else image


class Pictures:
    fps = None

    def __init__(self, files: list[Path], fps: float) -> None:
        self.files, self.length, self._spacing = files, len(files), 1 / fps

    @cached_property
    def _times(self) -> list[float]:
        if all(re.fullmatch(r"\d+\.\d+", file.stem) for file in self.files) and has_decimals(self.files):
            return [float(file.stem) for file in self.files]
        return [number * self._spacing for number in range(self.length)]

    def shots(self, start: Start) -> Iterator[Shot]:
        times = self._times
        for number in range(start.frame, self.length):
            if start.is_reached(number, times[number], times[0]):
                try:
                    yield Shot(number, times[number], read_image(self.files[number]))
                except ValueError as error:
                    logger.warning("Frame %d is missing: %s", number, error)
