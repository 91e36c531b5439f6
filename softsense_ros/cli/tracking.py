"""The program behind `softsense track`: footage in, a table and an overlay out."""

import re
from pathlib import Path

import numpy as np

from softsense_ros import geometry
from softsense_ros.camera.frame import Frame
from softsense_ros.camera.overlay import OVERLAY_SUFFIXES, open_overlay
from softsense_ros.camera.photos import PHOTO_SUFFIXES, is_photo_source
from softsense_ros.camera.quality import describe
from softsense_ros.camera.settings import FootageSettings
from softsense_ros.camera.tracker import Sighting
from softsense_ros.camera.tracks import BATCH, Tracks, track_footage
from softsense_ros.cli.progress import stages
from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import ANGLE
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.files import staged
from softsense_ros.recordings.outputs import check_output
from softsense_ros.recordings.recording import TIME, finger_channels
from softsense_ros.recordings.text.csv_file import check_csv_name, text_lines, write_csv

_HEADER = re.compile(r"time_s(,(angle|marker)_\w+)+,marker_\d+_v_px")


def check_outputs(footage: Path, out: Path, overlay: Path, force: bool) -> None:
    """Refuse names that would harm the footage or a sensor log, before any work is done."""
    check_csv_name(out)
    if overlay.suffix.lower() not in OVERLAY_SUFFIXES or overlay.is_dir():
        raise SoftSenseError(
            f"{overlay}: end the overlay's name in .png or .jpg, or .mp4 for a video"
        )
    among_photos = overlay.resolve().parent == footage.resolve()
    if among_photos and overlay.suffix.lower() in PHOTO_SUFFIXES:
        raise SoftSenseError(
            f"{overlay}: the overlay would become one of the photos; write outside their folder"
        )
    inputs = [footage] if footage.is_file() else []
    check_output(overlay, "picture", inputs, force=force)
    check_output(out, "recording", inputs, force=force or _holds_only_tracks(out))


def _holds_only_tracks(path: Path) -> bool:
    return path.is_file() and bool(_HEADER.fullmatch(next(text_lines(path), "").strip()))


def track_to_files(footage: Path, view: FootageSettings, out: Path, overlay: Path) -> list[str]:
    """Write both files or neither, and give a report of the tracking's quality."""
    with staged(overlay) as overlay_draft:
        with open_overlay(overlay_draft) as add_frame, stages() as report:

            def watch(frame: Frame, sighting: Sighting) -> None:
                add_frame(frame, sighting.pixels)
                report("Tracking", min(frame.progress, 0.99))

            tracks = track_footage(footage, view, watch)
        columns = _columns(tracks)
        write_csv(columns, out)
    lines = describe(tracks, columns[ANGLE])
    if is_photo_source(footage) and not view.rate:
        lines.append("Photos have no timestamps, so time_s is their index; --rate gives seconds.")
    return [*lines, f"Wrote {len(tracks.time)} rows to {out}. Check the dots by eye in {overlay}."]


def _columns(tracks: Tracks) -> dict[str, Array]:
    batches = np.split(tracks.markers, range(BATCH, len(tracks.time), BATCH))
    angles = np.concatenate([geometry.segment_angles(batch) for batch in batches])
    columns = {TIME: tracks.time, ANGLE: angles.sum(axis=1)}
    markers = tracks.markers if tracks.plane.is_metric else None
    columns |= finger_channels(angles=angles, markers=markers)
    for dot, pixels in enumerate(tracks.pixels.T):
        columns |= {f"marker_{dot}_u_px": pixels.real, f"marker_{dot}_v_px": pixels.imag}
    return columns
