"""The interface through which data classes offer methods that a higher layer implements.

`Recording.save` needs the file formats and `Estimates.plot` needs the plots, and both of those
depend on the data classes. The package's `__init__` injects `api` as the implementation.
"""

from collections.abc import Callable
from os import PathLike
from typing import Any, Protocol


class Conveniences(Protocol):
    """The functions behind the convenience methods."""

    def save_recording(self, recording: Any, path: str | PathLike[str], *, force: bool) -> None: ...
    def plot(self, estimates: Any, recording: Any, path: str | PathLike[str] | None) -> Any: ...
    def run_estimator(self, estimator: Any, recording: Any, map: Any, **options: Any) -> Any: ...


_load_implementation: Callable[[], Conveniences]


def register_conveniences(load_implementation: Callable[[], Conveniences]) -> None:
    """Set the function that provides the implementation. It is not called until first use."""
    global _load_implementation
    _load_implementation = load_implementation


def get_conveniences() -> Conveniences:
    """Return the registered implementation."""
    return _load_implementation()
