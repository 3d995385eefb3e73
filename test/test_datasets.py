"""Every reader, on a miniature in the data set's own layout."""

import gzip
import json
from typing import get_args

import cv2
import numpy as np
import pytest

from siamhsft_ros.datasets.sequences import find_sequences
from siamhsft_ros.training.config import Source
from siamhsft_ros.training.library import Library
from siamhsft_ros.training.scenes import SceneMaker
from siamhsft_ros.training.sources import READERS, read_source

BOX, HIDDEN = [35, 20, 30, 20], [np.nan] * 4  # centred


def picture(shade=255):
    pixels = np.zeros((60, 80, 3), np.uint8)
    pixels[10:30, 20:50] = shade
    return pixels


def write(root, files):
    """A number stands for a picture whose object has that shade."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        data = cv2.imencode(".png", picture(content))[1].tobytes() if isinstance(content, int) else content.encode()
        (root / name).write_bytes(data)


def read(name, root):
    return read_source(Source(format=name, path=root))


def shades(clip):
    return [clip.picture(frame)[20, 35, 0] for frame in range(clip.boxes.shape[1])]


def annotation(*objects):
    box = "<bndbox><xmax>{}</xmax><xmin>20</xmin><ymax>30</ymax><ymin>10</ymin></bndbox>"
    parts = (
        f"<object><trackid>{track}</trackid><name>n0{track}</name>{box.format(x)}</object>" for track, x in objects
    )
    return f"<annotation><size><width>80</width><height>60</height></size>{''.join(parts)}</annotation>"


def coco(root):
    objects = [
        {"image_id": 9, "category_id": 3, "bbox": [20, 10, 30, 20], "iscrowd": crowd, "segmentation": outline}
        for crowd, outline in ((0, [[20, 10, 50, 10, 50, 30, 20, 30]]), (1, {"counts": [4800], "size": [60, 80]}))
    ]
    images = [{"id": number, "file_name": f"{number}.jpg", "height": 60, "width": 80} for number in (8, 9)]
    labels = json.dumps({"images": images, "annotations": objects, "categories": [{"id": 3, "name": "car"}]})
    files = {"annotations/instances_train2017.json": labels, "annotations/instances_val2017.json": "{}"}
    write(root, files | {"train2017/9.jpg": 200})
    return [[BOX]], [200]


def cutouts(root):
    (root / "car/a").mkdir(parents=True)
    for view in (1, 2):
        cv2.imwrite(str(root / f"car/a/{view}.png"), np.dstack([picture(100 * view), picture()[..., 0]]))
    return [[BOX, BOX]], [100, 200]


def davis(root):
    write(root, {"JPEGImages/480p/a/0.jpg": 200, "Annotations/480p/a/0.png": 255})
    return [[BOX]], [200]


def mot(root):
    truth = "2,7,21,11,30,20,1,-1,-1,-1\n1,8,1,1,5,5,0,-1,-1,-1\n"
    write(root, {"a/img1/1.jpg": 100, "a/img1/2.jpg": 200, "a/gt/gt.txt": truth})
    return [[HIDDEN, BOX]], [100, 200]


def clips(root):
    write(root, {"a/2.png": 100, "a/10.png": 200, "a/groundtruth.txt": "\ufeff20;10;30;20\r\n0;0;0;0\r\n"})
    return [[BOX, HIDDEN]], [100, 200]


def got10k(root):
    files = {"groundtruth.txt": "20.0,10.0,30.0,20.0\n" * 3, "absence.label": "0\n1\n0\n", "cover.label": "8\n8\n1\n"}
    files |= {f"{frame:08}.jpg": 50 * frame for frame in (1, 2, 3)}
    for folder in ("train/GOT-10k_Train_000001", "val/GOT-10k_Val_000001"):
        write(root / folder, files)
    return [[BOX, HIDDEN, HIDDEN]], [50, 100, 150]


def lasot(root):
    files = {"groundtruth.txt": "20,10,30,20\n" * 3, "full_occlusion.txt": "0,1,0", "out_of_view.txt": "0,0,1"}
    files |= {f"img/{frame:08}.jpg": 50 * frame for frame in (1, 2, 3)}
    for folder in ("car/car-1", "car/car-10"):
        write(root / folder, files)
    write(root, {"training_set.txt": "bus-2\r\ncar-10\r\n"})
    return [[BOX, HIDDEN, HIDDEN]], [50, 100, 150]


def imagenet_det(root):
    for name in ("train/ILSVRC2013_train/n01/n01_5", "val/ILSVRC2013_val_1"):
        write(root, {f"Annotations/DET/{name}.xml": annotation((0, 50), (1, 10)), f"Data/DET/{name}.JPEG": 200})
    write(root, {"Annotations/DET/train/ILSVRC2014_train_0000/empty.xml": annotation()})
    return [[BOX]], [200]


def imagenet_vid(root):
    for frame, objects in enumerate([[(0, 50)], [], [(4, 50), (0, 50)]]):
        for folder in ("train/ILSVRC2015_VID_train_0000/ILSVRC2015_train_00000000", "val/ILSVRC2015_val_00000000"):
            name = f"VID/{folder}/{frame:06}"
            write(root, {f"Annotations/{name}.xml": annotation(*objects), f"Data/{name}.JPEG": 50 * frame + 50})
    return [[BOX, HIDDEN, BOX], [HIDDEN, HIDDEN, BOX]], [50, 100, 150]


def youtube_bb(root):
    (root / "videos").mkdir()
    path = root / "videos/A car [AAB6lO-XiKE].avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), 5, (80, 60))
    for frame in range(20):
        writer.write(picture(10 * frame))
    writer.release()
    seen = f"present,0.25,0.625,{1 / 6},0.5"
    rows = [
        f"AAB6lO-XiKE,{time},23,car,0,{rest}"
        for time, rest in ((1000, seen), (2000, "absent,-1,-1,-1,-1"), (3000, seen))
    ]
    rows += [f"{video},0,23,car,0,{seen}" for video in ("withdrawn00", "halfloaded0")]
    write(root, {"videos/halfloaded0.mp4": "<html>"})
    (root / "yt_bb_detection_train.csv.gz").write_bytes(gzip.compress("\n".join(rows).encode()))
    return [[BOX, BOX]], [50, 150]


MINIATURES = [clips, coco, cutouts, davis, got10k, imagenet_det, imagenet_vid, lasot, mot, youtube_bb]


def test_every_format_has_a_reader_and_a_miniature():
    formats = list(get_args(Source.model_fields["format"].annotation))
    assert formats == list(READERS) == [miniature.__name__ for miniature in MINIATURES]


@pytest.mark.parametrize("miniature", MINIATURES)
def test_a_reader_gives_only_the_training_split_with_boxes_on_their_frames(miniature, tmp_path):
    boxes, expected_shades = miniature(tmp_path)
    (clip,) = read(miniature.__name__, tmp_path)
    np.testing.assert_allclose(clip.boxes, boxes)
    assert shades(clip) == expected_shades
    library = Library([(Source(format=miniature.__name__, path=tmp_path), [clip])], None)
    assert SceneMaker(library, 96, 0.42).make(np.random.default_rng(0)).visibility[0].max() > 0.9


def test_mot16_leaves_out_hidden_people_and_other_classes(tmp_path):
    mot(tmp_path)
    write(tmp_path, {"a/gt/gt.txt": "1,7,21,11,30,20,1,1,0.1\n2,7,21,11,30,20,1,1,0.9\n2,8,1,1,9,9,1,3,1\n"})
    np.testing.assert_allclose(read("mot", tmp_path)[0].boxes, [[HIDDEN, BOX]])


def test_labels_may_be_saved_by_a_spreadsheet(tmp_path):
    truth = "sep=;\n# my flight\nx;y;Width;Height\n20;10;30;20\n"
    write(tmp_path, {"1.png": 100, "groundtruth.txt": truth, "attributes.txt": '"night";"small"\r\n'})
    (sequence,) = find_sequences(tmp_path)
    assert sequence.truth.tolist() == [[20, 10, 30, 20]] and sequence.attributes == {"night", "small"}
    write(tmp_path, {"groundtruth.txt": "x1,y1,x2,y2\n20,10,50,30\n"})
    with pytest.raises(ValueError, match="line 1"):
        find_sequences(tmp_path)


def test_eval_takes_lasot_s_test_split(tmp_path):
    lasot(tmp_path)
    write(tmp_path, {"testing_set.txt": "bus-1\r\ncar-1\r\n"})
    assert [sequence.name for sequence in find_sequences(tmp_path)] == ["car-1"]


@pytest.mark.parametrize("name", READERS)
def test_a_wrong_folder_is_named(name, tmp_path):
    for folder in (tmp_path, tmp_path / "nowhere"):
        with pytest.raises((ValueError, FileNotFoundError), match=folder.name):
            read(name, folder)


@pytest.mark.parametrize(
    ("miniature", "pattern", "content"),
    [
        (coco, "instances_train2017.json", '{"images": ['),
        (coco, "instances_train2017.json", "[]"),
        (coco, "9.jpg", None),
        (got10k, "00000001.jpg", None),
        (imagenet_det, "n01_5.xml", "<annotation><obj"),
        (imagenet_det, "n01_5.JPEG", None),
        (imagenet_vid, "000002.xml", "<annotation><object/></annotation>"),
        (lasot, "training_set.txt", None),
        (youtube_bb, "yt_bb_detection_train.csv.gz", "not compressed"),
    ],
)
def test_a_damaged_or_missing_file_is_named(miniature, pattern, content, tmp_path):
    miniature(tmp_path)
    for file in list(tmp_path.rglob(pattern)):
        file.unlink() if content is None else file.write_text(content)
    with pytest.raises((ValueError, FileNotFoundError), match=pattern):
        read(miniature.__name__, tmp_path)


def test_sources_mix_by_weight_not_by_size(tmp_path):
    sources = []
    for miniature, weight in ((imagenet_vid, 1), (coco, 3)):
        miniature(tmp_path)
        sources.append(
            (Source(format=miniature.__name__, path=tmp_path, filmed=weight), read(miniature.__name__, tmp_path))
        )
    library, rng = Library(sources, None), np.random.default_rng(0)
    assert np.mean([library.draw("filmed", rng).category == "car" for _ in range(1000)]) == pytest.approx(
        0.75, abs=0.04
    )
