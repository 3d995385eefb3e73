"""Chooses the device and the fastest engine for it. Torch is imported only where it is needed."""

import logging
import re
from pathlib import Path

from siamhsft_ros.engines import Engine

ENGINES = ("auto", "onnx_int8", "onnx_f32", "cuda_graph", "eager")
# Desktop, Jetson (two generations) and WSL drivers.
NVIDIA_DEVICE_FILES = ("/dev/nvidiactl", "/dev/nvhost-gpu", "/dev/nvgpu", "/dev/dxg")
# Dot products of bytes, on x86 and ARM. Without them int8 gains little, and on x86 its sums overflow.
INT8_FEATURES = {"avx512_vnni", "avx_vnni", "asimddp"}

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


def has_int8() -> bool:
    processor = Path("/proc/cpuinfo")
    features = processor.read_text().split() if processor.exists() else []
    return not INT8_FEATURES.isdisjoint(features)


def engines_for(device: str) -> list[str]:
    """The engines that can run on a chosen device, the fastest first."""
    if device != "cpu":
        return ["cuda_graph", "eager"]
    return [*(["onnx_int8"] if has_int8() else []), "onnx_f32", "eager"]


def create_engine(checkpoint: Path, device: str, engine: str, threads: int) -> Engine:
    if engine not in ENGINES:
        raise ValueError(f"unknown engine {engine!r}; choose from {', '.join(ENGINES)}")
    if threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    cpu_only = engine.startswith("onnx_")
    device = "cpu" if cpu_only and device == "auto" else choose_device(device)
    if engine == "auto":
        engine = engines_for(device)[0]
    elif engine == "onnx_int8" and not has_int8():
        raise ValueError("engine 'onnx_int8' needs a processor with VNNI or ARM dot products")
    elif engine not in engines_for(device):
        raise ValueError(f"engine {engine!r} cannot run on device {device!r}")

    if engine.startswith("onnx_"):
        from siamhsft_ros.engines.onnxruntime_engine import OnnxRuntimeEngine

        return OnnxRuntimeEngine(checkpoint, engine.removeprefix("onnx_"), threads)
    from siamhsft_ros.engines.torch_engines import CudaGraphEngine, EagerEngine

    return EagerEngine(checkpoint, device, threads) if engine == "eager" else CudaGraphEngine(checkpoint, device)
