import pickle

import pytest
import torch
from helpers import MODELS, random_inputs
from safetensors.torch import load_file, save_file

from siamhsft_ros import Tracker
from siamhsft_ros.core.architecture import Architecture
from siamhsft_ros.core.checkpoint import SHIPPED, find_checkpoint, make_header, read_architecture
from siamhsft_ros.models import weights
from siamhsft_ros.models.backbones import Backbone
from siamhsft_ros.models.siamhsft import BACKBONES

DEFAULT = find_checkpoint("siamhsft")


def inputs_for(network, batch):
    return [torch.from_numpy(array) for array in random_inputs(network.architecture, batch)]


@pytest.mark.parametrize("model", MODELS)
def test_samples_of_a_batch_do_not_mix(model):
    network = weights.load_network(find_checkpoint(model))
    inputs = inputs_for(network, 3)
    for together, alone in zip(network(*inputs), network(*(tensor[1:2] for tensor in inputs)), strict=True):
        torch.testing.assert_close(together[1:2], alone, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_a_shipped_model_has_its_networks_default_shape(model):
    narrow_size = 96 if model == "siamhsft" else 0
    assert read_architecture(find_checkpoint(model)) == Architecture(network=model, narrow_size=narrow_size)


@pytest.mark.parametrize("model", ["siamhsft", "siamhsft-alexnet"])
@pytest.mark.parametrize(
    ("switch", "removed"),
    [("fusion", "fusion."), ("sparse_attention", "sparse_attention."), ("modulation", "encoder.modulation.")],
)
def test_a_switch_removes_its_block_and_no_other(model, switch, removed, tmp_path):
    full, ablated = (weights.build_network(Architecture(network=model, **{switch: on})) for on in (True, False))
    missing = full.state_dict().keys() - ablated.state_dict().keys()
    assert missing and all(name.startswith(removed) for name in missing)
    weights.save_network(ablated, tmp_path / "model.safetensors")
    loaded = weights.load_network(tmp_path / "model.safetensors")
    assert loaded(*inputs_for(loaded, 1))[0].shape == (1, full.candidates, 5)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"network": "siamfc"}, "choose from siamhsft, siamhsft-alexnet, siamadn"),
        ({"network": "siamadn", "refinement_blocks": 1}, "cannot have refinement_blocks"),
        ({"narrow_size": 112}, "by a multiple of 32"),
        ({"network": "siamadn", "narrow_size": 127}, "cannot have a narrow_size"),
        ({"crop_size": 287}, "multiple of 16"),
        ({"network": "siamadn", "crop_size": 256}, "exceed 127"),
        ({"network": "siamadn", "fusion": False}, "has no fusion"),
        ({"network": "siamadn", "backbone": "alexnet"}, "densenet, densenet121, densenet169"),
        ({"network": "siamhsft-alexnet", "width": 64}, "6 heads"),
    ],
)
def test_an_impossible_architecture_is_refused_with_the_cause(keys, reason):
    with pytest.raises(ValueError, match=reason):
        weights.build_network(Architecture.parse(keys))


def test_a_header_from_release_0_1_names_the_default_network(tmp_path):
    header = {"format_version": "1", "architecture": '{"backbone":"mobilenetv4","crop_size":160,"width":64}'}
    save_file(load_file(DEFAULT), tmp_path / "old.safetensors", header)
    assert weights.load_network(tmp_path / "old.safetensors").architecture == Architecture()


def test_the_backbone_is_replaceable(monkeypatch):
    class Pooling(Backbone):
        channels, strides = (3, 3, 3), (8, 8, 32)

        def forward(self, pixels):
            return [torch.nn.functional.avg_pool2d(pixels, stride) for stride in self.strides]

    monkeypatch.setitem(BACKBONES, "pooling", Pooling)
    network = weights.build_network(Architecture(backbone="pooling"))
    assert network(*inputs_for(network, 2))[0].shape == (2, 25, 5)


def test_shipped_weights_are_small_and_half_precision():
    assert DEFAULT.stat().st_size < 3e6
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 32e6
    tensors = [tensor for path in SHIPPED.iterdir() for tensor in load_file(path).values()]
    assert {tensor.dtype for tensor in tensors if tensor.is_floating_point()} == {torch.half}


def test_a_failed_save_leaves_the_previous_checkpoint_whole(tmp_path, monkeypatch):
    path, network = tmp_path / "model.safetensors", weights.build_network(Architecture(width=16, crop_size=96))
    weights.save_network(network, path)

    def die_half_way(scratch, _):
        scratch.write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(type(path), "write_bytes", die_half_way)
    with pytest.raises(KeyboardInterrupt):
        weights.save_network(network, path)
    assert read_architecture(path) == network.architecture


@pytest.mark.parametrize(
    ("write", "reason"),
    [
        (lambda path: None, "neither a file nor a shipped model"),
        (lambda path: path.write_bytes(DEFAULT.read_bytes()[:100_000]), "truncated"),
        (lambda path: path.write_bytes(pickle.dumps({})), "not a safetensors file"),
        (lambda path: save_file({"a": torch.ones(1)}, path), "names no architecture"),
        (lambda path: save_file({"a": torch.ones(1)}, path, make_header(Architecture())), "do not fit"),
        (lambda path: save_file({"a": torch.tensor(torch.nan)}, path, make_header(Architecture())), "not finite"),
        (lambda path: save_file({}, path, make_header(Architecture()) | {"format_version": "9"}), "format 9"),
    ],
)
def test_a_bad_checkpoint_is_refused_with_the_cause(tmp_path, write, reason):
    write(tmp_path / "model.safetensors")
    with pytest.raises((ValueError, FileNotFoundError), match=reason):
        Tracker(tmp_path / "model.safetensors", "cpu")
