"""`softsense collect`."""

from pathlib import Path

import click

from softsense_ros.cli.interrupts import until_interrupted
from softsense_ros.cli.options import PATH, Between, new_bag_option
from softsense_ros.core.errors import SoftSenseError


def _degrees(context: click.Context, option: click.Parameter, text: str | None) -> list[float]:
    return [Between(-360, 360)(part, option, context) for part in text.split(",")] if text else []


@click.command()
@click.argument("config", type=PATH)
@new_bag_option
@click.option("--finger", help="Which finger.  [default: the first with markers]")
@click.option("--calibration", is_flag=True, help="Only the free bending that `calibrate` needs.")
@click.option(
    "--seconds",
    type=Between(10, 14_400),
    help="The length of all stages.  [default: 1200; 600 by hand; 90 for --calibration]",
)
@click.option(
    "--tilts",
    metavar="DEG,DEG,…",
    callback=_degrees,
    help="Record gravity, with the finger turned about +y from hanging down by each of these in "
    "turn. 0,90,-90,180 covers every orientation.",
)
@click.option("--seed", type=click.IntRange(min=0), help="Repeat the same pressures.")
@click.option("--yes", is_flag=True, help="Do not wait for Enter before a stage.")
def collect(
    config: Path,
    out: Path,
    finger: str | None,
    calibration: bool,
    seconds: float | None,
    tilts: list[float],
    seed: int | None,
    yes: bool,
) -> None:
    """Record training data on the rig of CONFIG, and judge it.

    It starts the drivers itself, and INFLATES THE FINGER up to the cap. Ctrl+C vents it.
    Without a regulator, it guides you as you work a syringe.
    """
    from softsense_ros.cli.bench import print_verdict
    from softsense_ros.cli.collection import session as collection
    from softsense_ros.cli.collection.setup import set_up
    from softsense_ros.cli.guide import TerminalGuide
    from softsense_ros.core.severity import Severity
    from softsense_ros.ros.deploy.config import load_config

    settings = load_config(config)
    fingers = list(settings.fingers)
    setup = set_up(
        settings.rig, fingers, finger=finger, seconds=seconds, calibration=calibration, tilts=tilts
    )
    if yes and len(tilts) > 1 and not setup.rig.emulate:
        raise SoftSenseError("--yes leaves no time to turn the finger between --tilts; omit it")
    outcome = collection.Outcome([], "interrupted")
    with until_interrupted(), TerminalGuide(wait=not yes) as guide:
        outcome = collection.collect(setup, fingers, out, guide, seed)
    print_verdict(outcome.checks)
    if outcome.stopped:
        kept = f"; {out} holds what came before" if out.exists() else ""
        state = "stopped, so let the air out" if setup.by_hand else "stopped and vented"
        raise SoftSenseError(f"{state}{kept}:\n{outcome.stopped}")
    if any(check.severity is Severity.ERROR for check in outcome.checks):
        raise SoftSenseError(f"{out}: not fit for use; cure the errors above, and collect again")
    step = f"calibrate {out} --model MODEL" if calibration else f"train {out}"
    click.echo(f"Wrote {out}. Next: softsense {step} --out NEW_MODEL")
