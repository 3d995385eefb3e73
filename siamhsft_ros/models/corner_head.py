"""SiamADN's corner detection (section 2.3): heatmaps, embeddings and offsets, and the boxes that they give."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, max_pool2d

from siamhsft_ros.core.crops import cell_centres, centred_cells, encode_boxes
from siamhsft_ros.models.calibration import Calibration
from siamhsft_ros.models.corner_pooling import CascadeCornerPooling
from siamhsft_ros.models.layers import ChannelsLast, output_layer, separable_conv

PEAKS = 4  # of each heatmap; every top left is paired with every bottom right
SMALLEST_SIDE = 0.02  # of a box, in crop sides
RULED_OUT = 30.0  # taken from the log confidence of what cannot be a box


class Corners(NamedTuple):
    heat: Tensor  # (B, G * G) logit
    embedding: Tensor  # (B, G * G): alike for the two corners of one object
    offset: Tensor  # (B, G * G, 2) from the cell to the corner, in cells


class CornerPrediction(NamedTuple):
    score: Tensor  # (B, PEAKS * PEAKS)
    box_code: Tensor  # (B, PEAKS * PEAKS, 4), as core.crops.decode_boxes reads it
    top_left: Corners
    bottom_right: Corners


class CornerBranch(nn.Module):
    def __init__(self, width: int, top_left: bool) -> None:
        super().__init__()
        self.tower = ChannelsLast(CascadeCornerPooling(width, top_left), separable_conv(width))
        self.outputs = output_layer(width, 4, classes=1)

    def forward(self, x: Tensor) -> Corners:
        output = self.outputs(self.tower(x)).flatten(1, 2).float()
        return Corners(output[..., 0], output[..., 1], output[..., 2:])


class CornerHead(nn.Module):
    places: Tensor  # (G * G, 2): what each cell looks at, in crop coordinates
    origins: Tensor

    def __init__(self, width: int, grid: int, cell: float) -> None:
        super().__init__()
        self.top_left, self.bottom_right = CornerBranch(width, True), CornerBranch(width, False)
        self.calibration = Calibration()
        self.grid, self.cell = grid, cell
        self.register_buffer("places", torch.tensor(centred_cells(grid, cell)), persistent=False)
        self.register_buffer("origins", torch.tensor(cell_centres(PEAKS)), persistent=False)

    def forward(self, x: Tensor) -> CornerPrediction:
        top_left, bottom_right = self.top_left(x), self.bottom_right(x)
        first, second = self._peaks(top_left)[:, :, None], self._peaks(bottom_right)[:, None]
        total, difference = (second + first).flatten(1, 2), (second - first).flatten(1, 2)
        size = difference[..., 2:]
        inverted = (size.amin(2) < SMALLEST_SIDE).float()
        score = self.calibration(total[..., 0] / 2 - difference[..., 1].abs() - RULED_OUT * inverted)
        boxes = torch.cat([total[..., 2:] / 2, size.clamp(min=SMALLEST_SIDE)], 2)
        return CornerPrediction(score, encode_boxes(boxes, self.origins, torch), top_left, bottom_right)

    def _peaks(self, corners: Corners) -> Tensor:
        """(B, PEAKS, 4): log heat, embedding, x and y of the hottest local maxima."""
        heat = corners.heat.detach()
        around = max_pool2d(heat.reshape(-1, 1, self.grid, self.grid), 3, 1, 1).flatten(1)
        logits, cells = (heat - RULED_OUT * (heat < around).float()).topk(PEAKS)
        rest = torch.cat([corners.embedding[..., None], self.places + self.cell * corners.offset], 2).detach()
        return torch.cat([logsigmoid(logits)[..., None], rest.gather(1, cells[..., None].expand(-1, -1, 3))], 2)
