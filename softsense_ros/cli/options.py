"""Arguments that several subcommands share."""

from math import isnan
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)

map_option = click.option(
    "--map",
    "map_path",
    type=PATH,
    metavar="YAML",
    help="Names the columns, variables or topics of your own layout, with units and signs.",
)
finger_option = click.option(
    "--finger", metavar="NAME", help="Which finger to read, from a bag that holds several."
)
force_option = click.option(
    "--force",
    is_flag=True,
    help="Let --out replace a recording, or a file of another kind. An input is never replaced.",
)
new_bag_option = click.option(
    "--out", type=PATH, required=True, help="A new rosbag2 folder, or one file if it ends in .mcap."
)
model_option = click.option(
    "--model",
    type=PATH,
    required=True,
    metavar="MODEL",
    help="A folder from `softsense train`, or the simulated finger's joint, aukf or direct.",
)


class Between(click.FloatRange):
    """A range that NaN does not slip through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


class ListCommand(click.Command):
    """Lets a repeatable option take several values at once: `--fault noise drift`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.params if isinstance(param, click.Option)]
        repeatable = {name for option in options if option.multiple for name in option.opts}
        spelled_out: list[str] = []
        listing = None
        for arg in args:
            if arg.startswith("-"):
                name = arg.partition("=")[0]
                listing = name if name in repeatable else None
            elif listing and spelled_out[-1] != listing:
                spelled_out.append(listing)
            spelled_out.append(arg)
        try:
            return super().parse_args(ctx, spelled_out)
        except click.MissingParameter as error:
            if isinstance(error.param, click.Argument) and repeatable & set(args):
                cure = "Put the files first, since an option takes every word after it."
                raise click.MissingParameter(cure, ctx, error.param) from None
            raise
