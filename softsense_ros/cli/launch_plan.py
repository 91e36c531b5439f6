"""Tells a launch file what to start. `ros/launching.py` says why this is a program of its own."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click

from softsense_ros.cli.options import PATH
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.ros.deploy.config import load_config
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.deploy.namespaces import absolute, parse_namespace
from softsense_ros.ros.deploy.plan import estimator_nodes, plan
from softsense_ros.ros.deploy.programs import write_programs
from softsense_ros.ros.deploy.spec import NodeSpec
from softsense_ros.ros.neighbours import refuse_second_rig

_Arguments = Mapping[str, str]
"""The launch file's, and as `outer` the namespace that an including file has pushed."""


class _Launch(NamedTuple):
    nodes: Sequence[NodeSpec]
    use_sim_time: bool
    claims: Collection[str] = ()
    player: Sequence[str] = ()
    """The arguments of `bag_play`, if it is to run."""


def _is_true(argument: str) -> bool:
    return argument.lower() == "true"


def _resolve_namespace(arguments: _Arguments) -> str:
    """Return the `namespace` argument within the pushed namespace."""
    outer, inner = absolute(arguments["outer"]), parse_namespace(arguments.get("namespace", ""))
    # Launch arguments are inherited, so a file that pushes its own `namespace` passes it twice.
    return outer if outer.endswith(inner) else absolute(outer, inner)


def _estimator(arguments: _Arguments) -> _Launch:
    if not arguments["model"]:
        raise SoftSenseError("model: name a folder from `softsense train`")
    fingers = {arguments["finger"]: EstimatorSettings(model=arguments["model"])}
    return _Launch(estimator_nodes(fingers), _is_true(arguments["use_sim_time"]))


def _configured(real: str, emulated: str, arguments: _Arguments) -> _Launch:
    emulate = _is_true(arguments["emulate"])
    path = Path(arguments["config"] or (emulated if emulate else real)).expanduser()
    nodes = plan(load_config(path, emulate=emulate, model=arguments["model"]), arguments["part"])
    claims = refuse_second_rig(nodes, _resolve_namespace(arguments))
    return _Launch(nodes, _is_true(arguments["use_sim_time"]), claims)


def _replay(arguments: _Arguments) -> _Launch:
    from softsense_ros.cli import bag_play  # the others need not load the bag readers

    if arguments["outer"].strip("/"):
        raise SoftSenseError("a bag plays under its own topic names; push no namespace round it")
    options = [f"--{name}={arguments[name]}" for name in ("model", "rate", "start", "loop")]
    if arguments["config"]:
        options.append(f"--config={Path(arguments['config']).expanduser()}")
    options.append(str(Path(arguments["bag"]).expanduser().resolve()))
    given = bag_play.main.make_context("replay.launch.py", list(options)).params
    _, listeners = bag_play.prepare(given["bag"], given["config"], given["model"])
    return _Launch(listeners, use_sim_time=True, player=options)


_PLANNERS: dict[str, Callable[[_Arguments], _Launch]] = {
    "estimator": _estimator,
    "gripper": partial(_configured, "gripper.yaml", "gripper.yaml"),
    "replay": _replay,
    "rig": partial(_configured, "rig.yaml", "emulated_rig.yaml"),
}


@click.command()
@click.argument("planner", type=click.Choice(list(_PLANNERS)))
@click.argument("arguments", type=json.loads)
@click.argument("out", type=PATH)
def main(planner: str, arguments: _Arguments, out: Path) -> None:
    """Write the plan to OUT as JSON, and the nodes' parameter files beside it."""
    try:
        nodes, use_sim_time, claims, player = _PLANNERS[planner](arguments)
    except (SoftSenseError, click.UsageError) as error:
        message = error.format_message() if isinstance(error, click.UsageError) else str(error)
        raise click.ClickException(message) from error
    programs = write_programs(
        nodes, out.parent, use_sim_time=use_sim_time, namespace=_resolve_namespace(arguments)
    )
    started = [(program.executable, program.arguments) for program in programs]
    text = json.dumps({"nodes": started, "claims": sorted(claims), "player": player})
    out.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
