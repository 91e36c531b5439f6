"""The finger's shape over time, from footage or from a file of tracks."""

from pathlib import Path

import numpy as np

from softsense_ros import geometry
from softsense_ros.camera import require_opencv
from softsense_ros.camera.dot_order import find_reversal
from softsense_ros.camera.timing import RATE_HINT
from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import ANGLE, plain
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.columns import to_recording, wanted_columns
from softsense_ros.recordings.mapping import RecordingMap
from softsense_ros.recordings.recording import Recording, finger_recording
from softsense_ros.recordings.request import Request
from softsense_ros.recordings.table import Table
from softsense_ros.recordings.table_files import TABLE_SUFFIXES, read_table
from softsense_ros.recordings.tracks.frame_times import read_frame_times
from softsense_ros.recordings.tracks.point_columns import parse_point_column
from softsense_ros.recordings.tracks.points import read_points
from softsense_ros.recordings.video_map import VideoMap

# For these, `read_table` names the format in its error.
_UNSUPPORTED_TABLE_SUFFIXES = (".xls", ".ods", ".json", ".xml", ".npy", ".pkl", ".pickle", ".c3d")
STRETCH = 0.5
"""A link that differs from its usual length by this fraction has a wrong point at an end."""


def is_footage(path: Path) -> bool:
    """Return whether a path names a video or photos, and not tracks."""
    return path.suffix.lower() not in TABLE_SUFFIXES + _UNSUPPORTED_TABLE_SUFFIXES


def read_shape(path: Path, settings: VideoMap) -> Recording:
    """Return markers in metres if the scale is known, and else the segments' angles."""
    if is_footage(path):
        return _from_footage(path, settings)
    standard = wanted_columns(RecordingMap(), Request())
    selection = standard._replace(
        known=lambda name: standard.known(name) or parse_point_column(name) is not None
    )
    table = read_table(path, selection)
    if plain(ANGLE) in map(plain, table.found) and not settings.points:
        return _from_track_command(table, settings)
    time, positions = read_points(table, settings)
    if not np.isfinite(positions).all(axis=1).any():
        raise SoftSenseError(
            f"{path}: no row has all the points; check video.points and video.min_likelihood"
        )
    lengths = np.abs(np.diff(positions))
    usual = np.nanmedian(lengths, axis=0)
    positions[(np.abs(lengths - usual) > STRETCH * usual).any(axis=1)] = np.nan
    if find_reversal(positions[np.isfinite(positions).all(axis=1)]) is not None:
        raise SoftSenseError(
            f"{path}: its points do not follow each other along a finger; in a --map, list them "
            "from base to tip under video.points"
        )
    try:
        plane = settings.plane(positions)
    except SoftSenseError as error:
        raise SoftSenseError(f"{path}: {error}") from None
    return _shape(time, plane.markers(positions), plane.is_metric, path)


def _from_footage(path: Path, settings: VideoMap) -> Recording:
    require_opencv()
    from softsense_ros.camera.photos import is_photo_source
    from softsense_ros.camera.tracks import track_footage

    if is_photo_source(path) and not settings.rate:
        raise SoftSenseError(f"{path}: photos have no timestamps; {RATE_HINT}")
    if not settings.dots:
        raise SoftSenseError(
            f"{path}: say where its dots start, with --dots or with video.dots in a map; "
            "or run `softsense track` on it, and give that file in its place"
        )
    tracks = track_footage(path, settings)
    return _shape(tracks.time, tracks.markers.astype(float), tracks.plane.is_metric, path)


def _from_track_command(table: Table, settings: VideoMap) -> Recording:
    source = table.source
    if settings.length_mm or settings.along or settings.corners or settings.lens:
        raise SoftSenseError(
            f"{source}: its shape is already worked out; give the length, direction, corners or "
            "lens to `softsense track` instead"
        )
    tracks = to_recording(table, RecordingMap(), Request())
    time = read_frame_times(table, settings.rate, table.found)[0] if settings.rate else tracks.time
    if tracks.angles is None:
        raise SoftSenseError(f"{source}: it holds no angle; run `softsense track` again")
    return finger_recording(time, angles=tracks.angles, markers=tracks.markers, source=source)


def _shape(time: Array, markers: Array, is_metric: bool, path: Path) -> Recording:
    angles = geometry.segment_angles(markers)
    return finger_recording(
        time, angles=angles, markers=markers if is_metric else None, source=str(path)
    )
