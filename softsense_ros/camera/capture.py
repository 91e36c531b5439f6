"""The pictures of a local camera, and those of ROS's image messages."""

from io import BytesIO
from pathlib import Path
from time import monotonic

import cv2
import numpy as np
from PIL import Image

from softsense_ros.camera.frame import check_image_size
from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError

LONGEST_LATENCY = 5.0  # s; a stamp that is older than this is on another clock

ENCODINGS = {
    "bgr8": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "mono8": (1, cv2.COLOR_GRAY2BGR),
    **dict.fromkeys(("yuv422", "uyvy"), (2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, cv2.COLOR_YUV2BGR_YUY2)),
}
"""The bytes in a pixel of each encoding, and its conversion."""


def decode_image(data: memoryview, encoding: str, width: int, height: int, step: int) -> Array:
    """The fields of a `sensor_msgs/Image` as (height, width, 3) blue, green and red."""
    if encoding not in ENCODINGS:
        raise SoftSenseError(
            f"its pictures are encoded as {encoding[:40]!r}: publish one of {', '.join(ENCODINGS)}"
        )
    depth, conversion = ENCODINGS[encoding]
    whole_pairs = depth != 2 or width % 2 == 0
    if not (0 < width * depth <= step and 0 < height * step == len(data) and whole_pairs):
        raise SoftSenseError("its pictures do not have the size that they state: check its driver")
    rows = np.frombuffer(data, np.uint8).reshape(height, step)
    pixels = np.ascontiguousarray(rows[:, : width * depth]).reshape(height, width, depth)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def decode_compressed_image(data: memoryview, image_format: str) -> Array:
    """Return the fields of a `sensor_msgs/CompressedImage` as (height, width, 3) BGR bytes."""
    try:
        # Pillow reads the size from the header, and rejects a truncated image.
        with Image.open(BytesIO(data), formats=("JPEG", "PNG", "TIFF")) as image:
            check_image_size("its CompressedImage", *image.size)
            if image.mode.startswith("I;16"):
                return cv2.cvtColor((np.asarray(image) >> 8).astype(np.uint8), cv2.COLOR_GRAY2BGR)
            return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise SoftSenseError(
            f"its CompressedImage of format {image_format[:40]!r} cannot be decoded: "
            "publish complete JPEG or PNG images"
        ) from error


class LocalCamera:
    """A Video4Linux camera."""

    def __init__(self, device: Path, size: tuple[int, int]) -> None:
        if not device.is_char_device():
            raise SoftSenseError("no such camera: plug it in, and use its name in /dev/v4l/by-id")
        self._capture = cv2.VideoCapture(str(device.resolve()), cv2.CAP_V4L2)
        if not self._capture.isOpened():
            raise SoftSenseError(
                "cannot open it as a camera: close any program that uses it, add your user to the "
                "`video` group, and take the name that ends in index0"
            )
        # Uncompressed, USB 2 carries only ten pictures of 720p in a second.
        self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])

    def take(self) -> tuple[float, Array]:
        """The next picture, with its time on `time.monotonic`, which the kernel stamps it by."""
        image = self._capture.read()[1]
        if image is None:
            raise SoftSenseError("it gives no picture: check its cable, and close other programs")
        now, stamp = monotonic(), self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1e3
        return stamp if 0 <= now - stamp < LONGEST_LATENCY else now, image

    def close(self) -> None:
        """Release the camera."""
        self._capture.release()
