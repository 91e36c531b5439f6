"""Follows coloured dots along a finger in a camera's pictures.

A pixel is the complex number u + iv, with u to the right and v down from the top left pixel's
centre. A dot that is not seen is NaN.
"""

from importlib.util import find_spec

from softsense_ros.core.errors import SoftSenseError

UNSEEN = complex("nan+nanj")


def require_opencv() -> None:
    """Raise an error with the install command if OpenCV is missing."""
    _require_module("cv2", "reading images needs OpenCV")


def require_pyav() -> None:
    """Raise an error with the install command if PyAV is missing."""
    _require_module("av", "reading or writing a video needs PyAV")


def _require_module(name: str, reason: str) -> None:
    if find_spec(name) is None:
        raise SoftSenseError(f'{reason}; in the project directory, run: pip install ".[camera]"')
