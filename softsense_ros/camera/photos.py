"""Reads a directory of photos, or the pages of a TIFF stack, as frames."""

import re
from collections.abc import Generator, Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median_low

import cv2
import numpy as np
from PIL import Image, ImageOps

from softsense_ros.camera.frame import Frame, check_image_size
from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
_HIGH_DEPTH_FORMATS = ("PNG", "TIFF", "PPM")  # Pillow would clip or truncate these to 8 bits

# OpenCV would print its own errors beside ours.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def is_photo_source(path: Path) -> bool:
    """Return whether `path` is a directory or an image file, and not a video."""
    return path.is_dir() or path.suffix.lower() in PHOTO_SUFFIXES


def read_photos(source: Path, rate: float | None) -> Generator[Frame]:
    """Yield the photos in the order of their names, 1 / `rate` s apart."""
    paths = _list_photos(source) if source.is_dir() else [source]
    if rate:
        _check_numbering(paths)
    frame_index, white_level = 0, 0.0
    for path_index, path in enumerate(paths):
        for image, fraction in _decode_pages(path):
            if image.dtype != np.uint8:
                # One scale for all frames keeps their brightness comparable.
                white_level = white_level or _get_white_level(image)
                image = cv2.convertScaleAbs(image.clip(min=0), alpha=255 / white_level)
            if image.ndim == 2:
                image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
            yield Frame(frame_index / (rate or 1), image, (path_index + fraction) / len(paths))
            frame_index += 1


def _list_photos(directory: Path) -> list[Path]:
    """Return the photos in natural order, in which 9 precedes 10."""
    files = [path for path in directory.iterdir() if path.is_file() and path.name[0] != "."]
    photos = [path for path in files if path.suffix.lower() in PHOTO_SUFFIXES]
    if not photos:
        suffixes = ", ".join(sorted({path.suffix for path in files} - {""})[:5])
        contents = f", only {suffixes} files" if suffixes else ""
        raise SoftSenseError(f"{directory}: it holds no photos{contents}; save them as JPEG or PNG")
    return sorted(
        photos,
        key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(30), path.name.lower()),
    )


def _check_numbering(paths: list[Path]) -> None:
    """Reject a gap in consecutive frame numbers, which would shift all later times."""
    numbers = [int(["0", *re.findall(r"\d+", path.stem)][-1]) for path in paths]
    steps = [after - before for before, after in pairwise(numbers)]
    if steps and median_low(steps) == 1 and max(steps) > 1:
        index = steps.index(max(steps))
        raise SoftSenseError(
            f"{paths[index]}: the next photo is {paths[index + 1].name}, so frames are missing "
            "and `rate` cannot time the rest; restore them, or number the photos consecutively"
        )


def _decode_pages(path: Path) -> Iterator[tuple[Array, float]]:
    """Yield each upright grey or BGR image at its bit depth, and the fraction of pages read."""
    message = f"{path}: this photo is cut short or damaged; copy it again, or remove it"
    try:
        with Image.open(path) as photo:
            check_image_size(path, *photo.size)
            if photo.format not in _HIGH_DEPTH_FORMATS:
                upright = np.asarray(ImageOps.exif_transpose(photo).convert("RGB"))
                yield cv2.cvtColor(upright, cv2.COLOR_RGB2BGR), 1.0
                return
            page_count = getattr(photo, "n_frames", 1)
        for index in range(page_count):
            flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
            is_decoded, pages = cv2.imreadmulti(str(path), index, 1, flags=flags)
            if not is_decoded:
                raise SoftSenseError(message)
            yield pages[0], (index + 1) / page_count
    except (OSError, SyntaxError, TypeError, cv2.error, Image.DecompressionBombError) as error:
        raise SoftSenseError(message) from error


def _get_white_level(image: Array) -> float:
    """Return the power of two above the maximum: cameras store 10 to 14 bits in 16."""
    maximum = float(np.max(image, initial=0, where=np.isfinite(image)))
    return float(2 ** np.ceil(np.log2(maximum or 1)))
