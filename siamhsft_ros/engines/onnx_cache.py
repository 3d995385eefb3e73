"""Keeps exported graphs, so that only a checkpoint's first start needs torch."""

import hashlib
import logging
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from siamhsft_ros.core.checkpoint import read_architecture
from siamhsft_ros.core.files import replacing

PACKAGE = Path(__file__).parents[1]
GRAPH_SOURCES = (
    "core/architecture.py",
    "core/boxes.py",
    "core/checkpoint.py",
    "core/crops.py",
    "core/layouts.py",
    "core/schema.py",
    "core/specs.py",
    "engines/probe.py",
    "engines/quantisation.py",
    "models/**/*.py",
    "simulation/scene.py",
    "simulation/sprites.py",
)
MOST_GRAPHS = 24  # a model needs one or two for each precision

logger = logging.getLogger(__name__)


def cached_onnx(checkpoint: Path, precision: str, runtime_version: str) -> dict[int, bytes]:
    """A graph for each crop size.

    They are keyed by the weights, the code that shapes a graph, and the exporter's and runtime's versions.
    A file's name ends in the digest of its content, because a damaged graph may well load, and track wrongly.
    """
    sources = sorted(file for pattern in GRAPH_SOURCES for file in PACKAGE.glob(pattern))
    versions = f"{version('torch')} {version('onnx')} {runtime_version}"
    key = _digest(b"".join(file.read_bytes() for file in (checkpoint, *sources)) + versions.encode())
    folder = user_cache_path("siamhsft_ros")
    stems = {size: f"{key}.{size}.{precision}" for size in read_architecture(checkpoint).crop_sizes}
    graphs = {size: graph for size, stem in stems.items() if (graph := _read(folder, stem))}
    if len(graphs) < len(stems):
        logger.info("Optimising %s for this machine; later starts skip this", checkpoint.name)
        graphs = _build_apart(checkpoint, precision)
        try:
            for size, graph in graphs.items():
                with replacing(folder / f"{stems[size]}.{_digest(graph)}.onnx") as scratch:
                    scratch.write_bytes(graph)
            _evict(folder, key)
        except OSError as error:
            logger.warning("The optimised model cannot be kept in %s, so each start will be slow: %s", folder, error)
    return graphs


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _read(folder: Path, stem: str) -> bytes | None:
    for path in folder.glob(f"{stem}.*.onnx"):
        with suppress(OSError):
            graph = path.read_bytes()
            if path.name == f"{stem}.{_digest(graph)}.onnx":
                with suppress(OSError):  # a read-only cache still serves
                    path.touch()
                return graph
            logger.warning("The cached graph %s is damaged, and will be built again", path)
            path.unlink()
    return None


def _evict(folder: Path, key: str) -> None:
    """The least recently used go. The present model's stay, even where the clock was reset at boot."""
    with suppress(FileNotFoundError):  # another process is at it too
        by_use = sorted(folder.glob("*.onnx"), key=lambda path: (path.name.startswith(key), path.stat().st_mtime))
        for path in by_use[:-MOST_GRAPHS]:
            path.unlink()


def _build_apart(checkpoint: Path, precision: str) -> dict[int, bytes]:
    """In a process of its own, because torch never gives back its memory."""
    with TemporaryDirectory(prefix="siamhsft_") as folder:
        command = [sys.executable, "-m", __name__, str(checkpoint.resolve()), precision, folder]
        build = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True, text=True)
        if build.returncode:
            cause = build.stderr.strip().rpartition("\n")[2].removeprefix("ValueError: ")
            raise ValueError(f"optimising the model failed: {cause or 'its process was killed'}")
        return {int(path.stem): path.read_bytes() for path in Path(folder).glob("*.onnx")}


def _build(checkpoint: Path, precision: str, folder: Path) -> None:
    from siamhsft_ros.engines.quantisation import quantise
    from siamhsft_ros.models.export import export_onnx

    architecture = read_architecture(checkpoint)
    for size in architecture.crop_sizes:
        export_onnx(checkpoint, path := folder / f"{size}.onnx", size)
        if precision != "f32":
            quantise(path, architecture, size, seven_bits=precision == "int7")


if __name__ == "__main__":
    _build(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
