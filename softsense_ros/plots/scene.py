"""Fingers and bodies in space: shape, tip path, force and their uncertainty."""

from collections import deque
from collections.abc import Sequence
from math import cos, radians, sin
from operator import itemgetter
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyArrowPatch, Polygon

from softsense_ros import geometry
from softsense_ros.core.arrays import Array
from softsense_ros.core.estimate import Estimate
from softsense_ros.geometry.sketch import ARROW_SCALE, Region, sketch
from softsense_ros.gripper.ball import Ball
from softsense_ros.gripper.mounts import Finger
from softsense_ros.plots.style import COLORS, PALETTE

SCHEMATIC_LENGTH = 0.1  # m, for a model that does not know its finger's
BALL_COLOUR, BALL_OPACITY = "#F0D9A0", 0.6
TIP_PATH = 100  # estimates
_AZIMUTH, _ELEVATION = radians(18), radians(20)
_CAMERA = np.array(
    [
        [cos(_AZIMUTH), -sin(_AZIMUTH) * sin(_ELEVATION)],
        [-sin(_AZIMUTH), -cos(_AZIMUTH) * sin(_ELEVATION)],
        [0.0, -cos(_ELEVATION)],
    ]
)
"""From the gripper frame to the page: the fingers hang, and are seen from a little above."""
_TOWARD_VIEWER = np.cross(*_CAMERA.T)
_SIDE_VIEW = np.array([[1.0, 0.0], [0.0, 0.0], [0.0, -1.0]])


def colour_of(index: int) -> str:
    """A finger's colour in every panel."""
    return PALETTE[index % len(PALETTE)]


class Drawing:
    """One body's artists. Its points go to the page by `projection`, from its base at `origin`."""

    def __init__(
        self,
        axes: Axes,
        colour: str,
        projection: Array,
        origin: Array | float = 0.0,
        lengths: Sequence[float] = (),
    ) -> None:
        self._projection, self._origin, self._lengths = projection, origin, lengths
        self._tips: deque[Array] = deque(maxlen=TIP_PATH)
        self._undrawn: deque[Estimate] = deque(maxlen=TIP_PATH)
        self._estimate: Estimate | None = None
        self._band = Polygon(np.zeros((1, 2)), color=colour, alpha=0.25, lw=0)
        self._ellipse = Polygon(np.zeros((1, 2)), color=COLORS["truth"], alpha=0.15, lw=0)
        self._arrow = _arrow((0, 0), (0, 0))
        # Dots, so that the tip's past cannot be taken for a force.
        (self._path,) = axes.plot([], [], ".", color=colour, ms=2.5, mew=0, alpha=0.45)
        (self._line,) = axes.plot([], [], "o-", color=colour, lw=3, ms=4, mfc="white", mew=0.8)
        patches = [axes.add_patch(patch) for patch in (self._band, self._ellipse, self._arrow)]
        self.artists: list[Artist] = [patches[0], self._path, self._line, *patches[1:]]

    def page(self, points: Array) -> Array:
        """Points of the body's frame on the page."""
        return np.asarray(points @ self._projection + self._origin)

    def add(self, estimate: Estimate) -> None:
        """Take the next estimate. Most of a long file is never drawn, so this does no geometry."""
        self._estimate = estimate
        self._undrawn.append(estimate)

    def points(self, estimate: Estimate) -> Array:
        """From base to tip, in the body's frame."""
        if not self._lengths and (count := len(estimate.angles)):
            self._lengths = [SCHEMATIC_LENGTH / count] * count
        points = geometry.body_points(np.array(estimate.values), estimate.layout, self._lengths)
        assert points is not None
        return points

    def draw(self, fresh: bool) -> None:
        """Show the newest estimate, or nothing if it is not `fresh`."""
        self._tips.extend(self.points(estimate)[-1] for estimate in self._undrawn)
        self._undrawn.clear()
        estimate = self._estimate if fresh else None
        drawn = sketch(estimate, self._lengths) if estimate else None
        for artist in self.artists:
            artist.set_visible(drawn is not None)
        if estimate is None or drawn is None:
            return
        self._line.set_data(*self.page(drawn.shape).T)
        self._line.set_alpha(1.0 if estimate.usable else 0.3)
        self._path.set_data(*self.page(np.array(self._tips)).T)
        tip, force = drawn.tip_region, drawn.force_region
        self._band.set_xy(self._outline(tip) if tip else self.page(drawn.band))
        self._arrow.set_visible(force is not None)
        self._ellipse.set_visible(force is not None)
        if force:
            self._arrow.set_positions(*map(tuple, self.page(drawn.arrow)))
            self._ellipse.set_xy(self._outline(force))

    def _outline(self, region: Region) -> Array:
        return np.asarray(region.outline(self._projection) + self._origin)


class Scene:
    """One finger in its bending plane, or a gripper in perspective."""

    def __init__(self, axes: Axes, fingers: Sequence[Finger], ball: Ball | None = None) -> None:
        alone = len(fingers) == 1
        self.drawings = []
        for index, finger in enumerate(fingers):
            mount = finger.mount
            projection = _SIDE_VIEW if alone else mount.rotation.T @ _CAMERA
            origin = 0.0 if alone else mount.position @ _CAMERA
            self.drawings.append(
                Drawing(axes, colour_of(index), projection, origin, finger.segment_lengths)
            )
        length = max(sum(finger.segment_lengths) or SCHEMATIC_LENGTH for finger in fingers)
        if alone:
            axes.plot([-0.15 * length, 0.15 * length], [0, 0], color="#888888", lw=5)
            reach = np.array([[-0.3, -0.25], [1.1, 1.2]]) * length
        else:
            axes.add_patch(_disc(1.25 * max(finger.mount.radius for finger in fingers)))
            reach = np.array([[0.0, -0.15], [0.0, 1.25], [-0.12, 1.0], [0.8, 0.6]]) * length
        in_space = np.insert(reach, 1, 0.0, axis=1)
        seen = np.concatenate([drawing.page(in_space) for drawing in self.drawings])
        layers = [
            (float(finger.mount.outward @ _TOWARD_VIEWER), drawing.artists)
            for finger, drawing in zip(fingers, self.drawings, strict=True)
        ]
        if ball and not alone:
            centre = tuple(np.array(ball.centre) @ _CAMERA)
            circle = Circle(centre, ball.radius, fc=BALL_COLOUR, ec="#999999", alpha=BALL_OPACITY)
            layers.append((-0.5, [axes.add_patch(circle)]))
        self.artists = [
            artist for _, layer in sorted(layers, key=itemgetter(0)) for artist in layer
        ]
        """What moves, from the farthest to the nearest."""
        schematic = not all(finger.segment_lengths for finger in fingers)
        _frame(axes, seen, schematic)


class BodyScene:
    """One body in perspective. Its size is known only from its first estimate."""

    def __init__(self, axes: Axes) -> None:
        self._axes, self._framed = axes, False
        self.drawing = Drawing(axes, colour_of(0), _CAMERA)
        axes.set_axis_off()

    def add(self, estimate: Estimate) -> bool:
        """Take the next estimate, and say whether the background has changed."""
        self.drawing.add(estimate)
        if self._framed:
            return False
        points = self.drawing.points(estimate)
        length = float(geometry.segment_lengths(points).sum()) or SCHEMATIC_LENGTH
        self._axes.add_patch(_disc(0.15 * length))
        for name, end in zip("xyz", length * np.diag([0.5, 0.6, 1.15]) @ _CAMERA, strict=True):
            self._axes.plot([0, end[0]], [0, end[1]], color="#999999", lw=0.7, ls="--")
            self._axes.text(
                1.06 * end[0], 1.06 * end[1], name, color="#666666", ha="center", va="center"
            )
        _frame(self._axes, length * np.array([[-0.8, -1.25], [0.8, 0.15]]), schematic=False)
        self._framed = True
        return True


def _arrow(start: tuple[float, float], head: tuple[float, float]) -> FancyArrowPatch:
    shape: dict[str, Any] = {
        "arrowstyle": "-|>",
        "mutation_scale": 11,
        "shrinkA": 0,
        "shrinkB": 0,
        "lw": 1.5,
    }
    return FancyArrowPatch(start, head, color=COLORS["truth"], **shape)


def _disc(radius: float) -> Polygon:
    turn = np.linspace(0, 2 * np.pi, 60)
    rim = radius * np.column_stack([np.cos(turn), np.sin(turn), 0 * turn]) @ _CAMERA
    return Polygon(rim, fc="#DDDDDD", ec="#999999")


def _frame(axes: Axes, seen: Array, schematic: bool) -> None:
    """Fit the axes round these points of the page, with a key to the arrows and the dots."""
    (left, bottom), (right, top) = seen.min(axis=0), seen.max(axis=0)
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.set_axis_off()
    end = left + ARROW_SCALE / 4
    axes.add_patch(_arrow((left, bottom), (end, bottom))).set_clip_on(False)
    scale = ", on a schematic shape" if schematic else f", or {250 * ARROW_SCALE:g} mm"
    key = f"  0.25 N{scale}\n  Dots show where the tip has been."
    axes.text(end, bottom, key, color="#666666", va="center", linespacing=1.4)
