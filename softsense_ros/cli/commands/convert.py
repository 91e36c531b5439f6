"""`softsense convert`."""

from pathlib import Path

import click

from softsense_ros.cli.options import PATH, finger_option, force_option, map_option
from softsense_ros.cli.video import VideoOptions, video_options


@click.command()
@click.argument("file", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="FILE", help="A .csv, .mat or .mcap file.")
@click.option("--motive", type=PATH, metavar="CSV", help="A Motive export of the same run.")
@video_options
@map_option
@finger_option
@force_option
def convert(
    file: Path,
    out: Path,
    motive: Path | None,
    video: VideoOptions,
    map_path: Path | None,
    finger: str | None,
    force: bool,
) -> None:
    """Convert a recording between CSV, MAT and bags.

    FILE is a text, Excel, MAT, HDF5, NPZ or Parquet file, or a bag.
    A Motive export by itself becomes a table of its
    markers and rigid bodies, in metres.
    """
    from softsense_ros.recordings.outputs import convert_file

    settings = video.settings(file, map_path)
    rows = convert_file(file, out, map_path, motive, video=settings, finger=finger, force=force)
    click.echo(f"Wrote {rows} rows to {out}", err=True)
