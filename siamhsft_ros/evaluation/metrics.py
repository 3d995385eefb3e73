"""One-pass measures of a run against ground truth. docs/evaluation.md defines them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from siamhsft_ros.core.boxes import Array, iou, to_centred
from siamhsft_ros.core.result import Result, State

IOU_THRESHOLDS = np.linspace(0, 1, 21)
PIXEL_THRESHOLDS = np.arange(51)
ON_TARGET, FOUND = 0.1, 0.3  # IoU


@dataclass(frozen=True)
class Run:
    """Boxes and truth are (frames, 4) of x, y, w, h; `tracking` is the tracker's own claim."""

    boxes: Array
    tracking: Array
    truth: Array

    @classmethod
    def of(cls, results: list[Result], truth: Array) -> "Run":
        if len(results) != len(truth):
            raise ValueError(f"there are {len(results)} frames but {len(truth)} ground-truth boxes")
        boxes = np.array([result.box for result in results], dtype=np.float64)
        return cls(boxes, np.array([result.state is State.TRACKING for result in results]), truth)

    @cached_property
    def visible(self) -> Array:
        return np.isfinite(self.truth[:, 0])

    @cached_property
    def overlaps(self) -> Array:
        return np.nan_to_num(iou(to_centred(self.boxes), to_centred(self.truth)))

    @property
    def wrongly_locked(self) -> Array:
        return self.tracking & (self.overlaps < ON_TARGET)

    def found_from(self, frame: int) -> float:
        """1 if the target is tracked in that frame or a later one, and otherwise 0."""
        return float((self.tracking & (self.overlaps > FOUND))[frame:].any())

    def success_curve(self) -> Array:
        return (self.overlaps[self.visible, None] > IOU_THRESHOLDS).mean(0)

    def precision_curve(self) -> Array:
        errors = np.linalg.norm(to_centred(self.boxes)[:, :2] - to_centred(self.truth)[:, :2], axis=1)
        return (errors[self.visible, None] <= PIXEL_THRESHOLDS).mean(0)

    def measures(self) -> dict[str, float]:
        return {
            "success": float(self.success_curve().mean()),
            "precision": float(self.precision_curve()[20]),
            "wrong_lock": float(self.wrongly_locked.sum() / max(self.tracking.sum(), 1)),
            "held": float((self.tracking & ~self.wrongly_locked)[self.visible].mean()),
        }
