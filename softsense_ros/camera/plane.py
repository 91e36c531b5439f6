"""From pixels to the finger frame: the plane in which the finger bends, its zero and its scale."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from softsense_ros.camera.rectification import Rectification
from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError

MOST_SHAPES = 1500  # that a fit uses, evenly spread over the footage
STRAIGHTEST = 0.05  # the share of the shapes that stand for the straight finger


@dataclass(frozen=True)
class FingerPlane:
    """Takes the dots' pixels to x and z in the finger frame."""

    rectify: Rectification
    axis: complex
    """The straight finger's direction in the rectified view; its length is that of a metre."""
    side: float
    """1 if the finger bends clockwise in the picture, or else -1."""
    is_metric: bool
    """Without a known length, the finger's own length serves as the metre."""
    slant: float | None
    """The angle between the line of sight and the plane's normal, where it was corrected."""

    def markers(self, pixels: Array) -> Array:
        """(..., dots) pixels to (..., dots, 2) x and z from the base."""
        flat = self.rectify(pixels)
        local = (flat - flat[..., :1]) / self.axis
        return np.asarray(np.stack([self.side * local.imag, local.real], axis=-1))

    @classmethod
    def fit(
        cls,
        shapes: Array,
        rectify: Rectification,
        length: float | None,
        along: Array,
        *,
        in_metres: bool = False,
    ) -> Self:
        """Find the finger frame from (shapes, dots) pixels.

        `length` runs along the dots of the straight finger. `along` is two pixels that give the
        direction of z, or is empty. `in_metres` says that `rectify` gives the scale itself.
        """
        links = np.diff(rectify(shapes))
        straight, direction = _straight_finger(links)
        if len(along):
            direction = np.exp(1j * np.angle(np.diff(rectify(along))[0]))
        metre = np.median(np.abs(straight).sum(axis=1)) / (length or 1.0)
        axis = direction if in_metres and length is None else direction * metre
        swing = ((links.sum(axis=1) - straight.sum(axis=1).mean()) / direction).imag.mean()
        is_metric, slant = in_metres or length is not None, rectify.slant(complex(shapes.mean()))
        return cls(rectify, axis, math.copysign(1, swing), is_metric, slant)


def whole_shapes(pixels: Array, lens: Rectification) -> Array:
    """Enough of those rows of (frames, dots) pixels that show every dot."""
    whole = np.flatnonzero(np.isfinite(pixels).all(axis=1))
    shapes = pixels[whole[:: len(whole) // MOST_SHAPES + 1]].astype(complex)
    shapes = shapes[np.diff(shapes).all(axis=1)]
    if not len(shapes):
        raise SoftSenseError("no picture shows all the dots at once; leave out the hidden ones")
    shapes = shapes[np.isfinite(lens(shapes)).all(axis=1)]
    if not len(shapes):
        raise SoftSenseError(
            "the lens's calibration does not hold where the dots are; calibrate it again, with "
            "the pattern in every corner of the picture"
        )
    return np.asarray(shapes)


def _straight_finger(links: Array) -> tuple[Array, complex]:
    """The straightest of (shapes, links), and the direction in which they leave the base."""
    if links.shape[1] == 1:  # one link shows no bend, so the first picture counts as straight
        return links[:1], links[0, 0] / abs(links[0, 0])
    turns = np.angle(links[:, 1:] / links[:, :-1])
    straightest = (turns**2).sum(axis=1).argsort()[: math.ceil(STRAIGHTEST * len(links))]
    # The first chord of an arc is half a turn off the arc's tangent.
    heading = np.angle(links[straightest, 0].sum()) - turns[straightest].mean() / 2
    return links[straightest], np.exp(1j * heading)
