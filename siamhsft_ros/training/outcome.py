"""What a network made of a batch, which is all that a loss function sees."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from siamhsft_ros.training.pairs import Batch


@dataclass
class Outcome:
    batch: Batch
    places: Tensor  # (cells, 2): what each of the head's cells looks at, in crop coordinates
    prediction: Any  # the head's
    iou: Tensor  # (pairs, candidates), with the truth
    generalised_iou: Tensor
    template: Tensor  # the last level's, (pairs, samples, channels)
    embedding: Tensor  # the last level's, (crops, cells, channels)

    def best_candidates(self) -> tuple[Tensor, Tensor]:
        """Each pair's top score and that box's IoU, which is 0 for an absent target; both (pairs, 1)."""
        score, index = self.prediction.score.max(1, keepdim=True)
        return score, self.iou.detach().gather(1, index) * self.batch.present[:, None]


def calibration_loss(outcome: Outcome) -> Tensor:
    """The best candidate's score learns the root of its IoU, which is what the default model's score means."""
    score, iou = outcome.best_candidates()
    return binary_cross_entropy_with_logits(score.logit(1e-6), iou.sqrt())
