"""What running one model under one fault gave."""

from dataclasses import dataclass

from softsense_ros.models.manifest import Manifest
from softsense_ros.recordings.estimates import Estimates
from softsense_ros.recordings.recording import Recording


@dataclass(frozen=True, repr=False)
class Result:
    """One model under one fault."""

    model: str
    fault: str
    scores: dict[str, float]
    recordings: tuple[Recording, ...]
    """With the fault in them."""
    estimates: tuple[Estimates, ...]
    manifest: Manifest
    variance_threshold: float

    def __repr__(self) -> str:
        chief = [name for name in ("overall_nrmse", "usable", "misleading") if name in self.scores]
        scores = ", ".join(f"{name} {self.scores[name]:.3g} %" for name in chief)
        return f"<Result of {self.model} under {self.fault}: {scores}>"
