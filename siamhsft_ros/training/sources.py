"""Readers that turn each data set, as it is distributed, into labelled clips."""

from dataclasses import replace

from tqdm import tqdm

from siamhsft_ros.datasets.clip import LabelledClip
from siamhsft_ros.datasets.coco import read_coco
from siamhsft_ros.datasets.folders import read_clips, read_cutouts, read_davis, read_got10k, read_lasot, read_mot
from siamhsft_ros.datasets.imagenet import read_imagenet_det, read_imagenet_vid
from siamhsft_ros.datasets.youtube_bb import read_youtube_bb
from siamhsft_ros.training.config import Source

READERS = {
    "clips": read_clips,
    "coco": read_coco,
    "cutouts": read_cutouts,
    "davis": read_davis,
    "got10k": read_got10k,
    "imagenet_det": read_imagenet_det,
    "imagenet_vid": read_imagenet_vid,
    "lasot": read_lasot,
    "mot": read_mot,
    "youtube_bb": read_youtube_bb,
}


def read_source(source: Source, quiet: bool = False) -> list[LabelledClip]:
    if not source.path.is_dir():
        raise FileNotFoundError(f"{source.path} is not a folder")
    progress = tqdm(
        READERS[source.format](source.path), f"reading {source.path}", unit=" clips", disable=quiet, delay=1
    )
    clips = [clip for clip in progress if (clip.boxes[..., 2:] > 0).all(-1).any()]
    if not clips:
        raise ValueError(f"{source.path} holds no labelled objects in the {source.format} format")
    return [replace(clip, fps=source.fps or clip.fps) for clip in clips]
