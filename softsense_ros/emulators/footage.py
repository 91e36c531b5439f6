"""Draws a finger with dots as a cheap camera would film it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from softsense_ros.core.arrays import Array

Colour = tuple[int, int, int]
"""Blue, green, red."""

SKIN: Colour = (120, 150, 205)
_FRACTION_BITS = 6
_CIRCLE = np.column_stack([f(np.arange(32) * np.pi / 16) for f in (np.sin, np.cos)])


@dataclass(frozen=True)
class Scene:
    """A finger that hangs down before a wall and bends to the right, and the camera's faults."""

    size: tuple[int, int] = (1280, 720)
    field: float = 0.2
    """Metres that the picture's height spans."""
    centre: tuple[float, float] = (0.025, 0.04)
    """The x and z at which the camera looks."""
    dot_radius: float = 0.0022
    dot_colours: tuple[Colour, ...] = ((40, 35, 190),)
    """Repeated along the finger."""
    finger_colour: Colour = (205, 195, 180)
    texture: float = 18.0
    """Grey levels by which the wall varies."""
    skew: float = 0.0
    """Radians between the line of sight and the normal of the finger's plane."""
    skew_direction: float = 0.6
    """Radians from the picture's horizontal to the axis of that skew."""
    barrel: float = 0.0
    """The lens's first radial coefficient, negated. A cheap webcam has up to 0.5."""
    shake: float = 0.0
    """Radians by which the camera rolls; it pans by half as much."""
    blur: float = 1.0
    """Pixels."""
    noise: float = 3.0
    """Grey levels."""
    cast: float = 0.0
    """The share by which the light's colour and strength swing."""
    glare: bool = False
    hand_period: float | None = None
    """Seconds between the passes of a hand, each of which takes one."""
    jpeg_quality: int | None = None


class Renderer:
    """Gives one picture for each shape of the finger."""

    def __init__(self, scene: Scene, seed: int = 0) -> None:
        self._scene, self._random = scene, np.random.default_rng(seed)
        width, height = scene.size
        blotches = self._random.normal(110, scene.texture, (24, 24 * width // height, 1))
        wall = cv2.resize(blotches, scene.size, interpolation=cv2.INTER_NEAREST)
        self._wall = np.dstack([wall, 1.05 * wall, wall]).clip(0, 255).astype(np.uint8)
        # Each picture takes another slice of this, which is much faster than fresh noise.
        self._noise = (
            self._random.normal(0, scene.noise, 2 * self._wall.size).round().astype(np.int8)
        )

    def pixels(self, points: Array, time: float) -> Array:
        """Where (..., 2) points of x and z appear, as (..., 2) u and v."""
        scene = self._scene
        width, height = scene.size
        axis = np.array([math.cos(scene.skew_direction), math.sin(scene.skew_direction), 0])
        turned = (points - scene.centre) @ Rotation.from_rotvec(scene.skew * axis).as_matrix()[:2]
        distance = scene.field * width / height  # a lens that spans 53°, as a webcam's does
        rays = turned[..., :2] / (distance + turned[..., 2:])
        rays *= 1 - scene.barrel * (rays**2).sum(axis=-1, keepdims=True)
        steady = width * rays + (width / 2, height / 2)
        shake = self._shake(time)
        return np.asarray(steady @ shake[:, :2].T + shake[:, 2])

    def render(self, markers: Array, time: float) -> Array:
        """A picture of (dots, 2) x and z, or of (moments, dots, 2) during one exposure."""
        scene = self._scene
        wall: Array = self._wall
        if scene.shake:
            shake = self._shake(time)
            wall = cv2.warpAffine(wall, shake, scene.size, borderMode=cv2.BORDER_REFLECT)
        moments = markers.reshape(-1, *markers.shape[-2:])
        image = self._with_finger(wall, moments[0], time)
        for count, moment in enumerate(moments[1:], 2):
            later = self._with_finger(wall, moment, time)
            image = cv2.addWeighted(image, 1 - 1 / count, later, 1 / count, 0)
        if (hand := self.hand(time)) is not None:
            cv2.rectangle(image, (hand[0], 0), (hand[1], scene.size[1]), SKIN, cv2.FILLED)
        if scene.cast:
            image = cv2.transform(
                image, np.diag(1 + scene.cast * np.sin(time * np.r_[1.3, 0.7, -1]))
            )
        if scene.blur:
            image = cv2.GaussianBlur(image, (0, 0), scene.blur)
        noise = self._noise[self._random.integers(image.size) :][: image.size]
        image = cv2.add(image, noise.reshape(image.shape), dtype=cv2.CV_8U)
        if scene.jpeg_quality:
            packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, scene.jpeg_quality])[1]
            return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
        return image

    def hand(self, time: float) -> tuple[int, int] | None:
        """The columns between which a hand hides the picture."""
        period, width = self._scene.hand_period, self._scene.size[0]
        if period is None or (passed := time % period - (period - 1)) < 0:
            return None
        return round(width * (1.15 * passed - 0.15)), round(width * 1.15 * passed)

    def _shake(self, time: float) -> Array:
        width, height = self._scene.size
        roll, *pan = self._scene.shake * np.sin(time * np.array([4.1, 6.7, 9.3]))
        matrix: Array = cv2.getRotationMatrix2D((width / 2, height / 2), math.degrees(roll), 1)
        matrix[:, 2] += np.array(pan) * width / 2
        return matrix

    def _with_finger(self, wall: Array, markers: Array, time: float) -> Array:
        scene, image = self._scene, wall.copy()
        outlines = self.pixels(markers[:, None] + scene.dot_radius * _CIRCLE, time)
        outlines = np.rint(outlines * 2**_FRACTION_BITS).astype(np.int32)
        centres = outlines.mean(axis=1).astype(np.int32)
        radius = scene.dot_radius * scene.size[1] / scene.field
        smooth = cv2.LINE_AA, _FRACTION_BITS
        cv2.polylines(image, [centres], False, scene.finger_colour, round(6 * radius), *smooth)
        for index, outline in enumerate(outlines if scene.dot_colours else ()):
            colour = scene.dot_colours[index % len(scene.dot_colours)]
            cv2.fillConvexPoly(image, outline, colour, *smooth)
            if scene.glare:
                size = round(0.3 * radius * 2**_FRACTION_BITS)
                cv2.circle(image, tuple(centres[index] - size // 2), size, (255,) * 3, -1, *smooth)
        return image


def write_video(path: Path, images: Iterable[Array], rate: float, size: tuple[int, int]) -> None:
    """Compress pictures as MPEG-4."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), rate, size)
    try:
        for image in images:
            writer.write(image)
    finally:
        writer.release()
