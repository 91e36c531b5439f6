"""Encodes images as an MP4 file without audio or metadata. A failed write raises OSError."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import av
import cv2

from softsense_ros.core.arrays import Array

QUANTISER = 3  # from 2, the finest, to 31


@contextmanager
def open_video_writer(path: Path, rate: int) -> Iterator[Callable[[Array], None]]:
    """Yield a function that appends a BGR image, at `rate` frames per second."""
    with av.open(str(path.absolute()), "w", format="mp4") as container:
        stream, indices = container.add_stream("mpeg4", rate), count()
        stream.cctx.qmin = stream.cctx.qmax = QUANTISER

        def write_image(image: Array) -> None:
            height, width = (length // 2 * 2 for length in image.shape[:2])  # 4:2:0 needs pairs
            planes: Array = cv2.cvtColor(image[:height, :width], cv2.COLOR_BGR2YUV_I420)
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts = next(indices)
            if frame.pts == 0:
                stream.cctx.width, stream.cctx.height = width, height
            container.mux(stream.encode(frame))

        yield write_image
        container.mux(stream.encode())
