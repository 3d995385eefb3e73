from collections import Counter

import pytest
import torch

from siamhsft_ros.training.feed import REPEAT_LAG, batch_number, feed


class Numbered:
    """Batches that are their own number."""

    def __init__(self):
        self.made = []

    def __getitem__(self, number):
        self.made.append(number)
        return torch.tensor(number)


def fed(steps, repeats):
    batches = Numbered()
    return [int(batch) for batch in feed(batches, steps, repeats, 0, torch.device("cpu"))], batches.made


def test_without_repeats_each_step_gets_its_own_batch():
    assert fed(range(5, 9), 1) == ([5, 6, 7, 8], [5, 6, 7, 8])


@pytest.mark.parametrize("repeats", [2, 4])
def test_a_batch_is_made_once_and_shown_that_often_far_apart(repeats):
    shown, made = fed(range(12 * repeats * REPEAT_LAG), repeats)
    assert made == list(range(12 * REPEAT_LAG))
    number = 5 * REPEAT_LAG
    steps = [step for step, batch in enumerate(shown) if batch == number]
    assert Counter(shown)[number] == repeats and steps[1] - steps[0] > repeats * REPEAT_LAG


def test_a_resumed_run_is_fed_what_an_unbroken_one_would_be():
    assert fed(range(700, 900), 3)[0] == [batch_number(step, 3) for step in range(700, 900)]
