"""OpenCV's two network trackers, behind this package's interface."""

from pathlib import Path

import cv2

from siamhsft_ros.core.boxes import Array, Box
from siamhsft_ros.core.result import Result, State
from siamhsft_ros.evaluation.protocols import Contender


class Peer:
    def __init__(self, tracker: cv2.Tracker) -> None:
        self._tracker = tracker
        self._box: Box = (0, 0, 0, 0)

    def init(self, frame: Array, box: Box, stamp: float) -> Result:
        self._box = box
        self._tracker.init(frame, [round(value) for value in box])
        return Result(box, 1.0, State.TRACKING)

    def update(self, frame: Array, stamp: float) -> Result:
        found, (x, y, width, height) = self._tracker.update(frame)
        if found:
            self._box = x, y, width, height
        return Result(self._box, float(found), State.TRACKING if found else State.LOST)


def load_peers(folder: Path) -> dict[str, Contender]:
    """From the peers' published ONNX files, anywhere under `folder`."""
    if int(cv2.__version__.split(".")[0]) < 5:
        raise ValueError(f"comparing with the peers needs OpenCV 5: TrackerVit tracks wrongly on {cv2.__version__}")

    def find(pattern: str) -> str:
        if (file := next(folder.rglob(pattern), None)) is None:
            raise FileNotFoundError(f"{folder} holds no {pattern}")
        return str(file)

    vit, nano = cv2.TrackerVit.Params(), cv2.TrackerNano.Params()
    vit.net = find("*vittrack_2023sep.onnx")
    nano.backbone, nano.neckhead = find("nanotrack_backbone*.onnx"), find("nanotrack_head*.onnx")
    return {"TrackerVit": Peer(cv2.TrackerVit.create(vit)), "TrackerNano": Peer(cv2.TrackerNano.create(nano))}
