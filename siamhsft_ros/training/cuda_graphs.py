"""Training steps as CUDA graphs: launching so small a network's kernels takes longer than running them."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

WARM_UP_CALLS = 3  # libraries must pick their kernels, and optimisers make their state, before the recording


class Recorded:
    """A function of tensors whose shapes never change. Each replay overwrites the results of the one before."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._calls = function, 0
        self._graph = torch.cuda.CUDAGraph()
        self._stream = torch.cuda.Stream()

    def __call__(self, *arguments: Any) -> Any:
        self._calls += 1
        if self._calls <= WARM_UP_CALLS:
            return self._warm_up(*arguments)
        if self._calls == WARM_UP_CALLS + 1:
            self._arguments = tree_map_only(torch.Tensor, torch.clone, arguments)
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._results = self._function(*self._arguments)
        for recorded, given in zip(tree_leaves(self._arguments), tree_leaves(arguments), strict=True):
            if given is not None:
                recorded.copy_(given)
        self._graph.replay()
        # Sleeps, where reading a result would spin on a core that could be making scenes.
        (done := torch.cuda.Event(blocking=True)).record()
        done.synchronize()
        return self._results

    def _warm_up(self, *arguments: Any) -> Any:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            results = self._function(*arguments)
        torch.cuda.synchronize()
        return results
