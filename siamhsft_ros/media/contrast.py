"""Brings thermal and other deep pictures to 8 bits.

A scene may span a few hundred of 65,536 counts, and an engine or the sky ten thousand more. So the curve is linear
only around the bulk of the picture: the narrowest range that holds half of its pixels. Whatever lies far from that
gets grey levels by its area, however hot or cold it is, and hardly any if it is as plain as the sky.
"""

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array

STEPS = 128  # of equally many pixels
_TAIL = 4.0 ** np.arange(-4, 0) / STEPS  # finer steps at the ends, where a small hot target lies
SHARES = np.concatenate([[0], _TAIL, np.arange(1, STEPS) / STEPS, 1 - _TAIL[::-1], [1]])
# In widths of the bulk:
REACH, WIDEST_STEP = 6.0, 2.5  # the curve is linear this far from it, or up to a gap this wide
FAR_STEP, PLAIN_STEP = 0.025, 0.001  # the room of a step beyond: with more detail than the bulk, and with less
GAP_STEPS = 16  # of those, for the step that leads there
LEAST_BULK, LEAST_SPAN = 8, 32  # counts
NOISE_SPAN = 40  # differences between neighbours, which the grey levels should span so that noise stays faint


def to_8_bits(pixels: Array) -> Array:
    if pixels.dtype == np.uint8:
        return pixels
    counts = pixels if pixels.dtype == np.uint16 else _to_counts(pixels)
    return _curve(counts).take(counts)


def _to_counts(pixels: Array) -> Array:
    values = pixels.astype(np.float64)
    known = np.abs(values) < 1e30  # NaN, infinity and the largest float all stand for no data
    low, high = (values[known].min(), values[known].max()) if known.any() else (0, 0)
    return (np.where(known, values - low, 0) * (65535 / (high - low or 1))).astype(np.uint16)


def _curve(counts: Array) -> Array:
    """The grey level of each count."""
    stride = max(counts.shape[:2]) // 700 | 1  # odd, to sample every colour of a mosaic
    sample = np.ascontiguousarray(counts[::stride, ::stride])
    edges = _quantiles(cv2.medianBlur(sample, 3))  # without dead pixels
    levels = np.concatenate([[0], np.cumsum(_room(edges, sample))])
    curve = np.full(65536, 255, np.uint8)
    curve[: edges[0]] = 0
    within = np.interp(np.arange(edges[0], edges[-1] + 1), edges, levels * 255 / max(levels[-1], LEAST_SPAN))
    curve[edges[0] : edges[-1] + 1] = np.rint(within)
    return curve


def _quantiles(sample: Array) -> Array:
    histogram = cv2.calcHist([sample.reshape(len(sample), -1)], [0], None, [65536], [0, 65536]).ravel()
    used = np.flatnonzero(histogram > 0)
    below = np.cumsum(histogram[used], dtype=np.float64)
    return used[np.searchsorted(below, SHARES * below[-1])]


def _detail(sample: Array, low: float, high: float) -> float:
    """The usual difference between neighbours, among the pixels of that range. On a plain surface, it is the noise."""
    rows = sample[::16].astype(np.int32)
    differences = np.abs(rows[:, 2:] - rows[:, :-2])[(rows[:, 2:] >= low) & (rows[:, 2:] <= high)]
    return float(np.median(differences)) if differences.size else np.inf


def _room(edges: Array, sample: Array) -> Array:
    """For each step between the edges, in counts."""
    half = STEPS // 2
    even = edges[np.isin(SHARES * STEPS, np.arange(STEPS + 1))]
    first = np.argmin(even[half:] - even[:-half])
    low, high = even[first], even[first + half]
    bulk, widths = max(high - low, LEAST_BULK), np.diff(edges)
    noise, is_gap = _detail(sample, low, high), widths > WIDEST_STEP * bulk
    coldest = max([low - REACH * bulk, *edges[1:][is_gap & (edges[1:] <= low)]])
    hottest = min([high + REACH * bulk, *edges[:-1][is_gap & (edges[:-1] >= high)]])
    room = widths.astype(float)
    for is_far, side in ((edges < coldest, (0, coldest - 1)), (edges > hottest, (hottest + 1, 65535))):
        if is_far.any():
            step = bulk * (FAR_STEP if _detail(sample, *side) > 1.5 * noise else PLAIN_STEP)
            far_ends = is_far[:-1].astype(int) + is_far[1:]
            room = np.minimum(room, np.array([np.inf, GAP_STEPS * step, step])[far_ends])
    least_span = max(NOISE_SPAN * noise if noise < np.inf else 0, LEAST_SPAN)
    # What noise must not fill is shared among the far steps, so that a warm speck on calm water stands out.
    cut = widths - room
    limits = np.unique(cut)
    extra = np.interp(least_span - room.sum(), np.minimum(cut, limits[:, None]).sum(1), limits)
    return room + np.minimum(cut, extra)
