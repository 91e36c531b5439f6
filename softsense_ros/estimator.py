"""The estimator that users call, whatever the robot and the method inside.

The supervisor corrects and screens each sample, the method forms a belief from it, and the
supervisor adds the variances that the method cannot know. The tolerance then decides `usable`.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from math import nan, sqrt
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from softsense_ros import geometry
from softsense_ros.core.arrays import Array
from softsense_ros.core.bias import SensorBias
from softsense_ros.core.channels import FLEX, GRAVITY_CHANNELS
from softsense_ros.core.conveniences import get_conveniences
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.estimate import Aids, Estimate, Health, with_scaled_force
from softsense_ros.core.layout import lookup, resolve
from softsense_ros.core.units import SECOND
from softsense_ros.health.advice import explain_estimate
from softsense_ros.health.memory import SensorMemory
from softsense_ros.health.status import Tolerance
from softsense_ros.health.supervision import Supervisor
from softsense_ros.methods.factory import create_method
from softsense_ros.models.folder import Model, loaded_model
from softsense_ros.models.manifest import Calibration
from softsense_ros.models.refinement import Refiner
from softsense_ros.streams.resampling import Sample

if TYPE_CHECKING:
    from softsense_ros.recordings.estimates import Estimates
    from softsense_ros.recordings.formats import FilePath, Source


class Estimator:
    """Turns one robot's samples, at the model's rate, into estimates."""

    def __init__(
        self,
        model: Model | str | PathLike[str],
        calibration: Calibration | None = None,
        *,
        max_std: Mapping[str, float] | None = None,
    ) -> None:
        """`calibration` replaces the model's own.

        `max_std` has the largest standard deviation at which an output counts as usable, by its
        name and in that name's unit. An output that is left out keeps its default, and infinity
        ignores it.
        """
        model = loaded_model(model)
        manifest = self.manifest = model.manifest
        self.calibration = calibration or manifest.calibration
        self._model, self._layout, self._is_finger = model, manifest.layout, manifest.is_finger
        self.channels = self._layout.channels
        """The names of the readings that each step takes."""
        self._method = create_method(model)
        self._supervisor = Supervisor(model, self.calibration, self._method)
        self._force_scale = self.calibration.force_scale
        self._tolerance = Tolerance(manifest, max_std or {}, self._force_scale)
        self._refiner = Refiner(manifest) if manifest.refinements else None
        self._stamp: int | None = None
        self._slots: dict[str, tuple[int, float]] = {}
        self._step_names = (*self.channels, *GRAVITY_CHANNELS * bool(manifest.poses))
        self.reset()

    @classmethod
    def load(
        cls,
        folder: Model | str | PathLike[str],
        calibration: Calibration | None = None,
        *,
        max_std: Mapping[str, float] | None = None,
    ) -> Self:
        """Load a model's directory, with the constructor's options."""
        return cls(folder, calibration, max_std=max_std)

    def __repr__(self) -> str:
        return f"<Estimator of {', '.join(self._layout.outputs)} from {', '.join(self.channels)}>"

    @property
    def variance_threshold(self) -> float:
        """The `measurement_variance` above which a finger's flex sensor is faulty, in V²."""
        if FLEX not in self.manifest.sensors:
            return 0.0
        index, limit = self.channels.index(FLEX), self._method.variance_limit
        monitor = self._supervisor.channels[index].monitor
        std = sqrt(limit) * monitor.signal.std if limit else monitor.noise_limit
        return (std * self.calibration.correction(FLEX).gain) ** 2

    def reset(self) -> None:
        """Forget everything seen so far. Gravity stays as it was set."""
        self._start([SensorBias()] * len(self.manifest.measured))

    def step(
        self,
        pressure: float | Mapping[str, float] | None = None,
        flex: float | None = None,
        aids: Aids | None = None,
        **channels: float,
    ) -> Estimate:
        """Advance one sample. NaN means missing.

        A finger takes its pressure in Pa gauge and its flex in volts. Any model takes its channels
        by name, in the unit that the name ends in, or in SI units if the name leaves it out.
        `step(row)` takes them from a dict or a DataFrame's row, which may hold other columns too.
        """
        given: Any = pressure
        if not (channels or given is None or flex is None) and self._is_finger:
            return self.advance((float(given), float(flex)), aids)
        if hasattr(given, "items"):
            channels |= {k: v for k, v in given.items() if lookup(str(k), self._step_names)}
        elif given is not None:
            channels["pressure"] = given
        if flex is not None:
            channels["flex"] = flex
        return self.advance(self._in_order(channels), aids)

    def advance(self, readings: Sequence[float], aids: Aids | None = None) -> Estimate:
        """As `step`, with one reading for each of `channels`."""
        if len(readings) != len(self.channels):
            raise SoftSenseError(
                f"{len(readings)} readings were given, but the model takes "
                f"{len(self.channels)}: {', '.join(self.channels)}"
            )
        supervisor = self._supervisor
        corrected = supervisor.screen(readings)
        belief = self._method.step(corrected, aids)
        variances, added, statuses = supervisor.assess(belief, corrected)
        if self._refiner:
            is_lost = not self._tolerance.is_usable(statuses, variances)
            belief, variances = self._refiner.apply(belief, variances, is_lost, *self.get_views())
        reports, health = supervisor.get_reports(belief, statuses)
        usable = self._tolerance.is_usable(statuses, variances)
        fields = self._layout, belief[0], variances, belief[2], reports, health, usable, added
        estimate = tuple.__new__(Estimate, fields)  # its own constructor is three times slower
        return (
            estimate if self._force_scale == 1 else with_scaled_force(estimate, self._force_scale)
        )

    def take(self, sample: Sample) -> Estimate:
        """Advance to a stamped sample, by prediction alone through a short gap.

        After a long gap it starts afresh, with what it had learned of the sensors. After a clock
        that went back, as when a replay loops, it forgets that too.
        """
        if sample.restart:
            age = None if self._stamp is None else (sample.stamp - self._stamp) / SECOND
            if age is not None and not self.recall(self.memory(), age):
                self.reset()
        for _ in range(sample.missed):
            self.advance((nan,) * len(sample.readings))
        self._stamp = sample.stamp
        return self.advance(sample.readings, sample.aids)

    def run(
        self, recording: "Source", map: "FilePath | None" = None, **options: Any
    ) -> "Estimates":
        """Estimate each row of a recording, a file, a dict of columns or a DataFrame, afresh."""
        gravity = self._supervisor.pose.given
        try:
            estimates: Estimates = get_conveniences().run_estimator(self, recording, map, **options)
            return estimates
        finally:
            self._supervisor.set_gravity(gravity)

    def explain(self, estimate: Estimate) -> str:
        """Return why `estimate` is faulty or not usable, and the remedy; else an empty text."""
        if estimate.usable and estimate.health is Health.OK:
            return ""
        scales = [
            self._force_scale ** (-2 * (self._layout.rows[name].start in self._layout.force_rows))
            for name in self._layout.outputs
        ]
        index = self._tolerance.find_excess(np.multiply(estimate.variances, scales).tolist())
        return explain_estimate(estimate, self.manifest, index, self._supervisor.pose)

    def shape(self, angles: Array) -> Array | None:
        """The (..., segments + 1, 2) x and z from base to tip, if the model knows its lengths."""
        lengths = self.manifest.segment_lengths
        return geometry.shape(angles, np.array(lengths)) if lengths else None

    def points(self, estimate: Estimate) -> Array | None:
        """The (markers, 3) x, y and z from base to tip, if the model gives the body's shape."""
        return geometry.body_points(
            np.array(estimate.values), self._layout, self.manifest.segment_lengths
        )

    def set_gravity(self, x: float, z: float) -> None:
        """Say how the finger is turned: gravity in its frame, in m/s². It holds until changed.

        NaN says that the pose is no longer known, which makes the estimates unusable.
        """
        if (x, z) != self._supervisor.pose.given:
            self._supervisor.set_gravity((x, z))

    def measure_gravity(self, x: float, z: float) -> None:
        """As `set_gravity`, for each sample. Missing values and outliers are bridged for 2 s."""
        if gravity := self._supervisor.pose.measure(x, z):
            self.set_gravity(*gravity)

    def set_free(self, free: bool) -> None:
        """Say that the finger touches nothing from now on, or that it may again.

        A free bend of a few seconds shows the flex sensor's gain and offset, which are removed.
        """
        if free and not self.knows_free_bending:
            raise SoftSenseError(
                f"{self._model.source}: only a finger's model that was trained with slow free "
                "bending knows what a free finger reads"
            )
        self._supervisor.set_free(free)

    def compare(self, name: str, value: float) -> None:
        """Give a trusted view of a channel at the last sample, such as a regulator's monitor.

        If the channel keeps differing from it by an offset or a gain, those are removed.
        """
        index, factor = self._slot(name)
        if index < len(self._supervisor.channels):
            self._supervisor.compare(index, value * factor)

    def get_views(self) -> tuple[Array, bool]:
        """Return what a refinement takes of the last sample: see `Refiner.apply`."""
        *views, believable = zip(*(c.get_views() for c in self._supervisor.channels), strict=True)
        return self._supervisor.pose.prepend_to(np.array(views)), all(believable)

    def memory(self) -> SensorMemory:
        """What has been learned of the channels that are not sound, for `recall`."""
        channels = zip(self.manifest.measured, self._supervisor.channels, strict=True)
        memories = {name: memory for name, channel in channels if (memory := channel.get_memory())}
        return SensorMemory(model=self.identity, channels=memories)

    def recall(self, memory: SensorMemory, age: float = 0.0) -> bool:
        """Start afresh, from a `memory` that is `age` seconds old. Another model's is refused."""
        if memory.model != self.identity or not age >= 0:
            return False
        channels, signals = memory.channels, self.manifest.channels
        self._start(
            [
                channels[name].restore(age, signals[name].span)
                if name in channels
                else SensorBias()
                for name in self.manifest.measured
            ]
        )
        return True

    @property
    def knows_free_bending(self) -> bool:
        """Whether `set_free` can work with this model."""
        return self._supervisor.biases.free_bending is not None

    @cached_property
    def identity(self) -> str:
        """Equal only for the same model with the same calibration."""
        text = self._model.fingerprint + self.calibration.model_dump_json()
        return sha256(text.encode()).hexdigest()

    def _start(self, priors: Sequence[SensorBias]) -> None:
        self._stamp = None
        self._supervisor.reset(priors)
        if self._refiner:
            self._refiner.reset()

    def _slot(self, name: str) -> tuple[int, float]:
        """A name's index in `channels` and then gravity, and the factor to that one's unit."""
        if name not in self._slots:
            names = self._step_names if lookup(name, self._step_names) else self.channels
            match, factor = resolve(name, names, "channel")
            self._slots[name] = self._step_names.index(match), 1 / factor
        return self._slots[name]

    def _in_order(self, channels: dict[str, float]) -> list[float]:
        readings: list[Any] = [None] * len(self._step_names)
        for name, value in channels.items():
            index, factor = self._slot(name)
            if readings[index] is not None:
                raise SoftSenseError(f"{self._step_names[index]} is given twice; give it once")
            readings[index] = float(value) * factor
        readings, gravity = readings[: len(self.channels)], readings[len(self.channels) :]
        if gravity.count(None) == 1:
            raise SoftSenseError(f"give both {' and '.join(GRAVITY_CHANNELS)}, or neither")
        if gravity and None not in gravity:
            self.measure_gravity(*gravity)
        if None in readings:
            raise SoftSenseError(
                f"{self.channels[readings.index(None)]} is not given; give each of the model's "
                f"channels by name, with NaN for a missing reading: {', '.join(self.channels)}"
            )
        return readings
