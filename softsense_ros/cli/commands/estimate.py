"""`softsense estimate`."""

from pathlib import Path

import click

from softsense_ros.cli.options import PATH, finger_option, force_option, map_option


@click.command()
@click.argument("file", type=PATH)
@click.option(
    "--model",
    type=PATH,
    metavar="MODEL",
    help="A directory from `softsense train`, or the simulated finger's joint, aukf or direct.",
)
@click.option(
    "--config",
    type=PATH,
    metavar="YAML",
    help="Take the model, calibration and gravity of --finger from a `softsense run` file.",
)
@click.option("--out", type=PATH, required=True, metavar="FILE", help="The CSV file to write.")
@map_option
@finger_option
@force_option
def estimate(
    file: Path,
    model: Path | None,
    config: Path | None,
    out: Path,
    map_path: Path | None,
    finger: str | None,
    force: bool,
) -> None:
    """Estimate the outputs and each channel's health, for each row of a recording.

    FILE is a text, Excel, MAT, HDF5, NPZ or Parquet file, or a bag.
    """
    from softsense_ros.estimator import Estimator
    from softsense_ros.recordings.outputs import check_output

    check_output(out, "estimates", (file, model, config), map_path, force=force)
    if config:
        from softsense_ros.cli.configured_estimator import load_configured_estimator
        from softsense_ros.recordings.formats import is_bag

        estimator = load_configured_estimator(config, finger, model)
        finger = finger if is_bag(file) else None
    elif model:
        estimator = Estimator.load(model)
    else:
        raise click.UsageError("Missing option '--model' or '--config'.")
    estimates = estimator.run(file, map_path, finger=finger)
    estimates.save(out)
    click.echo(f"Wrote {len(estimates)} estimates to {out}", err=True)
    if unusable_count := len(estimates) - int(estimates.usable.sum()):
        click.echo(f"{unusable_count} of them are not usable. {estimates.advice}", err=True)
