"""Takes a lens's distortion out of pixels: by a camera's calibration, or as a plain barrel."""

import re
from collections.abc import Callable
from functools import partial
from os.path import expanduser
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, PositiveInt, ValidationInfo, model_validator

from softsense_ros.camera import UNSEEN, require_opencv
from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import Settings, read_yaml, validate

Size = tuple[int, int]
"""A picture's width and height."""
Undistortion = Callable[[Array], Array]
"""From pixels to where a lens without distortion would have put them."""

MAX_BYTES = 1_000_000
_COEFFICIENTS = {
    "plumb_bob": (4, 5, 8, 12, 14),  # OpenCV's own files name no model, and have any of these
    "rational_polynomial": (8, 12, 14),
    "equidistant": (4,),
}
_OPENCV_DIALECT = re.compile(rb"%YAML:1\.0|!!opencv-(nd-)?matrix")
_ROUND_TRIP = 0.1  # px


def remove_barrel(pixels: Array, size: Size, barrel: float) -> Array:
    """Fitzgibbon's division model. `barrel` is the share by which the corners are pulled in."""
    centre = (complex(*size) - (1 + 1j)) / 2
    outward = pixels - centre
    return np.asarray(centre + outward * (1 / (1 - barrel * np.abs(outward / centre) ** 2)))


def _matrix_data(matrix: Any) -> Any:
    return matrix.get("data") if isinstance(matrix, dict) else matrix


Matrix = Annotated[tuple[float, ...], BeforeValidator(_matrix_data)]


class LensCalibration(Settings):
    """What ROS's and OpenCV's camera calibration files hold, under their names."""

    image_width: PositiveInt
    image_height: PositiveInt
    camera_matrix: Matrix
    distortion_coefficients: Matrix
    distortion_model: Literal["plumb_bob", "rational_polynomial", "equidistant"] = "plumb_bob"

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if len(self.camera_matrix) != 9 or min(self.camera_matrix[0], self.camera_matrix[4]) <= 0:
            raise ValueError("give `camera_matrix` nine numbers, with focal lengths above zero")
        if self.camera_matrix[6:] != (0, 0, 1):
            raise ValueError("the last row of `camera_matrix` must be 0, 0, 1; is it transposed?")
        counts = _COEFFICIENTS[self.distortion_model]
        if len(self.distortion_coefficients) not in counts:
            raise ValueError(
                f"give {self.distortion_model} {' or '.join(map(str, counts))} "
                "`distortion_coefficients`"
            )
        return self

    def check_size(self, size: Size) -> None:
        """Refuse pictures that are not the calibrated ones, nor those scaled up or down."""
        width, height = size
        if abs(width / self.image_width * self.image_height - height) > 1:
            raise SoftSenseError(
                f"the lens was calibrated on pictures of {self.image_width} by {self.image_height} "
                f"pixels, but these have {width} by {height}; calibrate it at this size"
            )

    def undistortion(self, size: Size | None) -> Undistortion:
        """For pictures of `size`, or else of the calibrated size."""
        require_opencv()
        scale = size[0] / self.image_width if size else 1.0
        return lambda pixels: self._undistorted((pixels + (0.5 + 0.5j)) / scale - (0.5 + 0.5j))

    def _undistorted(self, pixels: Array) -> Array:
        """Far from the centre a calibration may have no inverse, and those pixels are unseen."""
        import cv2  # settings are read where OpenCV is not installed too

        matrix, terms = np.reshape(self.camera_matrix, (3, 3)), np.r_[self.distortion_coefficients]
        seen = np.nan_to_num(pixels).astype(complex).reshape(-1, 1, 1).view(float)
        rest = np.zeros(3)
        if self.distortion_model == "equidistant":
            rays = cv2.fisheye.undistortPoints(seen, matrix, terms)
            back = cv2.fisheye.distortPoints(rays, matrix, terms)
        else:
            steps = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-3
            flat = cv2.undistortImagePoints(seen, matrix, terms, None, steps)
            rays = (flat - matrix[:2, 2]) / matrix.diagonal()[:2]
            back = cv2.projectPoints(np.insert(rays, 2, 1, axis=2), rest, rest, matrix, terms)[0]
        found = np.linalg.norm(back - seen, axis=2).reshape(pixels.shape) < _ROUND_TRIP
        ideal = matrix[0, 0] * (rays @ (1, 1j)).reshape(pixels.shape)
        return np.where(found & np.isfinite(pixels), ideal, UNSEEN)


def read_calibration(source: Any, info: ValidationInfo) -> Any:
    """Turn a calibration file's name into a `LensCalibration`."""
    if not isinstance(source, str | Path):
        return source
    source = (info.context or Path()) / expanduser(source)
    needed = [name for name, field in LensCalibration.model_fields.items() if field.is_required()]
    remedy = f"give the YAML file of a camera calibration, with {', '.join(needed)}"
    try:
        values = read_yaml(source.absolute(), MAX_BYTES, partial(_OPENCV_DIALECT.sub, b""))
    except SoftSenseError as error:
        raise ValueError(f"{error}; {remedy}") from None
    values = {str(k).lower(): v for k, v in values.items()} if isinstance(values, dict) else {}
    if not values.keys() >= set(needed):
        raise ValueError(f"{source}: {remedy}")
    if values.get("fisheye_model"):  # as OpenCV's calibration tutorial writes it
        values["distortion_model"] = "equidistant"
    fields = {name: values[name] for name in LensCalibration.model_fields if name in values}
    try:
        return validate(LensCalibration, fields, source)
    except SoftSenseError as error:
        raise ValueError(str(error)) from None
