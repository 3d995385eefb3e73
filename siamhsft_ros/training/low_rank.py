"""Trains large layers as products of thin ones. Multiplied out, they are ordinary layers again."""

import copy
from typing import TypeVar

import torch
from torch import Tensor, nn

ModuleT = TypeVar("ModuleT", bound=nn.Module)
SAVING = 0.6  # a layer is factorised only if the factors hold at most this share of its weights


class Factors(nn.Sequential):
    """Layers with nothing between them, of which at most one is wider than 1 x 1 and only the last has a bias."""

    def __init__(self, dense: nn.Conv2d | nn.Linear, rank: int) -> None:
        outputs, inputs = dense.weight.shape[:2]
        bias = dense.bias is not None
        layers: list[nn.Conv2d | nn.Linear]
        if isinstance(dense, nn.Linear):
            layers = [nn.Linear(inputs, rank, bias=False), nn.Linear(rank, outputs, bias)]
        else:
            narrow = min(rank, outputs // 3)
            layers = [nn.Conv2d(inputs, rank, 1, bias=False)] if inputs > rank else []
            layers += [
                nn.Conv2d(min(inputs, rank), narrow, dense.kernel_size, dense.stride, dense.padding, bias=False),  # type: ignore[arg-type]
                nn.Conv2d(narrow, outputs, 1, bias=bias),
            ]
        for layer in layers[:-1]:
            nn.init.orthogonal_(layer.weight)
        super().__init__(*layers)
        self._dense = [dense]  # in a list, so that its weights are neither trained nor saved

    @torch.no_grad()
    def multiplied_out(self) -> nn.Module:
        dense = copy.deepcopy(self._dense[0])
        factors: list[Tensor] = [layer.get_parameter("weight") for layer in self]
        weight, *later = factors
        for factor in later:
            weight = torch.einsum("om...,mi...->oi...", factor, weight)
        dense.weight, dense.bias = nn.Parameter(weight), self[-1].bias  # type: ignore[assignment]
        return dense


def factorise(module: nn.Module, rank: int) -> None:
    """In place. The layers that it replaces start anew."""
    for name, child in module.named_children():
        plain_conv = type(child) is nn.Conv2d and child.groups == 1 and child.dilation == (1, 1)
        if not (plain_conv or type(child) is nn.Linear):
            factorise(child, rank)
            continue
        assert isinstance(child, nn.Conv2d | nn.Linear)
        if len(child.weight) > rank and child.weight.requires_grad:
            factors = Factors(child, rank)
            if sum(p.numel() for p in factors.parameters()) < SAVING * child.weight.numel():
                setattr(module, name, factors)


def multiplied_out(network: ModuleT) -> ModuleT:
    """A copy with every product made one layer."""
    network = copy.deepcopy(network)
    for module in list(network.modules()):
        for name, child in module.named_children():
            if isinstance(child, Factors):
                setattr(module, name, child.multiplied_out())
    return network
