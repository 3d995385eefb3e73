import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from siamhsft_ros.core import crops
from siamhsft_ros.core.boxes import intersection_union_hull, iou, to_centred, to_top_left
from siamhsft_ros.core.frame import check_box
from siamhsft_ros.core.layouts import BoxLayout, PatchLayout

boxes = st.tuples(*[st.floats(-2000, 2000)] * 2, *[st.floats(2, 2000)] * 2).map(np.array)


@given(boxes, boxes)
def test_crop_coordinates_round_trip(box, other):
    window = crops.window_around(other)
    assert crops.crop_to_frame(crops.frame_to_crop(box, window), window) == pytest.approx(box, abs=1e-6)


@given(boxes)
def test_a_window_holds_its_box_however_thin(box):
    assert (crops.window_around(box)[2:] >= 2 * box[2:] - 1e-6).all()


@given(boxes, boxes)
def test_iou_is_symmetric_bounded_and_the_same_in_training(first, second):
    value = iou(first, second)
    assert 0 <= value <= 1
    assert value == pytest.approx(iou(second, first))
    intersection, union, hull = intersection_union_hull(torch.tensor(first), torch.tensor(second), torch)
    assert value == pytest.approx((intersection / union).item()) and hull >= union - 1e-6


@given(st.tuples(*[st.floats(-300, 900) | st.floats()] * 4))
def test_any_box_is_refused_or_clipped_into_the_image(box):
    try:
        x, y, width, height = to_top_left(check_box(box, (640, 480)))
    except ValueError as error:
        assert "the box" in str(error)
    else:
        assert all(map(math.isfinite, box))
        assert min(x, y) > -1e-6 and x + width < 640.001 and y + height < 480.001 and min(width, height) > 1.99


def test_a_crop_is_aligned_to_the_pixel():
    frame = np.random.default_rng(0).integers(0, 255, (100, 120, 3), np.uint8)
    assert (crops.crop(frame, to_centred([10, 20, 32, 32]), 32) == frame[20:52, 10:42]).all()


def test_a_template_samples_a_lattice_inside_the_box():
    points = BoxLayout(()).sampling_weights(np.array([0.5, 0.4, 0.25, 0.5]), 5, 10) @ crops.cell_centres(10)
    assert points[:5, 0] == pytest.approx([0.4, 0.45, 0.5, 0.55, 0.6])
    assert points[::5, 1] == pytest.approx([0.2, 0.3, 0.4, 0.5, 0.6])


def test_a_patch_template_is_square_and_follows_the_box():
    layout = PatchLayout((), crop_size=287)
    points = layout.sampling_weights(np.array([0.6, 0.45, 0.5, 0.18]), 6, 26) @ layout.cell_places(26)
    assert points.mean(0) == pytest.approx([0.6, 0.45], abs=1e-5)
    assert points[7] - points[0] == pytest.approx([1.2 * 8 / 287] * 2, abs=1e-5)


@given(boxes)
def test_box_codes_round_trip(box):
    cells = crops.cell_centres(2)
    tiled = np.tile(box, (4, 1))
    np.testing.assert_allclose(crops.decode_boxes(crops.encode_boxes(tiled, cells), cells), tiled, atol=1e-9)
