"""Muon for weight matrices and AdamW for the rest, with their schedule and saved state."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from siamhsft_ros.models.siamhsft import SiamHSFT
from siamhsft_ros.training.config import TrainingConfig


def _as_matrix(tensor: Tensor) -> Tensor:
    """A channels-last kernel as a matrix that shares its memory: Muon takes nothing else."""
    return tensor.permute(0, 2, 3, 1).flatten(1) if tensor.ndim == 4 else tensor


class Optimiser:
    def __init__(self, network: SiamHSFT, config: TrainingConfig) -> None:
        self._steps = config.steps
        self._matrices: list[tuple[Tensor, Tensor]] = []
        muon: dict[float, list[Tensor]] = defaultdict(list)
        adam: dict[float, list[Tensor]] = defaultdict(list)
        for name, parameter in network.named_parameters():
            rate = config.backbone_learning_rate if name.startswith("backbone.") else config.learning_rate
            if not parameter.requires_grad:
                continue
            if parameter.ndim in (2, 4) and min(parameter.shape[:2]) >= 16:
                self._matrices.append((parameter, _as_matrix(parameter.detach())))
                muon[rate].append(self._matrices[-1][1])
            else:
                adam[rate].append(parameter)
        muon_groups, adam_groups = (
            [{"params": tensors, "peak": rate} for rate, tensors in groups.items()] for groups in (muon, adam)
        )
        self._parts: dict[str, torch.optim.Optimizer] = {
            "muon": torch.optim.Muon(muon_groups, weight_decay=config.weight_decay, adjust_lr_fn="match_rms_adamw"),
            "adam": torch.optim.AdamW(adam_groups, betas=(0.9, 0.98), weight_decay=0.0, fused=True),
        }

    def step(self, step: int) -> None:
        """The rate warms up, holds, and falls to nothing over the last 60% of the run."""
        share = min((step + 1) / min(100, 0.1 * self._steps), 1, (1 - step / self._steps) / 0.6)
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
