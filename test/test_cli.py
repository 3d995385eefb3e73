import csv
import resource
import signal
import struct
import subprocess

import numpy as np
import pytest
from helpers import overlap
from recordings import FIRST_STAMP, write_bag

from siamhsft_ros.cli import main
from siamhsft_ros.evaluation import benchmark
from siamhsft_ros.media.footage import Footage


def test_track_writes_boxes_and_an_annotated_video(clip, drive, tmp_path):
    subprocess.run(["siamhsft", "track", clip / "video.mp4", "--box", *map(str, drive[0][1])], cwd=tmp_path, check=True)
    rows = list(csv.DictReader((tmp_path / "video_boxes.csv").read_text().splitlines()))
    boxes = [[float(row[key]) for key in ("x", "y", "width", "height")] for row in rows]
    assert {row["state"] for row in rows} == {"TRACKING"}
    assert min(overlap(box, truth) for box, (_, truth) in zip(boxes, drive, strict=True)) > 0.6
    frames = list(Footage(tmp_path / "video_tracked.mp4").frames())
    x, y, width, _ = map(round, boxes[-1])
    assert len(frames) == 60 and frames[-1][y - 1 : y + 2, x : x + width, 1].max(0).mean() > 150


def test_track_starts_from_a_point(clip, drive, tmp_path):
    x, y, width, height = drive[0][1]
    point, boxes = (str(x + width / 2), str(y + height / 2)), tmp_path / "boxes.csv"
    assert main(["track", str(clip / "video.mp4"), "--point", *point, "--boxes", str(boxes), "--no-video"]) == 0
    assert overlap(np.loadtxt(boxes, delimiter=",", skiprows=1, usecols=range(1, 5))[-1], drive[-1][1]) > 0.6


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("track missing.mp4 --box 1 1 9 9", "missing.mp4 does not exist"),
        ("track cut.mp4 --box 1 1 9 9", "cut.mp4 is truncated"),
        ("track video.mp4 --box 900 1 9 9", "outside the 640 x 480 image"),
        ("track video.mp4 --point 900 1", "outside the 640 x 480 image"),
        ("track video.mp4 --box 1 1 9 9 --output ./video.mp4", "is an input"),
        ("track video.mp4 --box 1 1 9 9 --boxes link.mp4", "is an input"),
        ("track video.mp4 --box 1 1 9 9 --output out.xyz", "cannot be written"),
        (
            "track video.mp4 --box 1 1 9 9 --model nope",
            "neither a file nor a shipped model (siamadn, siamhsft, siamhsft-alexnet, siamhsft-lowlight)",
        ),
        ("eval nowhere", "not a folder"),
        ("eval . --output results", "inside the data"),
        ("train missing.yaml", "missing.yaml"),
        ("train typo.yaml", "stepz: unknown key"),
        ("train video.mp4", "video.mp4"),
    ],
)
def test_bad_input_gives_one_line_and_changes_nothing(clip, arguments, reason, tracker):
    (clip / "cut.mp4").write_bytes((clip / "video.mp4").read_bytes()[:20_000])
    (clip / "link.mp4").symlink_to("video.mp4")
    (clip / "typo.yaml").write_text("output: run\nstepz: 5\nsources: [{format: clips, path: .}]")
    if arguments.startswith("eval"):
        (clip / "cut.mp4").unlink(), (clip / "link.mp4").unlink()
    before = {path: path.read_bytes() for path in clip.iterdir()}
    run = subprocess.run(["siamhsft", *arguments.split()], cwd=clip, capture_output=True, text=True)
    (line,) = [line for line in run.stderr.splitlines() if not line.startswith(("Running", "A poor pick"))]
    assert run.returncode == 1 and reason in line
    assert {path: path.read_bytes() for path in clip.iterdir()} == before


@pytest.fixture
def track(clip, drive, tracker, monkeypatch):
    """Runs the command in this process and in the clip's folder, on the car in the frame that it starts at."""
    monkeypatch.chdir(clip)
    monkeypatch.setattr("siamhsft_ros.cli._tracker", lambda _: tracker)
    return lambda arguments, start=0: main(["track", *arguments.split(), "--box", *map(str, drive[start][1])])


def test_track_starts_in_the_middle_of_a_bag_and_gives_its_stamps(track, clip, drive):
    write_bag(clip / "flight", {"/camera/compressed": [frame for frame, _ in drive[:12]]})
    assert track("flight --start-time 0:00.5 --duration 0.4", start=5) == 0
    heading, *rows = csv.reader((clip / "flight_boxes.csv").read_text().splitlines())
    assert heading == ["frame", "x", "y", "width", "height", "score", "state", "time"]
    assert [(row[0], *row[-2:]) for row in rows] == [
        (f"{n}", "TRACKING", f"{FIRST_STAMP}.{n}00000") for n in (5, 6, 7, 8)
    ]
    assert overlap([float(value) for value in rows[-1][1:5]], drive[8][1]) > 0.6
    assert Footage(clip / "flight_tracked.mp4").length == 4


def test_a_default_name_replaces_only_an_earlier_result(track, clip, capsys):
    assert track("video.mp4 --duration 0.1") == track("video.mp4 --duration 0.1") == 0
    for name in ("video_tracked.mp4", "video_boxes.csv"):
        (clip / name).write_bytes(mine := (clip / "video.mp4").read_bytes())
        assert track("video.mp4") == 1 and f"{name} exists" in capsys.readouterr().err
        assert (clip / name).read_bytes() == mine


@pytest.mark.parametrize("room", [100, 5000, -1])
def test_a_full_disk_is_an_error_and_leaves_the_earlier_results(track, clip, room, capsys):
    assert track("video.mp4 --duration 0.2") == 0
    before, limits = {path: path.read_bytes() for path in clip.iterdir()}, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room % len(before[clip / "video_tracked.mp4"]), limits[1]))
    try:
        code = track("video.mp4 --duration 0.2")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert code == 1 and "File too large: 'video_" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in clip.iterdir()} == before


def test_sigterm_leaves_no_scratch_file(track, clip, tracker, monkeypatch):
    before = set(clip.iterdir())
    monkeypatch.setattr(tracker, "update", lambda *_: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"):
        track("video.mp4")
    assert set(clip.iterdir()) == before


def test_phone_video_is_turned_upright(clip, drive):
    data = (clip / "video.mp4").read_bytes()
    matrix = data.index(b"tkhd") + 44
    quarter_turn = struct.pack(">9i", 0, 1 << 16, 0, -(1 << 16), 0, 0, 0, 0, 1 << 30)
    (clip / "video.mp4").write_bytes(data[:matrix] + quarter_turn + data[matrix + 36 :])
    first = next(Footage(clip / "video.mp4").frames())
    assert np.abs(first.astype(int) - np.rot90(drive[0][0], -1)).mean() < 6


def test_bench_reports_every_engine_and_case(monkeypatch, capsys):
    monkeypatch.setattr(benchmark, "FRAMES", 3)
    assert main(["bench", "--device", "cpu"]) == 0
    heading, _, *rows = capsys.readouterr().out.splitlines()
    assert "ONNX Runtime" in heading and "eager" in heading
    assert [row.split("|")[1].strip() for row in rows] == [*benchmark.CASES, "init", benchmark.PACED]
