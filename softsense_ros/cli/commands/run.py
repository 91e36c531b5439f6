"""`softsense run`."""

from pathlib import Path

import click

from softsense_ros.cli.interrupts import until_interrupted
from softsense_ros.cli.options import PATH


@click.command()
@click.argument("config", type=PATH)
@click.option("--emulate", is_flag=True, help="Stand in for every device of the rig.")
@click.option("--model", default="", help="A model for every finger, in place of CONFIG's.")
@click.option("--use-sim-time", is_flag=True, help="Follow /clock, as in a replay.")
@click.option(
    "--part",
    default="all",
    help="For two computers: `drivers` on the one with the devices, and `estimators`, which "
    "includes the controller, on the other.",
)
@click.option(
    "--namespace",
    default="",
    metavar="NAME",
    help="Put the nodes and topics under /NAME, and prefix the frames and joints with NAME_.",
)
def run(
    config: Path, emulate: bool, model: str, use_sim_time: bool, part: str, namespace: str
) -> None:
    """Run the nodes of CONFIG, as the launch files do."""
    from softsense_ros.ros.deploy.config import load_config
    from softsense_ros.ros.deploy.namespaces import parse_namespace
    from softsense_ros.ros.deploy.plan import plan
    from softsense_ros.ros.deploy.processes import Supervisor
    from softsense_ros.ros.neighbours import refuse_second_rig

    namespace = parse_namespace(namespace)
    nodes = plan(load_config(config, emulate=emulate, model=model), part)
    refuse_second_rig(nodes, namespace)
    supervisor = Supervisor(nodes, use_sim_time=use_sim_time, namespace=namespace)
    with until_interrupted(), supervisor as running:
        click.echo(f"Started {', '.join(running.pids)}. Ctrl+C stops them.")
        running.supervise()
