"""Lets a trained model teach a new one what to see, which stands in for a pretrained backbone."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, grid_sample, interpolate

from siamhsft_ros.models.network import Network


class Distillation(nn.Module):
    """From each of its embeddings, the student must predict all of the teacher's at the same place."""

    def __init__(self, teacher: Network, student: Network) -> None:
        super().__init__()
        self.teacher = teacher.eval().requires_grad_(False)
        channels = sum(level.channels for level in teacher.layout.levels)
        self.readouts = nn.ModuleList(nn.Linear(level.channels, channels) for level in student.layout.levels)
        self._student_grids = student.level_grids
        for number, grid in enumerate(student.level_grids):
            # Every other cell is lesson enough.
            places = torch.tensor(student.layout.cell_places(grid)).reshape(grid, grid, 2)[::2, ::2]
            self.register_buffer(f"places{number}", places.clone(), persistent=False)
        self._teacher_spans = [teacher.layout.cell_places(grid)[[0, -1], 0].tolist() for grid in teacher.level_grids]

    def forward(self, crops: Tensor, embeddings: Sequence[Tensor]) -> Tensor:
        size = self.teacher.architecture.crop_size
        with torch.no_grad():
            resized = interpolate(crops.permute(0, 3, 1, 2).float(), size, mode="bilinear").permute(0, 2, 3, 1)
            taught = self.teacher.embed(resized)[1]
        losses = []
        for number, (readout, embedding) in enumerate(zip(self.readouts, embeddings, strict=True)):
            guess = readout(embedding.unflatten(1, (self._student_grids[number], -1))[:, ::2, ::2])
            lesson = self._sample(taught, self.get_buffer(f"places{number}"))
            losses.append(1 - cosine_similarity(guess.float(), lesson, dim=3).mean())
        return torch.stack(losses).mean()

    def _sample(self, taught: Sequence[Tensor], places: Tensor) -> Tensor:
        """The teacher's embeddings at places (H, W, 2), joined to (B, H, W, channels)."""
        parts = []
        for embedding, grid, (first, last) in zip(taught, self.teacher.level_grids, self._teacher_spans, strict=True):
            points = (2 * (places - first) / (last - first) - 1).expand(len(embedding), -1, -1, -1)
            maps = embedding.float().unflatten(1, (grid, grid)).permute(0, 3, 1, 2)
            parts.append(grid_sample(maps, points, padding_mode="border", align_corners=True).permute(0, 2, 3, 1))
        return torch.cat(parts, 3)
