import json
import os
import socket
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
import torch
import yaml
from helpers import ROOT, overlap
from safetensors.torch import load_file

from siamhsft_ros import Tracker
from siamhsft_ros.architecture import Architecture
from siamhsft_ros.cli import main
from siamhsft_ros.models.siamhsft import SiamHSFT
from siamhsft_ros.training.config import Source, TrainingConfig, read_config
from siamhsft_ros.training.datasets import read_source
from siamhsft_ros.training.library import Library
from siamhsft_ros.training.losses import Objective
from siamhsft_ros.training.optimiser import Optimiser
from siamhsft_ros.training.pairs import Batches
from siamhsft_ros.training.scenes import SceneMaker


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


def scene_maker(source, size=160):
    source = Source.parse(source)
    return SceneMaker(Library([(source, read_source(source))], None), size)


def test_the_shipped_recipe_is_valid():
    assert read_config(ROOT / "config/train_siamhsft.yaml").architecture == Architecture()


@pytest.mark.parametrize("filmed", [0, 1000])
def test_labels_sit_on_their_objects(stills, tmp_path, filmed):
    cv2.imwrite(str(tmp_path / "stills/images/2.png"), np.zeros((300, 300, 3), np.uint8))
    squares, black = (
        Source.parse(stills | {"filmed": filmed, "backdrop": 0}),
        Source.parse(stills | {"filmed": 0, "pasted": 0}),
    )
    clips = read_source(squares)
    maker, rng = SceneMaker(Library([(squares, clips[:2]), (black, clips[2:])], None), 160), np.random.default_rng(0)
    contrasts = []
    for scene in (maker.make(rng) for _ in range(20)):
        for crop, box in zip(
            scene.crops[scene.visibility[0] > 0.9], scene.boxes[0, scene.visibility[0] > 0.9], strict=True
        ):
            centre = cv2.getRectSubPix(crop, (9, 9), (160 * box[:2]).tolist())
            contrasts.append(abs(centre.mean() - np.median(crop)))
    assert len(contrasts) > 20 and np.mean(np.greater(contrasts, 40)) > 0.85


def test_davis_and_mot_readers(tmp_path):
    mask = np.zeros((60, 80), np.uint8)
    mask[10:30, 20:50] = 255
    for name in ("JPEGImages/480p/a/0.jpg", "Annotations/480p/a/0.png", "seq/img1/1.jpg", "seq/img1/2.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(tmp_path / name), mask)
    (tmp_path / "seq/gt").mkdir()
    (tmp_path / "seq/gt/gt.txt").write_text("2,7,21,11,30,20,1,-1,-1,-1\n1,8,1,1,5,5,0,-1,-1,-1\n")
    davis, mot = (read_source(Source(format=name, path=tmp_path))[0].boxes for name in ("davis", "mot"))
    np.testing.assert_equal(davis, [[[35, 20, 30, 20]]])
    np.testing.assert_equal(mot, [[[np.nan] * 4, [35, 20, 30, 20]]])


def test_the_network_can_overfit_a_few_pairs(clip):
    torch.manual_seed(0)
    network = SiamHSFT(Architecture(crop_size=96, width=32)).to(memory_format=torch.channels_last)
    source = {"format": "clips", "path": clip}
    batch = Batches(scene_maker(source, 96), 2, network.level_grids, (0,))[0]
    objective, optimiser = (
        Objective(network),
        Optimiser(network, TrainingConfig(sources=[source], output=clip, steps=80)),
    )
    for step in range(80):
        loss, figures = objective(batch)
        network.zero_grad()
        loss.backward()
        optimiser.step(step)
    assert figures["iou"] > 0.8


def test_a_killed_run_resumes_to_the_same_weights(stills, tmp_path):
    unbroken, killed = (write_config(tmp_path / name, [stills], steps=12) for name in ("unbroken", "killed"))
    subprocess.run(["siamhsft", "train", unbroken, "--device", "cpu"], check=True)
    with subprocess.Popen(["siamhsft", "train", killed, "--device", "cpu"]) as process:
        while not (tmp_path / "killed/state.safetensors").exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert 0 < load_file(tmp_path / "killed/state.safetensors")["step"] < 12
    subprocess.run(["siamhsft", "train", killed, "--device", "cpu"], check=True)
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("unbroken", "killed")))


def test_fine_tuning_on_video_gives_a_model_that_tracks(clip, drive, tmp_path):
    sources = [{"format": "clips", "path": str(clip)}]
    rates = {"learning_rate": 1e-4, "backbone_learning_rate": 1e-5}
    config = write_config(tmp_path / "run", sources, start_from="siamhsft", pretrained_backbone=True, **rates)
    assert main(["train", config]) == 0
    assert json.loads((tmp_path / "run/validation.jsonl").read_text().splitlines()[-1])["step"] == 6
    tracker = Tracker(tmp_path / "run/model.safetensors", engine="eager")
    tracker.init(*drive[0])
    assert overlap(tracker.update(drive[3][0]).box, drive[3][1]) > 0.6


def test_two_processes_train_together(stills, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    config = write_config(tmp_path / "run", [stills], steps=2)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = [*torchrun, f"--master-port={port}", "-m", "siamhsft_ros", "train", config, "--device", "cpu"]
    subprocess.run(command, check=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    assert len((tmp_path / "run/validation.jsonl").read_text().splitlines()) == 1
