"""Pictures follow the link, on simulated time."""

import cv2
import numpy as np
import pytest

from siamhsft_ros.console.encoder import OVERSHOOT, WHOLE, Encoder
from siamhsft_ros.console.link import Picture
from siamhsft_ros.console.pacing import LEAST_BYTES, MOST_BYTES, Pacer
from siamhsft_ros.media.jpeg import from_jpeg, to_jpeg

TICK = 0.005


def stream(kilobits_at, round_trip, jitter=0.0, seconds=30):
    """A 30 Hz camera behind a link. For each picture of the last 10 s: its size, and its time in the queue."""
    pacer, rng = Pacer(), np.random.default_rng(0)
    free_at, last_frame, acknowledgements, pictures = 0.0, None, [], []
    for now in np.arange(0, seconds, TICK):
        while acknowledgements and acknowledgements[0] <= now:
            acknowledgements.pop(0)
            pacer.note_received(round_trip, now)
        if pacer.has_room and now >= pacer.due_at and int(30 * now) != last_frame:
            last_frame, size = int(30 * now), round(pacer.picture_bytes)
            pacer.note_sent(size, now)
            if now > seconds - 10:
                pictures.append((size, max(free_at - now, 0)))
            free_at = max(free_at, now) + size / (125 * kilobits_at(now))
            acknowledgements.append(free_at + round_trip + rng.uniform(0, jitter))
    return np.array(pictures).T


@pytest.mark.parametrize(
    ("kilobits", "round_trip", "jitter", "least_fps", "least_size"),
    [
        (500, 0.3, 0, 7, 6000),
        (500, 0.6, 0, 7, 6000),
        (500, 0.6, 0.1, 5, LEAST_BYTES),
        (200, 0.6, 0, 4, LEAST_BYTES),
        (64, 1.5, 0, 1, LEAST_BYTES),
        (5000, 0.1, 0, 7, 50_000),
        (100_000, 0.002, 0, 29, MOST_BYTES),
    ],
)
def test_a_link_is_used_and_nothing_queues(kilobits, round_trip, jitter, least_fps, least_size):
    sizes, waits = stream(lambda now: kilobits, round_trip, jitter)
    assert len(sizes) >= 10 * least_fps and sizes.mean() >= least_size and waits.max() < 0.1


@pytest.mark.parametrize(("before", "after", "least_size"), [(50_000, 500, 6000), (100, 5000, 50_000)])
def test_pictures_follow_a_link_that_changes(before, after, least_size):
    sizes, waits = stream(lambda now: before if now < 10 else after, 0.05)
    assert len(sizes) >= 70 and sizes.mean() >= least_size and waits.max() < 0.1


def picture_of(pixels):
    return Picture(to_jpeg(pixels, 85), pixels.shape[1::-1], 0.0, "", "IDLE", (0, 0, 0, 0), (0, 0))


@pytest.mark.parametrize("budget", [LEAST_BYTES, 20_000, MOST_BYTES])
@pytest.mark.parametrize("is_noise", [False, True])
def test_a_picture_fits_its_budget_from_the_first(drive, budget, is_noise):
    noise = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)
    picture, encoder = picture_of(noise if is_noise else cv2.resize(drive[0][0], (1920, 1080))), Encoder()
    sizes = [len(encoder.encode(picture, WHOLE, 1920, budget)[0]) for _ in range(8)]
    assert max(sizes) <= OVERSHOOT * budget and sizes[-1] > 0.7 * budget


def test_zooming_in_spends_the_bytes_on_that_region(drive):
    frame, encoder = drive[0][0], Encoder()
    for _ in range(8):
        jpeg, region = encoder.encode(picture_of(frame), (0.5, 0.25, 0.25, 0.25), 800, LEAST_BYTES)
    assert region == (0.5, 0.25, 0.25, 0.25)
    assert cv2.absdiff(from_jpeg(jpeg), frame[120:240, 320:480]).mean() < 4


@pytest.mark.parametrize("region", [(1, 1, 0, 0), (0, 0, 0, 1), (0.9, 0.9, 1, 1)])
def test_any_region_gives_a_picture(drive, region):
    assert from_jpeg(Encoder().encode(picture_of(drive[0][0]), region, 1, LEAST_BYTES)[0]).size
