"""`softsense demo`."""

from pathlib import Path

import click

from softsense_ros.cli.options import PATH, force_option


@click.command()
@click.option("--fingers", type=click.IntRange(1, 6), default=1, help="Two or more grasp a ball.")
@click.option("--seconds", type=float, help="Simulated time.  [default: 120, or 20 for a grasp]")
@click.option("--headless", is_flag=True, help="Open no window.")
@click.option("--out", type=PATH, default="softsense_demo", help="The folder for what it saves.")
@force_option
def demo(fingers: int, seconds: float | None, headless: bool, out: Path, force: bool) -> None:
    """Run the nodes on a simulated finger whose flex sensor fails."""
    if fingers == 1:
        _one_finger(seconds, headless, out, force)
    else:
        _gripper(fingers, seconds, headless, out / "grasp.gif", force)


def _one_finger(seconds: float | None, headless: bool, out: Path, force: bool) -> None:
    from softsense_ros.cli.progress import stages
    from softsense_ros.cli.tables import print_scores
    from softsense_ros.plots.screen import has_display
    from softsense_ros.ros.programs.demo import PICTURE, run_demo

    with stages() as report:
        results = run_demo(seconds, out, report, force)
    print_scores(results)
    click.echo("joint is the default method, and aukf the published filter.")
    click.echo(f"Saved {out / PICTURE}, with the recording and the estimates beside it.")
    if not headless and has_display():
        click.launch(str(out / PICTURE))


def _gripper(
    fingers: int, seconds: float | None, headless: bool, animation: Path, force: bool
) -> None:
    from softsense_ros.cli.tables import print_table
    from softsense_ros.models.folder import BUNDLED
    from softsense_ros.recordings.outputs import check_output
    from softsense_ros.ros.programs.gripper_demo import FORCE, run_gripper_demo

    check_output(animation, "picture", force=force)
    click.echo(f"Starting an emulated rig, and asking {fingers} fingers for {FORCE} N each.")
    stages = run_gripper_demo(fingers, BUNDLED / "joint", seconds, animation, headless)
    headings = ["stage", "controller", "health", "usable fingers", "squeeze, N", "true, N"]
    rows = [[f"{v:.3f}" if isinstance(v, float) else str(v) for v in stage] for stage in stages]
    print_table("At the end of each stage", headings, rows)
    click.echo(f"Saved {animation}.")
