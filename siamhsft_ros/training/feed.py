"""Brings batches to the device. A GPU learns faster than processors make scenes, so it may see each several times."""

from collections.abc import Iterator

import torch
from torch.utils.data import DataLoader, Dataset

from siamhsft_ros.training.pairs import Batch

REPEAT_LAG = 100  # new batches between two showings of one, so that the network has mostly forgotten it


def batch_number(step: int, repeats: int) -> int:
    """Every `repeats` steps take one new batch, and then ever older ones."""
    newest, age = divmod(step, repeats)
    return (newest - age * REPEAT_LAG) % (newest + 1)


def feed(batches: Dataset[Batch], steps: range, repeats: int, workers: int, device: torch.device) -> Iterator[Batch]:
    numbers = [batch_number(step, repeats) for step in steps]
    last_use = {number: index for index, number in enumerate(numbers)}  # in order of first use
    made = iter(DataLoader(batches, batch_size=None, sampler=list(last_use), num_workers=workers))
    kept: dict[int, Batch] = {}
    for index, number in enumerate(numbers):
        if number not in kept:
            kept[number] = next(made).to(device)
        yield kept.pop(number) if last_use[number] == index else kept[number]
