"""The frames of a video or of a sequence of photos."""

from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from softsense_ros.camera import require_pyav
from softsense_ros.camera.frame import Frame
from softsense_ros.camera.photos import is_photo_source, read_photos
from softsense_ros.core.errors import SoftSenseError


def read_frames(path: Path, rate: float | None = None) -> Generator[Frame]:
    """Yield every frame. `rate`, in frames per second, times a source without timestamps."""
    if not (path.is_dir() or path.is_file()):
        raise SoftSenseError(f"{path}: there is no such video or directory")
    if is_photo_source(path):
        frames = read_photos(path, rate)
    else:
        require_pyav()
        from softsense_ros.camera.video_reader import read_video

        frames = read_video(path, rate)
    shape = None
    with closing(frames):
        for frame in frames:
            shape = shape or frame.image.shape
            if frame.image.shape != shape:
                raise SoftSenseError(
                    f"{path}: the image at {frame.time:g} s differs in size from the first; "
                    "keep only images from one camera, in one orientation"
                )
            yield frame
