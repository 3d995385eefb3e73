"""Each block against its paper's equations, written out the slow way."""

import math
from itertools import product

import numpy as np
import pytest
import torch
from torch.nn.functional import conv2d, cross_entropy

from siamhsft_ros.core.architecture import Architecture
from siamhsft_ros.core.crops import cell_centres, centred_cells, decode_boxes
from siamhsft_ros.models import siamhsft
from siamhsft_ros.models.attention import MultiHeadAttention
from siamhsft_ros.models.backbones.densenet import ChannelAttention, DenseNet, DenseNet121, DenseNet169
from siamhsft_ros.models.corner_head import PEAKS, CornerHead, CornerPrediction, Corners
from siamhsft_ros.models.corner_pooling import ACROSS, DOWN, Cascade, corner_pool
from siamhsft_ros.models.correlation import depthwise_correlation
from siamhsft_ros.models.fusion import InteractiveFusion
from siamhsft_ros.models.head import Prediction
from siamhsft_ros.models.modulation import ModulationEnhancement, TripletAttention
from siamhsft_ros.models.sparse_attention import InterlacedSparseAttention
from siamhsft_ros.models.transformer import PublishedEncoder
from siamhsft_ros.models.weights import build_network
from siamhsft_ros.training.corner_losses import corner_losses, focal_loss
from siamhsft_ros.training.losses import published_losses
from siamhsft_ros.training.outcome import Outcome
from siamhsft_ros.training.pairs import Batch

COMPACT = Architecture(width=24)
PUBLISHED = Architecture(network="siamhsft-alexnet", width=24)
both_forms = pytest.mark.parametrize(
    ("architecture", "form"),
    [(COMPACT, siamhsft.COMPACT), (PUBLISHED, siamhsft.PUBLISHED)],
    ids=["compact", "published"],
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def outcome(prediction, places, iou, truth, present):
    batch = Batch(*[None] * 8)._replace(truth=torch.tensor([truth]), present=torch.tensor([present]))
    return Outcome(batch, places, prediction, iou, None, None, None)


@torch.no_grad()
def test_the_published_sizes():
    network = build_network(Architecture(network="siamhsft-alexnet")).eval()
    for size, cells in ((127, (10, 8, 6)), (287, (30, 28, 26))):
        features, embeddings = network.embed(torch.zeros(1, size, size, 3))
        assert [f.shape[1:] for f in features] == [(c, n, n) for c, n in zip((384, 384, 256), cells, strict=True)]
    correlated = network.correlate(features, embeddings, network.embed(torch.zeros(1, 127, 127, 3))[1])
    assert [s.shape for s in correlated] == [(1, 11, 11, 256)] * 3
    assert [p.shape for p in network.fusion(*correlated)] == [(1, 11, 11, 192)] * 3


@torch.no_grad()
def test_alexnets_sampled_template_is_that_of_a_127_pixel_input():
    network, crop = build_network(Architecture(network="siamhsft-alexnet")).eval(), 255 * torch.rand(1, 287, 287, 3)
    embeddings = [level.numpy() for level in network.embed(crop)[1]]
    sampled = network.layout.sample_view(embeddings, np.array([0.5, 0.5, 0.5, 0.125]))
    for actual, expected in zip(sampled, network.embed(crop[:, 80:207, 80:207])[1], strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize("padding", [0, 1])
def test_equation_1_and_its_gradients(padding):
    search, template = (torch.randn(2, n * n, 3, dtype=torch.double, requires_grad=True) for n in (5, 2))
    actual = depthwise_correlation(search, template, padding)
    for sample, channel in product(range(2), range(3)):
        kernel = template[sample, :, channel].view(1, 1, 2, 2)
        expected = conv2d(search[sample, :, channel].view(1, 1, 5, 5), kernel, padding=padding)
        torch.testing.assert_close(actual[sample, channel], expected[0, 0])
    assert torch.autograd.gradcheck(depthwise_correlation, (search, template, padding))


@both_forms
@pytest.mark.parametrize("fusion", [True, False])
def test_equations_2_to_4_pass_information_only_downwards(architecture, form, fusion):
    block = InteractiveFusion(architecture.model_copy(update={"fusion": fusion}), form, 24).eval()
    levels = [torch.randn(1, 5, 5, 24, requires_grad=True) for _ in range(3)]
    hears = [
        [g is not None for g in torch.autograd.grad(p.sum(), levels, retain_graph=True, allow_unused=True)]
        for p in block(*levels)
    ]
    np.testing.assert_equal(hears, np.triu(np.ones((3, 3))) if fusion else np.eye(3))


@both_forms
def test_equations_7_to_11_equal_dense_attention_under_the_matching_masks(architecture, form):
    block, x = InterlacedSparseAttention(architecture, form), torch.randn(2, 4, 4, 24)
    cells, expected = torch.arange(16), x.flatten(1, 2)
    for attention, group in ((block.long_distance, cells % 4), (block.short_distance, cells // 4)):
        if form is siamhsft.COMPACT:
            theta, phi, g = attention.query_key(expected), expected, attention.value_output(expected)
        else:
            theta, phi = attention.query(expected), attention.key(expected)
            g = attention.output(attention.value(expected))
        logits = theta @ phi.mT / math.sqrt(24)
        expected = expected + logits.masked_fill(group[:, None] != group, -torch.inf).softmax(-1) @ g
    torch.testing.assert_close(block(x).flatten(1, 2), expected)


def test_equations_12_to_14_equal_torchs_attention():
    ours, theirs = MultiHeadAttention(24, 6), torch.nn.MultiheadAttention(24, 6, batch_first=True)
    theirs.out_proj = ours.output
    theirs.in_proj_weight.data = torch.cat([layer.weight for layer in (ours.query, ours.key, ours.value)])
    theirs.in_proj_bias.data = torch.cat([layer.bias for layer in (ours.query, ours.key, ours.value)])
    inputs = torch.randn(2, 5, 24), torch.randn(2, 7, 24), torch.randn(2, 7, 24)
    torch.testing.assert_close(ours(*inputs), theirs(*inputs)[0])


def test_equation_15_with_row_and_column_positions():
    encoder = PublishedEncoder(PUBLISHED.model_copy(update={"modulation": False}), siamhsft.PUBLISHED, 3)
    p3, p4 = torch.randn(2, 1, 9, 24)
    rows, columns = encoder.position
    n1 = encoder.norm1(p3 + p4 + torch.stack([torch.cat(pair) for pair in product(rows, columns)]))
    expected = encoder.feed_forward(encoder.norm2(encoder.attention(n1, n1, p4) + p3))
    torch.testing.assert_close(encoder(p3.view(1, 3, 3, 24), p4.view(1, 3, 3, 24)).flatten(1, 2), expected)


@both_forms
def test_equations_16_and_17(architecture, form):
    block, (n2, p4) = ModulationEnhancement(architecture.width, form, 3), torch.randn(2, 2, 3, 3, 24)
    block.triplet_attention = torch.nn.Identity()
    actual = block(n2, p4)
    for cell in product(range(2), range(3), range(3)):
        m1 = block.conv(torch.cat([n2[cell], p4[cell]])) * block.ffn(p4[cell[0]].mean((0, 1)))
        torch.testing.assert_close(actual[cell], n2[cell] + block.gamma * m1 * n2[cell])


def test_equation_18_averages_three_rotated_branches():
    block, x = TripletAttention().eval(), torch.randn(2, 4, 5, 6)
    branches = []
    for axis, gate in enumerate(block.gates, 1):
        rotated = x.movedim(axis, 1)
        pooled = torch.cat([rotated.amax(1, keepdim=True), rotated.mean(1, keepdim=True)], 1)
        branches.append((rotated * gate(pooled).sigmoid()).movedim(1, axis))
    torch.testing.assert_close(block(x), sum(branches) / 3)


@pytest.mark.parametrize("present", [True, False])
def test_equation_19(present):
    places, (inside, quality), iou = (
        torch.tensor(centred_cells(5, 0.1)),
        torch.randn(2, 1, 25),
        torch.full((1, 25), 0.75),
    )
    prediction = Prediction(inside.sigmoid(), None, inside, quality)
    losses = published_losses(outcome(prediction, places, iou, [0.5, 0.5, 0.3, 0.12], present))
    in_box, near = torch.zeros(25, dtype=torch.long), torch.zeros(25)
    in_box[11:14], near[11:14] = present, present * torch.tensor([(5 / 9) ** 2, 1, (5 / 9) ** 2])
    cls1 = cross_entropy(torch.stack([torch.zeros(25), inside[0]], 1), in_box, reduction="sum")
    cls2 = -(near * quality.sigmoid().log() + (1 - near) * (1 - quality.sigmoid()).log()).sum()
    expected = [cls1 / max(in_box.sum(), 1), cls2 / max(in_box.sum(), 1), -2.4 * math.log(0.75) * present]
    np.testing.assert_allclose([losses[name] for name in ("cls1", "cls2", "loc")], expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("backbone", "stem", "blocks"),
    [
        (DenseNet, 16, [112, 152, 172]),
        (DenseNet121, 64, [256, 512, 1024, 1024]),
        (DenseNet169, 64, [256, 512, 1280, 1664]),
    ],
)
def test_dense_backbones_have_their_published_channels(backbone, stem, blocks):
    network = backbone().eval()
    assert (network.stem[0][0].out_channels, [block.outputs for block in network.blocks]) == (stem, blocks)
    assert [network(torch.zeros(1, 3, size, size))[0].shape[2] for size in (127, 255)] == [16, 32]


def test_channel_attention_scales_each_channel_as_a_whole():
    block, x = ChannelAttention(16), torch.rand(2, 16, 3, 4) + 1
    torch.testing.assert_close(block(x) / x, block.gate(x.mean((2, 3))).sigmoid()[..., None, None].expand_as(x))


def test_corner_pooling_equals_a_plain_loop():
    x = torch.randn(2, 3, 5, 7)
    top, left, bottom, right = (corner_pool(x, axis, on) for on in (True, False) for axis in (DOWN, ACROSS))
    for sample, channel, row, column in product(*map(range, x.shape)):
        plane, cell = x[sample, channel], (sample, channel, row, column)
        assert (top[cell], bottom[cell]) == (max(plane[row:, column]), max(plane[: row + 1, column]))
        assert (left[cell], right[cell]) == (max(plane[row, column:]), max(plane[row, : column + 1]))


def test_a_cascade_brings_an_objects_interior_to_its_corner():
    cascade, x = Cascade(1, 1, DOWN, ACROSS, onwards=True), torch.zeros(1, 1, 6, 6)
    cascade.interior = cascade.edge = cascade.merge = torch.nn.Identity()
    x[0, 0, 2, 3] = 1
    assert cascade(x)[0, 0].nonzero().tolist() == [list(cell) for cell in product(range(3), range(4))]


def test_focal_loss():
    heat, closeness = torch.tensor([0.8, 0.3, 0.1]).logit(), torch.tensor([1, 0.5, 0])
    expected = -(0.2**2 * math.log(0.8) + 0.5**4 * 0.3**2 * math.log(0.7) + 0.1**2 * math.log(0.9))
    assert focal_loss(heat, closeness == 1, closeness).item() == pytest.approx(expected, rel=1e-4)


def marked_corners(head, *marks):
    """Heatmaps that mark (x, y, logit, embedding), with offsets that point at the first mark."""
    heat, embedding = torch.full((1, head.grid**2), -20.0), torch.zeros(1, head.grid**2)
    offset = (torch.tensor(marks[0][:2]) - head.places[None]) / head.cell
    for x, y, logit, tag in marks:
        cell = (head.places - torch.tensor([x, y])).norm(dim=1).argmin()
        heat[0, cell], embedding[0, cell] = logit, tag
        offset[0, cell] = (torch.tensor([x, y]) - head.places[cell]) / head.cell
    return Corners(heat, embedding, offset)


def test_offset_pull_and_push():
    head = CornerHead(8, 27, 8 / 255)
    top_left = marked_corners(head, (0.4, 0.3, 20, 0.0), (0.2, 0.7, -9, 0.5))
    bottom_right = marked_corners(head, (0.6, 0.7, 20, 0.4), (0.8, 0.2, -9, 3.0))
    prediction = CornerPrediction(torch.full((1, 1), 0.5), None, top_left, bottom_right)
    losses, absent = (
        corner_losses(outcome(prediction, head.places, torch.ones(1, 1), [0.5, 0.5, 0.2, 0.4], present))
        for present in (True, False)
    )
    assert [losses.pop("calibration"), absent.pop("calibration")] == pytest.approx([math.log(2)] * 2)
    expected = {"focal": 0, "offset": 0, "pull": 0.1 * 2 * 0.2**2, "push": 0.1 * (1 - 0.3)}
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(expected, abs=1e-5)
    assert absent.pop("focal") > 10 and not any(absent.values())


def test_corners_pair_up_by_embedding_and_never_inside_out(monkeypatch):
    head = CornerHead(8, 27, 8 / 255)
    top_left = marked_corners(head, (0.4, 0.3, 3, 1.0))
    bottom_right = marked_corners(head, (0.6, 0.7, 1, 1.1), (0.8, 0.8, 3, -1.0), (0.2, 0.2, 5, 1.0))
    monkeypatch.setattr(head.top_left, "forward", lambda _: top_left)
    monkeypatch.setattr(head.bottom_right, "forward", lambda _: bottom_right)
    prediction = head(None)
    boxes = decode_boxes(prediction.box_code[0].numpy(), cell_centres(PEAKS))
    np.testing.assert_allclose(boxes[prediction.score.argmax()], [0.5, 0.5, 0.2, 0.4], atol=1e-5)
