"""How well footage was tracked, in words."""

import math

import numpy as np

from softsense_ros import geometry
from softsense_ros.camera.lens import Size
from softsense_ros.camera.plane import FingerPlane, whole_shapes
from softsense_ros.camera.rectification import Rectification, can_show_view, with_barrel
from softsense_ros.camera.tracks import Tracks
from softsense_ros.core.arrays import Array, finite

WELL_SEEN = 0.95
TELLING_SWING = 45.0  # degrees of bending, from which the motion shows the lens well
WIDE_BARREL = 0.35  # that of a lens that spans 90°
SLIGHT_SHIFT = 1.0  # degrees
FASTEST_JITTER_INTERVAL = 0.2  # s; between slower pictures, motion would pass for jitter


def describe(tracks: Tracks, angle: Array) -> list[str]:
    """One sentence for each thing that the user should know, given the resultant `angle`."""
    seen = np.isfinite(tracks.pixels)
    lines = [f"All {seen.shape[1]} dots are seen in {seen.all(axis=1).mean():.1%} of the pictures."]
    lines += [
        f"Dot {dot} is missing in {1 - share:.0%} of them, first at "
        f"{tracks.time[seen[:, dot].argmin()]:.1f} s."
        for dot, share in enumerate(seen.mean(axis=0))
        if share < WELL_SEEN
    ]
    low, high = np.degrees([np.nanmin(angle), np.nanmax(angle)])
    lines.append(f"The angle runs from {low:.1f}° to {high:.1f}°{_jitter(tracks.time, angle)}.")
    if tracks.roll is None:
        lines.append("The background shows too little detail, so the camera is taken not to roll.")
    else:
        roll = math.degrees(np.ptp(finite(tracks.roll)))
        lines.append(f"The camera rolled by {roll:.1f}°, which is corrected.")
        if lost := int((seen.all(axis=1) & np.isnan(angle)).sum()):
            lines.append(f"{lost} pictures have no angle, because the camera's motion is unknown.")
    if tracks.plane.slant is None:
        lines.append("The camera is taken to face the finger squarely; if not, give --corners.")
    else:
        slant = math.degrees(tracks.plane.slant)
        lines.append(f"The camera is {slant:.0f}° off square, which is corrected.")
    lines += _lens(tracks, high - low)
    if not tracks.plane.is_metric:
        lines.append("Without --length there are angles, but no positions in metres.")
    return lines


def _lens(tracks: Tracks, swing_deg: float) -> list[str]:
    rectify = tracks.plane.rectify
    if rectify.undistort and rectify.barrel is None:
        return ["The lens's distortion is corrected by its calibration."]
    shapes = whole_shapes(tracks.pixels, Rectification())
    if can_show_view(shapes) and swing_deg >= TELLING_SWING:
        found = "the lens's distortion, which is corrected"
        return [f"The motion shows {found if rectify.barrel else 'no lens distortion'}."]
    shift = _wide_lens_shift(shapes, tracks.size)
    return [
        f"These dots and bends are too few to measure the lens. A wide-angle one would shift the "
        f"angle by up to {shift:.0f}°, so film from farther away, or give --lens."
    ] * (shift >= SLIGHT_SHIFT)


def _wide_lens_shift(shapes: Array, size: Size) -> float:
    """By how many degrees the angle would differ if the lens were a wide-angle one."""
    plain, wide = (
        geometry.segment_angles(FingerPlane.fit(shapes, view, None, np.empty(0)).markers(shapes))
        for view in (Rectification(), with_barrel(size, WIDE_BARREL))
    )
    return math.degrees(np.abs((wide - plain).sum(axis=1)).max())


def _jitter(time: Array, angle: Array) -> str:
    """Third differences remove smooth motion, and have 20 times the variance of white noise."""
    wiggles = np.abs(finite(np.diff(angle, 3)))
    if len(wiggles) < 20 or np.median(np.diff(time)) > FASTEST_JITTER_INTERVAL:
        return ""
    deviation = 1.4826 * np.median(wiggles) / math.sqrt(20)
    return f", and jitters by about {math.degrees(deviation):.2f}°"
