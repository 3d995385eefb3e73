import json
import math
import os
import shutil
import socket
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
import yaml
from helpers import MODELS, ROOT, overlap, random_inputs
from safetensors.torch import load_file

from siamhsft_ros import Tracker
from siamhsft_ros.cli import main
from siamhsft_ros.core.architecture import Architecture
from siamhsft_ros.core.checkpoint import find_checkpoint, read_architecture
from siamhsft_ros.core.specs import PICKER
from siamhsft_ros.models.weights import build_network, load_network
from siamhsft_ros.training.config import Source, TrainingConfig, fine_tuning, read_config
from siamhsft_ros.training.creatures import Creature
from siamhsft_ros.training.distillation import Distillation
from siamhsft_ros.training.library import Library
from siamhsft_ros.training.low_rank import factorise, multiplied_out
from siamhsft_ros.training.muon import Muon
from siamhsft_ros.training.objective import Objective
from siamhsft_ros.training.optimiser import Optimiser, falling_in_log_space
from siamhsft_ros.training.pairs import PAIRS_PER_SCENE, Batches
from siamhsft_ros.training.picks import FITTING, PickBatches, PickScenes
from siamhsft_ros.training.scenes import SceneMaker
from siamhsft_ros.training.sources import read_source
from siamhsft_ros.training.start import starting_network

SMALL = {
    "siamhsft": {"crop_size": 96, "width": 32},
    "siamhsft-alexnet": {"crop_size": 175, "width": 24},
    "siamadn": {"crop_size": 143, "width": 32},
}


@pytest.fixture
def stills(tmp_path):
    """COCO stills, each with one white square on black."""
    (tmp_path / "stills/images").mkdir(parents=True)
    labels = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "square"}]}
    for number in range(3):
        image = np.zeros((300, 300, 3), np.uint8)
        image[100:150, 120:170] = 255
        cv2.imwrite(str(tmp_path / f"stills/images/{number}.png"), image)
        labels["images"].append({"id": number, "file_name": f"{number}.png", "width": 300, "height": 300})
        outline = [[120, 100, 170, 100, 170, 150, 120, 150]]
        labels["annotations"].append(
            {"image_id": number, "category_id": 1, "bbox": [120, 100, 50, 50], "segmentation": outline}
        )
    (tmp_path / "stills/annotations.json").write_text(json.dumps(labels))
    return {"format": "coco", "path": str(tmp_path / "stills"), "pasted": 1, "backdrop": 1}


def write_config(folder, sources, **changes):
    small = {"steps": 6, "scenes_per_step": 2, "save_every": 2, "validation_steps": 1, "pretrained_backbone": False}
    folder.mkdir()
    (folder / "train.yaml").write_text(yaml.safe_dump({"output": str(folder), "sources": sources, **small, **changes}))
    return str(folder / "train.yaml")


def first_batch(network, source, scenes=2):
    source = Source.parse(source)
    library = Library([(source, read_source(source))], None)
    maker = SceneMaker(library, network.architecture.crop_size, network.layout.reach)
    return Batches(maker, scenes, network.layout, network.level_grids, (0,), network.architecture.narrow_size)[0]


def small_network(model):
    torch.manual_seed(0)
    return build_network(Architecture(network=model, **SMALL[model])).to(memory_format=torch.channels_last)


@pytest.mark.parametrize("model", [*MODELS, PICKER])
def test_each_shipped_model_has_a_valid_recipe(model):
    config = read_config(ROOT / f"config/train_{model.replace('-', '_')}.yaml")
    assert config.architecture == Architecture(network=model)


def test_the_second_recipe_gives_the_default_model_its_shape():
    config = read_config(ROOT / "config/train_siamhsft_field.yaml")
    assert config.architecture == read_architecture(find_checkpoint("siamhsft"))
    with pytest.raises(ValueError, match="needs a trained model"):
        TrainingConfig.parse(config.model_dump() | {"start_from": None, "keep_start": 0})


def test_the_low_light_recipe_gives_that_model_its_shape():
    config = read_config(ROOT / "config/train_siamhsft_lowlight.yaml").model_copy(update={"start_from": "siamhsft"})
    assert starting_network(config).architecture == read_architecture(find_checkpoint("siamhsft-lowlight"))


def test_keep_start_blends_the_result_with_the_model_that_it_started_from(stills, tmp_path):
    start, changes = load_file(find_checkpoint("siamhsft"))["head.branches.weight"].float(), []
    for share in (0, 0.75):
        folder = tmp_path / str(share)
        assert main(["train", write_config(folder, [stills], steps=2, start_from="siamhsft", keep_start=share)]) == 0
        changes.append((load_file(folder / "model.safetensors")["head.branches.weight"] - start).abs().mean())
    assert changes[1] / changes[0] == pytest.approx(0.25, abs=0.03)


def test_refinement_blocks_are_added_without_changing_what_a_model_gives():
    config = fine_tuning(PICKER, Path(), Path(), 1)
    start = load_network(find_checkpoint(PICKER))
    blocks = start.architecture.refinement_blocks + 2
    grown = starting_network(config.model_copy(update={"architecture": Architecture(refinement_blocks=blocks)})).eval()
    inputs = [torch.from_numpy(array) for array in random_inputs(start.architecture)]
    assert len(grown.refinement) == blocks
    torch.testing.assert_close(grown(*inputs), start(*inputs))


def test_a_creature_keeps_its_colours_while_its_shape_changes(scene):
    rng = np.random.default_rng(0)
    for _ in range(20):
        creature = Creature.random(scene.ground, rng)
        first, second = creature.sprite(rng), creature.sprite(rng)
        colours = [cv2.mean(sprite, (sprite[..., 3] > 127).view(np.uint8))[:3] for sprite in (first, second)]
        assert not np.array_equal(first[..., 3], second[..., 3]) and math.dist(*colours) < 70
        assert all(edge.any() for alpha in (first[..., 3], first[..., 3].T) for edge in (alpha[0], alpha[-1]))


@pytest.fixture
def cutouts(tmp_path):
    """One car, whose two views are a wide bar and a tall one in transparent margins."""
    (folder := tmp_path / "cutouts/car/red one").mkdir(parents=True)
    for name, (width, height) in {"side": (90, 30), "front": (30, 60)}.items():
        picture = np.zeros((100, 120, 4), np.uint8)
        picture[10 : 10 + height, 20 : 20 + width] = (0, 0, 200, 255)
        cv2.imwrite(str(folder / f"{name}.png"), picture)
    return Source(format="cutouts", path=tmp_path / "cutouts", filmed=0, pasted=1)


def test_a_cut_out_is_shown_from_its_different_sides(cutouts, stills):
    (car,), backdrops = read_source(cutouts), Source.parse(stills | {"filmed": 0, "pasted": 0})
    assert car.categories == ["car"] and car.boxes.tolist() == [[[35, 40, 30, 60], [65, 25, 90, 30]]]
    maker = SceneMaker(Library([(cutouts, [car]), (backdrops, read_source(backdrops))], None), 160, 0.42)
    rng = np.random.default_rng(0)
    sizes = np.array([maker.make(rng).boxes[0, :, 2:] for _ in range(80)])
    turns = np.abs(np.diff(np.log(sizes[..., 0] / sizes[..., 1]))) > 1
    assert turns[:, 0].mean() > 2 * turns[:, 1].mean() > 0  # far more often between the first two crops


def test_a_cut_out_without_transparency_is_refused(cutouts):
    cv2.imwrite(str(cutouts.path / "car/red one/photo.jpg"), np.zeros((50, 50, 3), np.uint8))
    with pytest.raises(ValueError, match="photo.jpg has no alpha channel"):
        read_source(cutouts)


def test_a_source_can_state_the_rate_that_it_was_thinned_to(clip):
    assert read_source(Source(format="clips", path=clip, fps=5))[0].fps == 5


def test_a_drifted_box_fills_its_crop_as_a_right_one_would(stills):
    source, rng = Source.parse(stills | {"pasted": 0}), np.random.default_rng(0)
    maker = SceneMaker(Library([(source, read_source(source))], None), 160, 0.42)
    drifted = [scene for scene in (maker.make(rng) for _ in range(100)) if abs(scene.drift) > 0.25]
    believed = [np.log(4 * np.sqrt(scene.boxes[0, 1:, 2:].prod(1))) + scene.drift for scene in drifted]
    assert len(drifted) > 5 and np.nanmean(np.abs(believed)) < 0.1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("optimiser", ["muon", "sgd"])
def test_recorded_steps_learn_what_plain_ones_do(optimiser, stills, tmp_path):
    start, changes = load_file(find_checkpoint("siamhsft"))["head.branches.weight"].float(), []
    recipe = {"steps": 20, "save_every": 10, "start_from": "siamhsft", "optimiser": optimiser, "learning_rate": 1e-3}
    for name in ("recorded", "plain"):
        config = write_config(tmp_path / name, [stills], cuda_graphs=name == "recorded", **recipe)
        assert main(["train", config, "--device", "cuda"]) == 0
        changes.append(load_file(tmp_path / name / "state.safetensors")["network/head.branches.weight"] - start)
    assert (changes[0] - changes[1]).norm() < 0.3 * changes[1].norm()


def test_narrow_crops_are_labelled_as_the_network_sees_them(clip):
    network = load_network(find_checkpoint("siamhsft"))
    with torch.no_grad():
        figures = Objective(network)(first_batch(network, {"format": "clips", "path": clip}, scenes=8))[1]
    assert figures["narrow_iou"] > 0.7


def test_a_click_must_find_only_an_object_that_fits_its_crop(stills):
    network, source = load_network(find_checkpoint(PICKER)), Source.parse(stills)
    maker = PickScenes(Library([(source, read_source(source))], None), 160, network.layout.reach)
    batch = PickBatches(maker, 12, network.layout, network.level_grids, (0,))[0]
    clicks = len(batch.crops)
    scales, present = 4 * batch.truth[:clicks, 2:].prod(1).sqrt(), batch.present[:clicks]
    assert scales.max() > FITTING[1] > scales[present].max() and scales.min() < FITTING[0] < scales[present].min()
    assert batch.present[clicks:].all()


def test_the_picker_trains_from_the_default_model(stills, tmp_path):
    config = write_config(tmp_path / "run", [stills], steps=2, start_from="siamhsft", architecture={"network": PICKER})
    assert main(["train", config, "--device", "cpu"]) == 0
    assert read_architecture(tmp_path / "run/model.safetensors") == read_architecture(find_checkpoint(PICKER))


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="this torch has no Muon")
def test_muon_steps_as_pytorchs_does():
    torch.manual_seed(0)
    ours, theirs = torch.zeros(48, 32), torch.zeros(48, 32)
    reference = torch.optim.Muon([theirs], 0.01, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    muon = Muon([{"params": [ours], "lr": 0.01}], weight_decay=0.1)
    for _ in range(4):
        ours.grad = theirs.grad = torch.randn(48, 32)
        muon.step()
        reference.step()
    assert (ours - theirs).norm() < 0.05 * theirs.norm()


def test_the_papers_recipe():
    config = read_config(ROOT / "config/train_paper.yaml")
    assert (config.optimiser, config.scenes_per_step * PAIRS_PER_SCENE, config.weight_decay) == ("sgd", 220, 1e-4)
    rates = config.learning_rate * np.array([falling_in_log_space(step, config.steps) for step in range(config.steps)])
    assert (rates[0], rates.max(), rates[-1]) == pytest.approx((5e-4, 1e-2, 1e-4))
    assert np.ptp(np.diff(np.log(rates[rates.argmax() :]))) < 1e-9


@pytest.mark.parametrize("filmed", [0, 1000])
def test_labels_sit_on_their_objects(stills, tmp_path, filmed):
    cv2.imwrite(str(tmp_path / "stills/images/2.png"), np.zeros((300, 300, 3), np.uint8))
    squares, black = (
        Source.parse(stills | {"filmed": filmed, "backdrop": 0}),
        Source.parse(stills | {"filmed": 0, "pasted": 0}),
    )
    clips = read_source(squares)
    maker = SceneMaker(Library([(squares, clips[:2]), (black, clips[2:])], None), 160, 0.42)
    rng = np.random.default_rng(0)
    contrasts = []
    for scene in (maker.make(rng) for _ in range(20)):
        for crop, box in zip(
            scene.crops[scene.visibility[0] > 0.9], scene.boxes[0, scene.visibility[0] > 0.9], strict=True
        ):
            centre = cv2.getRectSubPix(crop, (9, 9), (160 * box[:2]).tolist())
            contrasts.append(abs(centre.mean() - np.median(crop)))
    assert len(contrasts) > 20 and np.mean(np.greater(contrasts, 40)) > 0.85


def test_the_target_of_a_users_clips_is_never_shown_as_a_stranger(clip):
    shutil.copytree(clip, clip.with_name("the same car again"))
    network = small_network("siamhsft")
    batch = first_batch(network, {"format": "clips", "path": clip.parent}, scenes=8)
    centres = (batch.weights[0].mean(2) @ torch.tensor(network.layout.cell_places(network.level_grids[0])))[:, 0]
    targets = {
        int(crop): box for crop, box in zip(batch.searched[batch.present], batch.truth[batch.present], strict=True)
    }
    strangers = [n for n in batch.stranger[:, 0].nonzero()[:, 0] if int(batch.sampled[n, 0]) in targets]
    assert len(strangers) > 5
    for pair in strangers:
        box = targets[int(batch.sampled[pair, 0])]
        assert ((centres[pair] - box[:2]).abs() > box[2:] / 2).any()


@pytest.mark.parametrize("model", MODELS)
def test_the_loss_reaches_every_parameter(model, stills):
    network = small_network(model)
    objective = Objective(network, Distillation(load_network(find_checkpoint("siamhsft")), network))
    objective(first_batch(network, stills))[0].backward()
    learning = {name: p.grad for name, p in objective.named_parameters() if p.requires_grad}
    assert [name for name, gradient in learning.items() if gradient is None or not gradient.isfinite().all()] == []
    assert not any("teacher" in name for name in learning)


@pytest.mark.parametrize("model", MODELS)
def test_each_network_can_overfit_a_few_pairs(model, clip):
    network, source = small_network(model), {"format": "clips", "path": clip}
    factorise(network, 32)
    batch, objective = first_batch(network, source), Objective(network.to(memory_format=torch.channels_last))
    optimiser = Optimiser(network, TrainingConfig(sources=[source], output=clip, steps=80))
    for step in range(80):
        loss, figures = objective(batch)
        network.zero_grad()
        loss.backward()
        optimiser.step(optimiser.share_at(step))
    assert figures["iou"] > 0.8


@torch.no_grad()
def test_thin_factors_multiply_out_to_the_same_function_in_the_full_network():
    thin, full = small_network("siamhsft-alexnet").eval(), small_network("siamhsft-alexnet").eval()
    factorise(thin, 32)
    assert sum(p.numel() for p in thin.parameters()) < sum(p.numel() for p in full.parameters()) / 4
    full.load_state_dict(multiplied_out(thin).state_dict())
    inputs = list(map(torch.from_numpy, random_inputs(full.architecture)))
    torch.testing.assert_close(full(*inputs), thin(*inputs), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(
    "recipe",
    [
        {},
        {
            "architecture": {"network": "siamadn", **SMALL["siamadn"]},
            "optimiser": "sgd",
            "teacher": "siamhsft",
            "rank": 16,
        },
    ],
    ids=["default", "sgd with teacher and rank"],
)
def test_a_killed_run_resumes_to_the_same_weights(stills, tmp_path, recipe):
    unbroken, killed = (write_config(tmp_path / name, [stills], steps=12, **recipe) for name in ("unbroken", "killed"))
    subprocess.run(["siamhsft", "train", unbroken, "--device", "cpu"], check=True)
    with subprocess.Popen(["siamhsft", "train", killed, "--device", "cpu"]) as process:
        while not (tmp_path / "killed/state.safetensors").exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert 0 < load_file(tmp_path / "killed/state.safetensors")["step"] < 12
    subprocess.run(["siamhsft", "train", killed, "--device", "cpu"], check=True)
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("unbroken", "killed")))


@pytest.mark.parametrize("model", ["siamhsft", "siamadn"])  # exporting AlexNet anew takes minutes
def test_fine_tuning_on_video_gives_a_model_that_tracks(model, clip, drive, tmp_path, monkeypatch):
    quick = {"scenes_per_step": 2, "validation_steps": 1}
    monkeypatch.setattr(
        "siamhsft_ros.training.config.fine_tuning", lambda *given: fine_tuning(*given).model_copy(update=quick)
    )
    monkeypatch.setattr("siamhsft_ros.training.fine_tuning.Tracker", partial(Tracker, engine="eager"))
    monkeypatch.setattr("siamhsft_ros.training.fine_tuning.STARTS", [2 / 3])
    command = ["finetune", str(clip), str(tmp_path / "run"), "--model", model, "--steps", "3"]
    assert (main(command), main(command)) == (0, 1)  # a finished run is not reported as new
    assert json.loads((tmp_path / "run/validation.jsonl").read_text().splitlines()[-1])["step"] == 3
    assert read_architecture(tmp_path / "run/model.safetensors").network == model
    tracker = Tracker(tmp_path / "run/model.safetensors", engine="eager")
    tracker.init(*drive[0])
    assert overlap(tracker.update(drive[3][0]).box, drive[3][1]) > 0.6


@pytest.mark.parametrize("model", ["siamhsft", "siamadn"])
def test_two_processes_train_together(model, stills, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    recipe = {"architecture": {"network": model, **SMALL[model]}, "teacher": "siamhsft"}
    config = write_config(tmp_path / "run", [stills], steps=2, **recipe)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = [*torchrun, f"--master-port={port}", "-m", "siamhsft_ros", "train", config, "--device", "cpu"]
    subprocess.run(command, check=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    assert len((tmp_path / "run/validation.jsonl").read_text().splitlines()) == 1
