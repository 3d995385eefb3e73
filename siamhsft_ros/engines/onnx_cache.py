"""Keeps exported graphs, so that only a checkpoint's first start needs torch."""

import hashlib
import logging
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from siamhsft_ros.core.checkpoint import read_architecture
from siamhsft_ros.core.files import replacing

PACKAGE = Path(__file__).parents[1]
GRAPH_SOURCES = (
    "core/architecture.py",
    "core/crops.py",
    "core/layouts.py",
    "core/specs.py",
    "engines/probe.py",
    "engines/quantisation.py",
    "models/**/*.py",
    "simulation/*.py",
)

logger = logging.getLogger(__name__)


def cached_onnx(checkpoint: Path, precision: str, runtime_version: str) -> dict[int, bytes]:
    """A graph for each crop size.

    They are keyed by the weights, the code that shapes a graph, and the exporter's and runtime's versions.
    """
    key = hashlib.sha256(checkpoint.read_bytes() + f"{version('torch')} {runtime_version}".encode())
    for source in sorted(file for pattern in GRAPH_SOURCES for file in PACKAGE.glob(pattern)):
        key.update(source.read_bytes())
    stem = user_cache_path("siamhsft_ros").absolute() / key.hexdigest()[:32]
    paths = _graph_paths(checkpoint, precision, stem)
    # A power cut can leave a cached file empty.
    if not all(path.exists() and path.stat().st_size for path in paths.values()):
        logger.info("Optimising %s for this machine; later starts skip this", checkpoint.name)
        # In a process of its own, because torch never gives back its memory.
        command = [sys.executable, "-m", __name__, str(checkpoint.resolve()), precision, str(stem)]
        build = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True, text=True)
        if build.returncode:
            cause = build.stderr.strip().rpartition("\n")[2].removeprefix("ValueError: ")
            raise ValueError(f"optimising the model failed: {cause or 'its process was killed'}")
    return {size: path.read_bytes() for size, path in paths.items()}


def _graph_paths(checkpoint: Path, precision: str, stem: Path) -> dict[int, Path]:
    return {size: stem.with_suffix(f".{size}.{precision}.onnx") for size in read_architecture(checkpoint).crop_sizes}


def _build(checkpoint: Path, precision: str, stem: Path) -> None:
    from siamhsft_ros.engines.quantisation import quantise
    from siamhsft_ros.models.export import export_onnx

    for size, path in _graph_paths(checkpoint, precision, stem).items():
        with replacing(path) as scratch:
            export_onnx(checkpoint, scratch, size)
            if precision != "f32":
                quantise(scratch, read_architecture(checkpoint), size, seven_bits=precision == "int7")


if __name__ == "__main__":
    _build(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
