"""Leading the person at the bench through `collect`."""

from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from softsense_ros.cli.collection.coverage import Standing

_ALARM = "bold white on red"


class TerminalGuide:
    """Instructions, a panel for the running stage, and a line for each finished one."""

    def __init__(self, wait: bool) -> None:
        self._wait = wait
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._panel = Live(console=self._console, transient=True, refresh_per_second=10)
        self._alarm = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._panel.stop()

    def ask(self, instruction: str) -> None:
        """Give an instruction, and wait for Enter."""
        self._console.print(instruction, style="bold")
        if self._wait:
            try:
                self._console.input("Press Enter to go on, or Ctrl+C to stop. ")
            except EOFError:  # nobody is there to say that it is safe
                raise KeyboardInterrupt from None

    def show(self, standing: Standing) -> None:
        """Renew the panel. A new alarm also rings, and stays in the log."""
        if standing.alarm and standing.alarm != self._alarm:
            self._console.bell()
            self._console.print(standing.alarm, style=_ALARM)
        self._alarm = standing.alarm
        if standing.fraction >= 1:
            self._panel.stop()
            self._console.print(f"{standing.stage.name}: done; so far {standing.covered}")
        elif self._console.is_terminal:
            self._panel.update(_panel(standing))
            self._panel.start()


def _panel(standing: Standing) -> Group:
    left = (1 - standing.fraction) * standing.stage.seconds
    urgent = [Text(standing.alarm, _ALARM) if standing.alarm else Text(standing.aim, "bold")]
    return Group(
        Text(f"{standing.stage.name}: {left:.0f} s left"),
        ProgressBar(1, standing.fraction, width=40),
        Text(),
        *(urgent if standing.aim else ()),
        Text(f"Covered: {standing.covered}"),
        Text(
            f"Still to cover: {', '.join(standing.lacking) or 'nothing'}",
            no_wrap=False,
            overflow="fold",
        ),
    )
