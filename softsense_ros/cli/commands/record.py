"""`softsense record`."""

from math import inf
from pathlib import Path
from shutil import rmtree

import click

from softsense_ros.cli.interrupts import until_interrupted
from softsense_ros.cli.options import PATH, Between, new_bag_option
from softsense_ros.core.errors import SoftSenseError


@click.command()
@click.argument("topics", nargs=-1)
@new_bag_option
@click.option(
    "--finger",
    "fingers",
    multiple=True,
    help="Record this finger's topics, and those that all fingers share. May be repeated.",
)
@click.option(
    "--config", type=PATH, help="Record this file's fingers, and the topics that its settings name."
)
@click.option(
    "--seconds",
    type=Between(min=0, min_open=True),
    help="Stop after this long.  [default: at Ctrl+C]",
)
def record(
    topics: tuple[str, ...],
    out: Path,
    fingers: tuple[str, ...],
    config: Path | None,
    seconds: float | None,
) -> None:
    """Record TOPICS, or every topic, to a bag.

    Commands are stored under recorded/, so that playing the bag cannot inflate a finger.
    """
    from softsense_ros.ros.deploy.topic_names import stored_name
    from softsense_ros.ros.programs.recorder import Recorder
    from softsense_ros.ros.session import session, spin_until

    if config:
        names, named = _described(config)
        fingers, topics = (*fingers, *names), (*topics, *named)
    with (
        session("recorder") as node,
        Recorder(node, out, topics, fingers) as recorder,
        until_interrupted(),
    ):
        click.echo(f"Recording to {out}. Ctrl+C stops it.")
        spin_until(node, lambda: False, seconds or inf)
    if not recorder.counts:
        (rmtree if out.is_dir() else Path.unlink)(out)  # or it would block the next attempt
        raise SoftSenseError(f"{out}: no message came; are the nodes up, with this ROS_DOMAIN_ID?")
    for topic, count in sorted(recorder.counts.items()):
        click.echo(f"{count:9} {stored_name(topic)}")
    for name in recorder.unheard:
        click.echo(f"Warning: nothing came from {name}; check its spelling and its node", err=True)


def _described(path: Path) -> tuple[list[str], list[str]]:
    """An installation's fingers, and the topics that their estimators listen to."""
    from softsense_ros.ros.deploy.config import load_config
    from softsense_ros.ros.deploy.estimator_topics import channel_topics, gravity_topics
    from softsense_ros.ros.deploy.plan import estimator_nodes, installed_fingers

    config = load_config(path)
    nodes = estimator_nodes(installed_fingers(config))
    topics = [topic for node in nodes for topic in (*channel_topics(node), *gravity_topics(node))]
    return list(config.fingers), topics
