"""Videos, bags and folders give every frame that they hold, with its number and time."""

import av
import cv2
import numpy as np
import pytest
from recordings import FIRST_STAMP, number_of, numbered, write_bag, write_video
from rosbags.rosbag2 import CompressionFormat, CompressionMode

from siamhsft_ros.media.footage import Footage
from siamhsft_ros.media.listing import list_images
from siamhsft_ros.media.shots import Start

FORMATS = ["mp4", "mkv", "ts", "avi", "h264"]


def read(path, topic=None, **start):
    shots = Footage(path, topic).shots(Start(**start))
    return [(shot.number, round(shot.time, 4), number_of(shot.pixels)) for shot in shots]


def whole(numbers, first_time=0):
    return [(number, round(first_time + number / 10, 4), number) for number in numbers]


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_video_starts_at_any_frame_or_time(suffix, tmp_path, caplog):
    path = write_video(tmp_path / f"a.{suffix}", range(35))
    for start in (0, 1, 9, 10, 11, 20, 29, 34):
        assert read(path, frame=start) == whole(range(start, 35))
    assert read(path, time=2.3) == read(path, time=2.25) == whole(range(23, 35))
    assert Footage(path).fps == 10 and not caplog.text
    with pytest.raises(ValueError, match="has 35 frames"):
        read(path, time=4)


def test_a_trimmed_video_gives_what_a_player_shows(tmp_path, caplog):
    path = write_video(tmp_path / "a.mp4", range(-4, 20))
    assert read(path) == [(number, number / 10, number + 4) for number in range(20)]
    assert Footage(path).length == 20 and not caplog.text


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_longer_sound_is_no_damage(suffix, tmp_path, caplog):
    assert read(write_video(tmp_path / f"a.{suffix}", range(12), sound_seconds=4)) == whole(range(12))
    assert not caplog.text


def test_uneven_frames_keep_their_times(tmp_path):
    path = write_video(tmp_path / "a.mkv", [0, 1, 2, 7, 8, 20])
    assert [time for _, time, _ in read(path)] == [0, 0.1, 0.2, 0.7, 0.8, 2.0]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_a_video_that_is_cut_off_gives_its_frames_and_says_so(suffix, tmp_path, caplog):
    path = write_video(tmp_path / f"a.{suffix}", range(40), **{"movflags": "faststart"} if suffix == "mp4" else {})
    with av.open(str(path)) as container:
        packet = list(container.demux())[20]
    path.write_bytes(path.read_bytes()[: packet.pos + 40])
    assert read(path)[:20] == whole(range(20)) and "is cut off" in caplog.text


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_a_video_goes_on_after_damage(suffix, tmp_path, caplog):
    path = write_video(tmp_path / f"a.{suffix}", range(60))
    data = bytearray(path.read_bytes())
    start, end = len(data) * 22 // 60, len(data) * 27 // 60
    data[start:end] = bytes(end - start)
    path.write_bytes(data)
    shots = read(path)
    assert shots[:20] == whole(range(20)) and "missing" in caplog.text
    assert [shot[1:] for shot in shots[-30:]] == [shot[1:] for shot in whole(range(30, 60))]


def test_recordings_joined_end_to_end_play_through(tmp_path):
    path = write_video(tmp_path / "a.ts", range(12))
    path.write_bytes(path.read_bytes() * 2)
    assert read(path) == [(number, number / 10, number % 12) for number in range(24)]


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("topic", ["/camera/image_raw", "/camera/image_raw/compressed"])
def test_a_bag_gives_its_own_stamps(storage, topic, tmp_path):
    bag = write_bag(tmp_path / "bag", {topic: map(numbered, range(15))}, storage)
    (file,) = bag.glob("bag*")
    assert read(bag) == read(file) == whole(range(15), FIRST_STAMP) and Footage(bag).fps == pytest.approx(10)
    later = whole(range(12, 15), FIRST_STAMP)
    assert read(bag, frame=12) == read(bag, time=1.2) == read(bag, time=FIRST_STAMP + 1.2) == later
    (bag / "metadata.yaml").unlink()
    assert read(bag) == whole(range(15), FIRST_STAMP)


@pytest.mark.parametrize(("storage", "mode"), [("SQLITE3", "FILE"), ("SQLITE3", "MESSAGE"), ("MCAP", "STORAGE")])
def test_a_compressed_bag_is_read(storage, mode, tmp_path):
    compression = CompressionMode[mode], CompressionFormat.ZSTD
    bag = write_bag(tmp_path / "bag", {"/a": map(numbered, range(3))}, storage, compression)
    assert read(bag) == whole(range(3), FIRST_STAMP)


def test_a_bag_with_several_cameras_asks_which(tmp_path):
    bag = write_bag(tmp_path / "bag", {"/a": [numbered(1)], "/b": [numbered(2)]})
    for topic in (None, "/c"):
        with pytest.raises(ValueError, match="--topic from /a, /b"):
            Footage(bag, topic)
    assert read(bag, "b") == [(0, FIRST_STAMP, 2)]


@pytest.mark.parametrize("compression", [None, (CompressionMode.STORAGE, CompressionFormat.ZSTD)])
def test_a_bag_that_lost_power_gives_its_whole_chunks(compression, tmp_path, caplog):
    bag = write_bag(tmp_path / "bag", {"/a": map(numbered, range(100))}, compression=compression)
    (bag / "metadata.yaml").unlink()
    (file,) = bag.iterdir()
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 7 // 10])
    shots = read(bag)
    assert len(shots) > 50 and shots == whole(range(len(shots)), FIRST_STAMP) and "is cut off" in caplog.text


@pytest.mark.parametrize(
    "names",
    [
        [str(round(FIRST_STAMP + number / 20, 2)) for number in range(25)],
        ["t_0", "t_0.05", "t_0.1", "t_0.15", "t_1", "t_9.5", "t_10.0"],
        ["0.050", "0.100", "10.000"],
        ["take1.1", "take1.2", "take1.9", "take1.10", "take1.11", "take2.1"],
        ["2024.1.2_9", "2024.1.2_10", "2024.1.11_1"],
        ["1", "2", "10", "011"],
    ],
)
def test_pictures_are_in_the_order_of_their_numbers(names, tmp_path):
    for name in names:
        (tmp_path / f"{name}.png").touch()
    assert [path.stem for path in list_images(tmp_path)] == names


def test_pictures_named_by_seconds_have_those_times_and_a_bad_one_is_left_out(tmp_path, caplog):
    for number in range(4):
        cv2.imwrite(str(tmp_path / f"{5 + number / 10}.png"), numbered(number))
    (tmp_path / "5.2.png").write_bytes(b"")
    assert read(tmp_path) == whole([0, 1, 3], 5) and "Frame 2 is missing" in caplog.text
    with pytest.raises(ValueError, match="frame 2 cannot be read"):
        list(Footage(tmp_path).frames())


def test_16_bits_give_the_same_pixels_from_a_folder_a_bag_and_a_video(drive, tmp_path):
    grey = cv2.cvtColor(drive[0][0], cv2.COLOR_BGR2GRAY)
    counts = grey.astype(np.uint16) * 2 + 7700
    cv2.imwrite(str(tmp_path / "1.tiff"), counts)
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 10, width=640, height=480, pix_fmt="gray16le")
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(counts, "gray16le")), *stream.encode(None)])
    sources = tmp_path, tmp_path / "a.mkv", write_bag(tmp_path / "bag", {"/a": [counts]})
    first, *others = (next(Footage(source).frames()) for source in sources)
    assert all((first == other).all() for other in others)
    assert np.corrcoef(first[..., 0].ravel(), grey.ravel())[0, 1] > 0.99 and first.std() > grey.std()
