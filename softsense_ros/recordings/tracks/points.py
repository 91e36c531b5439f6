"""Reads the point tracks that DeepLabCut, Tracker, SLEAP and similar tools export."""

import numpy as np

from softsense_ros.camera import UNSEEN
from softsense_ros.camera.settings import MAX_DOTS
from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.columns import get_vector
from softsense_ros.recordings.names import is_time
from softsense_ros.recordings.request import tell_ignored
from softsense_ros.recordings.table import UNNAMED, Table, listing
from softsense_ros.recordings.tracks.frame_times import is_frame_column, read_frame_times
from softsense_ros.recordings.tracks.point_columns import PointColumns, check_units, find_points
from softsense_ros.recordings.video_map import VideoMap

MAX_FRACTIONAL_SCORE = 2.0  # the peak of a heat map may exceed 1


def read_points(table: Table, settings: VideoMap) -> tuple[Array, Array]:
    """Return the times, and the (frames, points) positions as x + iy in the tool's own unit."""
    points = find_points(table)
    selected = _select_points(table, points, settings.points)
    check_units(table, selected)
    point_columns = [name for point in (*selected, *points.values()) for name in point if name]
    times, time_column = read_frame_times(table, settings.rate, point_columns)
    positions = np.empty((len(times), len(selected)), complex)
    for position, point in zip(positions.T, selected, strict=True):
        position.real, position.imag = (get_vector(table, name, len(times)) for name in point[:2])
        if point.score:
            scores = get_vector(table, point.score, len(times))
            if 0 < settings.min_likelihood <= 1 and (scores > MAX_FRACTIONAL_SCORE).any():
                raise SoftSenseError(
                    f"{table.source}: {point.score!r} reaches {np.nanmax(scores):g}, so it is no "
                    "probability; in a --map, give video.min_likelihood on its scale"
                )
            position[scores < settings.min_likelihood] = UNSEEN
    positions[~np.isfinite(positions)] = UNSEEN
    unused = [name for name in table.columns if name not in (*point_columns, time_column)]
    ignored = [n for n in unused if not (is_time(n) or is_frame_column(n) or n.startswith(UNNAMED))]
    tell_ignored(table.source, "column", ignored)
    return times, positions


def _select_points(
    table: Table, points: dict[str, PointColumns], requested: tuple[str, ...]
) -> list[PointColumns]:
    if not points:
        raise SoftSenseError(
            f"{table.source}: no tracks of points are in it; found {listing(table.found)}. Give a "
            "video, the output of `softsense track`, or a CSV file with columns such as tip_x "
            "and tip_y"
        )
    names = requested or tuple(points)
    if missing := [name for name in names if name not in points]:
        raise SoftSenseError(f"{table.source}: no point {missing[0]!r}; found {listing(points)}")
    if not 2 <= len(set(names)) == len(names) <= MAX_DOTS:
        raise SoftSenseError(
            f"{table.source}: in a --map, list 2 to {MAX_DOTS} different points from base to tip "
            f"under video.points; found {listing(points)}"
        )
    return [points[name] for name in names]
