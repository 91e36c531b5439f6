"""Takes pixels to the view of an ideal camera that faces the finger's plane squarely."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from softsense_ros.camera.lens import Size, Undistortion, remove_barrel
from softsense_ros.core.arrays import Array

FEWEST_DOTS, FEWEST_SHAPES = 5, 20  # to tell the camera's faults from a finger that stretches
USUAL_SLANT = 0.05  # the size of each of a slant's four terms
USUAL_BARREL = 0.5
BARRELS = (-0.3, 0.7)  # a fit beyond these is not a lens
EVIDENCE = 0.5  # the share of the links' change of length that a fit must explain
STEEPEST = math.radians(50)


@dataclass(frozen=True)
class Rectification:
    """First the lens's distortion is taken out, and then the slant. By default, neither is."""

    undistort: Undistortion | None = None
    homography: Array | None = None
    barrel: float | None = field(default=None, kw_only=True)
    """As `remove_barrel` takes it, if `undistort` was fitted to the finger's motion."""

    def __call__(self, pixels: Array) -> Array:
        points = self.undistort(pixels) if self.undistort else pixels
        return points if self.homography is None else _project(self.homography, points)

    def slant(self, pixel: complex) -> float | None:
        """The angle between the line of sight and the plane's normal, if it is corrected.

        It follows from how much a small circle at `pixel` is foreshortened.
        """
        if self.homography is None:
            return None
        place = replace(self, homography=None)(np.array([pixel]))
        here, *beside = _project(self.homography, place + np.array([0, 1, 1j]))
        steps = np.array(beside) - here
        longest, shortest = np.linalg.svd([steps.real, steps.imag], compute_uv=False)
        return math.acos(shortest / longest)


def _project(homography: Array, points: Array) -> Array:
    u, v, w = (row[0] * points.real + row[1] * points.imag + row[2] for row in homography)
    return np.asarray(u / w + 1j * (v / w))


def with_barrel(size: Size, barrel: float) -> Rectification:
    """For a square-on camera whose lens has this much barrel distortion."""
    return Rectification(partial(remove_barrel, size=size, barrel=barrel), barrel=barrel)


def with_rectangle(
    lens: Rectification, corners: Array, sides: tuple[float, float]
) -> Rectification:
    """To the units of `sides`, from a rectangle's corners, in turn and along its width first."""
    width, height = sides
    rows, targets = [], []
    places = 0j, width, width + 1j * height, 1j * height
    for pixel, place in zip(lens(corners), places, strict=True):
        u, v, x, y = pixel.real, pixel.imag, place.real, place.imag
        rows += [[u, v, 1, 0, 0, 0, -u * x, -v * x], [0, 0, 0, u, v, 1, -u * y, -v * y]]
        targets += [x, y]
    return replace(lens, homography=np.append(np.linalg.solve(rows, targets), 1).reshape(3, 3))


def can_show_view(shapes: Array) -> bool:
    """Whether there are enough (shapes, dots) for `fit_to_motion`."""
    return shapes.shape[1] >= FEWEST_DOTS and len(shapes) >= FEWEST_SHAPES


def fit_to_motion(
    shapes: Array,
    lens: Rectification,
    size: Size | None,
    facing: Callable[[Rectification], Rectification] | None,
) -> Rectification:
    """The view in which the links of (shapes, dots) pixels keep their lengths as they turn.

    The barrel distortion is fitted if `lens` has none and the picture's `size` is known. The slant
    is fitted unless `facing` adds it. Without clear evidence, only what is given is corrected.
    """
    given = facing(lens) if facing else lens
    fits_lens = lens.undistort is None and size is not None
    usual = np.array([USUAL_SLANT] * 4 * (facing is None) + [USUAL_BARREL] * fits_lens)
    if not len(usual) or not can_show_view(shapes):
        return given
    points = lens(shapes)  # once, because a calibration is slow to invert
    centre, length = points.mean(), np.abs(np.diff(points)).sum(axis=1).mean()
    centring = np.array([[1, 0, -centre.real], [0, 1, -centre.imag], [0, 0, length]])

    def view(terms: Array) -> Rectification:
        found = with_barrel(size, terms[-1]) if size and fits_lens else Rectification()
        if facing:
            return facing(found)
        a, b, c, d = terms[:4]
        return replace(
            found, homography=np.array([[1 + a, b, 0], [b, 1 - a, 0], [c, d, 1]]) @ centring
        )

    terms = _steadiest_links(lambda terms: view(terms)(points), usual)
    if terms is None or (fits_lens and not BARRELS[0] < terms[-1] < BARRELS[1]):
        return given
    found = view(terms) if fits_lens else replace(view(terms), undistort=lens.undistort)
    return found if facing or (found.slant(complex(shapes.mean())) or 0) < STEEPEST else given


def _steadiest_links(shapes_for: Callable[[Array], Array], usual: Array) -> Array | None:
    """The terms, each about as large as `usual`, for which the links' lengths change least.

    A real link also stretches or shortens with the bend at its place, so that is left out.
    """
    from scipy.optimize import least_squares  # slow to import, and every map imports this module

    terms = np.zeros(len(usual))
    links = np.diff(shapes_for(terms))
    turns = np.pad(np.angle(links[:, 1:] / links[:, :-1]), ((0, 0), (1, 1)), mode="edge")
    bends = turns[:, 1:] + turns[:, :-1]
    bends -= bends.mean(axis=0)
    overall = np.broadcast_to(bends.mean(axis=1, keepdims=True), bends.shape)
    causes = np.stack([bends, overall, overall**2 - (overall**2).mean()], axis=-1)
    basis = np.linalg.qr(causes.reshape(-1, 3))[0]

    def strains(terms: Array) -> Array:
        logs = np.log(np.abs(np.diff(shapes_for(terms))))
        changes = (logs - logs.mean(axis=0)).ravel()
        return np.asarray(changes - basis @ (basis.T @ changes))

    def misfits(terms: Array, noise: float) -> Array:
        # Errors persist from frame to frame, so the footage counts as only a few shapes.
        weight = math.sqrt(FEWEST_SHAPES / len(links)) / max(noise, 1e-4)
        return np.concatenate([weight * strains(terms), terms / usual])

    before = strains(terms)
    for _ in range(3):  # what a fit leaves over is the noise of the next
        terms = least_squares(misfits, terms, args=(strains(terms).std(),)).x
    # Jitter, which no view explains, is half the variance of the change between frames.
    after = strains(terms)
    jitter = np.diff(after.reshape(links.shape), axis=0).var() / 2
    explained = (before.var() - after.var()) / max(before.var() - jitter, 1e-6)
    return terms if explained >= EVIDENCE else None
