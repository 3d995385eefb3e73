"""The network that a run starts with."""

import torch

from siamhsft_ros.core.architecture import Architecture
from siamhsft_ros.core.checkpoint import find_checkpoint
from siamhsft_ros.core.specs import DEFAULT_MODEL, PICKER
from siamhsft_ros.models.network import Network
from siamhsft_ros.models.weights import build_network, load_network
from siamhsft_ros.training.config import TrainingConfig
from siamhsft_ros.training.low_rank import factorise


def starting_network(config: TrainingConfig) -> Network:
    """The same at every call."""
    torch.manual_seed(config.seed)
    if config.start_from:
        trained = load_network(find_checkpoint(config.start_from))
        network = build_network(_extended(trained.architecture, config.architecture))
        network.load_state_dict(network.state_dict() | trained.state_dict())
    else:
        network = build_network(config.architecture)
        if config.pretrained_backbone:
            network.backbone.load_pretrained()
    if config.pretrained_backbone:
        network.backbone.early_layers().requires_grad_(False)
    if config.rank:
        factorise(network, config.rank)
    return network


def _extended(trained: Architecture, wanted: Architecture) -> Architecture:
    """With those of the wanted keys that leave every trained weight its meaning."""
    keys = trained.model_dump()
    if wanted.network == PICKER:
        if trained.network not in (DEFAULT_MODEL, PICKER):
            raise ValueError(f"the picker can start only from a {DEFAULT_MODEL} network, or from another picker")
        keys |= {"network": PICKER, "narrow_size": 0}
    if wanted.narrow_size:
        keys["narrow_size"] = wanted.narrow_size
    if 0 < wanted.refinement_blocks < trained.refinement_blocks:
        raise ValueError(f"start_from has {trained.refinement_blocks} refinement_blocks, and cannot lose any")
    keys["refinement_blocks"] = max(wanted.refinement_blocks, trained.refinement_blocks)
    return Architecture.parse(keys)


@torch.no_grad()
def blend(network: Network, other: Network, share: float) -> None:
    """In place, moves the network that share of the way to the other."""
    own, others = ([t for t in part.state_dict().values() if t.is_floating_point()] for part in (network, other))
    torch._foreach_lerp_(own, [tensor.to(own[0].device) for tensor in others], share)
