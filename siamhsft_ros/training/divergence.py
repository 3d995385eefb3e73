"""Keeps a step that is not finite out of the network, and a run that has diverged out of the saved files."""

import logging
from collections.abc import Iterable

import torch
from torch import Tensor, nn

MOST_BAD_STEPS = 20  # in a row

logger = logging.getLogger(__name__)


class Diverged(ValueError):
    def __init__(self, step: int, symptom: str) -> None:
        super().__init__(
            f"training diverged by step {step}: {symptom}. What was saved before is kept; lower the learning rates"
        )


def all_finite(tensors: Iterable[Tensor]) -> bool:
    return bool(torch.cat([tensor.flatten() for tensor in tensors]).isfinite().all())


class StepGuard:
    """Batch norm learns in the forward pass, so skipping the optimiser is not enough to undo a step."""

    def __init__(self, network: nn.Module) -> None:
        self._statistics = [buffer for name, buffer in network.named_buffers() if "running_" in name]
        self._last_good = [tensor.clone() for tensor in self._statistics]
        self._bad_steps = 0

    def admits(self, step: int, gradient_norm: Tensor) -> bool:
        """The answer rests on the gradient alone, which is all that several processes have in common."""
        admitted = bool(gradient_norm.isfinite())
        if admitted and all_finite(self._statistics):
            torch._foreach_copy_(self._last_good, self._statistics)
        else:
            torch._foreach_copy_(self._statistics, self._last_good)
        self._bad_steps = 0 if admitted else self._bad_steps + 1
        if self._bad_steps >= MOST_BAD_STEPS:
            raise Diverged(step, f"{MOST_BAD_STEPS} steps in a row were not finite")
        if not admitted:
            logger.warning("Skipping step %d, whose gradient is not finite", step)
        return admitted
