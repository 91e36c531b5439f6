"""What every estimator returns."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from math import isnan, nan, sqrt
from typing import NamedTuple

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import (
    ANGLE,
    CONTACT_POSITION,
    CONTACT_PROBABILITY,
    FLEX,
    FORCE,
    PRESSURE,
    angle_names,
)
from softsense_ros.core.layout import Layout


class Health(StrEnum):
    """A channel's condition, from worst to best."""

    MISSING = "missing"
    DISCONNECTED = "disconnected"
    STUCK = "stuck"
    OUT_OF_RANGE = "out_of_range"
    UNFAMILIAR = "unfamiliar"
    NOISY = "noisy"
    DRIFTING = "drifting"
    OK = "ok"


_RANK = {health: rank for rank, health in enumerate(Health)}


def worst(*healths: Health) -> Health:
    """The condition that comes first in `Health`."""
    return min(healths, key=_RANK.__getitem__)


class ChannelReport(NamedTuple):
    """What is known of one measured channel, in the unit of its name."""

    health: Health = Health.OK
    offset: float | None = None
    """What it reads above a sound one, at rest."""
    gain: float | None = None
    """Its sensitivity over a sound one's."""
    variance: float | None = None
    """Of its noise: a filter's R."""


class VarianceBudget(NamedTuple):
    """An output's variance by source, in the square of its unit. The parts sum to the variance."""

    model: float
    """What the method cannot tell from healthy readings."""
    sensor_bias: float
    """From offsets, gains and faults that are not known or not ruled out."""
    extrapolation: float
    """From readings, a lost input or a pose beyond the training data."""

    @property
    def largest(self) -> str:
        """The name of the largest source."""
        return self._fields[self.index(max(self))]


class Estimate(NamedTuple):
    """One step's result. `value`, `std` and `channel` take the model's own names.

    The other properties are a finger's, in SI units and the finger frame. They are None or empty
    where the model cannot give them.
    """

    layout: Layout
    values: Sequence[float]
    """In the order of `layout.names`."""
    variances: Sequence[float]
    """One for each of `layout.outputs`."""
    error_shape: Array
    """A covariance of the outputs' parts, which `covariance` scales to the `variances`."""
    reports: Sequence[tuple[Health, float | None, float | None, float | None]]
    """The fields of a `ChannelReport`, for each of `layout.channels`."""
    health: Health = Health.OK
    """The worst of the channels' conditions."""
    usable: bool = True
    """Whether each standard deviation is within its tolerance, and no undiagnosed fault stands."""
    added_variances: Sequence[tuple[float, float]] = ()
    """For each of `layout.outputs`, its variance from sensor bias and from extrapolation."""

    def __repr__(self) -> str:
        outputs = [f"{n}={self.value(n):.4g}±{self.std(n):.2g}" for n in self.layout.outputs]
        return (
            f"<Estimate {', '.join(outputs)}; {self.health}, {'' if self.usable else 'not '}usable>"
        )

    def value(self, name: str) -> float:
        """An output, in the unit that `name` ends in, or in SI units if it has none."""
        rows, factor = self.layout.rows_of(name)
        return factor * sum(self.values[rows])

    def std(self, name: str) -> float:
        """An output's standard deviation, in the unit of `value`."""
        index, factor = self.layout.output_index(name)
        return factor * sqrt(self.variances[index])

    def variance_budget(self, name: str) -> VarianceBudget:
        """An output's variance by source, in the square of the unit of `value`."""
        index, factor = self.layout.output_index(name)
        bias, extrapolation = self.added_variances[index] if self.added_variances else (0.0, 0.0)
        parts = self.variances[index] - bias - extrapolation, bias, extrapolation
        return VarianceBudget(*(factor**2 * part for part in parts))

    def channel(self, name: str) -> ChannelReport:
        """The health, offset and gain of an input or a sensor."""
        return ChannelReport(*self.reports[self.layout.channel_index(name)])

    @property
    def channels(self) -> dict[str, ChannelReport]:
        """Every input and sensor, by name."""
        return dict(zip(self.layout.channels, map(ChannelReport._make, self.reports), strict=True))

    @property
    def covariance(self) -> Array:
        """Of the first `values`: the outputs, each in its parts if it has any."""
        members = self.layout.members
        own = (members.dot(self.error_shape) * members).sum(axis=1)
        scales = np.sqrt(np.divide(self.variances, np.maximum(own, 1e-300))).dot(members)
        return np.asarray(self.error_shape * scales * scales[:, None])

    @property
    def angle(self) -> float:
        """The resultant angle: the heading of the last segment."""
        return self.value(ANGLE)

    @property
    def angle_std(self) -> float:
        """The deviation of `angle`."""
        return self.std(ANGLE)

    @property
    def angles(self) -> Array:
        """(segments,) turns from each segment to the next; they sum to `angle`."""
        return np.array(self.values[self.layout.angle_rows])

    @property
    def angle_covariance(self) -> Array:
        """Of `angles`."""
        return self.covariance[self.layout.angle_rows, self.layout.angle_rows]

    @property
    def force(self) -> Array:
        """(axes,) force on the object, along the layout's `force_axes`."""
        return np.array([self.values[row] for row in self.layout.force_rows])

    @property
    def force_std(self) -> Array:
        """(axes,) deviation of `force`."""
        return np.array([self.std(FORCE.format(axis)) for axis in self.layout.force_axes])

    @property
    def force_covariance(self) -> Array:
        """Of `force`."""
        return self.covariance[self.layout.force_rows][:, self.layout.force_rows]

    @property
    def contact_probability(self) -> float | None:
        """The chance that the finger touches something."""
        return self._extra(CONTACT_PROBABILITY)

    @property
    def contact_position(self) -> float | None:
        """The contact's z."""
        return self._extra(CONTACT_POSITION)

    @property
    def measurement_variance(self) -> float | None:
        """The variance of the flex sensor's noise, in V²."""
        return self._finger_report(FLEX).variance

    @property
    def flex_offset(self) -> float | None:
        """What the flex sensor reads above a sound one, in V."""
        return self._finger_report(FLEX).offset

    @property
    def flex_gain(self) -> float | None:
        """The flex sensor's sensitivity over a sound one's."""
        return self._finger_report(FLEX).gain

    @property
    def flex_health(self) -> Health:
        """The flex sensor's condition, or the worst one's if there are several."""
        return self._finger_report(FLEX).health

    @property
    def pressure_health(self) -> Health:
        """The pressure sensor's condition, or the worst one's if there are several."""
        return self._finger_report(PRESSURE).health

    def _extra(self, name: str) -> float | None:
        value = self.value(name) if name in self.layout.extras else nan
        return None if isnan(value) else value

    def _finger_report(self, name: str) -> ChannelReport:
        reports = [self.reports[index] for index in self.layout.numbered[name]]
        return ChannelReport(*min(reports, key=lambda report: _RANK[report[0]], default=()))


def finger_estimate(
    angles: Array,
    angle_covariance: Array,
    force: Array,
    force_covariance: Array,
    force_axes: Sequence[str] = "xz",
    *,
    extras: Mapping[str, float] | None = None,
    pressure: ChannelReport = ChannelReport(),  # noqa: B008 (immutable)
    flex: ChannelReport = ChannelReport(),  # noqa: B008
    usable: bool = True,
) -> Estimate:
    """A finger's estimate from its parts. `force` has the first few of `force_axes`."""
    extras, segments = extras or {}, len(angles)
    outputs = [(ANGLE, tuple(angle_names(segments)))]
    outputs += [(name, (name,)) for name in map(FORCE.format, force_axes[: len(force)])]
    shape = np.zeros((segments + len(force),) * 2)
    shape[:segments, :segments], shape[segments:, segments:] = angle_covariance, force_covariance
    return Estimate(
        Layout.of(tuple(outputs), tuple(extras), (PRESSURE, FLEX)),
        [*angles.tolist(), *force.tolist(), *extras.values()],
        [float(angle_covariance.sum()), *force_covariance.diagonal().tolist()],
        shape,
        (pressure, flex),
        worst(pressure.health, flex.health),
        usable,
    )


def with_scaled_force(estimate: Estimate, scale: float) -> Estimate:
    """The estimate for a finger that is `scale` times as strong."""
    layout, values, variances = estimate.layout, list(estimate.values), list(estimate.variances)
    added = list(estimate.added_variances)
    for row in layout.force_rows:
        index = layout.outputs.index(layout.names[row])
        values[row] *= scale
        variances[index] *= scale**2
        added[index] = added[index][0] * scale**2, added[index][1] * scale**2
    return estimate._replace(values=values, variances=variances, added_variances=added)


class Aids(NamedTuple):
    """Readings of extra sensors, in the finger frame, which only physics models fuse."""

    markers: Array | None = None
    """(segments + 1, 2) x and z; NaN where a marker is unseen."""
    force: Array | None = None
    """(2,) x and z of the force on the object."""
    angle: float | None = None
    """The resultant angle, from IMUs."""
