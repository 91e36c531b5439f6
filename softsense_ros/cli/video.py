"""What the commands that read footage share: the options that describe it, and the clicking."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from softsense_ros.core.errors import SoftSenseError

if TYPE_CHECKING:
    from softsense_ros.recordings.recording import Recording
    from softsense_ros.recordings.video_map import VideoMap

dots_option = click.option(
    "--dots",
    metavar='"U,V;U,V;…"',
    help="The dots' pixels in the first picture, from base to tip. Without it, you click them.",
)
length_option = click.option(
    "--length",
    type=float,
    metavar="MM",
    help="The distance from the first dot to the last, along the straight finger.",
)


def clicked_dots(footage: Path, rate: float | None) -> str:
    """Let the user click the dots in the first picture, and give them as `--dots` takes them."""
    from softsense_ros.camera import require_opencv

    require_opencv()
    from softsense_ros.camera.frames import read_frames
    from softsense_ros.plots.clicking import click_dots
    from softsense_ros.plots.screen import require_display

    with closing(read_frames(footage, rate)) as frames:
        first = next(frames)
    require_display('give the dots\' pixels as --dots "U,V;U,V"')
    dots = click_dots(first.image[..., ::-1])
    click.echo(f'To skip the clicking next time, add --dots "{dots}"', err=True)
    return dots


@dataclass(frozen=True)
class VideoOptions:
    """What `video_options` passes to a command as `video`."""

    file: str | None = None
    dots: str | None = None
    length: float | None = None

    def settings(self, recording: Path, map_path: Path | None) -> "VideoMap | None":
        """For `read_recording`: the map's `video` section under these options, or None if unused.

        The user clicks the dots of footage if neither gives them.
        """
        from softsense_ros.core.settings import validate
        from softsense_ros.recordings.formats import beside, read_map
        from softsense_ros.recordings.tracks.shape import is_footage
        from softsense_ros.recordings.video_map import VideoMap

        mapped = read_map(map_path).video
        # An option's path starts at the working folder, and a map's at the recording.
        name = str(Path(self.file).absolute()) if self.file else mapped.file
        if name is None:
            if self.dots or self.length is not None:
                raise SoftSenseError("--dots and --length describe a video; add --video FILE")
            return None
        dots, path = self.dots or mapped.dots, beside(recording, name)
        length = mapped.length_mm if self.length is None else self.length
        values = mapped.model_dump() | {"file": name, "dots": dots, "length_mm": length}
        settings = validate(VideoMap, values, "the options")
        if dots or not is_footage(path):
            return settings
        return validate(
            VideoMap, values | {"dots": clicked_dots(path, settings.rate)}, "the clicks"
        )

    def read(
        self, files: Iterable[Path], map_path: Path | None, finger: str | None
    ) -> list["Recording"]:
        """The recordings, each with the shape from its video if there is one."""
        from softsense_ros.recordings.formats import read_recording

        return [
            read_recording(file, map_path, finger=finger, video=self.settings(file, map_path))
            for file in files
        ]


def video_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --video, --dots and --length, which the command takes as one `VideoOptions`."""

    @click.option(
        "--video",
        metavar="FILE",
        help="A video of the same run, or tracks made from it, that gives the finger's true "
        "shape. {stem} stands for the recording's own name.",
    )
    @dots_option
    @length_option
    @wraps(command)
    def with_video(video: str | None, dots: str | None, length: float | None, **rest: Any) -> None:
        command(video=VideoOptions(video, dots, length), **rest)

    return with_video
