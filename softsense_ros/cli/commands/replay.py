"""`softsense replay`."""

from math import inf
from pathlib import Path

import click

from softsense_ros.cli.interrupts import until_interrupted
from softsense_ros.cli.options import PATH, Between, map_option


@click.command()
@click.argument("file", type=PATH)
@click.option("--model", default="", help="Start an estimator with this model for each finger.")
@click.option("--config", type=PATH, help="Start this file's estimators and grasp estimate.")
@click.option("--rate", type=Between(0.01, 1000), default=1.0, help="Times real time.")
@click.option("--start", type=Between(0, 1e6), default=0.0, help="Seconds to skip.")
@click.option("--loop", is_flag=True, help="Play again and again, until Ctrl+C.")
@click.option(
    "--fault",
    "faults",
    multiple=True,
    help="A sensor fault as in `evaluate`, such as flex_2/stuck@20-30.",
)
@click.option(
    "--finger",
    help="Which finger of a bag gets the faults, or the namespace for any other file.  "
    "[default: the first, or finger_a]",
)
@map_option
def replay(
    file: Path,
    model: str,
    config: Path | None,
    rate: float,
    start: float,
    loop: bool,
    faults: tuple[str, ...],
    finger: str | None,
    map_path: Path | None,
) -> None:
    """Publish the sensor topics of a bag or a recording.

    Its time goes out on /clock. Its commands never do.
    """
    from softsense_ros.evaluation.faults import parse_fault
    from softsense_ros.ros.deploy.plan import replay_nodes
    from softsense_ros.ros.programs import player
    from softsense_ros.ros.programs.replay_faults import with_faults
    from softsense_ros.ros.programs.replay_source import namespaces_of, open_playlist

    parsed = [*map(parse_fault, faults)]
    listeners = replay_nodes(namespaces_of(file, map_path, finger), config, model)
    playlist = open_playlist(file, map_path, finger, listeners)
    playlist = with_faults(playlist, parsed, finger, listeners)
    click.echo(f"Playing {', '.join(playlist.topics)}")
    with until_interrupted():
        player.replay(playlist, listeners, rate=rate, start=start, passes=inf if loop else 1)
