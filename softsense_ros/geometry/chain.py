"""Finds a finger's row of markers among unordered points, by geometry alone.

Ids are never used, since Motive gives a marker a new one after each occlusion. A point of the
bending plane is the complex number z + ix, so that a positive turn is a positive phase.
"""

import math
from cmath import phase, rect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from softsense_ros.core.arrays import Array

WIDEST = 0.45  # of a link; under a half, so that a neighbour is never taken instead
LONGEST_SPAN = 5  # links; over more, distance no longer tells one marker from the next
SHAPE_TOLERANCE = 0.04  # of a link, times the square of the unseen markers that a span passes
BEARING_TOLERANCE = 0.75  # rad by which a span may leave the curve of the one before
DISTANCE_TOLERANCES = (0.12, 0.3)  # of a link, when it is well known and when it is not
SIDEWAYS_TOLERANCES = (0.15, 0.6)
LEARNING_RATE = 0.1  # weight of one frame in what is known of a link
FORGETTING_TIME = 10.0  # s after which a link that is not measured is unknown again


@dataclass
class _Link:
    """The way from one marker to the next."""

    nominal: float
    length: float
    sideways: float = 0.0
    certainty: float = 0.0
    measured_at: float = 0.0

    def uncertainty(self, time: float) -> float:
        return min(1 - self.certainty + abs(time - self.measured_at) / FORGETTING_TIME, 1.0)

    def measure(self, length: float, sideways: float, time: float) -> None:
        slack = DISTANCE_TOLERANCES[1] * self.nominal
        length = min(max(length, self.nominal - slack), self.nominal + slack)
        self.length += LEARNING_RATE * (length - self.length)
        self.sideways += LEARNING_RATE * (sideways - self.sideways)
        # Certainty grows more slowly than the error falls, so one reflection cannot lock it in.
        self.certainty = 1 - self.uncertainty(time) * (1 - LEARNING_RATE / 2)
        self.measured_at = time


class _Place(NamedTuple):
    """A marker that was found, and how the finger runs there."""

    point: complex
    y: float
    heading: float = 0.0
    turn: float = 0.0


class Chain:
    """Walks from the base to the tip, and knows each marker by its distance from the last found.

    It remembers the links' lengths, but not the shape, so a wrong frame cannot spoil the next.
    """

    def __init__(self, lengths: Sequence[float]) -> None:
        self._links = [_Link(length, length) for length in lengths]
        self._reach = 1.5 * sum(lengths)
        self._base = _Place(0j, 0.0)

    def find(self, points: Array, time: float) -> Array:
        """(n, 3) points in the finger frame to (markers, 3), with NaN for each unseen marker."""
        distances = np.linalg.norm(points, axis=1)
        candidates = [(complex(z, x), y) for x, y, z in points[distances < self._reach].tolist()]
        found = np.full((len(self._links) + 1, 3), np.nan)
        if len(points) and distances.min() < WIDEST * self._links[0].nominal:
            found[0] = x, y, z = points[distances.argmin()].tolist()
            self._base = _Place(complex(z, x), y)
        last = self._base
        span: list[_Link] = []
        for marker, link in enumerate(self._links, 1):
            span.append(link)
            if len(span) <= LONGEST_SPAN and (place := _follow(last, span, candidates, time)):
                if len(span) == 1 and math.isfinite(found[marker - 1, 0]):
                    link.measure(abs(place.point - last.point), place.y - last.y, time)
                found[marker] = place.point.imag, place.y, place.point.real
                last, span = place, []
        return found


def _follow(
    start: _Place, span: list[_Link], candidates: list[tuple[complex, float]], time: float
) -> _Place | None:
    """The candidate that best ends `span`, if its links turn evenly."""
    links, size = len(span), span[-1].nominal
    uncertainty = max(link.uncertainty(time) for link in span)
    distance, sideways = (
        low + uncertainty * (high - low) for low, high in (DISTANCE_TOLERANCES, SIDEWAYS_TOLERANCES)
    )
    radial, width = (
        size * min(distance + SHAPE_TOLERANCE * (links - 1) ** 2, WIDEST),
        size * sideways,
    )
    length, side = sum(link.length for link in span), start.y + sum(k.sideways for k in span)
    lever = (links + 1) / 2  # turning each joint by 1 turns the chord by this
    expected = rect(1.0, start.heading + lever * start.turn)

    best, least = None, math.inf
    for point, y in candidates:
        chord = point - start.point
        if abs(y - side) > width or abs(chord) > length + radial:
            continue
        deflection = phase(chord / expected)
        if abs(deflection) > BEARING_TOLERANCE:
            continue
        turn = start.turn + deflection / lever
        # The chord of an even arc, over its length.
        shortening = math.sin(links * turn / 2) / (links * math.sin(turn / 2)) if turn else 1.0
        misfit = (abs(chord) - length * shortening) / radial
        cost = math.hypot(misfit, (y - side) / width, deflection / BEARING_TOLERANCE)
        if abs(misfit) < 1 and cost < least:
            best, least = _Place(point, y, start.heading + links * turn, turn), cost
    return best
