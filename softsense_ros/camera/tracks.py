"""Follows the dots through a whole video or folder of photos."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from softsense_ros.camera.frame import Frame
from softsense_ros.camera.frames import read_frames
from softsense_ros.camera.lens import Size
from softsense_ros.camera.plane import FingerPlane
from softsense_ros.camera.settings import FootageSettings, ViewSettings, as_complex
from softsense_ros.camera.timing import report_gap, rescale_times
from softsense_ros.camera.tracker import DotTracker, Sighting
from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError

FEWEST_SIGHTINGS = 0.2  # of all dots in all pictures
FEWEST_STEADIED = 0.5  # of the pictures; with fewer, the background is no guide to the camera
BATCH = 2000  # rows that are converted at once


@dataclass(frozen=True)
class Tracks:
    """A row for each picture."""

    time: Array
    pixels: Array
    """(frames, dots)."""
    markers: Array
    """(frames, dots, 2) x and z in the finger frame."""
    size: Size
    plane: FingerPlane
    roll: Array | None
    """The camera's, which `markers` are free of. None if the camera was taken to stand still."""


def track_footage(
    path: Path, view: FootageSettings, watch: Callable[[Frame, Sighting], None] | None = None
) -> Tracks:
    """Track `view.dots`, and show each picture to `watch`. Only the numbers stay in memory."""
    tracker, size = None, (0, 0)
    times, rolls, seen, steadied = array("d"), array("f"), bytearray(), bytearray()
    for frame in read_frames(path, view.rate):
        if tracker is None:
            size = frame.image.shape[1], frame.image.shape[0]
            tracker = _start(path, view, frame.image, size)
        sighting = tracker.update(frame.image, frame.time)
        times.append(frame.time)
        rolls.append(sighting.roll)
        seen += sighting.pixels.astype(np.complex64).tobytes()
        steadied += sighting.steadied.astype(np.complex64).tobytes()
        if watch:
            watch(frame, sighting)
    pixels, steady = (
        np.frombuffer(b, np.complex64).reshape(len(times), -1) for b in (seen, steadied)
    )
    if (share := np.isfinite(pixels).mean()) < FEWEST_SIGHTINGS:
        raise SoftSenseError(
            f"{path}: the dots are found only {share:.0%} of the time; mark the finger with dots "
            "of a strong colour, and keep them lit and in view"
        )
    roll = np.asarray(rolls) if np.isfinite(rolls).mean() >= FEWEST_STEADIED else None
    if roll is None:
        steady = pixels
    try:
        plane = view.plane(steady, size)
    except SoftSenseError as error:
        raise SoftSenseError(f"{path}: {error}") from None
    markers = np.empty((*steady.shape, 2), np.float32)
    for start in range(0, len(steady), BATCH):
        markers[start : start + BATCH] = plane.markers(steady[start : start + BATCH])
    time = rescale_times(np.asarray(times), view.rate) if view.rate else np.asarray(times)
    report_gap(path, time)
    return Tracks(time, pixels, markers, size, plane, roll)


def _start(path: Path, view: ViewSettings, image: Array, size: Size) -> DotTracker:
    try:
        if view.lens:
            view.lens.check_size(size)
        return DotTracker(image, as_complex(view.dots).tolist())
    except SoftSenseError as error:
        raise SoftSenseError(f"{path}: {error}") from None
