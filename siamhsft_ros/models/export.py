"""Export to standard ONNX."""

import inspect
import warnings
from pathlib import Path
from typing import Any

import torch

from siamhsft_ros.core.files import replacing
from siamhsft_ros.models.weights import load_network

# The tracing exporter: the only one before torch 2.5, and the one that needs no further package.
TRACING: Any = {"dynamo": False} if "dynamo" in inspect.signature(torch.onnx.export).parameters else {}


def export_onnx(checkpoint: Path, output: Path, crop_size: int | None = None) -> None:
    network = load_network(checkpoint)
    with replacing(output) as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tracing warns of shapes that are fixed on purpose
        torch.onnx.export(
            network,
            tuple(map(torch.from_numpy, network.architecture.blank_inputs(crop_size))),
            str(scratch),
            input_names=["crop", *(f"template{level.name}" for level in network.layout.levels)],
            output_names=["cells", *(f"embedding{level.name}" for level in network.layout.levels)],
            opset_version=17,
            **TRACING,
        )
