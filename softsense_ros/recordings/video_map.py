"""The `video` section of a map."""

from typing import Annotated

from pydantic import Field

from softsense_ros.camera.settings import MAX_DOTS, FootageSettings


class VideoMap(FootageSettings):
    """How a video, or tracks made from one, give the finger's shape."""

    file: str | None = None
    """The video or tracks, relative to the recording; {stem} stands for its own name."""
    points: Annotated[tuple[str, ...], Field(max_length=MAX_DOTS)] = ()
    """Another tool's names for the points, from base to tip. If left out, all of them in order."""
    min_likelihood: float = 0.6
    """A point that its tool scores lower than this is missing."""
