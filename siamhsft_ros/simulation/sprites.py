"""Blending cut-outs into pictures, for training scenes and the demo's."""

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array, to_centred


def paste(canvas: Array, sprite: Array, centre: Array, owners: Array | None = None, owner: int = 0) -> Array:
    """Blends a BGRA sprite in, marks its pixels in `owners`, and returns its centred box."""
    height, width = sprite.shape[:2]
    left, top = round(centre[0] - width / 2), round(centre[1] - height / 2)
    x0, y0, x1, y1 = max(left, 0), max(top, 0), min(left + width, canvas.shape[1]), min(top + height, canvas.shape[0])
    if x0 < x1 and y0 < y1:
        part = sprite[y0 - top : y1 - top, x0 - left : x1 - left]
        alpha = part[..., 3] * np.float32(1 / 255)
        colour = cv2.cvtColor(part, cv2.COLOR_BGRA2BGR)
        canvas[y0:y1, x0:x1] = cv2.blendLinear(colour, canvas[y0:y1, x0:x1], alpha, 1 - alpha)
        if owners is not None:
            owners[y0:y1, x0:x1][alpha > 0.5] = owner
    return to_centred([left, top, width, height])
