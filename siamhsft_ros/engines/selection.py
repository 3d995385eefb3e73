"""Chooses the device and the fastest engine for it. Torch is imported only where it is needed."""

import logging
import re
from pathlib import Path

from siamhsft_ros.core.checkpoint import read_architecture
from siamhsft_ros.engines import Engine
from siamhsft_ros.engines.offline_cores import onnxruntime_aborts
from siamhsft_ros.engines.probe import check_engine

ENGINES = ("auto", "onnx_int8", "onnx_int7", "onnx_f32", "cuda_graph", "eager")
# Desktop, Jetson (two generations) and WSL drivers.
NVIDIA_DEVICE_FILES = ("/dev/nvidiactl", "/dev/nvhost-gpu", "/dev/nvgpu", "/dev/dxg")
# Dot products of bytes, on x86 and ARM. Without them, x86's sums overflow unless weights have 7 bits.
INT8_FEATURES = {"avx512_vnni", "avx_vnni", "asimddp"}
INT7_FEATURES = INT8_FEATURES | {"avx2"}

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


def processor_features() -> set[str]:
    processor = Path("/proc/cpuinfo")
    return set(processor.read_text().split()) if processor.exists() else set()


def engines_for(device: str) -> list[str]:
    """The engines that can run on a chosen device, the best first."""
    if device != "cpu":
        return ["cuda_graph", "eager"]
    if onnxruntime_aborts():
        return ["eager"]
    features = processor_features()
    integer = [name for name, needs in (("onnx_int8", INT8_FEATURES), ("onnx_int7", INT7_FEATURES)) if needs & features]
    return [*integer, "onnx_f32", "eager"]


def create_engine(checkpoint: Path, device: str, engine: str, threads: int) -> Engine:
    if engine not in ENGINES:
        raise ValueError(f"unknown engine {engine!r}; choose from {', '.join(ENGINES)}")
    if threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    chosen = "cpu" if engine.startswith("onnx_") and device == "auto" else choose_device(device)
    if engine != "auto" and engine not in engines_for(chosen):
        if chosen == "cpu" and engine.startswith("onnx_") and not onnxruntime_aborts():
            raise ValueError(f"engine {engine!r} needs a processor with VNNI or ARM dot products, or AVX2 for 7 bits")
        raise ValueError(f"engine {engine!r} cannot run on device {chosen!r}")
    names = engines_for(chosen) if engine == "auto" else [engine]
    if chosen == "cpu":
        return _create(checkpoint, chosen, names[0], threads)

    failures = []
    for name in names:
        try:
            return _create_checked(checkpoint, chosen, name, threads)
        except (RuntimeError, ValueError) as error:
            failures.append(
                f"engine {name!r} does not work on {chosen}: {(str(error) or type(error).__name__).splitlines()[0]}"
            )
            if engine == "auto":
                logger.warning("The %s", failures[-1])
    if device != "auto" or engine != "auto":
        raise ValueError("; ".join(failures))
    return _create(checkpoint, "cpu", engines_for("cpu")[0], threads)


def _create(checkpoint: Path, device: str, engine: str, threads: int) -> Engine:
    if engine.startswith("onnx_"):
        from siamhsft_ros.engines.onnxruntime_engine import OnnxRuntimeEngine

        return OnnxRuntimeEngine(checkpoint, engine.removeprefix("onnx_"), threads)
    from siamhsft_ros.engines.torch_engines import CudaGraphEngine, EagerEngine

    return EagerEngine(checkpoint, device, threads) if engine == "eager" else CudaGraphEngine(checkpoint, device)


def _create_checked(checkpoint: Path, device: str, engine: str, threads: int) -> Engine:
    """Drivers and cards differ, so what runs on a GPU must first agree with plain PyTorch on the CPU."""
    created = _create(checkpoint, device, engine, threads)
    check_engine(created, _create(checkpoint, "cpu", "eager", threads), read_architecture(checkpoint))
    return created
