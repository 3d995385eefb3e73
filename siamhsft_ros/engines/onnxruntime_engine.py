"""ONNX Runtime on the CPU, in int8 or full precision."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import onnxruntime

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.engines.onnx_cache import cached_onnx


class OnnxRuntimeEngine:
    def __init__(self, checkpoint: Path, precision: str, threads: int) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        graph = cached_onnx(checkpoint, precision, onnxruntime.__version__)
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._names = [tensor.name for tensor in self._session.get_inputs()]
        self._takes_bgra = self._session.get_inputs()[0].shape[3] == 4
        self.description = f"ONNX Runtime on the CPU, {precision}, {threads} thread(s)"

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        crop, *templates = inputs
        if self._takes_bgra:
            crop = cv2.cvtColor(crop[0], cv2.COLOR_BGR2BGRA)[None]
        return self._session.run(None, dict(zip(self._names, [crop, *templates], strict=True)))
