"""`softsense describe`."""

from pathlib import Path

import click

from softsense_ros.cli.options import PATH
from softsense_ros.core.errors import SoftSenseError


@click.command()
@click.argument("config", type=PATH)
@click.option(
    "--namespace", default="", metavar="NAME", help="The --namespace with which the gripper runs."
)
def describe(config: Path, namespace: str) -> None:
    """Print a URDF of the gripper in CONFIG, for an arm's description to include."""
    from softsense_ros.gripper.urdf import planning_urdf
    from softsense_ros.ros.deploy.config import load_config
    from softsense_ros.ros.deploy.gripper_plan import GripperSettings, name_by_frame
    from softsense_ros.ros.deploy.namespaces import parse_namespace
    from softsense_ros.ros.deploy.plan import plan

    namespace = parse_namespace(namespace)
    for node in plan(load_config(config, emulate=True)):
        if isinstance(node.settings, GripperSettings):
            fingers = name_by_frame(node.settings.read_fingers(), namespace)
            click.echo(planning_urdf(fingers, node.settings.get_palm_frame(namespace)))
            return
    raise SoftSenseError(f"{config}: has no `gripper` section; config/gripper.yaml shows one")
