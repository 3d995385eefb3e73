import pickle

import pytest
import torch
from safetensors.torch import load_file, save_file

from siamhsft_ros import Tracker
from siamhsft_ros.architecture import Architecture
from siamhsft_ros.checkpoint import SHIPPED, find_checkpoint, make_header, read_architecture
from siamhsft_ros.models import weights
from siamhsft_ros.models.backbones import BACKBONES, Backbone
from siamhsft_ros.models.siamhsft import SiamHSFT
from siamhsft_ros.models.sparse_attention import InterlacedSparseAttention

DEFAULT = find_checkpoint("siamhsft")


def random_inputs(batch):
    torch.manual_seed(0)
    crops = torch.randint(0, 255, (batch, 160, 160, 3), dtype=torch.uint8)
    return [crops, *torch.randn(3, batch, 50, 64) / 8]


def test_sparse_attention_equals_dense_attention_under_its_masks():
    torch.manual_seed(0)
    block, x = InterlacedSparseAttention(8), torch.randn(2, 4, 4, 8)
    cells, expected = torch.arange(16), x.flatten(1, 2)
    for attention, group in ((block.long_distance, cells % 4), (block.short_distance, cells // 4)):
        logits = attention.query_key(expected) @ expected.mT / 8**0.5
        affinity = logits.masked_fill(group[:, None] != group, -torch.inf).softmax(-1)
        expected = expected + attention.value_output(affinity @ expected)
    torch.testing.assert_close(block(x).flatten(1, 2), expected)


def test_samples_of_a_batch_do_not_mix():
    network, inputs = weights.load_network(DEFAULT), random_inputs(3)
    alone = network(*(tensor[1:2] for tensor in inputs))[0]
    torch.testing.assert_close(network(*inputs)[0][1:2], alone, atol=1e-3, rtol=1e-3)


def test_every_parameter_shapes_the_output():
    network = weights.load_network(DEFAULT)
    network(*random_inputs(2))[0].sum().backward()
    assert [name for name, parameter in network.named_parameters() if not parameter.grad.any()] == []


def test_the_backbone_is_replaceable(monkeypatch):
    class Pooling(Backbone):
        channels, strides = (3, 3, 3), (8, 8, 32)

        def forward(self, pixels):
            return [torch.nn.functional.avg_pool2d(pixels, stride) for stride in self.strides]

    monkeypatch.setitem(BACKBONES, "pooling", Pooling)
    assert SiamHSFT(Architecture(backbone="pooling"))(*random_inputs(2))[0].shape == (2, 25, 5)


def test_shipped_weights_are_small_and_half_precision():
    assert DEFAULT.stat().st_size < 3e6
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 30e6
    assert {tensor.dtype for tensor in load_file(DEFAULT).values() if tensor.is_floating_point()} == {torch.half}


def test_a_failed_save_leaves_the_previous_checkpoint_whole(tmp_path, monkeypatch):
    path, network = tmp_path / "model.safetensors", SiamHSFT(Architecture(width=16, crop_size=96))
    weights.save_network(network, path)

    def die_half_way(_, scratch, __):
        scratch.write_bytes(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(weights, "save_file", die_half_way)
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
