"""Frames, and the checks on what callers hand to the tracker."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array, Centred, Point, to_centred
from siamhsft_ros.core.crops import crop

MAX_IMAGE_SIDE = 16384
MAX_IMAGE_PIXELS = 2**26
MIN_BOX_SIDE = 2.0
ASSUMED_FPS = 30.0  # where a source states none


def check_image_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise ValueError(f"the image is empty ({width} x {height})")
    if max(width, height) > MAX_IMAGE_SIDE or width * height > MAX_IMAGE_PIXELS:
        limit = f"{MAX_IMAGE_SIDE} pixels a side and {MAX_IMAGE_PIXELS // 2**20} megapixels"
        raise ValueError(f"the image ({width} x {height}) is over the limit of {limit}")


@dataclass(frozen=True)
class Frame:
    """Pixels as the camera laid them out. Only what is cropped from them is converted to BGR."""

    pixels: Array
    conversion: int | None = None  # for cv2.cvtColor
    focal_length: float | None = None  # pixels, where the camera states it; a change is a zoom
    orientation: Array | None = None  # 3 x 3, from the camera's optical frame to a fixed one, where it is known
    shrunk_from: tuple[int, int] | None = None  # the size that it still counts as, if its pixels were thinned out

    @classmethod
    def of(cls, image: "Array | Frame") -> "Frame":
        if isinstance(image, Frame):
            return image
        if not isinstance(image, np.ndarray):
            raise ValueError(f"a frame must be a numpy array, not {type(image).__name__}")
        conversions = {(): cv2.COLOR_GRAY2BGR, (1,): cv2.COLOR_GRAY2BGR, (3,): None, (4,): cv2.COLOR_BGRA2BGR}
        if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in conversions:
            raise ValueError(f"a frame must be uint8 BGR, BGRA or grey, not {image.dtype} of shape {image.shape}")
        check_image_size(image.shape[1], image.shape[0])
        # OpenCV would otherwise copy a strided view anew for every crop.
        return cls(np.ascontiguousarray(image), conversions[image.shape[2:]])

    @property
    def size(self) -> tuple[int, int]:
        return self.shrunk_from or (self.pixels.shape[1], self.pixels.shape[0])

    @property
    def area(self) -> int:
        return math.prod(self.size)

    def contains(self, point: Point) -> bool:
        width, height = self.size
        return 0 <= point.real <= width and 0 <= point.imag <= height

    def shrunk(self, factor: int) -> "Frame":
        """A copy, with that many pixels each way made one."""
        if factor == 1 and not self.shrunk_from:
            return Frame(self.pixels.copy(), self.conversion)
        return Frame(self.resized((math.ceil(self.size[0] / factor), math.ceil(self.size[1] / factor))))

    def negative(self) -> "Frame":
        return replace(self, pixels=cv2.bitwise_not(self.pixels))

    def crop(self, window: Centred, size: int) -> Array:
        if self.shrunk_from:
            window = Centred(window * np.tile(np.divide(self.pixels.shape[1::-1], self.shrunk_from), 2))
        return self._to_bgr(crop(self.pixels, window, size))

    def resized(self, size: tuple[int, int]) -> Array:
        """A BGR copy."""
        return self._to_bgr(cv2.resize(self.pixels, size))

    def _to_bgr(self, pixels: Array) -> Array:
        return pixels if self.conversion is None else cv2.cvtColor(pixels, self.conversion)


def check_box(box: Iterable[float], size: tuple[int, int]) -> Centred:
    """A user's x, y, width, height, clipped to the image and centred."""
    try:
        x, y, width, height = map(float, box)
    except (TypeError, ValueError):
        raise ValueError("a box must be four numbers: x, y, width, height") from None
    text = f"the box ({x:g}, {y:g}, {width:g}, {height:g})"
    if not all(map(math.isfinite, (x, y, width, height))):
        raise ValueError(f"{text} is not finite")
    if min(width, height) < MIN_BOX_SIDE:
        raise ValueError(f"{text} is empty or too small: width and height must be at least {MIN_BOX_SIDE:g} pixels")
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + width, size[0]), min(y + height, size[1])
    if min(right - left, bottom - top) < MIN_BOX_SIDE - 1e-6:
        raise ValueError(f"{text} is outside the {size[0]} x {size[1]} image, or under {MIN_BOX_SIDE:g} pixels into it")
    return to_centred([left, top, right - left, bottom - top])


def check_point(point: Iterable[float], size: tuple[int, int]) -> Point:
    try:
        x, y = map(float, point)
    except (TypeError, ValueError):
        raise ValueError("a point must be two numbers: x, y") from None
    if not (math.isfinite(x) and math.isfinite(y)):
        raise ValueError(f"the point ({x:g}, {y:g}) is not finite")
    if not (0 <= x <= size[0] and 0 <= y <= size[1]):
        raise ValueError(f"the point ({x:g}, {y:g}) is outside the {size[0]} x {size[1]} image")
    return complex(x, y)


def clipped(box: Centred, size: tuple[int, int]) -> Centred:
    """The part of a box that lies in the image, widened to the smallest box if need be."""
    low, high = np.clip([box[:2] - box[2:] / 2, box[:2] + box[2:] / 2], 0, size)
    return Centred(np.concatenate([(low + high) / 2, np.maximum(high - low, MIN_BOX_SIDE)]))
