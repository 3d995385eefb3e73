import json
import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from helpers import SHARED, overlap

from siamhsft_ros import Result, State
from siamhsft_ros.cli import main
from siamhsft_ros.datasets.ground_truth import read_boxes
from siamhsft_ros.datasets.sequences import find_sequences
from siamhsft_ros.evaluation.conditions import CONDITIONS
from siamhsft_ros.evaluation.field import starts_of
from siamhsft_ros.evaluation.metrics import Run
from siamhsft_ros.evaluation.protocols import cutaway
from siamhsft_ros.media.footage import Footage, writing_video

BOX = "1,2,3,4\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def pictures(folder, count, pattern="{:06}.jpg"):
    """Each is as bright as its number, modulo 200."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, count + 1):
        cv2.imwrite(str(folder / pattern.format(number)), np.full((8, 8, 3), number % 200, np.uint8))


def found(root):
    return {s.name: ([int(f[0, 0, 0]) for f in s.frames()], set(s.attributes)) for s in find_sequences(root)}


def test_curves_equal_the_got10k_toolkit():
    from got10k.experiments import ExperimentOTB
    from got10k.utils.metrics import center_error, rect_iou

    rng = np.random.default_rng(0)
    truth = rng.uniform(20, 100, (400, 4))
    boxes = np.abs(truth + rng.normal(0, 15, truth.shape))
    toolkit = SimpleNamespace(nbins_iou=21, nbins_ce=51)
    success, precision = ExperimentOTB._calc_curves(toolkit, rect_iou(boxes, truth), center_error(boxes, truth))
    run = Run(boxes, np.ones(400, bool), truth)
    assert run.success_curve() == pytest.approx(success)
    assert run.precision_curve() == pytest.approx(precision)


def test_wrong_lock_and_held():
    on, off, absent = [0, 0, 10, 10], [50, 50, 10, 10], [np.nan] * 4
    run = Run(np.array([on, on, off, on, on]), np.array([1, 0, 1, 1, 0], bool), np.array([on, on, on, absent, absent]))
    assert (run.measures()["wrong_lock"], run.measures()["held"]) == (2 / 3, 1 / 3)


def test_the_cutaway_tells_a_stubborn_tracker_from_ours(tracker, drive, scene):
    frames, truth = [frame for frame, _ in drive], np.array([box for _, box in drive])
    elsewhere = [scene.render(0, np.array([1500, 1000]))[0]] * 20
    stubborn = SimpleNamespace(init=lambda *_: None, update=lambda *_: Result(drive[0][1], 1, State.TRACKING))
    assert cutaway(stubborn, frames, truth, 30, elsewhere) == {"quiet": 0, "found": 0}
    assert cutaway(tracker, frames, truth, 30, elsewhere) == {"quiet": 1, "found": 1}


@pytest.mark.parametrize(
    "text",
    [
        "1,2,3.5,4\nNaN,NaN,NaN,NaN\n",
        "1\t2\t3.5\t4\r\nnan\tnan\tnan\tnan",
        "\ufeff1 2  3.5 4\n\n0 0 0 0\n\n",
        '"1", "2", "3.5", "4",\r1;2;-1;-1\r',
    ],
)
def test_ground_truth_as_people_save_it(tmp_path, text):
    np.testing.assert_equal(read_boxes(write(tmp_path / "gt.txt", text)), [[1, 2, 3.5, 4], [np.nan] * 4])


@pytest.mark.parametrize(
    ("text", "reason"),
    [("", "no boxes"), (BOX + "1,2,3\n", "line 2"), ("1,5;2;3;4", "decimal points"), ("My car\n" + BOX, "line 1")],
)
def test_ambiguous_ground_truth_is_refused(tmp_path, text, reason):
    with pytest.raises(ValueError, match=reason):
        read_boxes(write(tmp_path / "gt.txt", text))


@pytest.mark.parametrize("name", ["UAV123", "UAV123_10fps"])
def test_uav123_and_uav20l(tmp_path, name):
    pictures(tmp_path / "data_seq" / name / "bird1", 6)
    entry = "struct('name','{}','path','.\\data_seq\\UAV123\\bird1\\','startFrame',{},'endFrame',{},'nz',6),...\n"
    write(tmp_path / "configSeqs.m", entry.format("bird1", 1, 6) + entry.format("bird1_2", 4, 5))
    write(tmp_path / "anno" / name / "bird1_2.txt", BOX * 2)
    write(tmp_path / "anno" / name / "att" / "bird1_2.txt", "1,0,0,1,0,0,0,0,0,0,0,0")
    write(tmp_path / "anno/UAV20L/bird1.txt", BOX * 6)
    assert found(tmp_path) == {"bird1_2": ([4, 5], {"SV", "FM"})}
    assert found(tmp_path / "anno/UAV20L") == {"bird1": ([1, 2, 3, 4, 5, 6], set())}


def test_uavdt(tmp_path):
    pictures(tmp_path / "UAV-benchmark-S/S0101", 2, "img{:06}.jpg")
    write(tmp_path / "UAV-benchmark-SOT_v1.0/anno/S0101_gt.txt", BOX * 2)
    write(tmp_path / "UAV-benchmark-SOT_v1.0/anno/att/S0101_att.txt", "1,0,0,0,0,0,0,0,0")
    assert found(tmp_path) == {"S0101": ([1, 2], {"flag 1"})}


def test_otb_and_dtb70(tmp_path):
    for name, count in (("David", 301), ("Human4", 1), ("Animal1", 2)):
        pictures(tmp_path / name / "img", count, "{:04}.jpg")
    write(tmp_path / "David/groundtruth_rect.txt", BOX * 2)
    write(tmp_path / "Human4/groundtruth_rect.1.txt", "")
    write(tmp_path / "Human4/groundtruth_rect.2.txt", BOX)
    write(tmp_path / "Animal1/groundtruth_rect.txt", BOX * 2)
    assert {name: frames for name, (frames, _) in found(tmp_path).items()} == {
        "David": [100, 101],
        "Human4-2": [1],
        "Animal1": [1, 2],
    }


@pytest.mark.parametrize(
    ("folder", "images", "flags", "text"),
    [("cat/cat-1", "img", "out_of_view.txt", "0,1,0"), ("val/GOT-10k_Val_000001", ".", "absence.label", "0\n1\n0\n")],
)
def test_lasot_and_got10k_mark_absence(tmp_path, folder, images, flags, text):
    pictures(tmp_path / folder / images, 3)
    write(tmp_path / folder / "groundtruth.txt", BOX * 3)
    write(tmp_path / folder / flags, text)
    assert np.isnan(find_sequences(tmp_path)[0].truth[:, 0]).tolist() == [False, True, False]


def test_unpadded_frame_numbers_and_a_count_that_differs(tmp_path):
    pictures(tmp_path / "a b", 11, "frame {}.png")
    write(tmp_path / "a b/groundtruth.txt", BOX * 11)
    assert found(tmp_path)["a b"][0] == list(range(1, 12))
    write(tmp_path / "a b/groundtruth.txt", BOX * 10)
    with pytest.raises(ValueError, match="11 frames but 10"):
        find_sequences(tmp_path)


def test_eval_writes_tables_plots_boxes_and_failures(clip, tmp_path, capsys):
    mislabelled = shutil.copytree(clip, clip.parent / "a|b")
    truth = read_boxes(clip / "groundtruth.txt")
    np.savetxt(mislabelled / "groundtruth.txt", np.vstack([truth[:30], truth[30:] + [-200, 0, 0, 0]]))
    write(clip / "attributes.txt", "vehicle")
    assert main(["eval", str(clip.parent), "--output", str(tmp_path / "out")]) == 0
    tables = capsys.readouterr().out
    assert "| vehicle" in tables and r"a\|b" in tables
    clips = json.loads((tmp_path / "out/summary.json").read_text())["siamhsft"]["clips"]
    assert clips["red car"]["success"] > 0.7 and clips["a|b"]["wrong_lock"] == 0.5
    assert np.loadtxt(tmp_path / "out/siamhsft/red car.txt", delimiter=",").shape == (60, 4)
    assert all(cv2.imread(str(tmp_path / f"out/{name}.png")).std() > 10 for name in ("success", "precision"))
    assert Footage(tmp_path / "out/failures.mp4").length == 17


@pytest.fixture
def square():
    """Frames of a white square that crosses a dark picture, and its boxes."""
    truth = np.array([[200.0 + n, 150, 30, 30] for n in range(120)])
    return [
        cv2.rectangle(np.full((360, 640, 3), 60, np.uint8), box.astype(int), (0, 0, 250), -1) for box in truth
    ], truth


@pytest.mark.parametrize("name", CONDITIONS)
def test_a_conditions_truth_stays_on_the_target(name, square):
    trial = CONDITIONS[name](*square, np.random.default_rng(0))
    hidden = {"gone": range(20, 120), "hidden": range(20, 40), "exposure": range(20, 40)}.get(name, [])
    for number, (frame, box) in enumerate(zip(trial.frames, trial.truth, strict=True)):
        red = cv2.inRange(frame, (0, 0, 120), (40, 40, 255))
        assert (number in hidden) == (not red.any()) == np.isnan(box).all()
        assert number in hidden or overlap(cv2.boundingRect(red), box) > 0.6


@pytest.mark.parametrize(("name", "stubborn", "ideal"), [("gone", 1, 0), ("hidden", 0, 1), ("exposure", 0, 1)])
def test_conditions_tell_a_stubborn_tracker_from_an_ideal_one(name, stubborn, ideal, square):
    trial = CONDITIONS[name](*square, np.random.default_rng(0))
    stuck = Run(np.tile(trial.truth[0], (len(trial.truth), 1)), np.ones(len(trial.truth), bool), trial.truth)
    perfect = Run(trial.truth, np.isfinite(trial.truth[:, 0]), trial.truth)
    assert (trial.measure(stuck), trial.measure(perfect)) == (stubborn, ideal)


def test_eval_measures_field_conditions_from_several_starts(clip, tmp_path, capsys):
    assert starts_of(find_sequences(clip)[0], 0.1) == [0, 3]
    arguments = ["eval", str(clip), "--conditions", "gone", "hidden", "click", "--start-every", "0.1"]
    assert main([*arguments, "--output", str(tmp_path / "out")]) == 0
    assert "| Gone  | Hidden | Click |" in capsys.readouterr().out
    scores = json.loads((tmp_path / "out/conditions.json").read_text())["siamhsft"]
    assert (scores["gone"], scores["hidden"]) == ({"red car": 0}, {"red car": 1}) and scores["click"]["red car"] > 0.6


def test_clips_play_at_their_own_rate(tmp_path):
    for folder in ("plain", "GOT-10k_Val_000001"):
        pictures(tmp_path / folder, 2)
        write(tmp_path / folder / "groundtruth.txt", BOX * 2)
    with writing_video(tmp_path / "video/a.mp4", 12) as append:
        append(np.zeros((16, 16, 3), np.uint8))
    write(tmp_path / "video/groundtruth.txt", BOX)
    assert {s.name: s.fps for s in find_sequences(tmp_path)} == {"plain": 30, "GOT-10k_Val_000001": 10, "video": 12}


def test_accuracy_on_real_clips(real_clips, tmp_path):
    assert main(["eval", str(real_clips), "--output", str(tmp_path)]) == 0
    mean = json.loads((tmp_path / "summary.json").read_text())["siamhsft"]["mean"]
    assert mean["success"] >= 0.6 and mean["wrong_lock"] <= 0.06 and mean["held"] >= 0.84


def test_peers_are_measured_beside_us(real_clips, capsys):
    assert main(["eval", str(real_clips / "wakeboard7"), "--peers", str(SHARED / "peers")]) == 0
    rows = [line.split("|") for line in capsys.readouterr().out.splitlines()[-3:]]
    assert [row[2].strip() for row in rows] == ["siamhsft", "TrackerVit", "TrackerNano"]
    assert all(float(row[3]) > 0.2 for row in rows)
