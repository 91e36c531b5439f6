"""Progress of a long job, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn


@contextmanager
def stages() -> Iterator[Callable[[str, float], None]]:
    """Yield `report(stage, fraction)`: a bar for the running stage, and a line in a log file."""
    console = Console(stderr=True, markup=False, highlight=False)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:
        tasks: dict[str, TaskID] = {}
        quarters: dict[str, int] = {}

        def report(stage: str, fraction: float) -> None:
            if stage not in tasks:
                tasks[stage], quarters[stage] = bars.add_task(stage, total=1), 0
            bars.update(tasks[stage], completed=fraction, visible=fraction < 1)
            quarter = int(4 * fraction)
            if quarter > quarters[stage] and (quarter == 4 or not console.is_terminal):
                console.print(stage if quarter == 4 else f"{stage}: {fraction:.0%}", soft_wrap=True)
            quarters[stage] = max(quarters[stage], quarter)

        yield report
