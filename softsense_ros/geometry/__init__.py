"""Markers to angles, and angles back to shape, in the finger's bending plane.

Points are (x, z) pairs on the last axis. Leading axes, such as time, pass through.
"""

from collections.abc import Sequence
from itertools import accumulate
from math import cos, hypot, sin

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.layout import Layout


def segment_angles(markers: Array) -> Array:
    """(..., n + 1, 2) markers to (..., n) turns, positive from +z toward +x.

    The first is the heading of the first segment, so the base may be anywhere.
    """
    links = np.diff(markers, axis=-2)
    headings = np.arctan2(links[..., 0], links[..., 1])
    headings[~links.any(axis=-1)] = np.nan  # markers that coincide have no heading
    turns: Array = np.diff(headings, axis=-1, prepend=0.0)
    return np.asarray((turns + np.pi) % (2 * np.pi) - np.pi)


def segment_lengths(markers: Array) -> Array:
    """(..., n + 1, 2) markers to (..., n) distances between neighbours."""
    return np.asarray(np.linalg.norm(np.diff(markers, axis=-2), axis=-1))


def shape(angles: Array, lengths: Array) -> Array:
    """(..., n) turns to the (..., n + 1, 2) chain that starts at the origin and ends at the tip."""
    headings = np.cumsum(angles, axis=-1)
    links = np.stack([np.sin(headings), np.cos(headings)], axis=-1) * lengths[..., None]
    base = np.zeros_like(links[..., :1, :])
    return np.concatenate([base, np.cumsum(links, axis=-2)], axis=-2)


def tip(angles: Array, lengths: Sequence[float]) -> tuple[float, float]:
    """The end of one `shape`. At each sample, NumPy's overhead would be most of the cost."""
    x = z = 0.0
    for heading, length in zip(accumulate(angles.tolist()), lengths, strict=True):
        x, z = x + length * sin(heading), z + length * cos(heading)
    return x, z


def body_points(values: Array, layout: Layout, lengths: Sequence[float]) -> Array | None:
    """(..., markers, 3) x, y and z from base to tip, from estimates' (..., values).

    It is None for a model that gives neither markers nor angles with their segments' `lengths`.
    """
    if layout.marker_rows:
        return np.insert(values[..., layout.marker_rows], 0, 0.0, axis=-2)
    if not lengths:
        return None
    return np.insert(shape(values[..., layout.angle_rows], np.array(lengths)), 1, 0.0, axis=-1)


def equal_lengths(angles: Array, reach: float) -> tuple[float, ...]:
    """The lengths of equal segments that, with these turns, end `reach` from the base."""
    return (reach / hypot(*tip(angles, [1.0] * len(angles))),) * len(angles)
