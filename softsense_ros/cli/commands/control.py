"""`softsense control`."""

from contextlib import closing
from math import inf, radians
from typing import TYPE_CHECKING

import click

from softsense_ros.cli.interrupts import until_interrupted
from softsense_ros.cli.options import Between

if TYPE_CHECKING:
    from softsense_ros.ros.programs.remote_control import RemoteControl

newtons_option = click.option(
    "--newtons",
    "force",
    type=Between(min=0, min_open=True),
    help="The force with which an object in the way is held.  [default: the controller's]",
)


@click.group()
@click.option("--namespace", default="/", help="Where the nodes are, such as /left or /finger_a.")
@click.pass_context
def control(context: click.Context, namespace: str) -> None:
    """Steer a running gripper or rig, and see its status."""
    context.obj = namespace


def _remote() -> "RemoteControl":
    from softsense_ros.ros.programs.remote_control import remote_control

    context = click.get_current_context()
    return context.with_resource(remote_control(context.obj))


@control.command()
@click.argument("newtons", type=float)
def hold(newtons: float) -> None:
    """Close until contact, and hold with this force from each finger."""
    from softsense_ros.srv import Hold

    click.echo(_remote().order(Hold, "hold", force=newtons))


@control.command()
def release() -> None:
    """Vent the fingers."""
    from std_srvs.srv import Trigger

    click.echo(_remote().order(Trigger, "release"))


@control.command()
def check() -> None:
    """Bend the fingers once, to find and remove their sensors' faults. Empty the gripper first."""
    from std_srvs.srv import Trigger

    click.echo(_remote().order(Trigger, "check_sensors"))


@control.command()
@click.argument("millimetres", type=Between(min=0))
@newtons_option
def gap(millimetres: float, force: float | None) -> None:
    """Move the fingertips to this gap."""
    from softsense_ros.srv import MoveToGap

    click.echo(_remote().order(MoveToGap, "move_to_gap", gap=millimetres / 1e3, force=force or 0.0))


@control.command()
@click.argument("finger")
@click.argument("degrees", type=float)
@newtons_option
def bend(finger: str, degrees: float, force: float | None) -> None:
    """Bend one finger to this angle."""
    from softsense_ros.srv import BendFinger

    order = {"finger": finger, "angle": radians(degrees), "force": force or 0.0}
    click.echo(_remote().order(BendFinger, "bend_finger", **order))


@control.command()
def stop() -> None:
    """Vent every regulator, and make it ignore commands until `reset`."""
    _tell_all("regulator", "stop")


@control.command()
def reset() -> None:
    """Let every regulator take commands again."""
    _tell_all("regulator", "reset")


@control.command()
def forget() -> None:
    """Make every estimator forget its sensors' faults, as it must after a sensor is replaced."""
    _tell_all("estimator", "reset")


@control.command()
@click.argument("action", type=click.Choice(["remove", "place"]))
def ball(action: str) -> None:
    """Take the ball out of an emulated gripper, or put it back."""
    _tell_all("ball", action)


def _tell_all(node_name: str, service: str) -> None:
    for answer in _remote().tell_all(node_name, service):
        click.echo(answer)


@control.command()
@click.argument("kilopascals", type=Between(min=0, max=500))
@click.option(
    "--seconds",
    type=Between(min=0, min_open=True),
    help="Vent after this long.  [default: at Ctrl+C]",
)
def pressure(kilopascals: float, seconds: float | None) -> None:
    """Command a gauge pressure, and vent at the end."""
    conditions = _remote().command(kilopascals * 1e3, seconds or inf)
    with until_interrupted(), closing(conditions):
        click.echo(f"Commanding {kilopascals:g} kPa. Ctrl+C vents.")
        for condition in conditions:
            click.echo(f"{condition.node}: {condition.message}")


@control.command()
def status() -> None:
    """Show each node's condition, and the grasp. The exit status is 1 if a node has an error."""
    conditions, grasp = _remote().status()
    width = max(len(condition.node) for condition in conditions)
    for node, level, message in conditions:
        click.echo(f"{level.name:5}  {node:{width}}  {message}")
    if grasp and grasp.usable:
        known_gap = f", gap {1e3 * grasp.aperture:.0f} mm" if grasp.aperture_known else ""
        click.echo(f"squeeze {grasp.squeeze:.2f} ± {grasp.squeeze_std:.2f} N{known_gap}")
    if any(condition.level.name == "ERROR" for condition in conditions):
        raise SystemExit(1)
