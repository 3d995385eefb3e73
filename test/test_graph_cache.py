import os
import re

import pytest

from siamhsft_ros.core.checkpoint import find_checkpoint
from siamhsft_ros.engines import offline_cores, onnx_cache

GRAPHS = {160: b"the whole crop's graph", 96: b"the narrow crop's graph"}


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """An empty cache, and a list that grows with each export. test_engines.py runs the real exporter."""
    done = []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(onnx_cache, "_build_apart", lambda *asked: done.append(asked) or GRAPHS)
    return done


def start(runtime="1"):
    return onnx_cache.cached_onnx(find_checkpoint("siamhsft"), "int8", runtime)


@pytest.mark.parametrize("damaged", [b"", GRAPHS[96][:9], GRAPHS[96].replace(b"w", b"v"), GRAPHS[160]])
def test_a_damaged_graph_is_built_again_once(damaged, builds, tmp_path, caplog):
    start()
    next(tmp_path.rglob("*.96.*.onnx")).write_bytes(damaged)
    assert [start(), start()] == [GRAPHS, GRAPHS]
    assert len(builds) == 2 and "is damaged" in caplog.text


def test_the_graphs_unused_for_longest_are_evicted(builds, tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_cache, "MOST_GRAPHS", 4)
    start("in use"), start("old")
    for path in tmp_path.rglob("*.onnx"):
        os.utime(path, (0, 0))
    start("in use"), start("new"), start("in use"), start("new")
    assert len(builds) == 3 and len(list(tmp_path.rglob("*.onnx"))) == 4


def test_a_cache_that_cannot_be_written_only_slows_the_start(builds, tmp_path, caplog):
    (tmp_path / "siamhsft_ros").write_text("not a folder")
    assert start() == GRAPHS and "cannot be kept" in caplog.text


def test_the_key_covers_all_code_that_shapes_a_graph():
    covered = {file for pattern in onnx_cache.GRAPH_SOURCES for file in onnx_cache.PACKAGE.glob(pattern)}
    imported = {name for file in covered for name in re.findall(r"from siamhsft_ros\.(\S+) import", file.read_text())}
    modules = {onnx_cache.PACKAGE / f"{name.replace('.', '/')}.py" for name in imported - {"core.files"}}
    assert {module for module in modules if module.exists()} - covered == set()


@pytest.mark.parametrize(
    ("online", "trial", "aborts"),
    [
        ("1", "import os; os.kill(os.getpid(), 9)", False),
        ("0", "pass", False),
        ("0", "import os; os.kill(os.getpid(), 9)", True),
    ],
)
def test_onnxruntime_is_tried_apart_where_cores_are_off(online, trial, aborts, tmp_path, monkeypatch):
    (tmp_path / "cpu4").mkdir()
    (tmp_path / "cpu4/online").write_text(f"{online}\n")
    monkeypatch.setattr(offline_cores, "CORES", tmp_path)
    monkeypatch.setattr(offline_cores, "TRIAL", trial)
    assert offline_cores.onnxruntime_aborts.__wrapped__() == aborts
