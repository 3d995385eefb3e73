"""Keeps exported graphs, so that only a checkpoint's first start needs torch."""

import hashlib
import logging
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).parents[1]

logger = logging.getLogger(__name__)


def cached_onnx(checkpoint: Path) -> bytes:
    """Keyed by the weights, the code that defines the network, and the exporter's version."""
    key = hashlib.sha256(checkpoint.read_bytes() + version("torch").encode())
    for source in sorted((PACKAGE / "models").glob("*.py")):
        key.update(source.read_bytes())
    path = user_cache_path("siamhsft_ros") / f"{key.hexdigest()[:32]}.onnx"
    # A power cut can leave a cached file empty.
    if not path.exists() or not path.stat().st_size:
        logger.info("Optimising %s for this machine; later starts skip this", checkpoint.name)
        # In a process of its own, because torch never gives back its 300 MB.
        command = [sys.executable, "-m", "siamhsft_ros", "export", str(path), "--model", str(checkpoint.resolve())]
        export = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True, text=True)
        if export.returncode:
            raise ValueError(export.stderr.strip().rpartition("\n")[2].removeprefix("siamhsft: ") or "export failed")
    return path.read_bytes()
