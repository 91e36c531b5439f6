"""The one error that users see."""


class SoftSenseError(Exception):
    """Bad input. The message names the file, the place and the cure."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows. The message says it all, and our own frames would bury it."""
        return [f"SoftSenseError: {self}"]
