"""Export to standard ONNX."""

import warnings
from pathlib import Path

import torch

from siamhsft_ros.files import replacing
from siamhsft_ros.models.weights import load_network
from siamhsft_ros.tracking.template import LEVELS, blank_inputs


def export_onnx(checkpoint: Path, output: Path) -> None:
    network = load_network(checkpoint)
    with replacing(output) as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tracing warns of shapes that are fixed on purpose
        torch.onnx.export(
            network,
            tuple(map(torch.from_numpy, blank_inputs(network.architecture))),
            str(scratch),
            input_names=["crop", *(f"template{level}" for level in LEVELS)],
            output_names=["cells", *(f"embedding{level}" for level in LEVELS)],
            opset_version=17,
            dynamo=False,
        )
