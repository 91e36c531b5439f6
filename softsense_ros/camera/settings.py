"""What the user says about footage: where the dots start, and what gives the scale."""

from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from softsense_ros.camera.dot_order import find_reversal, is_tip_first
from softsense_ros.camera.lens import LensCalibration, Size, read_calibration
from softsense_ros.camera.plane import FingerPlane, whole_shapes
from softsense_ros.camera.rectification import Rectification, fit_to_motion, with_rectangle
from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import Settings

MAX_DOTS = 65


def parse_pixels(text: Any) -> Any:
    """Turn "U,V;U,V" into pairs of numbers."""
    if not isinstance(text, str):
        return text
    try:
        pairs = [pair.split(",") for pair in text.strip("; ").split(";")]
        return [(float(u), float(v)) for u, v in pairs]
    except ValueError:
        raise ValueError('give pixels as "U,V;U,V", with quotation marks round them') from None


Pixels = Annotated[tuple[tuple[float, float], ...], BeforeValidator(parse_pixels)]
Millimetres = Annotated[float, Field(ge=1, le=100_000)]


def as_complex(pixels: Pixels) -> Array:
    """Pairs of u and v as u + iv."""
    return np.array([complex(*pixel) for pixel in pixels])


class ViewSettings(Settings):
    """How a camera sees the finger. Pixels are those of the first, upright picture."""

    dots: Pixels = ()
    """From base to tip."""
    length_mm: Millimetres | None = None
    """Along the dots of the straight finger, from the first to the last."""
    along: Pixels = ()
    """From and to, on a line that runs as the straight finger does. It sets the angle's zero."""
    corners: Pixels = ()
    """Of a rectangle in the finger's plane, in turn and along its width first."""
    rectangle_mm: tuple[Millimetres, Millimetres] | None = None
    """That rectangle's width and height."""
    lens: Annotated[LensCalibration | None, BeforeValidator(read_calibration)] = None
    """A camera calibration file of ROS or OpenCV. Without it, the motion shows the distortion."""

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        if len(self.dots) == 1 or len(self.dots) > MAX_DOTS:
            raise ValueError(f"give 2 to {MAX_DOTS} dots, from the base to the tip")
        if (index := find_reversal(as_complex(self.dots)[None])) is not None:
            raise ValueError(
                f"the dots are out of order: their line reverses at dot {index}, counted from 0; "
                "give them from the base to the tip"
            )
        if self.along and not len(self.along) == len(set(self.along)) == 2:
            raise ValueError("give `along` as two different pixels")
        if len(self.corners) != (4 if self.rectangle_mm else 0):
            raise ValueError("give both the four corners of a rectangle and its size, or neither")
        sides = np.diff(as_complex(self.corners + self.corners[:1]))
        if abs(np.sign((np.roll(sides, -1) * sides.conj()).imag).sum()) != len(sides):
            raise ValueError("the four corners do not go round a rectangle; give them in turn")
        return self

    def plane(
        self, pixels: Array, size: Size | None = None, rectify: Rectification | None = None
    ) -> FingerPlane:
        """The plane in which (frames, dots) pixels move, in pictures of `size` if that is known.

        `rectify` takes the place of the view that these pixels would give.
        """
        lens = Rectification(self.lens.undistortion(size) if self.lens else None)
        shapes, facing = whole_shapes(pixels, lens), None
        if is_tip_first(shapes):
            raise SoftSenseError(
                "the first point moves and the last is stationary, so their order is reversed; "
                "give --dots or video.points from the base to the tip"
            )
        if self.rectangle_mm:
            sides = self.rectangle_mm[0] / 1e3, self.rectangle_mm[1] / 1e3
            facing = partial(with_rectangle, corners=as_complex(self.corners), sides=sides)
        rectify = rectify or fit_to_motion(shapes, lens, size, facing)
        length, along = self.length_mm and self.length_mm / 1e3, as_complex(self.along)
        return FingerPlane.fit(shapes, rectify, length, along, in_metres=facing is not None)


class FootageSettings(ViewSettings):
    """The view and the time base of a video or of photos."""

    rate: Annotated[float, Field(ge=0.001, le=100_000)] | None = None
    """Frames per second, for a source without timestamps. It overrides a file's own rate."""
