"""All that happens to the channels round a method.

    each sample:  calibrate → screen → correct → (method) → variances and statuses
    each block:   bias estimation → integrity check → the corrections and variances of the next

Every part returns its result, and gets what it needs of another's as an argument.
"""

from collections.abc import Sequence

import numpy as np

from softsense_ros.core.bias import SensorBias
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.estimate import Health, worst
from softsense_ros.core.method import Belief, Method, Reading
from softsense_ros.health.bias_estimator import BiasEstimator, BlockData
from softsense_ros.health.channel import Report, SupervisedChannel
from softsense_ros.health.drift import Block
from softsense_ros.health.evidence import INTEGRITY, EvidenceSource, block_length, fill_gaps
from softsense_ros.health.extrapolation import SupportDistance
from softsense_ros.health.integrity import IntegrityCheck
from softsense_ros.health.monitor import screen_constant
from softsense_ros.health.pose import Pose
from softsense_ros.health.situations import POINTS
from softsense_ros.health.status import HEALTHY, ChannelStatus
from softsense_ros.health.variance import VarianceModel
from softsense_ros.models.folder import Model
from softsense_ros.models.manifest import Calibration

_REFERENCE_ERROR = 0.01  # of the range, for a second instrument
_DROPPED = ChannelStatus(Health.DRIFTING, failed=True, withheld=True)
_EXACT = 0, 0, 1, 0, 0, 1  # the `KNOWN` features of gravity
_OK = Health.OK  # an enum's members are slow to look up


class Supervisor:
    """The parts of `health`, wired for one model. Channels are indexed as in `measured`."""

    def __init__(self, model: Model, calibration: Calibration, method: Method) -> None:
        manifest, self._method = model.manifest, method
        names, rate = manifest.measured, manifest.sample_rate
        if unknown := sorted({*calibration.channels, *calibration.deviations} - set(names)):
            raise SoftSenseError(
                f"calibration: the model has no channel {unknown[0]!r}; it has {', '.join(names)}"
            )
        self._first_sensor, self._flat = len(names) - len(manifest.sensors), manifest.flat
        samples = manifest.filter["block"] if manifest.method == "joint" else block_length(rate)
        points = np.ceil(np.arange(1, POINTS + 1) * samples / POINTS).astype(int)
        self._point_counts = np.bincount(points).tolist()
        self.pose, self._variances = Pose(manifest, method), VarianceModel(manifest)
        self.biases = BiasEstimator(model, Block(samples, rate), calibration)
        parts = zip(
            self.biases.trackers, names, self._variances.weights[-len(names) :], strict=True
        )
        self.channels = [
            SupervisedChannel(tracker, calibration.correction(name), rate, weight)
            for tracker, name, weight in parts
        ]
        for channel in self.channels:
            if channel.signal.witness:
                channel.reference = self.channels[names.index(channel.signal.witness)].monitor
        self._all_healthy = [HEALTHY] * len(self.channels)
        self._means, self._stds = np.array([(c.signal.mean, c.signal.std) for c in self.channels]).T
        self._evidence = EvidenceSource(model) if INTEGRITY in model.networks else None
        self._check = IntegrityCheck(model)
        self._support = manifest.support and SupportDistance(manifest.support)
        limit = method.variance_limit
        self._noise_limits = [limit * s.std**2 for s in manifest.sensors.values()] if limit else []

    def reset(self, priors: Sequence[SensorBias]) -> None:
        """Forget every reading, and start from these biases."""
        for part in (
            *(c.monitor for c in self.channels),
            self._evidence,
            self._check,
            self._method,
        ):
            if part:
                part.reset()
        self.biases.reset(priors)
        self._values: list[float] = []
        self._situations: list[list[tuple[float, ...]]] = []
        self._row, self._distance, self._is_first = 0, 0.0, True
        self._method_offsets: Sequence[float] = ()
        self._renew()

    def screen(self, values: Sequence[float]) -> list[Reading]:
        """Take one raw value for each of the layout's channels, and return the method's inputs."""
        channels = self.channels
        self._statuses = statuses = list(map(SupervisedChannel.screen, channels, values))
        self._is_healthy = statuses == self._all_healthy
        for channel in channels:
            self._values.append(channel.monitor.value)
            if channel.monitor.frozen_count:
                self.biases.retract(
                    channels.index(channel), channel.monitor.frozen_count - self._row
                )
                self._renew()
        if self._flat:
            statuses += map(screen_constant, self._flat.values(), values[len(channels) :])
        self._row = row = self._row + 1
        if self._point_counts[row] or self._is_first:
            self._measure_situation(self._point_counts[row])
            if row + 1 == len(self._point_counts):
                self._end_block()
        return [*self.pose.readings, *map(SupervisedChannel.get_reading, channels)]

    def assess(
        self, belief: Belief, readings: Sequence[Reading]
    ) -> tuple[list[float], list[tuple[float, float]], list[ChannelStatus]]:
        """Return the variances, their added parts, and the statuses, or none if all are healthy."""
        self._method_offsets = belief.offsets
        if self._is_healthy and self._is_calm:
            return *self._variances.compute(belief, readings, False, 0.0), []
        statuses = self._statuses.copy()
        for index, channel in enumerate(self.channels):
            if channel.status is not HEALTHY:
                statuses[index] = statuses[index].merge(channel.status)
        noises = zip(belief.noise_variances, self._noise_limits, strict=False)
        for index, (variance, limit) in enumerate(noises, self._first_sensor):
            if variance > limit and self._statuses[index].health is _OK:
                statuses[index] = statuses[index].merge(_DROPPED)
        sensors = statuses[self._first_sensor : len(self.channels)]
        is_blind = bool(sensors) and all(status.withheld for status in sensors)
        excess = sum(status.extrapolation for status in statuses)
        return *self._variances.compute(belief, readings, is_blind, excess), statuses

    def get_reports(
        self, belief: Belief, statuses: Sequence[ChannelStatus]
    ) -> tuple[list[Report], Health]:
        """Return each channel's report in this robot's own units, and the worst health."""
        reports = self._reports.copy()
        for index, variance in enumerate(belief.noise_variances, self._first_sensor):
            _, offset, gain, _ = reports[index]
            reports[index] = _OK, offset, gain, variance * self.channels[index].noise_scale
        if not statuses:
            return reports, _OK
        healths = [status.health for status in statuses]
        return [(h, *report[1:]) for h, report in zip(healths, reports, strict=True)], worst(
            *healths
        )

    def set_gravity(self, gravity: tuple[float, float] | None) -> None:
        """Take a new gravity, as `Pose.set` does."""
        self.pose.set(gravity)
        self._variances.set_extrapolation(self.pose.error, self._distance)

    def set_free(self, is_free: bool) -> None:
        """Note whether the finger is said to touch nothing, from the next sample on."""
        self.biases.set_free(is_free, self._row)

    def compare(self, index: int, value: float) -> None:
        """Take what a second instrument says that a channel should have read at the last sample."""
        channel = self.channels[index]
        error = _REFERENCE_ERROR * channel.signal.span
        self.biases.references[index].add(channel.calibrate(value), channel.monitor.value, error)

    def _measure_situation(self, point_count: int) -> None:
        """Note the situation for this block, and measure its distance from the training data."""
        situation: list[tuple[float, ...]] = [channel.get_situation() for channel in self.channels]
        self._situations += [situation] * point_count
        self._is_first = False
        if self._support:
            _, _, levels, changes, stds = zip(*situation, strict=True)
            self._distance = self._support.measure(levels + changes, stds)
        self._variances.set_extrapolation(self.pose.error, self._distance)

    def _end_block(self) -> None:
        channels, values = self.channels, np.array(self._values).reshape(self._row, -1)
        filled, present = fill_gaps(values, [channel.monitor.held for channel in channels])
        situations = np.array(self._situations)
        self._values, self._situations, self._row = [], [], 0
        data = BlockData(
            values,
            filled,
            present,
            (situations[..., 0], situations[..., 1]),
            [channel.monitor.noise.level for channel in channels],
            [not status.withheld for status in self._check.statuses[self._first_sensor :]],
            self._method_offsets,
        )
        result = self.biases.update(data, self.pose)
        if result.has_restarted:
            self._method.reset()
        if self._evidence:
            known = [
                *[_EXACT] * len(self.pose.readings),
                *map(SupervisedChannel.get_known, channels, present),
            ]
            block = self.pose.prepend_to((filled - self._means) / self._stds)
            evidence = self._evidence.run(block, known, self._check.statuses)
            self._check.update(evidence, result.is_repeated, result.verifications, present)
        self._renew()

    def _renew(self) -> None:
        """Work out all that stays constant during a block."""
        check, biases = self._check, self.biases
        for index, (channel, status) in enumerate(zip(self.channels, check.statuses, strict=True)):
            is_filtered = biases.drift is not None and index >= self._first_sensor
            channel.renew(status, check.get_fault(index) if status.failed else None, is_filtered)
        self._reports = [channel.report for channel in self.channels]
        self._reports += [(_OK, None, None, None)] * len(self._flat)
        self._is_calm = all(channel.status is HEALTHY for channel in self.channels)
        self._is_calm &= not (self._noise_limits or self._flat)
        errors = biases.get_errors(self.pose)
        for index, (status, fault) in enumerate(
            zip(check.statuses, check.get_biases(), strict=True)
        ):
            suspected = SensorBias() if status.withheld else errors[index].suspected.compose(fault)
            errors[index] = errors[index]._replace(suspected=suspected)
        self._variances.set_errors(errors)
