"""PyTorch: eager as the reference, and a CUDA graph for speed."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.models.network import Network
from siamhsft_ros.models.weights import load_network


class EagerEngine:
    takes_narrow_crops = True

    def __init__(self, checkpoint: Path, device: str, threads: int) -> None:
        torch.set_num_threads(threads)
        self._network = load_network(checkpoint).to(device)
        self._device = device
        self.description = f"eager PyTorch on {device}, f32"

    @torch.inference_mode()
    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        outputs = self._network(*(torch.from_numpy(array).to(self._device) for array in inputs))
        return [tensor.cpu().numpy() for tensor in outputs]


def fold_batch_norms(network: nn.Module) -> None:
    for block in list(network.modules()):
        if isinstance(block, nn.Sequential) and len(block) > 1 and isinstance(block[1], nn.BatchNorm2d):
            block[0], block[1] = fuse_conv_bn_eval(block[0], block[1]), nn.Identity()  # type: ignore[type-var]


class CudaGraphEngine:
    """Upload, half-precision network and download, recorded once for each crop size and replayed with one launch."""

    takes_narrow_crops = True

    @torch.no_grad()
    def __init__(self, checkpoint: Path, device: str) -> None:
        network = load_network(checkpoint)
        fold_batch_norms(network)
        network.to(device, torch.half, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._stream = torch.cuda.Stream(device)
        self._stream.wait_stream(torch.cuda.current_stream(device))
        with torch.cuda.device(self._stream.device), torch.cuda.stream(self._stream):
            sizes = network.architecture.crop_sizes
            self._recordings = {size: _Recording(network, size, self._stream) for size in sizes}
        self.description = f"a CUDA graph on {torch.cuda.get_device_name(device)}, f16"

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        recording = self._recordings[inputs[0].shape[1]]
        for buffer, array in zip(recording.inputs, inputs, strict=True):
            buffer.numpy()[...] = array
        # The current device and stream belong to the calling thread, which need not be the one that recorded.
        with torch.cuda.device(self._stream.device), torch.cuda.stream(self._stream):
            recording.graph.replay()
        self._stream.synchronize()
        return [buffer.numpy().copy() for buffer in recording.outputs]


class _Recording:
    def __init__(self, network: Network, crop_size: int, stream: torch.cuda.Stream) -> None:
        self._network, self._device = network, stream.device
        self.inputs = [torch.from_numpy(array).pin_memory() for array in network.architecture.blank_inputs(crop_size)]
        self.graph = torch.cuda.CUDAGraph()
        for _ in range(3):  # libraries must pick their kernels before the recording
            results = self._forward()
        self.outputs = [torch.empty(result.shape, pin_memory=True) for result in results]
        with torch.cuda.graph(self.graph, stream=stream, capture_error_mode="thread_local"):
            for output, result in zip(self.outputs, self._forward(), strict=True):
                output.copy_(result, non_blocking=True)

    def _forward(self) -> list[torch.Tensor]:
        crop, *templates = (tensor.to(self._device, non_blocking=True) for tensor in self.inputs)
        outputs = self._network(crop, *(template.half() for template in templates))
        return [output.float().contiguous() for output in outputs]
