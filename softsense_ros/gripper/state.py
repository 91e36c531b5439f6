"""The states of the grasp controller."""

from enum import StrEnum


class State(StrEnum):
    """What the controller is doing."""

    OPEN = "open"
    CLOSING = "closing"
    HOLDING = "holding"
    UNSURE = "unsure"
    """The force cannot be known, so it has stopped short. It keeps what it may be holding."""
    CHECKING = "checking"
    """The empty gripper bends once, and the estimators are told that the fingers are free."""
    MOVING = "moving"
    POSITIONED = "positioned"
    EMPTY = "empty"
    """It closed fully and touched nothing."""
    LOST = "lost"
    STOPPED = "stopped"
    """The air supply failed, the views of the pressure disagree, or the controller has died."""

    @property
    def grasping(self) -> bool:
        """Whether the fingers are under pressure; in the other states they are vented."""
        return self not in (State.OPEN, State.EMPTY, State.LOST, State.STOPPED)
