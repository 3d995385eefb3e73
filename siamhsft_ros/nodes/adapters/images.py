"""Image messages to frames and back. Malformed or unknown input raises a ValueError."""

import array
import io
import re
import warnings
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from siamhsft_ros.core.boxes import Array
from siamhsft_ros.core.frame import Frame, check_image_size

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
ALIASES = {
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
    "16uc1": "mono16",
}


def to_frame(message: Image | CompressedImage) -> Frame:
    try:
        return _decompress(message) if isinstance(message, CompressedImage) else _view(message)
    except cv2.error as error:
        raise ValueError(f"OpenCV cannot convert the image: {error.err}") from None


def _view(message: Image) -> Frame:
    width, height = message.width, message.height
    check_image_size(width, height)
    encoding = ALIASES.get(message.encoding.lower(), message.encoding.lower())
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
    parts = re.fullmatch(r"([a-z_]+)(8|16)", encoding)
    if not parts or parts[1] not in PACKED | BAYER:
        return _through_cv_bridge(message)
    channels = PACKED[parts[1]][0] if parts[1] in PACKED else 1
    kind = np.dtype("u1" if parts[2] == "8" else ">u2" if message.is_bigendian else "<u2")
    pixels = _rows(message, height, width * channels * kind.itemsize, message.step)
    if kind.itemsize > 1:
        pixels = np.ascontiguousarray(pixels).view(kind).astype(np.uint16, copy=False)
    return _as_frame(pixels.reshape(height, width, channels), parts[1])


def _rows(message: Image, count: int, length: int, step: int) -> Array:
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
    if pixels.dtype != np.uint8:
        pixels = _stretch(pixels)
    return Frame(cv2.cvtColor(pixels, BAYER[layout])) if layout in BAYER else Frame(pixels, PACKED[layout][1])


def _stretch(pixels: Array) -> Array:
    """Spreads the range in use over 8 bits: a thermal scene may span a few hundred of 65,536 counts."""
    stride = max(pixels.shape[:2]) // 700 | 1  # odd, to sample every colour of a mosaic
    sample = cv2.medianBlur(np.ascontiguousarray(pixels[::stride, ::stride]), 3)  # without dead pixels
    low, high = float(sample.min()), float(sample.max())
    gain = 255 / max(high - low, 32)
    return cv2.addWeighted(pixels, gain, pixels, 0, -low * gain, dtype=cv2.CV_8U)


def _through_cv_bridge(message: Image) -> Frame:
    try:
        from cv_bridge import CvBridge

        pixels = CvBridge().imgmsg_to_cv2(message)
        layout = {(): "mono", (3,): "bgr", (4,): "bgra"}[pixels.shape[2:]]
    except Exception as error:  # beside the wrong numpy, even its import fails in many ways
        raise ValueError(f"encoding {message.encoding[:40]!r} is not built in, and cv_bridge says: {error}") from None
    values = np.nan_to_num(pixels.astype(np.float32), nan=0, posinf=0, neginf=0)
    return _as_frame(cv2.normalize(values, values, 0, 65535, cv2.NORM_MINMAX).astype(np.uint16), layout)


def _decompress(message: CompressedImage) -> Frame:
    from PIL import Image as Pillow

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
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    if (pixels := cv2.imdecode(np.frombuffer(data, np.uint8), flags)) is None:
        raise corrupt
    # image_transport writes "<original encoding>; <codec> compressed <channel order>".
    if pixels.ndim == 2:
        return _as_frame(pixels, next((layout for layout in BAYER if message.format.startswith(layout)), "mono"))
    return _as_frame(pixels, "rgb" if "compressed rgb" in message.format else "bgr")


def _as_bytes(data: Array) -> Any:
    """Message fields take an array.array whole, but check any other sequence item by item."""
    packed = array.array("B")
    packed.frombytes(np.ascontiguousarray(data).reshape(-1).data)
    return packed


def to_image(pixels: Array, header: Header) -> Image:
    height, width = pixels.shape[:2]
    return Image(header=header, height=height, width=width, encoding="bgr8", step=3 * width, data=_as_bytes(pixels))


def to_compressed_image(pixels: Array, header: Header) -> CompressedImage:
    jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return CompressedImage(header=header, format="bgr8; jpeg compressed bgr8", data=_as_bytes(jpeg))
