"""An evaluation as one self-contained page, with its figures as PDF and its tables as CSV."""

import csv
import re
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment
from matplotlib import rc_context
from matplotlib.figure import Figure

from softsense_ros import __version__
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.files import copy_file, staged
from softsense_ros.evaluation.result import Result
from softsense_ros.evaluation.tables import score_tables
from softsense_ros.plots.report_figures import Figures
from softsense_ros.plots.style import rendered, style

PAGE = "index.html"
_SIGNATURE = '<meta name="generator" content="SoftSense">'
_OURS = re.compile(
    r"index\.html|scores\.csv"
    r"|(error_by_fault|misleading|coverage|measurement_covariance|shapes|traces_\d+_[a-z_]+)\.pdf"
)


def check_destination(folder: Path) -> None:
    """Refuse a folder in which a report would replace anything but an earlier report."""
    if folder.exists() and not folder.is_dir():
        raise SoftSenseError(f"{folder}: this is a file; give a folder for the report")
    page = folder / PAGE
    reported = page.is_file() and _SIGNATURE.encode() in page.read_bytes()
    for path in sorted(folder.iterdir()) if folder.exists() else ():
        if _OURS.fullmatch(path.name) and not reported:
            raise SoftSenseError(f"{path}: a report would replace it; choose another folder")


def write_report(results: Sequence[Result], folder: Path) -> Path:
    """Write a report in place of an earlier one, leaving other files be, and give its page."""
    check_destination(folder)
    with staged(folder / PAGE) as page, style():
        plates = []
        for plate in Figures(results):
            png = _render(plate.figure, page.with_name(f"{plate.name}.pdf"))
            plates.append(
                {"name": plate.name, "title": plate.title, "caption": plate.caption, "png": png}
            )
        _write_scores(results, page.with_name("scores.csv"))
        page.write_text(_page(results, plates), encoding="utf-8", errors="replace")
        for old in folder.iterdir():
            if _OURS.fullmatch(old.name) and not page.with_name(old.name).exists():
                old.unlink()
        for draft in set(page.parent.iterdir()) - {page}:
            copy_file(draft, folder / draft.name)
    return folder / PAGE


def _render(figure: Figure, pdf: Path) -> str:
    """Write the PDF, and give the PNG in base64."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    # With any layout engine, even "none", each saving draws the figure twice.
    with rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        pdf.write_bytes(rendered(figure, "pdf"))
        return b64encode(rendered(figure, "png")).decode()


def _page(results: Sequence[Result], plates: Sequence[dict[str, str]]) -> str:
    template = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    recordings = [
        (Path(recording.source).name, len(recording), recording.time[-1] - recording.time[0])
        for recording in results[0].recordings
    ]
    return (
        Environment(autoescape=True)
        .from_string(template)
        .render(
            version=__version__,
            recordings=recordings,
            models={result.model: result.manifest for result in results},
            tables=score_tables(results),
            plates=plates,
        )
    )


def _write_scores(results: Sequence[Result], path: Path) -> None:
    names = list(dict.fromkeys(name for result in results for name in result.scores))
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["model", "fault", *map(_as_text, names)])
        for result in results:
            scores = [f"{result.scores[n]:.6g}" if n in result.scores else "" for n in names]
            writer.writerow([_as_text(result.model), _as_text(result.fault), *scores])


def _as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return re.sub(r"^(?=\s*[-=+@])", "'", name)
