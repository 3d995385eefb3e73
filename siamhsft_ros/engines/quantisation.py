"""Quantises an exported graph's backbone and large layers to int8. Matching and attention stay in full precision."""

import copy
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

from siamhsft_ros.core.architecture import Architecture
from siamhsft_ros.core.boxes import Array, Centred
from siamhsft_ros.core.crops import crop
from siamhsft_ros.engines.probe import inputs_for_centre
from siamhsft_ros.models.backbones import WHITE
from siamhsft_ros.simulation.scene import AerialScene

CALIBRATION_CROPS = 48
LARGE = 60_000  # weights, from which a layer gains more than converting its input and output costs


def _calibration_crops(size: int) -> Iterator[Array]:
    """The generated scene, from flat to harsh, so that a checkpoint needs no data beside it."""
    scene, rng = AerialScene(), np.random.default_rng(0)
    for _ in range(CALIBRATION_CROPS):
        seconds = rng.uniform(0, 40)
        frame = scene.render(seconds, scene.target_position(seconds))[0]
        window = Centred(np.array([*rng.normal(np.divide(scene.size, 2), 50), *[rng.uniform(80, 900)] * 2]))
        pixels = crop(frame, window, size)[..., rng.permutation(3)]
        gain = rng.choice([-1, 1]) * rng.uniform(0.7, 2.2)
        yield cv2.addWeighted(pixels, gain, pixels, 0, 128 - gain * pixels.mean())


def _feed_bytes_to_stem(graph: onnx.GraphProto) -> None:
    """Makes the input BGRA, read as it is: the fast integer kernels need channels in fours."""
    stem = next(node for node in graph.node if node.op_type == "QLinearConv")
    constants = {constant.name: constant for constant in graph.initializer}
    pixels, scale, zero, kernel = stem.input[:4]
    step, offset = (numpy_helper.to_array(constants[name]) for name in (scale, zero))
    if offset or not np.isclose(step, [1, 1 / WHITE]).any():
        raise ValueError("the backbone must begin with a convolution of the pixels, raw or divided by WHITE")
    padded = np.pad(numpy_helper.to_array(constants[kernel]), ((0, 0), (0, 1), (0, 0), (0, 0)))
    constants[kernel].CopyFrom(numpy_helper.from_array(padded, kernel))
    makers = {node.output[0]: node for node in graph.node}
    # One step of the quantised input is one step of a byte, so casting, scaling and quantising cancel out.
    while makers[pixels].op_type != "Transpose":
        graph.node.remove(makers[pixels])
        pixels = makers[pixels].input[0]
    stem.input[0] = pixels
    used = {name for node in graph.node for name in node.input}
    for node in [node for node in graph.node if node.op_type == "Constant" and node.output[0] not in used]:
        graph.node.remove(node)
    graph.input[0].type.tensor_type.shape.dim[3].dim_value = 4
    del graph.value_info[:]


def _session(graph: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def _calibration_feeds(path: Path, architecture: Architecture, crop_size: int) -> list[dict[str, Array]]:
    """Each crop is searched for what lies at its centre, which gives the strongest responses."""
    session = _session(path)

    def feed(inputs: Sequence[Array]) -> dict[str, Array]:
        return {tensor.name: array for tensor, array in zip(session.get_inputs(), inputs, strict=True)}

    def run(inputs: Sequence[Array]) -> Sequence[Array]:
        return session.run(None, feed(inputs))

    crops = _calibration_crops(architecture.crop_size)
    return [feed(inputs_for_centre(run, architecture, pixels, crop_size)) for pixels in crops]


def _lies_in(node: onnx.NodeProto, module: str) -> bool:
    """The exporter names a node by its module's path, such as /backbone/stem/stem.0/Conv."""
    return f"/{module}/" in node.name


def worth_quantising(graph: onnx.GraphProto, modules: tuple[str, ...]) -> list[str]:
    """Convolutions and what passes straight between them. A dense block's maps differ too much to share a scale."""
    for module in modules:
        if not any(node.op_type == "Conv" and _lies_in(node, module) for node in graph.node):
            raise ValueError(f"the exported graph names no convolution of {module!r}, which the model's spec quantises")
    sizes = {constant.name: math.prod(constant.dims) for constant in graph.initializer}
    names: list[str] = []
    outputs: set[str] = set()
    for node in graph.node:
        listed = any(_lies_in(node, module) for module in modules)
        if node.op_type == "Conv":
            chosen = listed or sizes.get(node.input[1], 0) > LARGE
        else:
            chosen = node.op_type in ("Relu", "MaxPool", "Add") and outputs.issuperset(node.input)
            chosen = chosen and (listed or node.op_type == "Relu")
        if chosen:
            names.append(node.name)
            outputs.update(node.output)
    return names


def _mean_inputs(model: onnx.ModelProto, names: list[str], feeds: list[dict[str, Array]]) -> dict[str, Array]:
    """For each of those convolutions, its input's mean in each channel."""
    inputs = {node.name: node.input[0] for node in model.graph.node if node.op_type == "Conv" and node.name in names}
    tapped, tensors = copy.deepcopy(model), sorted(set(inputs.values()))
    tapped.graph.output.extend(onnx.ValueInfoProto(name=tensor) for tensor in tensors)
    session = _session(tapped.SerializeToString())
    runs = [[values.mean((0, 2, 3)) for values in session.run(tensors, feed)] for feed in feeds]
    means = {tensor: np.mean(values, 0) for tensor, *values in zip(tensors, *runs, strict=True)}
    return {name: means[tensor] for name, tensor in inputs.items()}


def _correct_biases(quantised: onnx.GraphProto, exact: onnx.GraphProto, mean_inputs: dict[str, Array]) -> None:
    """Rounded weights shift each output by a constant, since inputs are far from zero on average. Takes that out."""
    constants = {constant.name: constant for constant in (*exact.initializer, *quantised.initializer)}
    by_name = {node.name: node for node in quantised.node}
    for convolution in (node for node in exact.node if node.name in mean_inputs and len(node.input) > 2):
        inputs = by_name[f"{convolution.name}_quant"].input
        kernel, input_step, rounded, kernel_steps, bias = (
            numpy_helper.to_array(constants[name])
            for name in (convolution.input[1], *(inputs[n] for n in (1, 3, 4, 8)))
        )
        error = (kernel - rounded * kernel_steps.reshape(-1, 1, 1, 1)).sum((2, 3))
        means = mean_inputs[convolution.name].reshape(-1, 1, error.shape[1])  # by group
        shift = (error.reshape(len(means), -1, error.shape[1]) * means).sum(2).ravel()
        corrected = np.clip(bias + np.rint(shift / (input_step * kernel_steps)), -(2**31), 2**31 - 1).astype(np.int32)
        constants[inputs[8]].CopyFrom(numpy_helper.from_array(corrected, inputs[8]))


def quantise(path: Path, architecture: Architecture, crop_size: int, seven_bits: bool) -> None:
    """In place. Weights of seven bits cannot overflow the 16-bit sums of an x86 processor without VNNI."""
    exact, feeds = onnx.load(path), _calibration_feeds(path, architecture, crop_size)
    chosen, unread = worth_quantising(exact.graph, architecture.quantised_modules), iter(feeds)
    quantize_static(
        path,
        path,
        SimpleNamespace(get_next=lambda: next(unread, None)),
        quant_format=QuantFormat.QOperator,
        per_channel=True,
        reduce_range=seven_bits,
        activation_type=QuantType.QUInt8,
        weight_type=QuantType.QInt8,
        nodes_to_quantize=chosen,
    )
    model = onnx.load(path)
    _correct_biases(model.graph, exact.graph, _mean_inputs(exact, chosen, feeds))
    _feed_bytes_to_stem(model.graph)
    onnx.save(model, path)
