"""The training loop: one process, or several under torchrun."""

import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, distributed
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import AveragedModel
from tqdm import tqdm

from siamhsft_ros.core.checkpoint import find_checkpoint
from siamhsft_ros.core.files import refuse_overwriting, replacing
from siamhsft_ros.core.specs import PICKER
from siamhsft_ros.datasets.clip import LabelledClip
from siamhsft_ros.engines.selection import choose_device
from siamhsft_ros.models.network import Network
from siamhsft_ros.models.weights import load_network, save_network
from siamhsft_ros.training.config import MODEL_FILE, VALIDATION_LOG, Source, TrainingConfig
from siamhsft_ros.training.cuda_graphs import Recorded
from siamhsft_ros.training.distillation import Distillation
from siamhsft_ros.training.divergence import Diverged, StepGuard, all_finite
from siamhsft_ros.training.feed import feed
from siamhsft_ros.training.library import Library
from siamhsft_ros.training.low_rank import multiplied_out
from siamhsft_ros.training.objective import Objective
from siamhsft_ros.training.optimiser import Optimiser
from siamhsft_ros.training.pairs import Batch, Batches
from siamhsft_ros.training.picks import PickBatches, PickObjective, PickScenes
from siamhsft_ros.training.scenes import SceneMaker
from siamhsft_ros.training.sources import read_source
from siamhsft_ros.training.start import blend, starting_network

HELD_OUT_EVERY = 25  # clips
SHOW_EVERY = 10  # steps; reading a figure makes the processor wait for the GPU

Reader = Callable[[Source], list[LabelledClip]]


class Task(NamedTuple):
    scenes: type[SceneMaker]
    batches: type[Batches]
    objective: type[Objective]


def _task_of(network: Network) -> Task:
    if network.architecture.network == PICKER:
        return Task(PickScenes, PickBatches, PickObjective)
    return Task(SceneMaker, Batches, Objective)


def _make_batches(config: TrainingConfig, network: Network, rank: int, read: Reader) -> tuple[Batches, Batches]:
    """For training and for validation. A source too small to spare a clip serves both."""
    training, validation = [], []
    for source in config.sources:
        clips = read(source)
        held_out = clips[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY]
        training.append((source, [clip for number, clip in enumerate(clips, 1) if number % HELD_OUT_EVERY]))
        validation.append((source, held_out or clips))

    def batches(sources: Any, seed: tuple[int, ...]) -> Batches:
        architecture, layout, task = network.architecture, network.layout, _task_of(network)
        maker = task.scenes(Library(sources, config.cache), architecture.crop_size, layout.reach)
        return task.batches(maker, config.scenes_per_step, layout, network.level_grids, seed, architecture.narrow_size)

    return batches(training, (1, config.seed, rank)), batches(validation, (0,))


class Trainer:
    def __init__(
        self, config: TrainingConfig, device: str, read: Reader | None = None, model_file: Path | None = None
    ) -> None:
        self._config = config
        self._state_file = config.output / "state.safetensors"
        self.model_file = model_file or config.output / MODEL_FILE
        refuse_overwriting([self.model_file], [find_checkpoint(m) for m in (config.start_from, config.teacher) if m])
        self._device = torch.device(choose_device(device))
        self._rank = int(os.environ.get("RANK", 0))
        if self._device.type == "cuda":
            self._device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", self._device.index or 0)))
            torch.cuda.set_device(self._device)
        self._network = starting_network(config)
        self._start = multiplied_out(self._network) if config.keep_start else None
        teacher = load_network(find_checkpoint(config.teacher)) if config.teacher else None
        self._make_objective = _task_of(self._network).objective
        self._objective = self._make_objective(self._network, Distillation(teacher, self._network) if teacher else None)
        self._objective.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # A short run must not be averaged with its random start.
        self._decay = min(1 - 20 / max(config.steps, 20), 0.998)
        self._average = AveragedModel(self._network)
        self._optimiser = Optimiser(self._objective, config)
        self._step = self._resume() if self._state_file.exists() else 0
        read = read or partial(read_source, quiet=self._rank > 0)
        self._training, self._validation = _make_batches(config, self._network, self._rank, read)

    def run(self) -> None:
        config = self._config
        cv2.setNumThreads(1)
        self._network.train()
        if config.pretrained_backbone:
            self._network.backbone.early_layers().eval()
        if config.freeze_batch_norm or self._network.architecture.narrow_size:
            # Narrow crops are mostly target, so their statistics differ; yet in use both sizes get the same.
            self._network.eval()
        objective: Any = self._objective
        if config.compile:
            objective.compile(dynamic=False)
        if distributed.is_torchelastic_launched():
            distributed.init_process_group("nccl" if self._device.type == "cuda" else "gloo")
            objective = DistributedDataParallel(objective, broadcast_buffers=False)
        find_gradient: Callable[..., Any] = partial(self._find_gradient, objective)
        descend: Callable[..., Any] = self._descend
        if config.cuda_graphs and self._device.type == "cuda" and not distributed.is_initialized():
            torch.backends.cudnn.benchmark = True
            find_gradient, descend = Recorded(find_gradient), Recorded(descend)
        batches = feed(self._training, range(self._step, config.steps), config.repeats, config.workers, self._device)
        progress = tqdm(batches, "training", config.steps, initial=self._step, unit="step", disable=self._rank > 0)
        guard = StepGuard(self._network)
        for batch in progress:
            gradient_norm, figures = find_gradient(batch)
            if guard.admits(self._step + 1, gradient_norm):
                descend(torch.tensor(self._optimiser.share_at(self._step), device=self._device))
            self._step += 1
            if self._step % SHOW_EVERY == 0:
                progress.set_postfix({name: f"{value:.3f}" for name, value in figures.items()}, refresh=False)
            if self._rank == 0 and (self._step % config.save_every == 0 or self._step == config.steps):
                line = self._validate()  # first, so that a broken network replaces no good one
                self._save()
                with (config.output / VALIDATION_LOG).open("a") as log:
                    print(line, file=log)
                progress.write(line)
        if distributed.is_initialized():
            distributed.destroy_process_group()

    def _find_gradient(self, objective: Any, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """Gives its norm, and figures to report."""
        self._objective.zero_grad()
        with self._mixed_precision():
            loss, figures = objective(batch)
        loss.backward()
        return torch.nn.utils.clip_grad_norm_(self._objective.parameters(), 5.0, foreach=True), figures

    def _descend(self, share: Tensor) -> None:
        self._optimiser.step(share)
        blend(self._averaged_network(), self._network, 1 - self._decay)

    def _mixed_precision(self) -> torch.autocast:
        """bf16 where the hardware has it; emulated, it is slower than full precision."""
        on_gpu = self._device.type == "cuda"
        native = torch.cuda.is_bf16_supported(False) if on_gpu else torch.cpu._is_avx512_bf16_supported()
        return torch.autocast(self._device.type, torch.bfloat16, enabled=native, cache_enabled=False)

    @torch.no_grad()
    def _validate(self) -> str:
        objective = self._make_objective(self._averaged_network()).to(self._device)
        with self._mixed_precision():
            runs = [objective(self._validation[n].to(self._device))[1] for n in range(self._config.validation_steps)]
        if not (runs := [run for run in runs if run["loss"].isfinite()]):
            raise Diverged(self._step, "the validation loss is not finite")
        means = {name: round(sum(run[name].item() for run in runs) / len(runs), 4) for name in runs[0]}
        return json.dumps({"step": self._step, **means})

    def _averaged_network(self) -> Network:
        assert isinstance(self._average.module, Network)
        return self._average.module.eval()

    def _stateful_parts(self) -> dict[str, Any]:
        parts = {"network/": self._network, "average/": self._average, "optimiser/": self._optimiser}
        distillation = self._objective.distillation
        return parts | ({"readouts/": distillation.readouts} if distillation else {})

    def _save(self) -> None:
        network = multiplied_out(self._averaged_network())
        if self._start:
            blend(network, self._start, self._config.keep_start)
        state = {
            prefix + name: tensor.cpu().contiguous()
            for prefix, part in self._stateful_parts().items()
            for name, tensor in part.state_dict().items()
        }
        as_stored = (tensor.half() for tensor in network.state_dict().values() if tensor.is_floating_point())
        if not (all_finite(state.values()) and all_finite(as_stored)):
            raise Diverged(self._step, "its weights overflow")
        save_network(network, self.model_file)
        with replacing(self._state_file) as scratch:
            scratch.write_bytes(save({**state, "step": torch.tensor(self._step)}))

    def _resume(self) -> int:
        try:
            state = load_file(self._state_file)
            for prefix, part in self._stateful_parts().items():
                part.load_state_dict({k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)})
        except (SafetensorError, RuntimeError, KeyError):
            raise ValueError(f"{self._state_file} is damaged or from another recipe; use a new output") from None
        return int(state["step"])


def train(config: TrainingConfig, device: str) -> Path:
    """Trains, or resumes what `config.output` holds. Returns the checkpoint's path."""
    trainer = Trainer(config, device)
    trainer.run()
    return trainer.model_file
