"""OpenVINO: the fastest on processors with bf16 arithmetic."""

import sys
from collections.abc import Sequence
from pathlib import Path

from siamhsft_ros.engines.onnx_cache import cached_onnx
from siamhsft_ros.tracking.geometry import Array

# Importing OpenVINO's converter sends telemetry. The runtime works without it, so hide it.
_hidden = sys.modules.setdefault("openvino.tools.ovc", None) is None  # type: ignore[arg-type]
import openvino  # noqa: E402

if _hidden:
    del sys.modules["openvino.tools.ovc"]


def has_bf16() -> bool:
    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class OpenVinoEngine:
    def __init__(self, checkpoint: Path, threads: int) -> None:
        core = openvino.Core()
        precision = "bf16" if has_bf16() else "f32"
        # Pinned, two trackers would fight over one core.
        options = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": precision, "ENABLE_CPU_PINNING": False}
        model = core.compile_model(core.read_model(cached_onnx(checkpoint)), "CPU", options)
        self._request = model.create_infer_request()
        self._inputs = [tensor.data for tensor in self._request.input_tensors]
        self._outputs = [tensor.data for tensor in self._request.output_tensors]
        self.description = f"OpenVINO on the CPU, {precision}, {threads} thread(s)"

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        for buffer, array in zip(self._inputs, inputs, strict=True):
            buffer[...] = array
        self._request.infer(share_outputs=True)
        return [buffer.copy() for buffer in self._outputs]
