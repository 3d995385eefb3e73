"""ONNX Runtime: for ARM, and for x86 processors without bf16."""

import os
from collections.abc import Sequence
from pathlib import Path

from siamhsft_ros.engines.onnx_cache import cached_onnx
from siamhsft_ros.tracking.geometry import Array

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads
import onnxruntime


class OnnxRuntimeEngine:
    def __init__(self, checkpoint: Path, threads: int) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self._session = onnxruntime.InferenceSession(cached_onnx(checkpoint), options, ["CPUExecutionProvider"])
        self._names = [tensor.name for tensor in self._session.get_inputs()]
        self.description = f"ONNX Runtime on the CPU, f32, {threads} thread(s)"

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        return self._session.run(None, dict(zip(self._names, inputs, strict=True)))
