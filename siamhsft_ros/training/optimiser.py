"""The optimisers, with their schedules and saved state."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from siamhsft_ros.training.config import TrainingConfig
from siamhsft_ros.training.muon import Muon


def held_then_falling(step: int, steps: int) -> float:
    """The share of the peak rate: it warms up, holds, and falls to nothing over the last 60% of the run."""
    return min((step + 1) / min(100, 0.1 * steps), 1, (1 - step / steps) / 0.6)


def falling_in_log_space(step: int, steps: int) -> float:
    """The paper's: from a twentieth of the peak up to it, then down to a hundredth."""
    warm_up = steps // 20
    return 0.05 ** (1 - step / warm_up) if step < warm_up else 0.01 ** ((step - warm_up) / max(steps - 1 - warm_up, 1))


def _as_matrix(tensor: Tensor) -> Tensor:
    """A channels-last kernel as a matrix that shares its memory: Muon takes nothing else."""
    return tensor.permute(0, 2, 3, 1).flatten(1) if tensor.ndim == 4 else tensor


def _make(name: str, groups: list[dict[str, Any]], config: TrainingConfig) -> torch.optim.Optimizer:
    if name == "sgd":
        return torch.optim.SGD(groups, momentum=0.9, weight_decay=config.weight_decay, fused=True)
    if name == "muon":
        return Muon(groups, config.weight_decay)
    on_gpu = groups[0]["params"][0].is_cuda
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.0, fused=True, capturable=on_gpu)


class Optimiser:
    """Muon for weight matrices and AdamW for the rest, or SGD for all."""

    def __init__(self, model: nn.Module, config: TrainingConfig) -> None:
        self._steps, sgd = config.steps, config.optimiser == "sgd"
        self._schedule = falling_in_log_space if sgd else held_then_falling
        self._matrices: list[tuple[Tensor, Tensor]] = []
        by_rate: dict[str, dict[float, list[Tensor]]] = defaultdict(lambda: defaultdict(list))
        for name, parameter in model.named_parameters():
            rate = config.backbone_learning_rate if "backbone." in name else config.learning_rate
            if not parameter.requires_grad:
                continue
            if not sgd and parameter.ndim in (2, 4) and min(parameter.shape[:2]) >= 16:
                self._matrices.append((parameter, _as_matrix(parameter.detach())))
                by_rate["muon"][rate].append(self._matrices[-1][1])
            else:
                by_rate["sgd" if sgd else "adam"][rate].append(parameter)
        self._parts = {
            name: _make(name, [{"params": tensors, "peak": rate} for rate, tensors in groups.items()], config)
            for name, groups in by_rate.items()
        }

    def share_at(self, step: int) -> float:
        """Of the peak learning rates."""
        return self._schedule(step, self._steps)

    def step(self, share: Tensor | float) -> None:
        """A CUDA graph needs the share as a tensor."""
        for parameter, matrix in self._matrices:
            matrix.grad = None if parameter.grad is None else _as_matrix(parameter.grad)
        for part in self._parts.values():
            for group in part.param_groups:
                group["lr"] = share * group["peak"]
            part.step()

    def state_dict(self) -> dict[str, Tensor]:
        return {
            f"{name}.{index}.{key}": tensor
            for name, part in self._parts.items()
            for index, state in part.state_dict()["state"].items()
            for key, tensor in state.items()
        }

    def load_state_dict(self, tensors: dict[str, Tensor]) -> None:
        states: dict[str, dict[int, Any]] = {name: defaultdict(dict) for name in self._parts}
        for label, tensor in tensors.items():
            name, index, key = label.split(".")
            states[name][int(index)][key] = tensor
        for name, part in self._parts.items():
            part.load_state_dict({**part.state_dict(), "state": states[name]})
            # Fused AdamW walks memory in order, so each moment needs its parameter's layout back.
            for parameter, state in part.state.items():
                state.update({k: torch.empty_like(parameter).copy_(v) for k, v in state.items() if v.ndim == 4})
