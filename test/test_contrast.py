import cv2
import numpy as np
import pytest

from siamhsft_ros.media.contrast import to_8_bits


@pytest.fixture
def ground(drive):
    """In centikelvin, spanning under 5 K."""
    return cv2.cvtColor(drive[0][0], cv2.COLOR_BGR2GRAY).astype(np.uint16) * 2 + 29_000


@pytest.mark.parametrize(
    ("rows", "columns", "coldest", "hottest", "kept"),
    [
        (12, 12, 39_000, 39_000, 0.9),  # an engine
        (12, 12, 0, 0, 0.9),
        (50, 640, 32_000, 60_000, 0.75),  # a fire
        (150, 640, 23_000, 28_000, 0.9),  # the sky
        (300, 640, 23_000, 23_050, 0.5),  # mostly sky
    ],
)
def test_the_ground_keeps_its_contrast_whatever_enters(ground, rows, columns, coldest, hottest, kept):
    before = to_8_bits(ground)[300:].std()
    ground[:rows, :columns] = np.linspace(coldest, hottest, rows)[:, None]
    assert to_8_bits(ground)[300:].std() > kept * before


def test_a_warm_speck_stands_out_from_calm_water():
    counts = np.random.default_rng(0).normal(29_000, 4, (512, 640)).astype(np.uint16)
    counts[100:106, 100:106] = 30_500
    grey = to_8_bits(counts)
    assert grey[100:106, 100:106].min() == 255 and grey[200:].max() < 60


def test_floats_with_holes_look_as_counts_do(ground):
    kelvin = ground.astype(np.float32) / 100
    kelvin[0, :3] = np.nan, np.inf, np.finfo(np.float32).min
    assert np.abs(to_8_bits(kelvin)[1:].astype(int) - to_8_bits(ground)[1:]).mean() < 2
