"""`softsense calibrate`."""

from pathlib import Path

import click

from softsense_ros.cli.options import PATH, finger_option, map_option, model_option
from softsense_ros.cli.video import VideoOptions, video_options


@click.command()
@click.argument("files", nargs=-1, required=True, type=PATH)
@model_option
@click.option("--out", required=True, type=PATH, help="The folder to write the new model to.")
@click.option(
    "--protractor",
    type=(float, float),
    metavar="KPA DEGREES",
    help="For a sister finger: the free tip's angle after ten seconds at this gauge pressure.",
)
@click.option(
    "--scale",
    type=(PATH, float),
    metavar="FILE GRAMS",
    help="For a sister finger: a recording of it pressing on a kitchen scale, and what the scale "
    "read at the highest pressure.",
)
@map_option
@finger_option
@video_options
def calibrate(
    files: tuple[Path, ...],
    model: Path,
    out: Path,
    protractor: tuple[float, float] | None,
    scale: tuple[Path, float] | None,
    map_path: Path | None,
    finger: str | None,
    video: VideoOptions,
) -> None:
    """Fit a model to other sensors, or to a sister finger. It needs no true values.

    For a finger, FILES hold a minute or two of free bending over the whole range. For any other
    robot, they hold a few minutes of the motion that it was trained on.
    """
    from math import radians

    from softsense_ros.calibration import procedure
    from softsense_ros.calibration.reference import Protractor
    from softsense_ros.core.units import GRAVITY
    from softsense_ros.models.folder import read_model
    from softsense_ros.recordings.formats import read_recording
    from softsense_ros.recordings.outputs import check_output

    check_output(out, "model", (*files, model, scale and scale[0]), map_path)
    result = procedure.calibrate(
        read_model(model),
        video.read(files, map_path, finger),
        protractor and Protractor(1e3 * protractor[0], radians(protractor[1])),
        scale
        and procedure.Press(
            read_recording(scale[0], map_path, finger=finger), scale[1] * GRAVITY / 1e3
        ),
    )
    result.model.save(out)
    click.echo(f"{result}\nWrote {out}.")
