"""PyTorch: eager as the reference, and a CUDA graph for speed."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.models.weights import load_network


class EagerEngine:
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
    """Upload, half-precision network and download, recorded once and replayed with one launch."""

    @torch.no_grad()
    def __init__(self, checkpoint: Path, device: str) -> None:
        self._network = load_network(checkpoint)
        fold_batch_norms(self._network)
        self._network.to(device, torch.half, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._inputs = [torch.from_numpy(array).pin_memory() for array in self._network.architecture.blank_inputs()]
        self._stream = torch.cuda.Stream(device)
        self._stream.wait_stream(torch.cuda.current_stream(device))
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.device(self._stream.device), torch.cuda.stream(self._stream):
            for _ in range(3):  # libraries must pick their kernels before the recording
                results = self._forward()
            self._outputs = [torch.empty(result.shape, pin_memory=True) for result in results]
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                for output, result in zip(self._outputs, self._forward(), strict=True):
                    output.copy_(result, non_blocking=True)
        self.description = f"a CUDA graph on {torch.cuda.get_device_name(device)}, f16"

    def _forward(self) -> list[torch.Tensor]:
        crop, *templates = (tensor.to(self._stream.device, non_blocking=True) for tensor in self._inputs)
        outputs = self._network(crop, *(template.half() for template in templates))
        return [output.float().contiguous() for output in outputs]

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        for buffer, array in zip(self._inputs, inputs, strict=True):
            buffer.numpy()[...] = array
        # The current stream belongs to the calling thread, which need not be the one that recorded.
        with torch.cuda.stream(self._stream):
            self._graph.replay()
        self._stream.synchronize()
        return [buffer.numpy().copy() for buffer in self._outputs]
