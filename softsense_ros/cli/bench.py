"""The tables of `doctor` and `collect`."""

from collections.abc import Mapping, Sequence

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from softsense_ros.cli.collection.verdict import Check
from softsense_ros.core.severity import Severity
from softsense_ros.devices.driver import Status

_COLORS = {Severity.OK: "green", Severity.WARN: "yellow", Severity.ERROR: "red"}
_UNLISTED = ("address", "age_s", "connections", "rate_hz", "received")
_LISTED_IF_ANY = ("lost", "reordered", "bad", "stale")


def print_devices(statuses: Mapping[str, Status]) -> None:
    """One row for each device."""
    table = _table("Device", "Rate", "Values", "Condition")
    table.leading = 1
    for device, (severity, message, values) in statuses.items():
        listed = "\n".join(
            f"{name} {value}"
            for name, value in values.items()
            if name not in _UNLISTED and (value or name not in _LISTED_IF_ANY)
        )
        cells = map(Text, (device, f"{values['rate_hz']} Hz", listed))
        table.add_row(*cells, _condition(severity, message))
    Console().print(table)


def print_verdict(checks: Sequence[Check]) -> None:
    """One row for each check, if there are any."""
    table = _table("Check", "Measured", "Verdict")
    for name, severity, measured, cure in checks:
        table.add_row(name, measured, _condition(severity, cure))
    if checks:
        Console().print(table)


def _table(*headings: str) -> Table:
    return Table(*(Column(heading, overflow="fold") for heading in headings), box=SIMPLE_HEAD)


def _condition(severity: Severity, message: str) -> Text:
    return Text.assemble((severity.name, _COLORS[severity]), f" {message}")
