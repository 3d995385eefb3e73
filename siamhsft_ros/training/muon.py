"""The Muon optimiser (Jordan et al., 2024), scaled to take AdamW's learning rates.

PyTorch's own works in bf16, which most processors emulate: there it took a third of every step.
"""

import math
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ITERATIONS = 5


def orthogonalised(matrices: Tensor) -> Tensor:
    """(N, rows, columns), each with its singular values brought near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    linear, cubic, quintic = NEWTON_SCHULZ
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=linear)
    return matrices


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: list[dict[str, Any]], weight_decay: float) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for matrix in (matrix for matrix in group["params"] if matrix.grad is not None):
                by_shape[matrix.shape].append(matrix)
            for shape, matrices in by_shape.items():
                updates = orthogonalised(torch.stack([self._direction(matrix) for matrix in matrices]))
                updates = 0.2 * math.sqrt(max(shape)) * updates + group["weight_decay"] * torch.stack(matrices)
                torch._foreach_sub_(matrices, (group["lr"] * updates).contiguous().unbind())

    def _direction(self, matrix: Tensor) -> Tensor:
        assert matrix.grad is not None
        if not self.state[matrix]:
            self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)
        return matrix.grad.lerp(self.state[matrix]["momentum_buffer"].lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
