"""Chooses the device and the fastest engine for it. Torch is imported only where it is needed."""

import logging
import re
from importlib.util import find_spec
from pathlib import Path

from siamhsft_ros.engines import Engine

ENGINES = ("auto", "openvino", "onnxruntime", "cuda_graph", "eager")
# Desktop, Jetson (two generations) and WSL drivers.
NVIDIA_DEVICE_FILES = ("/dev/nvidiactl", "/dev/nvhost-gpu", "/dev/nvgpu", "/dev/dxg")

logger = logging.getLogger(__name__)


def _why_no_cuda(device: str) -> str | None:
    import torch

    if not torch.cuda.is_available():
        build = f"CUDA {torch.version.cuda}" if torch.version.cuda else "the CPU only"
        return f"torch {torch.__version__}, built for {build}, finds no GPU that it can use"
    try:
        torch.ones(1, device=device).add(1).item()  # a build may lack kernels for this card
    except RuntimeError as error:
        return f"torch cannot run on {device}: {str(error).splitlines()[0]}"
    return None


def choose_device(device: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise ValueError(f"unknown device {device!r}; choose auto, cpu, cuda or cuda:N")
    if device == "auto":
        if not any(Path(file).exists() for file in NVIDIA_DEVICE_FILES):
            return "cpu"
        if reason := _why_no_cuda("cuda"):
            logger.warning("This machine has an NVIDIA driver, but %s. Using the CPU.", reason)
            return "cpu"
        return "cuda"
    if device != "cpu" and (reason := _why_no_cuda(device)):
        raise ValueError(f"device {device!r} is not available: {reason}")
    return device


def _fastest_cpu_engine() -> str:
    if find_spec("openvino"):
        from siamhsft_ros.engines.openvino_engine import has_bf16

        if has_bf16():
            return "openvino"
    return "onnxruntime"


def create_engine(checkpoint: Path, device: str, engine: str, threads: int) -> Engine:
    if engine not in ENGINES:
        raise ValueError(f"unknown engine {engine!r}; choose from {', '.join(ENGINES)}")
    if threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    cpu_only = engine in ("openvino", "onnxruntime")
    device = "cpu" if cpu_only and device == "auto" else choose_device(device)
    if engine == "auto":
        engine = _fastest_cpu_engine() if device == "cpu" else "cuda_graph"
    elif engine != "eager" and cpu_only != (device == "cpu"):
        raise ValueError(f"engine {engine!r} cannot run on device {device!r}")

    if engine == "openvino":
        from siamhsft_ros.engines.openvino_engine import OpenVinoEngine

        return OpenVinoEngine(checkpoint, threads)
    if engine == "onnxruntime":
        from siamhsft_ros.engines.onnxruntime_engine import OnnxRuntimeEngine

        return OnnxRuntimeEngine(checkpoint, threads)
    from siamhsft_ros.engines.torch_engines import CudaGraphEngine, EagerEngine

    return EagerEngine(checkpoint, device, threads) if engine == "eager" else CudaGraphEngine(checkpoint, device)
