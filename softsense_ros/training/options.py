"""What a trainer is told, and how it tells its progress."""

from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from softsense_ros.core.settings import Settings
from softsense_ros.models.folder import Model
from softsense_ros.models.health_settings import EvidenceScaling
from softsense_ros.models.manifest import MethodName

Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda names: names.split(",") if isinstance(names, str) else names or ()),
]
"""A list, or one text with commas between the names."""

Check = tuple[bytes, EvidenceScaling]
"""The integrity classifier as ONNX, and the scaling of its evidence."""

Report = Callable[[str, float], None]
"""Takes the name of a stage, and the fraction of it that is done."""


class Fitted(NamedTuple):
    """What a method's `fit` gives."""

    model: Model
    trial: Model | None = None
    """If `model` has learned from the held-out time as well, one like it that has not."""
    removes_drift: bool = False
    """Whether the method follows its sensors' offsets by itself."""
    learned_variances: bool = False
    """Whether it has learned the size of its errors, from noisy and faulty readings too."""
    can_overfit: bool = True
    """If not, its intervals are fitted on all the time, since a short held-out time misleads."""
    check: Check | None = None
    """The integrity check, if the method has trained it beside its own."""


def silent(stage: str, fraction: float) -> None:
    """The `Report` that shows nothing."""


class TrainingOptions(Settings):
    """The choices of `softsense train`."""

    inputs: Names = ()
    """Columns, or globs of them. With none of the three roles, a finger's standard names apply."""
    sensors: Names = ()
    outputs: Names = ()
    method: MethodName = "joint"
    cell: Literal["lstm", "gru"] = "lstm"
    """The recurrent layer of `aukf` and `direct`."""
    state: Literal["segments", "resultant"] = "segments"
    """Whether to estimate every segment's angle, or only their sum."""
    rate: float | None = Field(default=None, ge=1, le=1000)
    """The model's sample rate in Hz; by default the recordings'."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    seeds: int | None = Field(default=None, ge=1, le=100)
    """How many trainings to average or to pick the best of; by default the method's own number."""
    steps: int | None = Field(default=None, ge=1, le=1_000_000)
    """Optimiser steps in each training; by default the method's own number."""
