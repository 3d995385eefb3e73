import numpy as np
import pytest

from siamhsft_ros.guidance.liveness import AgeWatch, FreezeWatch

PICTURES = np.random.default_rng(0).integers(0, 255, (20, 100_000), np.uint8)


def frozen_seconds(pictures):
    watch = FreezeWatch()
    return [watch.frozen_seconds(picture, number / 10) for number, picture in enumerate(pictures)]


@pytest.mark.parametrize("ring", [1, 4])
def test_a_repeated_picture_or_ring_of_them_is_frozen_until_a_new_one_comes(ring):
    *_, frozen, alive = frozen_seconds([*(PICTURES[number % ring] for number in range(20)), PICTURES[9]])
    assert frozen > 1 and alive == 0


def test_one_changing_pixel_is_life():
    pictures = np.tile(PICTURES[0], (20, 1))
    pictures[:, 1] = range(20)
    assert max(frozen_seconds(pictures)) == 0


def test_a_slow_camera_whose_frames_are_sent_thrice_is_alive():
    assert max(frozen_seconds(PICTURES.repeat(3, 0))) < 0.3


def age_after(ages):
    watch = AgeWatch()
    for number, age in enumerate(ages):
        watch.note(1e9 + number - age, 1e9 + number)
    return watch.age


def test_age_counts_only_where_the_clocks_plainly_agree():
    assert age_after([3, 3]) == 3
    assert age_after(range(200)) > 190
    assert age_after([0, 0, 5]) == 0
    assert [age_after([offset] * 3) for offset in (1e9, 1e9 - 50, 3600, -3600)] == [None] * 4
