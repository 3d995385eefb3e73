import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import onnx
import pytest
import torch
from helpers import overlap

from siamhsft_ros import Tracker
from siamhsft_ros.architecture import Architecture
from siamhsft_ros.checkpoint import find_checkpoint
from siamhsft_ros.cli import main
from siamhsft_ros.engines import selection
from siamhsft_ros.engines.onnxruntime_engine import onnxruntime
from siamhsft_ros.engines.torch_engines import fold_batch_norms
from siamhsft_ros.evaluation.sequences import find_sequences
from siamhsft_ros.models.siamhsft import SiamHSFT
from siamhsft_ros.models.weights import load_network, save_network
from siamhsft_ros.tracking.template import blank_inputs

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
lacks_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
ENGINES = [
    "onnx_f32",
    pytest.param("onnx_int8", marks=pytest.mark.skipif(not selection.has_int8(), reason="no int8 dot products")),
    pytest.param("cuda_graph", marks=needs_gpu),
]


def agreement_with_eager(engine, labelled_frames):
    """Mean IoU after one step from the same state, with the engine driven from a worker thread."""
    trackers = Tracker(engine=engine), Tracker(device="cpu", engine="eager")

    def step(tracker, earlier, later):
        tracker.init(*earlier)
        return tracker.update(later[0]).box

    with ThreadPoolExecutor(1) as worker:
        pairs = zip(labelled_frames[::4], labelled_frames[2::4], strict=False)
        return np.mean([overlap(*(worker.submit(step, t, *pair).result() for t in trackers)) for pair in pairs])


def random_inputs(architecture):
    rng = np.random.default_rng(0)
    crop, *templates = blank_inputs(architecture)
    return [rng.integers(0, 255, crop.shape, np.uint8), *(rng.normal(0, 0.1, t.shape).astype("f") for t in templates)]


@pytest.mark.parametrize("engine", ENGINES)
def test_engines_agree_with_eager(engine, drive):
    assert agreement_with_eager(engine, drive) > 0.97


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", ["group2_2", "wakeboard10"])
def test_engines_agree_with_eager_on_real_frames(engine, name, real_clips):
    (sequence,) = find_sequences(real_clips / name)
    assert agreement_with_eager(engine, list(islice(zip(sequence.frames(), sequence.truth, strict=True), 60))) > 0.96


@needs_gpu
def test_auto_takes_the_gpu():
    assert "CUDA graph" in Tracker().engine.description


@torch.no_grad()
def test_the_network_survives_folding_and_half_precision():
    network = load_network(find_checkpoint("siamhsft"))
    crop, *templates = map(torch.from_numpy, random_inputs(network.architecture))
    expected = network(crop, *templates)[0]
    fold_batch_norms(network)
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in network.modules())
    actual = network.half()(crop, *(template.half() for template in templates))[0]
    torch.testing.assert_close(actual, expected, atol=0.03, rtol=0)


def test_export_writes_standard_onnx_that_matches_the_reference(tmp_path):
    assert main(["export", str(tmp_path / "model.onnx")]) == 0
    model = onnx.load(tmp_path / "model.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    inputs = random_inputs(Architecture())
    feed = dict(zip(["crop", "template3", "template4", "template5"], inputs, strict=True))
    outputs = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, feed)
    for actual, expected in zip(outputs, Tracker(device="cpu", engine="eager").engine.run(inputs), strict=True):
        np.testing.assert_allclose(actual, expected, atol=2e-3)


def test_the_cache_follows_a_checkpoint_that_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    path, architecture = tmp_path / "mine.safetensors", Architecture(width=16, crop_size=96)
    for seed in range(2):
        torch.manual_seed(seed)
        save_network(SiamHSFT(architecture), path)
        fast, eager = (Tracker(path, "cpu", engine=name).engine for name in ("onnx_f32", "eager"))
        np.testing.assert_allclose(*(engine.run(random_inputs(architecture))[1] for engine in (fast, eager)), atol=1e-3)


def test_a_second_start_imports_neither_torch_nor_ros(tracker):
    program = "import sys, siamhsft_ros; siamhsft_ros.Tracker(device='cpu'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"torch", "rclpy"} & set(modules)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        pytest.param({"device": "cuda"}, "'cuda' is not available", marks=lacks_gpu),
        ({"device": "cuda:99"}, "not available"),
        ({"device": "gpu"}, "unknown device"),
        ({"device": "cpu", "engine": "cuda_graph"}, "cannot run on"),
        ({"threads": 0}, "at least 1"),
    ],
)
def test_an_impossible_request_is_a_clear_error(options, reason):
    with pytest.raises(ValueError, match=reason):
        Tracker(**options)


@lacks_gpu
def test_a_card_that_torch_cannot_use_is_reported(monkeypatch, caplog):
    monkeypatch.setattr(selection, "NVIDIA_DEVICE_FILES", [__file__])
    assert selection.choose_device("auto") == "cpu"
    assert "NVIDIA driver, but torch" in caplog.text
