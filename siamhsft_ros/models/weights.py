"""Building networks, and saving and loading them as half-precision safetensors."""

from pathlib import Path
from pkgutil import resolve_name

from safetensors.torch import load_file, save

from siamhsft_ros.core.architecture import Architecture
from siamhsft_ros.core.checkpoint import make_header, read_architecture
from siamhsft_ros.core.files import replacing
from siamhsft_ros.models.network import Network


def build_network(architecture: Architecture) -> Network:
    return resolve_name(architecture.spec.builder)(architecture)


def save_network(network: Network, path: Path) -> None:
    weights = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    with replacing(path) as scratch:
        scratch.write_bytes(save(weights, make_header(network.architecture)))


def load_network(path: Path) -> Network:
    network = build_network(read_architecture(path))
    weights = load_file(path)
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise ValueError(f"{path} holds weights that are not finite")
    try:
        network.load_state_dict(weights)
    except RuntimeError:
        raise ValueError(f"{path} holds weights that do not fit the architecture that it names") from None
    return network.eval()
