"""Runs `ros2 bag play` for `replay.launch.py`, once the estimators are listening."""

import json
import signal
import subprocess
from math import inf
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import click

from softsense_ros.cli.interrupts import until_interrupted
from softsense_ros.cli.options import PATH, Between
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.ros.deploy.plan import replay_nodes
from softsense_ros.ros.deploy.spec import NodeSpec
from softsense_ros.ros.neighbours import refuse_live_regulator
from softsense_ros.ros.programs import player
from softsense_ros.ros.programs.replay_source import Playlist, bag_playlist
from softsense_ros.ros.session import ANNOUNCEMENT, DISCOVERY, session, spin_until


def prepare(bag: Path, config: Path | None, model: str) -> tuple[Playlist, list[NodeSpec]]:
    """What to play, and the nodes that listen to it."""
    listeners = replay_nodes(bag_playlist(bag).fingers, config, model)
    playlist = bag_playlist(bag, listeners)
    playlist.inputs_for(listeners)
    return playlist, listeners


def _await_listeners(node: Any, inputs: list[str]) -> None:
    def listening() -> bool:
        refuse_live_regulator(node)
        return all(player.count_estimators(node, topic) >= inputs.count(topic) for topic in inputs)

    player.await_estimators(node, listening)


def _play(node: Any, playlist: Playlist, options: list[str]) -> None:
    """The wait for subscribers to be discovered is also the time to find any regulator."""
    with NamedTemporaryFile("w", prefix="softsense.", suffix=".yaml") as profiles:
        # The player's own queue of ten would lose messages at a high rate.
        lossless = {"history": "keep_last", "depth": player.DEPTH, "reliability": "reliable"}
        json.dump(
            {topic: lossless for topic in playlist.topics if topic != player.LATCHED}, profiles
        )
        profiles.flush()
        settings = {
            "--clock": 1 / player.CLOCK_PERIOD,
            "--delay": ANNOUNCEMENT,
            "--wait-for-all-acked": round(1000 * DISCOVERY),
            "--qos-profile-overrides-path": profiles.name,
        }
        command = ["ros2", "bag", "play", playlist.source, "--disable-keyboard-controls", *options]
        command += [f"{name}={value}" for name, value in settings.items()]
        with subprocess.Popen([*command, "--topics", *playlist.topics]) as process:

            def ended() -> bool:
                refuse_live_regulator(node, playlist.topics)
                return process.poll() is not None

            try:
                spin_until(node, ended, inf)
            finally:
                process.send_signal(signal.SIGINT)
    if process.returncode:
        raise SoftSenseError("`ros2 bag play` failed, for the reason above")


@click.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
@click.argument("bag", type=PATH)
@click.option("--model", default="")
@click.option("--config", type=PATH)
@click.option("--rate", type=Between(0.01, 1000), default=1.0)
@click.option("--start", type=Between(0, 1e6), default=0.0)
@click.option("--loop", type=bool, default=False)
def main(bag: Path, model: str, config: Path | None, rate: float, start: float, loop: bool) -> None:
    """Play the sensor topics of BAG. ROS's own arguments, which launch adds, are ignored."""
    options = [f"--rate={rate}", f"--start-offset={start}", *["--loop"] * loop]
    try:
        with until_interrupted(), session("replay") as node:
            playlist, listeners = prepare(bag, config, model)
            with player.letting_estimators_finish(node, listeners):
                _await_listeners(node, playlist.inputs_for(listeners))
                _play(node, playlist, options)
    except (SoftSenseError, OSError) as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
