"""What a training config file may say."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

import yaml
from pydantic import AfterValidator, Field, model_validator

from siamhsft_ros.core.architecture import Architecture
from siamhsft_ros.core.schema import Schema
from siamhsft_ros.core.specs import PICKER

MODEL_FILE, VALIDATION_LOG = "model.safetensors", "validation.jsonl"

UserPath = Annotated[Path, AfterValidator(lambda path: Path(os.path.expanduser(path)))]


class Source(Schema):
    """A data set, and how often it serves each of three roles, relative to the others."""

    format: Literal[
        "clips", "coco", "cutouts", "davis", "got10k", "imagenet_det", "imagenet_vid", "lasot", "mot", "youtube_bb"
    ]
    path: UserPath
    filmed: float = Field(1.0, ge=0, description="its objects are followed where they stand")
    pasted: float = Field(0.0, ge=0, description="its objects are cut out and pasted on backdrops")
    backdrop: float = Field(0.0, ge=0, description="its pictures are backdrops")
    overhead: bool = Field(False, description="seen from above: objects turn freely and fill their boxes")
    least_side: float = Field(12.0, ge=2, description="pixels; the root of the area of an object worth learning from")
    fps: float | None = Field(None, gt=0, description="of its frames, where they were thinned out")


class TrainingConfig(Schema):
    sources: list[Source] = Field(min_length=1)
    output: UserPath
    architecture: Architecture = Architecture.parse({})
    start_from: str | None = Field(
        None, description="a model to fine-tune; of architecture, only narrow_size and refinement_blocks then count"
    )
    keep_start: float = Field(0.0, ge=0, lt=1, description="the share of start_from's weights blended into the result")
    freeze_batch_norm: bool = Field(False, description="keeps start_from's statistics, which a few clips would skew")
    pretrained_backbone: bool = Field(True, description="where it has published weights; only mobilenetv4 does")
    teacher: str | None = Field(None, description="a model whose embeddings the network learns to predict")
    rank: int | None = Field(None, ge=8, description="trains large layers as products of layers this thin")
    optimiser: Literal["muon", "sgd"] = Field("muon", description="each has its own schedule; sgd is the paper's")
    steps: int = Field(10_000, ge=1)
    scenes_per_step: int = Field(8, ge=2, description="per process; a scene gives three crops and five pairs")
    learning_rate: float = Field(3e-3, gt=0)
    backbone_learning_rate: float = Field(1e-3, ge=0)
    weight_decay: float = Field(0.03, ge=0)
    save_every: int = Field(500, ge=1)
    validation_steps: int = Field(16, ge=1)
    workers: int = Field(0, ge=0, description="processes that make scenes; a GPU needs a dozen")
    repeats: int = Field(1, ge=1, le=16, description="steps that learn from each batch, if the workers lag behind")
    compile: bool = Field(False, description="torch.compile: faster steps after a slow start")
    cuda_graphs: bool = Field(False, description="replays each step as recorded, in a run on a single GPU")
    cache: UserPath | None = Field(None, description="a folder for decoded pictures")
    seed: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _keeps_what_it_starts_from(self) -> "TrainingConfig":
        if self.rank and self.start_from:
            raise ValueError("rank starts the large layers anew, so it cannot go with start_from")
        if self.teacher and self.architecture.network == PICKER:
            raise ValueError("the picker takes no teacher")
        if self.keep_start and not self.start_from:
            raise ValueError("keep_start needs a model in start_from")
        if self.freeze_batch_norm and not self.start_from:
            raise ValueError("freeze_batch_norm needs a model in start_from")
        if self.architecture.narrow_size and not self.start_from:
            raise ValueError("narrow_size freezes batch norm, so it needs a trained model in start_from")
        return self


def fine_tuning(model: str, clips: Path, output: Path, steps: int) -> TrainingConfig:
    """Gentle, so that a few clips undo little of what the model knows."""
    gentle = {"learning_rate": 1e-4, "backbone_learning_rate": 5e-5, "keep_start": 0.5, "freeze_batch_norm": True}
    run = {"output": output, "steps": steps, "save_every": 100, "validation_steps": 4}
    sources = [{"format": "clips", "path": clips}]
    return TrainingConfig.parse({"start_from": model, "sources": sources, **run, **gentle})


def steps_done(config: TrainingConfig) -> int:
    """As far as the run in its output has been validated."""
    log = config.output / VALIDATION_LOG
    return max(map(int, re.findall(r'"step": (\d+)', log.read_text())), default=0) if log.exists() else 0


def read_config(path: Path) -> TrainingConfig:
    try:
        return TrainingConfig.parse(yaml.safe_load(path.read_bytes()) or {})
    except (yaml.YAMLError, ValueError) as error:
        raise ValueError(f"{path}: {' '.join(str(error).split())}") from None
