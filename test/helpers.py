import os
from pathlib import Path

from siamhsft_ros.tracking.geometry import iou, to_centred

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("SIAMHSFT_DATA", ROOT.parent / "shared" / "data"))


def overlap(first, second):
    return float(iou(to_centred(first), to_centred(second)))
