"""The scores as titled tables of text, for the terminal and the report alike."""

from collections.abc import Sequence
from typing import NamedTuple

from softsense_ros.core.channels import get_score_key, parse_name, unit_symbol
from softsense_ros.core.estimate import Health
from softsense_ros.evaluation.result import Result


def label(name: str) -> str:
    """What an output or a channel is called in a table or a figure."""
    return parse_name(name).stem.replace("_", " ")


def _layout(results: Sequence[Result]) -> dict[str, list[tuple[str, str, str]]]:
    """Under each title, a score's key, its heading and its format."""
    names = list(dict.fromkeys(name for result in results for name in result.manifest.outputs))
    names = [name for name in names if not name.startswith("marker_")] or names[-3:]

    def each(score: str, digits: int) -> list[tuple[str, str, str]]:
        keys = [get_score_key(name, names) for name in names]
        return [(f"{key}_{score}", key.replace("_", " "), f".{digits}f") for key in keys]

    errors = [
        (
            parse_name(n).with_word("rmse"),
            ", ".join(filter(None, (label(n), unit_symbol(n)))),
            "#.3g",
        )
        for n in names
    ]
    return {
        "NRMSE, % of the range": [*each("nrmse", 2), ("overall_nrmse", "overall", ".2f")],
        "RMSE": errors if "tip_mm" in names else [*errors, ("tip_rmse_mm", "tip, mm", ".1f")],
        "Output SNR, dB": each("snr_db", 1),
        "Truth inside the 95 % interval, %": each("coverage", 1),
        "Contact": [
            ("contact_precision", "precision, %", ".1f"),
            ("contact_recall", "recall, %", ".1f"),
            ("contact_position_rmse_mm", "position, mm", ".1f"),
        ],
        "Health, and how soon the fault is named": [
            (f"health_{Health.OK}", "ok, %", ".1f"),
            ("usable", "usable, %", ".1f"),
            ("misleading", "misleading, %", ".1f"),
            ("misleading_of_usable", "of usable, %", ".1f"),
            ("fault_named", "named, %", ".1f"),
            ("time_to_name_s", "after, s", ".1f"),
        ],
    }


class ScoreTable(NamedTuple):
    """The first two columns are the model and the fault."""

    title: str
    headings: list[str]
    rows: list[list[str]]

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.headings, *self.rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)) for row in (self.headings, *self.rows))
        return "\n".join([self.title, *map(str.rstrip, lines)])


def score_tables(results: Sequence[Result]) -> list[ScoreTable]:
    """The tables and columns in which any result has a score."""
    tables = []
    for title, layout in _layout(results).items():
        columns = [column for column in layout if any(column[0] in r.scores for r in results)]
        rows = [
            [r.model, r.fault]
            + [f"{r.scores[key]:{form}}" if key in r.scores else "-" for key, _, form in columns]
            for r in results
        ]
        if columns:
            tables.append(ScoreTable(title, ["model", "fault", *(c[1] for c in columns)], rows))
    return tables
