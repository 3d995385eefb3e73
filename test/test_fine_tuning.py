import json
import os
import stat
from functools import partial

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from siamhsft_ros import Tracker
from siamhsft_ros.core.checkpoint import find_checkpoint
from siamhsft_ros.datasets.sequences import Sequence, find_sequences
from siamhsft_ros.training import divergence, fine_tuning, own_clips
from siamhsft_ros.training.config import Source, TrainingConfig, read_config
from siamhsft_ros.training.config import fine_tuning as fine_tuning_config
from siamhsft_ros.training.library import Library
from siamhsft_ros.training.loop import Trainer
from siamhsft_ros.training.objective import Objective
from siamhsft_ros.training.optimiser import Optimiser
from siamhsft_ros.training.own_clips import hold_back, unpack, visible_frames

QUICK = {"scenes_per_step": 2, "validation_steps": 1}


def labelled(name, frames):
    return Sequence(name=name, footage=None, truth=np.ones((frames, 4)))


@pytest.fixture(scope="module")
def unpacked(_clip):
    return unpack(find_sequences(_clip))


@pytest.mark.parametrize(("count", "held"), [(2, "1"), (4, "3"), (9, "048")])
def test_every_fourth_clip_is_held_back_and_not_taught(count, held):
    taught, held_back = (
        {clip.name for clip in part} for part in hold_back([labelled(str(n), 8) for n in range(count)])
    )
    assert held_back == set(held) and taught == set(map(str, range(count))) - held_back


def test_a_lone_clip_gives_up_its_last_quarter():
    (taught,), (held_back,) = hold_back([labelled("lone", 40), labelled("unlabelled", 0)])
    assert len(taught.truth) == 30 and visible_frames(held_back).tolist() == list(range(30, 40))
    with pytest.raises(ValueError, match="too little is labelled"):
        hold_back([labelled("lone", 31)])


def test_long_footage_is_thinned_out_with_its_labels(clip, drive, monkeypatch):
    monkeypatch.setattr(own_clips, "MOST_PICTURES", 20)
    (thinned,) = unpack([own_clips.starting_at(find_sequences(clip)[0], 5)])
    assert (thinned.boxes.shape[1], thinned.fps) == (19, 10)
    assert np.argmin([np.abs(thinned.picture(4) - frame.astype(int)).mean() for frame, _ in drive[14:21]]) == 17 - 14
    assert thinned.boxes[0, 4, 0] == pytest.approx(drive[17][1][0] + drive[17][1][2] / 2, abs=0.01)


@pytest.mark.parametrize(
    ("success", "wrong_lock", "kept"),
    [(0.7, 0.02, "after"), (0.605, 0.02, "before"), (0.5, 0, "before"), (0.9, 0.05, "before")],
)
def test_the_tuned_model_must_gain_without_more_wrong_locks(success, wrong_lock, kept):
    before, after = {"success": 0.6, "wrong_lock": 0.02}, {"success": success, "wrong_lock": wrong_lock}
    assert fine_tuning.choose({"before": before, "after": after}) == kept


def test_a_harmful_run_is_reported_and_leaves_the_model_that_it_started_from(clip, tmp_path, monkeypatch):
    monkeypatch.setattr(fine_tuning, "Tracker", partial(Tracker, engine="eager"))
    monkeypatch.setattr(fine_tuning, "STARTS", [0])
    harmful = {"learning_rate": 0.05, "backbone_learning_rate": 0.01, "keep_start": 0}
    config = fine_tuning_config("siamhsft", clip, output := tmp_path / "run", 2).model_copy(update=QUICK | harmful)
    said, report = fine_tuning.fine_tune(config, "cpu"), json.loads((output / "report.json").read_text())
    before, after = (report["measures"][name]["success"] for name in ("before", "after"))
    assert before > 0.7 > after and f"{before:.3f}" in said and f"{after:.3f}" in said and "not clearly" in said
    assert report["held_back"] == ["red car from frame 45"]
    assert (output / "model.safetensors").read_bytes() == find_checkpoint("siamhsft").read_bytes()
    os.umask(mask := os.umask(0))
    assert {stat.S_IMODE(file.stat().st_mode) for file in output.iterdir()} == {0o666 & ~mask}
    with pytest.raises(ValueError, match="holds a run of 2 steps"):
        fine_tuning.fine_tune(config, "cpu")


@pytest.fixture
def run(unpacked, tmp_path):
    """Trains a small network from scratch, so that batch norm learns."""

    def run(steps):
        small = {"architecture": {"crop_size": 96, "width": 32}, "pretrained_backbone": False, "save_every": 2}
        sources = [{"format": "clips", "path": tmp_path}]
        config = TrainingConfig.parse({"sources": sources, "output": tmp_path, "steps": steps, **small, **QUICK})
        Trainer(config, "cpu", lambda _: unpacked).run()

    return run


def poison(monkeypatch, steps):
    """The first layer of these training steps gives NaN, as after an overflow."""
    forward, remaining = Objective.forward, list(steps)

    def poisoned(self, batch):
        bad = self.network.training and remaining.pop(0)
        return forward(self, batch._replace(crops=batch.crops * torch.nan) if bad else batch)

    monkeypatch.setattr(Objective, "forward", poisoned)


def test_a_step_that_is_not_finite_leaves_no_trace(run, tmp_path, monkeypatch, caplog):
    poison(monkeypatch, [True, False])
    run(2)
    for name in ("model", "state"):
        assert all(tensor.isfinite().all() for tensor in load_file(tmp_path / f"{name}.safetensors").values())
    assert "Skipping step 1" in caplog.text


@pytest.mark.parametrize("fault", ["bad steps", "huge weights"])
def test_a_run_that_diverges_stops_and_keeps_its_files(fault, run, tmp_path, monkeypatch):
    run(1)
    saved = {file: file.read_bytes() for file in tmp_path.iterdir()}
    if fault == "bad steps":
        monkeypatch.setattr(divergence, "MOST_BAD_STEPS", 1)
        poison(monkeypatch, [True])
    else:
        monkeypatch.setattr(Optimiser, "step", lambda self, _: self._matrices[-1][1].fill_(1e5))
    with pytest.raises(ValueError, match="diverged by step 2"):
        run(2)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == saved


@pytest.mark.parametrize("length", [0, 60, 5000])
def test_a_cached_picture_that_was_cut_short_is_decoded_again(length, unpacked, tmp_path):
    library = Library([(Source(format="clips", path=tmp_path), unpacked)], tmp_path)
    library.picture(unpacked[0], 3)
    os.truncate(next(tmp_path.glob("*.npy")), length)
    np.testing.assert_array_equal(library.picture(unpacked[0], 3), unpacked[0].picture(3))


def test_a_config_may_name_the_home_folder_and_an_empty_one_is_told_what_it_lacks(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (file := tmp_path / "run.yaml").write_text("output: ~/run\nsources: [{format: clips, path: ~/clips}]")
    config = read_config(file)
    assert (config.output, config.sources[0].path) == (tmp_path / "run", tmp_path / "clips")
    file.write_text("")
    with pytest.raises(ValueError, match="sources: Field required; output: Field required"):
        read_config(file)
