"""Whether the corrected readings still fit a healthy robot.

A classifier gives each block's evidence e for each fault on each channel, normalised so that
its sum stays below 1 on healthy training data. Two of Page's CUSUMs accumulate it:

    alarm     ← clip(alarm + min(e, threshold / alarm_blocks), 0, 1.5 · threshold)
    suspicion ← clip(suspicion + e, 0, threshold)

An alarm makes the channel `unfamiliar`. A suspicion only widens the intervals, by the faults' sizes
weighted with the odds `suspicion_odds` · suspicion². A verification zeroes both for each fault
that it refutes.

Repeated work gives the same evidence again. Unless that is conclusive it cannot raise an alarm,
though it sustains one. It counts half for the suspicion, which then decays, and so settles in
proportion to the evidence.
"""

from collections.abc import Sequence

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.bias import SensorBias
from softsense_ros.core.estimate import Health
from softsense_ros.health.drift import DRIFT
from softsense_ros.health.evidence import BLOCK_SECONDS, GAINS, INTEGRITY, OFFSETS, UNRELATED
from softsense_ros.health.status import HEALTHY, ChannelStatus
from softsense_ros.models.folder import Model

_GAINS, _OFFSETS = np.array([*GAINS[1:UNRELATED], 0]), np.array(OFFSETS[1:])
# What each fault adds to the offset's and to the gain's variance. Two independent readings differ
# by a variance of 2.
_VARIANCES = np.where(_GAINS == 0, [[2], [0]], [_OFFSETS**2, (1 / _GAINS.clip(0.4) - 1) ** 2]).T
_SAFETY = 6.0  # a large fault moves an output further than the small shift of `leverage` implies


class IntegrityCheck:
    """Accumulates the evidence for the measured channels."""

    def __init__(self, model: Model) -> None:
        manifest = model.manifest
        self._settings, self._sensor_count = manifest.health, len(manifest.sensors)
        self._stds = np.array([manifest.channels[name].std for name in manifest.measured])
        is_sensor = np.arange(len(self._stds)) >= len(self._stds) - self._sensor_count
        # Where a drift filter follows a sensor's offset, it gets time to find one.
        self._grace = 1.0 * (DRIFT in model.networks) * np.outer(is_sensor, _OFFSETS != 0)
        # A false alarm on a sensor that others can replace costs no estimate, so it need not wait.
        is_replaceable = is_sensor[:, None] & (self._sensor_count > 2)
        step = manifest.health.alarm_threshold / manifest.health.alarm_blocks
        self._max_step = np.where(is_replaceable, np.inf, step)
        self._decay = BLOCK_SECONDS / manifest.health.suspicion_seconds
        # A start suspects each wrong offset and gain.
        self._initial = (
            manifest.health.initial_suspicion * (INTEGRITY in model.networks) * (_GAINS != 0)
        )
        self.reset()

    def reset(self) -> None:
        """Begin with no alarm, and with the initial suspicion."""
        self._alarm, self._suspicion = np.zeros(self._grace.shape), self._grace + self._initial
        self.statuses = [HEALTHY] * len(self._stds)

    def update(
        self,
        evidence: Array,
        is_repeated: bool,
        verifications: Sequence[tuple[int, float, float]],
        present: Sequence[bool],
    ) -> None:
        """Add one block's (channels, faults) evidence.

        A verification has a channel, a swing from rest, and the error within which it was right.
        """
        threshold = self._settings.alarm_threshold
        limit = self._grace + threshold
        alarm = self._alarm + np.minimum(evidence, self._max_step)
        suspicion = self._suspicion + evidence
        if is_repeated:
            # A wrong offset looks like another object, so its evidence is never conclusive.
            is_conclusive = (evidence > self._settings.conclusive_evidence) & (_OFFSETS == 0)
            is_counted = (self._alarm > limit) | is_conclusive
            alarm = np.where(is_counted, alarm, np.minimum(alarm, self._alarm))
            suspicion -= np.maximum(evidence, 0) / 2 + self._decay * self._suspicion
        self._alarm = np.minimum(np.maximum(alarm, 0), limit + threshold / 2)
        self._suspicion = np.minimum(np.maximum(suspicion, 0), limit)
        for index, swing, error in verifications:
            possible = np.abs(_OFFSETS * self._stds[index] + (_GAINS - 1) * swing) <= error
            self._alarm[index] *= possible
            self._suspicion[index] *= possible
        levels = zip((self._alarm - self._grace).max(axis=1).tolist(), self.statuses, strict=True)
        alarms = [level > threshold / (2 if status.failed else 1) for level, status in levels]
        self.statuses = self._get_statuses(alarms, present)

    def _get_statuses(self, alarms: list[bool], present: Sequence[bool]) -> list[ChannelStatus]:
        """It takes two healthy sensors to outvote a third, and most channels cannot be outvoted."""
        if not any(alarms):
            return [HEALTHY] * len(alarms)
        sensors = range(len(alarms) - self._sensor_count, len(alarms))
        is_outvoted = sum(alarms) <= max(len(alarms) / 2, 2)
        is_outvoted &= sum(present[index] and not alarms[index] for index in sensors) >= 2
        return [
            ChannelStatus(Health.UNFAMILIAR, True, is_outvoted and i in sensors)
            if alarm
            else HEALTHY
            for i, alarm in enumerate(alarms)
        ]

    def get_biases(self) -> list[SensorBias]:
        """Return each channel's expected fault, with the variance of those not ruled out."""
        excess = np.maximum(self._suspicion - self._grace, 0)
        if not excess.any():
            return [SensorBias()] * len(self._stds)
        odds = self._settings.suspicion_odds * excess * excess
        variances = _SAFETY * odds @ _VARIANCES / (1 + odds.sum(axis=1, keepdims=True))
        return [
            SensorBias(offset_variance=offset * std**2, gain_variance=gain)
            for (offset, gain), std in zip(variances.tolist(), self._stds.tolist(), strict=True)
        ]

    def get_fault(self, index: int) -> SensorBias:
        """Return the offset and gain of the faults that a channel's alarm points to."""
        weights = np.maximum(self._alarm[index] - self._grace[index], 0) ** 3
        weights /= weights.sum()
        return SensorBias(
            float(weights @ OFFSETS[1:] * self._stds[index]), float(weights @ GAINS[1:])
        )
