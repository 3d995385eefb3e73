"""Small videos and bags, made without the code under test. Each frame shows its own number."""

import av
import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

FIRST_STAMP = 1_700_000_000


def numbered(number):
    pixels = np.random.default_rng(number).integers(0, 255, (96, 128, 3), np.uint8)
    pixels[:32] = np.repeat([255 * (number >> bit & 1) for bit in range(8)], 16)[:, None]
    return pixels


def number_of(pixels):
    return sum(int(pixels[16, 16 * bit + 8, 1] > 127) << bit for bit in range(8))


def write_video(path, times, sound_seconds=0, codec="libx264", **options):
    """Times are in tenths of a second. Those under 0 are hidden, as after trimming."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 10, {"g": "10", "bf": "2", "sc_threshold": "0", "b_strategy": "0"})
        stream.codec_context.width, stream.codec_context.height = 128, 96
        sound = container.add_stream("aac", 8000, layout="mono") if sound_seconds else None
        for number, time in enumerate(times):
            frame = av.VideoFrame.from_ndarray(numbered(number), "bgr24")
            frame.pts = time
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_seconds), "f"), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*sound.encode(silence), *sound.encode(None)])
    return path


def write_bag(path, topics, storage="MCAP", compression=None):
    """Topics map to lists of pictures, which are stamped 0.1 s apart and recorded a second later."""
    store = get_typestore(Stores.ROS2_JAZZY)
    types, writer = store.types, Writer(path, version=9, storage_plugin=StoragePlugin[storage])
    if compression:
        writer.set_compression(*compression)
    with writer:
        for topic, pictures in topics.items():
            kind = "sensor_msgs/msg/" + ("CompressedImage" if topic.endswith("compressed") else "Image")
            connection = writer.add_connection(topic, kind, typestore=store)
            for number, pixels in enumerate(pictures):
                stamp = types["builtin_interfaces/msg/Time"](FIRST_STAMP + number // 10, number % 10 * 10**8)
                header = types["std_msgs/msg/Header"](stamp, "lens")
                if topic.endswith("compressed"):
                    message = types[kind](header, "jpeg", cv2.imencode(".jpg", pixels)[1].ravel())
                else:
                    encoding, data = "mono16" if pixels.ndim == 2 else "bgr8", pixels.ravel().view(np.uint8)
                    message = types[kind](header, *pixels.shape[:2], encoding, 0, pixels[0].nbytes, data)
                writer.write(connection, (FIRST_STAMP + 1) * 10**9 + number * 10**8, store.serialize_cdr(message, kind))
    return path
