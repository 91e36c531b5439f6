"""`softsense doctor`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from softsense_ros.cli.options import PATH, Between
from softsense_ros.core.errors import SoftSenseError

if TYPE_CHECKING:
    from softsense_ros.devices.camera.pictures import PictureFeed
    from softsense_ros.devices.rig import RigSettings
    from softsense_ros.emulators.rig import EmulatedRig


@click.command()
@click.argument("config", type=PATH)
@click.option("--seconds", type=Between(0.5, 600), default=3.0, help="How long to listen.")
@click.option(
    "--weigh",
    type=Between(1, 100_000),
    metavar="GRAMS",
    help="Only calibrate the sampler's load cell, with a weight of this mass.",
)
@click.option("--click", "clicking", is_flag=True, help="Only click the dots that the camera sees.")
@click.option("--picture", type=PATH, help="Only save a .png of the camera's view and its dots.")
def doctor(
    config: Path, seconds: float, weigh: float | None, clicking: bool, picture: Path | None
) -> None:
    """Check each device of CONFIG, and name the cure. It never inflates a finger.

    Stop the rig's nodes first. The status is 1 if a device has an error.
    """
    from softsense_ros.cli.bench import print_devices
    from softsense_ros.core.severity import Severity
    from softsense_ros.devices.camera.pictures import PictureFeed
    from softsense_ros.devices.doctor import examine
    from softsense_ros.emulators.rig import reachable
    from softsense_ros.ros.deploy.config import load_config

    settings, pictures = load_config(config), PictureFeed()
    fingers = list(settings.fingers)
    with ExitStack() as stack:
        rig, emulated = stack.enter_context(reachable(settings.rig, fingers, pictures))
        if rig.camera and rig.camera.topic and not emulated:
            from softsense_ros.ros.programs.image_listener import listening

            stack.enter_context(listening(rig.camera.topic, pictures))
        if clicking or picture:
            _look(rig, pictures, clicking, picture)
        if weigh:
            _weigh(rig, emulated, weigh)
        if clicking or picture or weigh:
            return
        statuses = examine(rig, fingers, seconds, pictures)

    print_devices(statuses)
    if any(status.severity is Severity.ERROR for status in statuses.values()):
        raise SystemExit(1)


def _look(rig: "RigSettings", pictures: "PictureFeed", clicking: bool, out: Path | None) -> None:
    if not rig.camera:
        raise SoftSenseError("`rig` has no `camera`; config/webcam_rig.yaml shows one")
    from softsense_ros.camera.frame import Frame
    from softsense_ros.camera.overlay import save_picture
    from softsense_ros.devices.doctor import take_picture
    from softsense_ros.plots.screen import require_display
    from softsense_ros.recordings.outputs import check_output

    if out:
        check_output(out, "picture")
    if clicking:
        require_display('save the view with --picture FILE, and read off it `dots: "U,V;U,V"`')
    image, pixels = take_picture(rig.camera, pictures)
    if out:
        save_picture(out, Frame(0.0, image, 1.0), pixels)
        click.echo(f"Wrote {out}")
    if clicking:
        from softsense_ros.plots.clicking import click_dots

        dots = click_dots(image[..., ::-1])
        click.echo(f'Write this under rig.camera:\n  dots: "{dots}"')


def _weigh(rig: "RigSettings", emulated: "EmulatedRig | None", grams: float) -> None:
    from softsense_ros.cli.guide import TerminalGuide
    from softsense_ros.core.units import GRAVITY
    from softsense_ros.devices.sampler.weighing import weigh

    if not (rig.sampler and rig.sampler.load_cells):
        raise SoftSenseError("the sampler has no `load_cell`; config/webcam_rig.yaml shows one")
    for finger in rig.sampler.load_cells:

        def load(weight: float, finger: str = finger) -> None:
            TerminalGuide(wait=not emulated).ask(
                f"Put the {weight:g} g on it, where the finger will press."
                if weight
                else f"Hold {finger}'s load cell level by its fixed end, with the side that the "
                "finger presses facing up, and nothing on it."
            )
            if emulated:
                emulated.weights[finger] = weight / 1e3 * GRAVITY

        counts = weigh(rig.sampler, finger, grams, load)
        place = f"rig.sampler.fingers.{finger}.load_cell"
        click.echo(f"Write this under {place}:\n  counts_per_n: {float(f'{counts:.5g}')}")
