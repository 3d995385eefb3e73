import os
import shutil
from pathlib import Path

import cv2
import hypothesis
import numpy as np
import pytest
from helpers import SHARED

from siamhsft_ros import Settings, Tracker
from siamhsft_ros.simulation.scene import AerialScene

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"  # on a busy machine, torch's threads spin waiting for each other


@pytest.fixture(scope="session")
def scene():
    return AerialScene((640, 480))


@pytest.fixture(scope="session")
def drive(scene):
    """Two seconds of the generated scene at 30 fps, as (frame, box), from a camera that trails the car."""
    return [scene.render(n / 30, scene.target_position(n / 50) + [0, 40]) for n in range(60)]


@pytest.fixture(scope="session")
def _tracker():
    return Tracker(device="cpu")


@pytest.fixture
def tracker(_tracker):
    _tracker.clear()
    _tracker.settings = Settings()
    return _tracker


@pytest.fixture(scope="session")
def _clip(drive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    writer = cv2.VideoWriter(str(folder / "video.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 480))
    for frame, _ in drive:
        writer.write(frame)
    writer.release()
    np.savetxt(folder / "groundtruth.txt", [box for _, box in drive], "%.2f", ",")
    return folder


@pytest.fixture
def clip(_clip, tmp_path):
    """The drive as video.mp4 and groundtruth.txt, on a path with spaces."""
    return Path(shutil.copytree(_clip, tmp_path / "my clips" / "red car"))


@pytest.fixture(scope="session")
def real_clips():
    if not (SHARED / "clips").is_dir():
        pytest.skip("real drone clips are not here; set SIAMHSFT_DATA")
    return SHARED / "clips"
