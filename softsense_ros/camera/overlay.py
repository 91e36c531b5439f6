"""Pictures with the tracked dots drawn on them, to check by eye. They carry no metadata."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from softsense_ros.camera import require_pyav
from softsense_ros.camera.frame import Frame
from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.files import staged

TILE_SIZE, VIDEO_SIZE = 560, 1280  # px, the longer side at most
COLUMNS, MOST_TILES = 4, 16
LABEL_DISTANCE = 21  # px from a dot to its number
VIDEO_RATE = 30  # Hz
OVERLAY_SUFFIXES = (".png", ".jpg", ".mp4")
_WHITE, _ORANGE, _BLACK = (255, 255, 255), (0, 170, 255), (0, 0, 0)


def annotated(frame: Frame, pixels: Array, longest: int) -> Array:
    """A reduced copy with a ring and a number at each seen dot, and the missing ones named."""
    scale = min(longest / max(frame.image.shape), 1)
    image = cv2.resize(frame.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_LINEAR)
    seen = np.isfinite(pixels)
    places = (pixels[seen] + 0.5 + 0.5j) * scale - 0.5 - 0.5j
    # Each number stands beside the finger, where it hides no other dot.
    along = np.gradient(places) if len(places) > 1 else np.ones(len(places))
    labels = places + LABEL_DISTANCE * 1j * np.exp(1j * np.angle(along))
    for dot, place, label in zip(np.flatnonzero(seen), places, labels, strict=True):
        centre = round(place.real), round(place.imag)
        cv2.circle(image, centre, 8, _BLACK, 1, cv2.LINE_AA)
        cv2.circle(image, centre, 7, _WHITE, 1, cv2.LINE_AA)
        cv2.circle(image, centre, 1, _WHITE, cv2.FILLED)
        _write(image, str(dot), (round(label.real) - 5, round(label.imag) + 5), _WHITE)
    missing = "" if seen.all() else "  missing: " + " ".join(map(str, np.flatnonzero(~seen)))
    _write(image, f"{frame.time:.2f} s{missing}", (6, 18), _ORANGE if missing else _WHITE)
    return image


def _write(image: Array, text: str, place: tuple[int, int], colour: tuple[int, ...]) -> None:
    """On a black ground, so that it shows on any picture."""
    font, (left, bottom) = (cv2.FONT_HERSHEY_SIMPLEX, 0.5), place
    width, height = cv2.getTextSize(text, *font, 1)[0]
    cv2.rectangle(
        image, (left - 1, bottom + 2), (left + width, bottom - height), _BLACK, cv2.FILLED
    )
    cv2.putText(image, text, place, *font, colour, 1, cv2.LINE_AA)


class Sheet:
    """One picture of moments spread evenly over footage of any length."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._tiles: list[Array] = []
        self._count, self._stride = 0, 1

    def add(self, frame: Frame, pixels: Array) -> None:
        """Take the next frame."""
        if self._count % self._stride == 0:
            if len(self._tiles) == MOST_TILES:
                self._tiles, self._stride = self._tiles[::2], 2 * self._stride
            self._tiles.append(annotated(frame, pixels, TILE_SIZE))
        self._count += 1

    def close(self) -> None:
        """Write the file."""
        if not self._tiles:
            return
        columns = min(COLUMNS, len(self._tiles))
        tiles = self._tiles + [np.zeros_like(self._tiles[0])] * (-len(self._tiles) % columns)
        rows = [np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)]
        self._path.write_bytes(cv2.imencode(self._path.suffix, np.vstack(rows))[1].tobytes())


def save_picture(path: Path, frame: Frame, pixels: Array) -> None:
    """One picture at its full size, so that pixels can be read off it."""
    if path.suffix.lower() != ".png":
        raise SoftSenseError(f"{path}: end the picture's name in .png")
    image = annotated(frame, pixels, max(frame.image.shape))
    with staged(path) as draft:
        draft.write_bytes(cv2.imencode(".png", image)[1].tobytes())


@contextmanager
def open_overlay(path: Path) -> Iterator[Callable[[Frame, Array], None]]:
    """Yield a function that adds a frame with its dots to a contact sheet or an MP4 file."""
    if path.suffix.lower() == ".mp4":
        require_pyav()
        from softsense_ros.camera.video_writer import open_video_writer

        with open_video_writer(path, VIDEO_RATE) as write_image:
            yield lambda frame, pixels: write_image(annotated(frame, pixels, VIDEO_SIZE))
    else:
        sheet = Sheet(path)
        yield sheet.add
        sheet.close()
