"""`softsense view`."""

from pathlib import Path

import click

from softsense_ros.cli.interrupts import until_interrupted
from softsense_ros.cli.options import PATH, Between, finger_option, force_option, map_option


@click.command()
@click.argument("files", nargs=-1, type=PATH)
@click.option("--model", default="", metavar="MODEL", help="Estimates the files.")
@click.option("--config", type=PATH, help="Gives the files' models, calibrations and mounts.")
@map_option
@finger_option
@click.option("--start", type=Between(0, 1e9), default=0.0, help="Seconds of the files to skip.")
@click.option(
    "--seconds", type=Between(0.1, 1e9), help="Stop after this long; an animation after 60."
)
@click.option("--out", type=PATH, help="Save a .gif, or the last frame as .png; no window opens.")
@force_option
def view(
    files: tuple[Path, ...],
    model: str,
    config: Path | None,
    map_path: Path | None,
    finger: str | None,
    start: float,
    seconds: float | None,
    out: Path | None,
    force: bool,
) -> None:
    """Draw the running robot, or FILES: a recording, a gripper's bag, or a file for each finger."""
    from softsense_ros.cli.viewing import view_files, view_topics
    from softsense_ros.plots.screen import check_destination
    from softsense_ros.recordings.outputs import check_output

    if not files and (model or config or map_path or start):
        raise click.UsageError("--model, --config, --map and --start go with FILES")
    check_destination(out, seconds)
    if out:
        check_output(out, "picture", files, map_path, force=force)
    with until_interrupted():
        if files:
            view_files(files, model, config, map_path, finger, start, out, seconds)
        else:
            view_topics(finger, out, seconds)
        if out:
            click.echo(f"Wrote {out}")
