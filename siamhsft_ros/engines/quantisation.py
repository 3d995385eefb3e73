"""Quantises an exported graph's backbone to int8. Matching and attention stay in full precision."""

from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

from siamhsft_ros.architecture import Architecture
from siamhsft_ros.simulation import AerialScene
from siamhsft_ros.tracking.geometry import Array, crop
from siamhsft_ros.tracking.template import blank_inputs

CALIBRATION_CROPS = 48


def _calibration_crops(size: int) -> Iterator[Array]:
    """The generated scene, from flat to harsh, so that a checkpoint needs no data beside it."""
    scene, rng = AerialScene(), np.random.default_rng(0)
    for _ in range(CALIBRATION_CROPS):
        seconds = rng.uniform(0, 40)
        frame = scene.render(seconds, scene.target_position(seconds))[0]
        window = np.array([*rng.normal(np.divide(scene.size, 2), 50), *[rng.uniform(80, 900)] * 2])
        pixels = crop(frame, window, size)[..., rng.permutation(3)]
        gain = rng.choice([-1, 1]) * rng.uniform(0.7, 2.2)
        yield cv2.addWeighted(pixels, gain, pixels, 0, 128 - gain * pixels.mean())[None]


def _feed_bytes_to_stem(graph: onnx.GraphProto) -> None:
    """Makes the input BGRA, read as it is: the fast integer kernels need channels in fours."""
    stem = next(node for node in graph.node if node.op_type == "QLinearConv")
    constants = {constant.name: constant for constant in graph.initializer}
    pixels, scale, zero, kernel = stem.input[:4]
    if (numpy_helper.to_array(constants[scale]), numpy_helper.to_array(constants[zero])) != (1, 0):
        raise ValueError("the backbone must begin with a convolution of the raw pixels")
    padded = np.pad(numpy_helper.to_array(constants[kernel]), ((0, 0), (0, 1), (0, 0), (0, 0)))
    constants[kernel].CopyFrom(numpy_helper.from_array(padded, kernel))
    makers = {node.output[0]: node for node in graph.node}
    cast = makers[makers[pixels].input[0]]
    stem.input[0] = cast.input[0]
    graph.node.remove(makers[pixels])
    graph.node.remove(cast)
    graph.input[0].type.tensor_type.shape.dim[3].dim_value = 4
    del graph.value_info[:]


def quantise(path: Path, architecture: Architecture) -> None:
    """In place."""
    graph = onnx.load(path).graph
    names, templates = [tensor.name for tensor in graph.input], blank_inputs(architecture)[1:]
    feeds = (dict(zip(names, [c, *templates], strict=True)) for c in _calibration_crops(architecture.crop_size))
    quantize_static(
        path,
        path,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        quant_format=QuantFormat.QOperator,
        per_channel=True,
        activation_type=QuantType.QUInt8,
        weight_type=QuantType.QInt8,
        nodes_to_quantize=[n.name for n in graph.node if n.name.startswith("/backbone") or "deform_features" in n.name],
    )
    model = onnx.load(path)
    _feed_bytes_to_stem(model.graph)
    onnx.save(model, path)
