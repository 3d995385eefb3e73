"""BGR pictures as JPEG, and back."""

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array


def to_jpeg(pixels: Array, quality: int) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def from_jpeg(jpeg: bytes) -> Array:
    pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None
    if pixels is None:
        raise ValueError("the picture is not a JPEG")
    return pixels
