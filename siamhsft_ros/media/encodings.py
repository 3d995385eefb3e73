"""The one way in for pixels: the encodings of ROS's image messages, live or from a bag, and decoded pictures.

Malformed or unknown input raises a ValueError.
"""

import io
import re
import warnings
from typing import Any

import cv2
import numpy as np

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.frame import Frame, check_image_size
from siamhsft_ros.media.contrast import to_8_bits

Message = Any  # whatever has the fields of an Image or a CompressedImage

# Layout: channels, and the conversion to BGR.
PACKED = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
}
# OpenCV names a mosaic by its second row, ROS by its first.
BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2BGR,
    "bayer_bggr": cv2.COLOR_BayerRG2BGR,
    "bayer_gbrg": cv2.COLOR_BayerGR2BGR,
    "bayer_grbg": cv2.COLOR_BayerGB2BGR,
}
YUV_422 = {"uyvy": cv2.COLOR_YUV2BGR_UYVY, "yuyv": cv2.COLOR_YUV2BGR_YUY2}
YUV_420 = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
ALIASES = {"yuv422": "uyvy", "yuv422_yuy2": "yuyv"}
BY_CHANNELS = {1: "mono", 3: "bgr", 4: "bgra"}  # where nothing names the layout
VIDEO_CODECS = re.compile(r"h\.?26[45]|hevc|avc|av1|vp[89]", re.IGNORECASE)
ANY_PICTURE = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH


def decode_message(message: Message) -> Frame:
    try:
        return _decompress(message) if hasattr(message, "format") else _view(message)
    except cv2.error as error:
        raise ValueError(f"OpenCV cannot convert the image: {error.err}") from None


def to_bgr(picture: Array | Frame) -> Array:
    """8-bit BGR, from a frame, or from grey, BGR or BGRA of any depth."""
    if not isinstance(picture, Frame):
        picture = _as_frame(picture, BY_CHANNELS[picture.shape[2] if picture.ndim == 3 else 1])
    return picture.pixels if picture.conversion is None else cv2.cvtColor(picture.pixels, picture.conversion)


def _refuse_video(encoding: str) -> None:
    if VIDEO_CODECS.search(encoding):
        raise ValueError(
            f"encoding {encoding[:40]!r} is compressed video. Have the driver publish decoded pictures, "
            "or play the camera's stream with video:=rtsp://..."
        )


def _layout_of(encoding: str) -> tuple[str, str]:
    """Also the type of a sample, as numpy names it."""
    if (named := re.fullmatch(r"([a-z_]+)(8|16)", encoding)) and named[1] in PACKED | BAYER:
        return named[1], f"u{int(named[2]) // 8}"
    if typed := re.fullmatch(r"(8[us]|16[us]|32[sf]|64f)c([134])", encoding):
        return BY_CHANNELS[int(typed[2])], f"{typed[1][-1].replace('s', 'i')}{int(typed[1][:-1]) // 8}"
    raise ValueError(f"encoding {encoding[:40]!r} is not supported; publish one such as bgr8, mono16 or yuv422")


def _view(message: Message) -> Frame:
    _refuse_video(message.encoding)  # before the size, which such drivers leave at 0 x 0
    width, height = message.width, message.height
    if not width * height and len(message.data):
        raise ValueError(f"the image is {width} x {height}, yet holds data of encoding {message.encoding[:40]!r}")
    check_image_size(width, height)
    encoding: str = ALIASES.get(message.encoding.lower(), message.encoding.lower())
    # Chroma comes in pairs, so an odd last row or column repeats its neighbour.
    even_width, even_height = width // 2 * 2, height // 2 * 2
    if encoding in YUV_422:
        pairs = _rows(message, height, 2 * width, message.step).reshape(height, width, 2)[:, :even_width]
        return _padded(cv2.cvtColor(pairs, YUV_422[encoding]), width, height)
    if encoding in YUV_420:
        # Some drivers count the chroma plane into the step.
        step = width if len(message.data) == message.step * height == width * height * 3 // 2 else message.step
        planes = _rows(message, height + even_height // 2, width, step)[:, :even_width]
        planes = np.concatenate([planes[:even_height], planes[height:]])
        return _padded(cv2.cvtColor(planes, YUV_420[encoding]), width, height)
    layout, sample = _layout_of(encoding)
    channels = PACKED[layout][0] if layout in PACKED else 1
    kind = np.dtype((">" if message.is_bigendian else "<") + sample)
    pixels = _rows(message, height, width * channels * kind.itemsize, message.step)
    if kind != np.uint8:
        pixels = np.ascontiguousarray(pixels).view(kind).astype(sample, copy=False)
    return _as_frame(pixels.reshape(height, width, channels), layout)


def _rows(message: Message, count: int, length: int, step: int) -> Array:
    """A view of the message's bytes, without each row's padding."""
    image = f"{message.width} x {message.height} {message.encoding}"
    if step < length:
        raise ValueError(f"step {step} is too small for {image}, whose rows take {length} bytes")
    if len(message.data) < (needed := step * (count - 1) + length):
        raise ValueError(f"the data is truncated: {len(message.data)} bytes, where {image} needs {needed}")
    return np.ndarray((count, length), np.uint8, message.data, strides=(step, 1))


def _padded(pixels: Array, width: int, height: int) -> Frame:
    rows, columns = height - pixels.shape[0], width - pixels.shape[1]
    return Frame(cv2.copyMakeBorder(pixels, 0, rows, 0, columns, cv2.BORDER_REPLICATE) if rows or columns else pixels)


def _as_frame(pixels: Array, layout: str) -> Frame:
    pixels = to_8_bits(pixels)
    return Frame(cv2.cvtColor(pixels, BAYER[layout])) if layout in BAYER else Frame(pixels, PACKED[layout][1])


def _decompress(message: Message) -> Frame:
    from PIL import Image as Pillow

    _refuse_video(message.format)
    corrupt = ValueError(f"the {message.format[:40]!r} data is corrupt, or is neither JPEG nor PNG")
    data = bytes(message.data)
    # Older OpenCV fills the rest of a JPEG that lacks its end marker with grey.
    if data.startswith(b"\xff\xd8") and data.rfind(b"\xff\xd9") < data.rfind(b"\xff\xda"):
        raise corrupt
    try:  # a few bytes can claim gigapixels, so read the size first
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Pillow.DecompressionBombWarning)
            check_image_size(*Pillow.open(io.BytesIO(data), formats=("JPEG", "PNG")).size)
    except Pillow.DecompressionBombError as error:
        raise ValueError(f"the image is over the limit: {error}") from None
    except OSError:
        raise corrupt from None
    flags = ANY_PICTURE | cv2.IMREAD_IGNORE_ORIENTATION
    if (pixels := cv2.imdecode(np.frombuffer(data, np.uint8), flags)) is None:
        raise corrupt
    # image_transport writes "<original encoding>; <codec> compressed <channel order>".
    if pixels.ndim == 2:
        mosaic = next((layout for layout in BAYER if message.format.startswith(layout)), "mono")
        return _as_frame(pixels, "mono" if "compressed mono" in message.format else mosaic)
    return _as_frame(pixels, "rgb" if "compressed rgb" in message.format else "bgr")
