"""One image of a video or of a sequence of photos."""

from pathlib import Path
from typing import NamedTuple

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError

MAX_PIXELS = 80_000_000


class Frame(NamedTuple):
    """An image as a player shows it: upright, and with square pixels."""

    time: float
    """Seconds since the first frame. For photos without a frame rate, the index."""
    image: Array
    """(height, width, 3) bytes in blue, green, red."""
    progress: float
    """The fraction of the footage that has been read."""


def check_image_size(source: Path | str, width: float, height: float) -> None:
    """Reject an oversized image before it is decoded."""
    if width * height > MAX_PIXELS:
        raise SoftSenseError(f"{source}: over {MAX_PIXELS // 10**6} megapixels; scale it down")
