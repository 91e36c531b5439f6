"""The thresholds and priors of the supervision. A manifest's `health` overrides any of them."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from softsense_ros.core.settings import Settings

FAULT_COUNT = 11
Margins = tuple[tuple[tuple[float, ...], ...], ...]


class DriftPriors(Settings):
    """How often each fault begins, and how large it is. Sizes are fractions of the range.

    Onsets are rarer here than in life, so that a transient error of the learned dynamics is not
    taken for one. The evidence for a real fault keeps growing.
    """

    onset_interval: PositiveFloat = 3e4
    """Mean seconds between two ramps, and between two jumps."""
    rare_onset_interval: PositiveFloat = 1e6
    """The same for a change of gain, and for a random walk."""
    rate_std: PositiveFloat = 0.003
    """Of a new ramp, per second."""
    jump_std: PositiveFloat = 0.2
    """Of a jump of the offset, and of the gain."""
    evidence_weight: PositiveFloat = 0.5
    """Of a block's log-likelihood. Below 1, since a model's errors last for several blocks."""
    rate_significance: PositiveFloat = 3.0
    """Standard deviations from zero, beyond which a rate is extrapolated through a hold."""
    small_fault: PositiveFloat = 0.1
    """An offset or a gain error of this size may be the dynamics' own bias, and decays."""


class HealthSettings(Settings):
    """Sizes are fractions of a channel's range in training, unless stated otherwise."""

    drift: DriftPriors = DriftPriors()
    drift_threshold: PositiveFloat = 0.065
    """The error at which a corrected channel is called `drifting`."""
    max_drift_rate: PositiveFloat = 0.003
    """Per second. A faster change of the offset may be a push instead."""
    hold_seconds: PositiveFloat = 10.0
    """How long the inputs stay constant before a lone sensor's drift is unobservable."""
    situation_width: PositiveFloat = 0.2
    """The distance, in standard deviations, within which two situations are the same."""
    repetition_threshold: float = Field(default=0.7, gt=0, le=1)
    """The similarity to earlier situations above which the work counts as repeated."""
    ramp_threshold: float = Field(default=0.8, gt=0, le=1)
    """The same with a drift removed, above which that drift is accepted."""
    min_ramp_rate: PositiveFloat = 3e-4
    """Per second. A slower change between repetitions may be the object's."""
    gain_std: NonNegativeFloat = 0.125
    """The uncertainty of a lone sensor's gain.

    It is twice this where free approaches could have verified the gain, but none has.
    """
    proof_seconds: PositiveFloat = 60.0
    """The time constant with which motion confirms an offset that nothing contradicts."""
    verification_seconds: PositiveFloat = 600.0
    """The time constant with which a verification expires."""
    significance: PositiveFloat = 3.0
    """Standard deviations beyond which a reading contradicts a reference."""
    alarm_threshold: PositiveFloat = 2.2
    """The evidence at which a channel is `unfamiliar`. Healthy training data stays below 1."""
    alarm_blocks: PositiveFloat = 20.0
    """The minimum block count for an alarm. One cycle of a job must be shorter."""
    conclusive_evidence: PositiveFloat = 0.45
    """One block's evidence that counts in repeated work too. A classifier gives 0.49 at most."""
    initial_suspicion: NonNegativeFloat = 0.11
    """The evidence that widens the intervals after a start, until it is refuted."""
    suspicion_odds: NonNegativeFloat = 0.15
    """The odds of a fault at an evidence of 1. They grow with its square."""
    suspicion_seconds: PositiveFloat = 100.0
    """The time constant with which a suspicion decays in repeated work."""
    max_suspicion: float = Field(default=0.97, gt=0)
    """The fraction of the default tolerance up to which a mere suspicion widens an interval."""
    extrapolation_slope: NonNegativeFloat = 3.0
    """An output's error per unit of distance beyond the training data, both standardised."""


class EvidenceScaling(Settings):
    """Normalises the integrity classifier's evidence as (evidence - margin) · weight.

    Both are (2, channels, faults): with all sensors healthy, and with one degraded.
    """

    margins: Margins
    weights: Margins

    def fits(self, channel_count: int) -> bool:
        """Whether the tables have these many rows."""
        tables = *self.margins, *self.weights
        sizes = {len(row) for table in tables for row in table}
        return [*map(len, tables)] == [channel_count] * 4 and sizes == {FAULT_COUNT}


class Support(Settings):
    """Where the training data lies. `health.extrapolation` defines the features."""

    centres: tuple[tuple[float, ...], ...] = Field(min_length=1)
    radius: PositiveFloat
    """The distance from the nearest centre within which held-out data lies."""
