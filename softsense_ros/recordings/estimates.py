"""Estimates over time: running an estimator over a recording, and the columns that result."""

from collections.abc import Iterable, Iterator, KeysView
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from itertools import islice, repeat
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, Self, overload

import numpy as np

from softsense_ros import geometry
from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import (
    ANGLE,
    CONTACT_POSITION,
    CONTACT_PROBABILITY,
    FLEX,
    FORCE,
    GRAVITY_CHANNELS,
    PRESSURE,
    ChannelName,
    parse_name,
    short_names,
)
from softsense_ros.core.conveniences import get_conveniences
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.estimate import Estimate
from softsense_ros.core.layout import resolve
from softsense_ros.models.manifest import Manifest
from softsense_ros.recordings.recording import TIME, Recording
from softsense_ros.recordings.resampled import samples
from softsense_ros.recordings.table import listing
from softsense_ros.recordings.text.csv_file import write_csv
from softsense_ros.streams.resampling import Sample

_BATCH = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Estimates:
    """One estimate for each time. `estimates["angle_rad"]` is a column of `softsense estimate`.

    `dict(estimates)` has them all, and `estimates[10:20]` gives some rows. The properties are a
    finger's, as those of `Estimate` are.
    """

    manifest: Manifest
    time: Array
    values: Array
    """(rows, the layout's names)."""
    stds: Array
    """(rows, outputs)."""
    healths: Array
    """(rows, channels), as are the next three. NaN is a value that the method does not give."""
    offsets: Array
    gains: Array
    variances: Array
    health: Array
    usable: Array
    advice: str = ""
    """If some rows are not usable: the cause and the remedy, for a typical one of them."""

    @classmethod
    def collect(cls, time: Array, estimates: Iterable[Estimate], manifest: Manifest) -> Self:
        """Gather one or more steps' results, in batches so that the steps do not stay."""
        remaining, batches = iter(estimates), []
        while batch := list(islice(remaining, _BATCH)):
            _, values, variances, _, reports, health, usable, _ = zip(*batch, strict=True)
            flat = [report for step in reports for report in step]
            words, *numbers = zip(*flat, strict=True)
            channels = [np.array(words, object), *np.array(numbers, float)]
            batches.append(
                (
                    np.array(values),
                    np.sqrt(variances),
                    *(column.reshape(len(batch), -1) for column in channels),
                    np.array(health, object),
                    np.array(usable),
                )
            )
        columns: list[Any] = list(map(np.concatenate, zip(*batches, strict=True)))
        return cls(manifest, time, *columns)

    def __repr__(self) -> str:
        outputs = listing(self.manifest.outputs)
        return f"<Estimates of {outputs}: {len(self)} rows, {self.usable.sum()} of them usable>"

    def __len__(self) -> int:
        return len(self.time)

    @overload
    def __getitem__(self, key: str) -> Array: ...
    @overload
    def __getitem__(self, key: slice | Array) -> Self: ...
    def __getitem__(self, key: str | slice | Array) -> Array | Self:
        if isinstance(key, str):
            name, factor = resolve(key, self.columns, "column")
            return self.columns[name] if factor == 1 else self.columns[name] * factor
        arrays: dict[str, Any] = {
            k: v[key] for k, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        return replace(self, **arrays)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def keys(self) -> KeysView[str]:
        """The columns' names."""
        return self.columns.keys()

    @cached_property
    def columns(self) -> dict[str, Array]:
        """Every column, in the order of the file."""
        outputs = self.manifest.layout.rows
        columns: dict[str, Array] = {}
        for name, values, is_output in self._generate_columns():
            # An output keeps its name. A derived column of the same name gets an underscore more.
            while not is_output and (name in outputs or name in columns):
                name += "_"
            columns[name] = values
        return columns

    def _generate_columns(self) -> Iterator[tuple[str, Array, bool]]:
        """Yield each column's name and values, and whether it is one of the model's values."""
        layout = self.manifest.layout
        yield TIME, self.time, False
        tip = {} if self.points is None else dict(zip("xyz", self.points[:, -1].T, strict=True))
        for index, (name, parts) in enumerate(layout.parts):
            values = self.values[:, layout.rows[name]]
            yield name, values.sum(axis=1), True
            yield parse_name(name).with_word("std"), self.stds[:, index], False
            yield from zip(parts, values.T, repeat(True))
            if name == ANGLE and tip and not layout.marker_rows:
                yield from ((f"tip_{axis}_m", tip[axis], False) for axis in "xz")
        for index, axis in enumerate("xyz" if layout.marker_rows else ""):
            yield f"tip_{axis}_m", tip[axis], False
            yield f"tip_{axis}_std_m", self.stds[:, layout.marker_rows[-1][0] + index], False
        for name in reversed(layout.extras):
            if not np.isnan(values := self.values[:, layout.rows[name].start]).all():
                yield name, values, True
        yield from ((name, values, False) for name, values in self._get_health_columns().items())

    def _get_health_columns(self) -> dict[str, Array]:
        layout, columns = self.manifest.layout, dict[str, Array]()
        names = list(enumerate(zip(layout.channels, short_names(layout.channels), strict=True)))
        names.sort(key=lambda pair: pair[1][0] not in self.manifest.sensors)
        for index, (name, short) in names:
            unit = parse_name(name).unit if short != name else ""
            if self.manifest.is_finger:
                columns |= _if_known("measurement_variance", self.variances[:, index])
            if self.manifest.method == "joint" or not np.isnan(self.offsets[:, index]).all():
                offsets = np.nan_to_num(self.offsets[:, index])
                columns[ChannelName(short, unit).with_word("offset")] = offsets
            if self.manifest.method == "joint" or not np.isnan(self.gains[:, index]).all():
                columns[f"{short}_gain"] = np.nan_to_num(self.gains[:, index], nan=1.0)
        columns |= {f"{short}_health": self.healths[:, index] for index, (_, short) in names}
        return columns | {"health": self.health, "usable": self.usable}

    def std(self, name: str) -> Array:
        """An output's deviation, in the unit of `name`."""
        index, factor = self.manifest.layout.output_index(name)
        return np.asarray(self.stds[:, index] * factor)

    def channel_health(self, name: str) -> Array:
        """The condition of an input or a sensor."""
        return self.healths[:, self.manifest.layout.channel_index(name)]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the columns as CSV, whole or not at all."""
        write_csv(self.columns, Path(path))

    def to_pandas(self) -> Any:
        """Every column as a DataFrame. It needs pandas."""
        return import_module("pandas").DataFrame(self.columns)

    def plot(self, recording: Any = None, path: str | PathLike[str] | None = None) -> Any:
        """A Matplotlib figure of the estimates, beside a recording's readings and truth."""
        return get_conveniences().plot(self, recording, path)

    @property
    def points(self) -> Array | None:
        """(rows, markers, 3) x, y and z from base to tip, if the model gives the body's shape."""
        return geometry.body_points(
            self.values, self.manifest.layout, self.manifest.segment_lengths
        )

    @property
    def tip(self) -> Array | None:
        """(rows, 2) x and z."""
        return None if (points := self.points) is None else points[:, -1, ::2]

    @property
    def angle(self) -> Array:
        """The resultant angle."""
        return self[ANGLE]

    @property
    def angle_std(self) -> Array:
        """Its deviation."""
        return self.std(ANGLE)

    @property
    def angles(self) -> Array:
        """(rows, segments)."""
        return self.values[:, self.manifest.layout.angle_rows]

    @property
    def force_axes(self) -> tuple[str, ...]:
        """Which of "x", "y" and "z" the columns of `force` are."""
        return self.manifest.force_axes

    @property
    def force(self) -> Array:
        """(rows, axes)."""
        return self.values[:, self.manifest.layout.force_rows]

    @property
    def force_std(self) -> Array:
        """(rows, axes)."""
        outputs = self.manifest.layout.outputs
        return self.stds[:, [outputs.index(FORCE.format(axis)) for axis in self.force_axes]]

    @property
    def contact_probability(self) -> Array | None:
        """None if the model does not give it, as for the properties below."""
        return self.columns.get(CONTACT_PROBABILITY)

    @property
    def contact_position(self) -> Array | None:
        """The contact's z."""
        return self.columns.get(CONTACT_POSITION)

    @property
    def measurement_variance(self) -> Array | None:
        """Of the flex sensor's noise."""
        return self.columns.get("measurement_variance")

    @property
    def flex_offset(self) -> Array | None:
        """In volts."""
        return self.columns.get("flex_offset_v")

    @property
    def flex_gain(self) -> Array | None:
        """Over a sound sensor's."""
        return self.columns.get("flex_gain")

    @property
    def flex_health(self) -> Array:
        """The flex sensor's condition."""
        return self.channel_health(FLEX)

    @property
    def pressure_health(self) -> Array:
        """The pressure sensor's condition."""
        return self.channel_health(PRESSURE)


def _if_known(name: str, values: Array) -> dict[str, Array]:
    return {} if np.isnan(values).all() else {name: values}


class Runnable(Protocol):
    """What `estimate_recording` needs of an `Estimator`."""

    manifest: Manifest
    channels: tuple[str, ...]

    def reset(self) -> None: ...
    def measure_gravity(self, x: float, z: float) -> None: ...
    def take(self, sample: Sample) -> Estimate: ...
    def explain(self, estimate: Estimate) -> str: ...


def estimate_recording(estimator: Runnable, recording: Recording) -> Estimates:
    """For each row, the newest estimate that a live run would have had from a fresh start."""
    if not len(recording):
        raise SoftSenseError(f"{recording.source}: there are no rows; give a recording")
    manifest, rows = estimator.manifest, []
    present = [name for name in GRAVITY_CHANNELS if manifest.poses and name in recording]
    if len(present) == 1:
        raise SoftSenseError(
            f"{recording.source}: there is {present[0]} alone; give both "
            f"{' and '.join(GRAVITY_CHANNELS)}, or neither"
        )
    gravity = recording.table(present) if present else None
    estimator.reset()

    advice, unusable_count = "", 0

    def steps() -> Iterator[Estimate]:
        nonlocal advice, unusable_count
        for row, sample in samples(recording, manifest.sample_rate, estimator.channels):
            rows.append(row)
            if gravity is not None:
                estimator.measure_gravity(*gravity[row].tolist())
            estimate = estimator.take(sample)
            if not estimate.usable:
                unusable_count += 1
                if unusable_count.bit_count() == 1:  # so that a long fault outweighs a short one
                    advice = estimator.explain(estimate)
            yield estimate

    estimates = Estimates.collect(np.empty(0), steps(), manifest)
    newest = np.searchsorted(rows, np.arange(len(recording)), side="right") - 1
    return replace(
        replace(estimates, time=np.array(rows))[newest], time=recording.time, advice=advice
    )
