"""Feeds each block's evidence into the channels' bias states."""

from collections.abc import Sequence
from math import ceil, hypot
from typing import NamedTuple

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.bias import SensorBias
from softsense_ros.health.drift import DRIFT, Block, DriftFilter
from softsense_ros.health.free_approach import ApproachVerifier, FreeBendingFilter, has_free_bending
from softsense_ros.health.hold import HoldDetector
from softsense_ros.health.pose import Pose
from softsense_ros.health.reference import ReferenceFit
from softsense_ros.health.situations import SituationMemory
from softsense_ros.health.tracker import BiasTracker
from softsense_ros.health.variance import ChannelError
from softsense_ros.models.folder import Model
from softsense_ros.models.manifest import Calibration

_NEAR_POSE = 0.1  # of the tolerance; with a larger pose error the free-bending curve is not known


class BlockData(NamedTuple):
    """One block of the measured channels, calibrated."""

    values: Array
    """(samples, channels), with NaN for rejected readings."""
    filled: Array
    """The same without NaN."""
    present: Sequence[bool]
    averages: tuple[Array, Array]
    """The (points, channels) fast and slow averages, standardised."""
    noise_stds: Sequence[float]
    trusted: Sequence[bool]
    """Whether each sensor may predict the others."""
    offsets: Sequence[float]
    """Those that the method has estimated for its sensors, if any."""


class BlockResult(NamedTuple):
    """What the integrity check and the method must know of a block."""

    is_repeated: bool
    verifications: list[tuple[int, float, float]]
    """Each a channel, a swing from rest, and the error within which it was right there."""
    has_restarted: bool
    """Whether a bias was replaced, so that the method's memory is void."""


class BiasEstimator:
    """Joins the drift filter, repetition, verifications and reference measurements."""

    def __init__(self, model: Model, block: Block, calibration: Calibration) -> None:
        manifest, self._block = model.manifest, block
        self._settings = settings = manifest.health
        self._signals = signals = [manifest.channels[name] for name in manifest.measured]
        self._calibration_stds = [
            calibration.deviations.get(name, 0.0) for name in manifest.measured
        ]
        self._first_sensor = first = len(signals) - len(manifest.sensors)
        self._means, self._stds = np.array([(s.mean, s.std) for s in signals]).T
        is_verifiable = has_free_bending(manifest)
        gain_std = settings.gain_std * (1 + is_verifiable)
        has_filter = DRIFT in model.networks or manifest.method == "physics"
        self.trackers = [
            BiasTracker(
                signal,
                settings,
                gain_std * (first == index == len(signals) - 1),
                index >= first and has_filter,
            )
            for index, signal in enumerate(signals)
        ]
        self.references = [ReferenceFit(s, block.rate, settings.significance) for s in signals]
        self.drift = DriftFilter(model, block) if DRIFT in model.networks else None
        self._hold = HoldDetector(manifest, block.seconds)
        self._situations = SituationMemory(manifest, block.seconds)
        self.free_bending = None
        if manifest.free_bending and is_verifiable:
            self.free_bending = FreeBendingFilter(manifest.free_bending, block.rate, block.samples)
            self._verifier = ApproachVerifier(manifest, manifest.free_bending, block.samples)
            self._free_error = hypot(manifest.free_bending.flex_error, self._calibration_stds[-1])

    def reset(self, priors: Sequence[SensorBias]) -> None:
        """Forget every reading, and start from `priors`."""
        for tracker, reference, prior in zip(self.trackers, self.references, priors, strict=True):
            tracker.reset(prior)
            reference.reset()
        for part in (self.drift, self._hold, self._situations):
            if part:
                part.reset()
        if self.free_bending:
            self.free_bending.reset()
            self._verifier.reset()
        self._free_rows, self._is_free = slice(0), False
        self._before_claim: SensorBias | None = None
        self._apparent_gain, self._excess = 1.0, 0.0
        """How far the flex reading has lately been above that of a free finger."""

    def set_free(self, is_free: bool, row: int) -> None:
        """Note the claim that the finger touches nothing, from this `row` of the block on."""
        if is_free and not self._is_free:
            self.references[-1].reset()
            self._free_rows, self._before_claim = slice(row, None), self.trackers[-1].total
        elif self._is_free and not is_free:
            self._free_rows = slice(self._free_rows.start, row if self._before_claim else 0)
        self._is_free = is_free

    def update(self, data: BlockData, pose: Pose) -> BlockResult:
        """Advance one block."""
        trackers, first, seconds = self.trackers, self._first_sensor, self._block.seconds
        lines = [t.total.invert(s.rest) for t, s in zip(trackers, self._signals, strict=True)]
        slopes, intercepts = np.array(lines).T
        corrected = data.filled * slopes + intercepts
        self._hold.update(
            ((corrected.sum(axis=0) / len(corrected) - self._means) / self._stds).tolist()
        )
        repetition = self._situations.update(
            *data.averages, self._hold.is_hold, self._hold.has_moved
        )
        learned = [(SensorBias(offset), 0.0) for offset in data.offsets]
        if self.drift:
            if repetition.rates is not None:
                rates = (repetition.rates * self._stds[first:]).tolist()
                for tracker, rate in zip(trackers[first:], rates, strict=True):
                    if repetition.ramp_seconds and rate:
                        tracker.anchor(rate, repetition.ramp_seconds / seconds, seconds)
                    tracker.shift(rate * seconds)
            # A rate is carried only where it cannot be seen: in a hold, or without an input.
            is_visible = not self._hold.is_hold and all(data.present[:first])
            if repetition.rates is not None or (repetition.is_repeated and is_visible):
                self.drift.stop_extrapolating()
            self._run_filter(
                self.drift, data, pose, not (repetition.is_repeated or self._hold.is_hold)
            )
            learned = list(zip(self.drift.biases, self.drift.rates, strict=True))
        learned = [(SensorBias(), 0.0)] * (len(trackers) - len(learned)) + learned
        for tracker, (bias, rate) in zip(trackers, learned, strict=True):
            tracker.advance(bias, rate, seconds, self._hold.has_moved)
        self._verified: list[tuple[int, float, float]] = []
        self._has_restarted = False
        if self.free_bending:
            self._verify_approach(self.free_bending, data, corrected, pose, repetition.is_repeated)
        for index in range(len(trackers)):
            self._apply_reference(index)
        if not self._is_free:
            self._before_claim = None
        return BlockResult(repetition.is_repeated, self._verified, self._has_restarted)

    def get_errors(self, pose: Pose) -> list[ChannelError]:
        """Return how far each corrected channel may be off."""
        errors = [
            ChannelError(tracker.learned.offset_variance, std**2, tracker.suspected)
            for tracker, std in zip(self.trackers, self._calibration_stds, strict=True)
        ]
        (removal, known, suspected), tracker = errors[-1], self.trackers[-1]
        if self.drift:
            known += (self._hold.hidden_drift * tracker.signal.std) ** 2
        if self.free_bending:
            # An offset may be the finger's sag under a gravity that is unknown, or a sudden one
            # under a gravity of the wrong sign.
            sag = self.free_bending.sag
            sag = min(
                abs(tracker.total.offset),
                max(sag * (not pose.is_known), min(abs(tracker.jump), 2 * sag)),
            )
            gain_error = 1 / min(self._apparent_gain, tracker.stroke_gain) - 1
            suspected = suspected.inflate(self._excess**2 + sag**2, gain_error**2)
        errors[-1] = ChannelError(removal, known, suspected)
        return errors

    def retract(self, index: int, sample_count: int) -> None:
        """Unlearn what a frozen channel taught. A frozen input has misled every sensor's filter."""
        if self.drift:
            first, blocks = self._first_sensor, max(ceil(sample_count / self._block.samples), 0)
            sensors = [index - first] if index >= first else list(range(len(self.drift.biases)))
            self.drift.retract(blocks, sensors)
            for i in sensors:
                self.trackers[first + i].retract(blocks, self.drift.biases[i], self.drift.rates[i])

    def _run_filter(self, drift: DriftFilter, data: BlockData, pose: Pose, learn: bool) -> None:
        scaling = []
        for tracker, signal in zip(self.trackers, self._signals, strict=True):
            slope, intercept = tracker.prior.invert(signal.rest)
            scaling.append((slope / signal.std, (intercept - signal.mean) / signal.std))
        slopes, intercepts = np.array(scaling).T
        block = data.values * slopes + intercepts
        noise_stds = (slopes * data.noise_stds)[self._first_sensor :].tolist()
        drift.update(pose.prepend_to(block), noise_stds, data.trusted, learn)

    def _verify_approach(
        self,
        model: FreeBendingFilter,
        data: BlockData,
        corrected: Array,
        pose: Pose,
        repeated: bool,
    ) -> None:
        """Compare the block with a free finger: as a claim of `set_free`, and unasked."""
        pressure, flex = self._signals
        tracker, settings = self.trackers[-1], self._settings
        expected = model.predict(corrected[:, 0], pose.gravity)
        rows, self._free_rows = self._free_rows, slice(None if self._is_free else 0)
        self._excess *= 1 - self._block.seconds / settings.hold_seconds
        if pose.error >= _NEAR_POSE:
            return
        expected[np.isnan(data.values[:, 0])] = np.nan
        if self._before_claim and rows != slice(0):
            valid = corrected[rows, 0] <= model.max_pressure
            for pair in zip(
                expected[rows][valid].tolist(), data.values[rows, 1][valid].tolist(), strict=True
            ):
                self.references[-1].add(*pair, self._free_error)
        error = hypot(self._free_error, data.noise_stds[-1] / 2)
        limit = settings.significance * error
        signals = np.array([corrected[:, 0], expected, corrected[:, 1], data.filled[:, 1]])
        result = self._verifier.update(signals, limit)
        self._excess = max(self._excess, result.excess)
        self._apparent_gain = result.apparent_gain
        if result.stroke_gain:
            tracker.add_stroke(result.stroke_gain, is_counted=not repeated)
        if result.swing is not None:
            self._verified += [(1, result.swing, limit)]
            # A pressure's error shows in the flex reading at least in proportion, unless the
            # filter has taken it for that sensor's gain.
            if abs(tracker.learned.gain - 1) < settings.drift.small_fault:
                scale = pressure.span / flex.span
                self._verified += [(0, scale * result.swing, scale * limit)]
            if result.swing > limit:  # a push can fake a rest
                tracker.verify(result.swing, error)
        elif result.nominal_swing is not None and (self.drift or not tracker.prior.is_nominal):
            self._replace(
                1, SensorBias(0.0, 1.0 if result.nominal_swing > limit else tracker.total.gain)
            )
        if repeated and self.drift and result.rest_error and abs(result.rest_error) > limit / 2:
            step = settings.max_drift_rate * self._block.seconds * flex.span
            tracker.shift(min(max(result.rest_error, -step), step) / 2)

    def _apply_reference(self, index: int) -> None:
        tracker, reference = self.trackers[index], self.references[index]
        if (result := reference.fit(tracker.total)) is None:
            return
        is_claim = bool(self._before_claim) and index == len(self.trackers) - 1
        if result.bias:
            self._replace(index, result.bias, is_verified=not is_claim)
        elif result.agrees and not is_claim:
            tracker.verify(result.swing, result.error)
        elif not result.agrees and self._before_claim and is_claim:
            # No bias explains the readings, so the finger was not free, and taught nothing.
            if self._before_claim[:2] != tracker.total[:2]:
                self._replace(index, self._before_claim)
            self._before_claim = None
            reference.reset()
        if result.agrees:
            self._verified.append((index, result.swing, self._settings.significance * result.error))

    def _replace(self, index: int, bias: SensorBias, is_verified: bool = True) -> None:
        """Set one channel's bias. What the filter learned under a wrong input is dropped."""
        self.trackers[index].replace(bias.offset, bias.gain, is_verified)
        for tracker in self.trackers:
            tracker.absorb(keep=index >= self._first_sensor)
        if self.drift:
            self.drift.reset()
        self._has_restarted = True
