import array
import struct
import subprocess
import sys
import zlib
from importlib.util import find_spec

import cv2
import numpy as np
import pytest
from cameras import COLOUR, EVERY, STRETCHED, encode, raw
from hypothesis import given, settings
from hypothesis import strategies as st
from sensor_msgs.msg import CompressedImage, Image

from siamhsft_ros.nodes.adapters.images import to_frame


def decoded(message):
    frame = to_frame(message)
    return frame.resized(frame.size)


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize(("size", "padding"), [((640, 480), 0), ((333, 251), 7)])
def test_every_encoding_gives_the_same_picture(drive, name, size, padding):
    frame = cv2.GaussianBlur(cv2.resize(drive[0][0], size), (0, 0), 1)
    pixels = decoded(encode(frame, name, padding))
    if name not in COLOUR and "bayer" not in name:
        frame = cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    if name in STRETCHED:
        assert np.corrcoef(pixels.ravel(), frame.ravel())[0, 1] > 0.99 and np.ptp(pixels) > 240
    else:
        assert np.abs(pixels.astype(int) - frame).mean() < 2


def test_dead_pixels_do_not_flatten_a_thermal_image():
    counts = np.tile(np.arange(29_000, 29_300, dtype=np.uint16), (100, 1))
    counts[50, 50], counts[20, 20] = 65535, 0
    assert decoded(raw("mono16", counts, (300, 100)))[0, [0, -1], 0].tolist() == [0, 255]


@settings(max_examples=300)
@given(
    st.sampled_from([name.split()[0] for name in EVERY]),
    *[st.integers(0, 9)] * 2,
    st.integers(0, 40),
    st.binary(min_size=60, max_size=300),
)
def test_any_message_is_read_at_its_size_or_refused(encoding, width, height, step, data):
    try:
        pixels = decoded(Image(encoding=encoding, width=width, height=height, step=step, data=array.array("B", data)))
    except ValueError as error:
        assert str(error)
    else:
        assert pixels.shape == (height, width, 3) and pixels.dtype == np.uint8


@pytest.mark.parametrize("name", ["jpeg", "png"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.5])
def test_a_truncated_picture_is_refused(drive, name, kept):
    message = encode(drive[0][0], name)
    message.data = message.data[: int(kept * len(message.data))]
    with pytest.raises(ValueError, match="corrupt"):
        to_frame(message)


@pytest.mark.parametrize("side", [9000, 30_000])
def test_a_decompression_bomb_is_refused_under_a_memory_cap(side):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    png = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">2I5B", side, side, 16, 6, 0, 0, 0)) + chunk(b"IDAT", b"")
    program = f"""
import resource
from siamhsft_ros.nodes.adapters.images import CompressedImage, to_frame
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 10**8, used + 10**8))
to_frame(CompressedImage(format="png", data={png!r}))
"""
    last_line = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr.splitlines()[-1]
    assert last_line.startswith("ValueError") and "over the limit" in last_line


def test_image_transport_s_channel_order_is_honoured(drive):
    data = encode(drive[0][0][..., ::-1].copy(), "png").data
    assert (decoded(CompressedImage(format="rgb8; png compressed rgb8", data=data)) == drive[0][0]).all()


@pytest.mark.parametrize("encoding", ["h264", "H.265", "nv24"])
@pytest.mark.parametrize("size", [(4, 4), (0, 0)])
def test_an_unknown_encoding_is_refused_by_name(encoding, size):
    with pytest.raises(ValueError, match=f"'{encoding}'"):
        to_frame(raw(encoding, np.zeros((4, 4), np.uint8), size))


def test_a_mosaic_that_was_compressed_as_grey_stays_grey(drive):
    grey = cv2.cvtColor(drive[0][0], cv2.COLOR_BGR2GRAY)
    data = array.array("B", cv2.imencode(".png", grey)[1].tobytes())
    message = CompressedImage(format="bayer_rggb8; png compressed mono8", data=data)
    assert (decoded(message) == grey[..., None]).all()


@pytest.mark.parametrize(("encoding", "kind"), [("32FC1", "f4"), ("64FC1", "f8"), ("16SC1", "i2")])
def test_floats_and_signed_counts_are_read(drive, encoding, kind):
    grey = cv2.cvtColor(drive[0][0], cv2.COLOR_BGR2GRAY)
    pixels = decoded(raw(encoding, grey.astype(kind) - 100, (640, 480)))
    assert np.corrcoef(pixels[..., 0].ravel(), grey.ravel())[0, 1] > 0.99


def test_raw_8_bit_frames_are_not_copied(drive):
    message = encode(drive[0][0], "rgb8")
    assert np.shares_memory(to_frame(message).pixels, np.frombuffer(message.data, np.uint8))


@pytest.mark.skipif(
    not find_spec("cv_bridge"), reason="cv_bridge needs its own numpy; tools/check_installs.sh runs this"
)
def test_against_cv_bridge(drive):
    from cv_bridge import CvBridge

    for name in ("rgb8", "bgra8", "mono8", "bayer_rggb8"):
        message = encode(drive[0][0], name)
        assert (decoded(message) == CvBridge().imgmsg_to_cv2(message, "bgr8")).all()
    grey = cv2.cvtColor(drive[0][0], cv2.COLOR_BGR2GRAY)
    pixels = decoded(raw("32FC1", grey.astype("f") / 7, (640, 480)))
    assert np.corrcoef(pixels[..., 0].ravel(), grey.ravel())[0, 1] > 0.99
