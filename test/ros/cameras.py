"""Encodes a BGR frame as each kind of camera would, without the code under test."""

import array

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage, Image


def raw(encoding, rows, size, padding=0, big_endian=False):
    rows = np.ascontiguousarray(rows).view(np.uint8).reshape(len(rows), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=99)
    data = array.array("B", rows.tobytes())
    return Image(
        encoding=encoding, width=size[0], height=size[1], step=rows.shape[1], data=data, is_bigendian=int(big_endian)
    )


def encode(frame, name, padding=0):
    encoding, _, variant = name.partition(" ")
    height, width = frame.shape[:2]
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    if encoding in ("jpeg", "png"):
        pixels = grey.astype(np.uint16) + 29_000 if variant else frame
        return CompressedImage(
            format=encoding, data=array.array("B", cv2.imencode(f".{encoding}", pixels)[1].tobytes())
        )
    if encoding in ("mono16", "16UC1"):
        gain, offset = {"full": (257, 0), "12-bit": (16, 0), "thermal": (1, 29_000), "big-endian": (1, 29_000)}[variant]
        rows = (grey.astype(np.uint16) * gain + offset).astype(">u2" if variant == "big-endian" else "<u2")
    elif encoding.startswith("bayer"):
        rows = np.empty_like(grey)
        for index, colour in enumerate(encoding[6:10]):
            site = np.s_[index // 2 :: 2, index % 2 :: 2]
            rows[site] = frame[..., "bgr".index(colour)][site]
        rows = rows.astype("<u2") * 16 if encoding.endswith("16") else rows
    elif encoding.startswith(("rgb", "bgr")):
        rows = np.dstack([frame, np.full_like(grey, 255)])[..., ["bgra".index(colour) for colour in encoding[:-1]]]
    elif encoding == "mono8":
        rows = grey
    else:
        rows = _yuv_rows(frame, encoding)
    return raw(encoding, rows, (width, height), padding, variant == "big-endian")


def _yuv_rows(frame, encoding):
    even = np.pad(frame, ((0, len(frame) % 2), (0, frame.shape[1] % 2), (0, 0)), "edge")
    planes, (height, width) = cv2.cvtColor(even, cv2.COLOR_BGR2YUV_I420), even.shape[:2]
    luma, (u, v) = planes[: len(frame)], planes[height:].reshape(2, height // 2, width // 2)
    chroma = np.dstack([v, u] if encoding == "nv21" else [u, v]).reshape(height // 2, width)
    if encoding.startswith("nv"):
        return np.vstack([luma, chroma])
    chroma = chroma.repeat(2, 0)[: len(frame)]
    return np.dstack([chroma, luma] if encoding in ("yuv422", "uyvy") else [luma, chroma])


COLOUR = ["bgr8", "rgb8", "bgra8", "rgba8", "yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "jpeg", "png"]
COLOUR += [f"bayer_{pattern}8" for pattern in ("rggb", "bggr", "gbrg", "grbg")]
STRETCHED = ["mono16 full", "mono16 12-bit", "mono16 thermal", "16UC1 thermal", "mono16 big-endian", "png 16-bit"]
STRETCHED += ["bayer_rggb16"]
EVERY = [*COLOUR, "mono8", *STRETCHED]
