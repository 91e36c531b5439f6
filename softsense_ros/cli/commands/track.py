"""`softsense track`."""

from pathlib import Path

import click

from softsense_ros.cli.options import PATH, force_option
from softsense_ros.cli.video import clicked_dots, dots_option, length_option


@click.command()
@click.argument("footage", type=PATH, metavar="VIDEO_OR_FOLDER")
@click.option("--out", type=PATH, required=True, metavar="FILE", help="A .csv file.")
@dots_option
@length_option
@click.option(
    "--along",
    metavar='"U,V;U,V"',
    help="Two pixels on a line that runs as the straight finger does, from base to tip. They set "
    "the angle's zero.  [default: from the straightest shapes]",
)
@click.option(
    "--corners",
    metavar='"U,V;…"',
    help="The pixels of the four corners of a rectangle in the finger's plane, taken in turn. "
    "They correct for a camera that does not face the finger squarely.",
)
@click.option(
    "--rectangle",
    type=(float, float),
    metavar="MM MM",
    help="That rectangle's sides: from the first corner to the second, and on to the third.",
)
@click.option(
    "--lens",
    type=PATH,
    metavar="FILE",
    help="The camera's calibration, in the YAML of ROS or OpenCV.  [default: the lens's "
    "distortion is found from the finger's motion]",
)
@click.option(
    "--rate",
    type=float,
    metavar="FPS",
    help="The frames per second at which the footage was captured: for photos, raw streams and "
    "slow motion.  [default: the video's timestamps]",
)
@click.option(
    "--overlay",
    type=PATH,
    metavar="FILE",
    help="A .png sheet of a few pictures with the dots marked, or an .mp4 of them all.  "
    "[default: beside --out, ending in _overlay.png]",
)
@force_option
def track(
    footage: Path,
    out: Path,
    dots: str | None,
    length: float | None,
    along: str | None,
    corners: str | None,
    rectangle: tuple[float, float] | None,
    lens: Path | None,
    rate: float | None,
    overlay: Path | None,
    force: bool,
) -> None:
    """Follow coloured dots along a finger in a video or a folder of photos.

    The output has a row for each picture, with the dots' pixels and the finger's shape. A dot
    that cannot be seen is left empty.
    """
    from softsense_ros.camera import require_opencv

    require_opencv()
    from softsense_ros.camera.settings import FootageSettings
    from softsense_ros.cli.tracking import check_outputs, track_to_files
    from softsense_ros.core.settings import validate

    overlay = overlay or out.parent / f"{out.stem}_overlay.png"
    check_outputs(footage, out, overlay, force)
    values = {
        "length_mm": length,
        "rectangle_mm": rectangle,
        "along": along or (),
        "corners": corners or (),
        "lens": lens,
        "rate": rate,
    }
    validate(FootageSettings, values, "the options")  # before the user has clicked in vain
    view = validate(
        FootageSettings, values | {"dots": dots or clicked_dots(footage, rate)}, "--dots"
    )
    for line in track_to_files(footage, view, out, overlay):
        click.echo(line, err=True)
