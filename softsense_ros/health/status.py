"""Each detector's result for a channel, and the one decision whether an estimate is usable."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import NamedTuple

from softsense_ros.core.channels import parse_name
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.estimate import Health, worst
from softsense_ros.models.manifest import Manifest

# The default tolerances, as fractions of an output's range. Few sensors show a force well.
MAX_STD, MAX_FORCE_STD = 0.12, 0.25


class ChannelStatus(NamedTuple):
    """What one detector, or all together, say of one channel at one sample."""

    health: Health = Health.OK
    failed: bool = False
    """Whether an estimate must not rely on the channel."""
    withheld: bool = False
    """Whether the method does not use it."""
    extrapolation: float = 0.0
    """The error from its absence or from a reading out of range, over the outputs' ranges."""

    def merge(self, other: "ChannelStatus") -> "ChannelStatus":
        """Return the worse of both. A channel that `other` withholds extrapolates nothing."""
        return ChannelStatus(
            worst(self.health, other.health),
            self.failed or other.failed,
            self.withheld or other.withheld,
            other.extrapolation + self.extrapolation * (self.withheld or not other.withheld),
        )


HEALTHY = ChannelStatus()


def get_default_stds(manifest: Manifest) -> list[float]:
    """Return each output's default tolerance, in its own unit."""
    return [
        (MAX_FORCE_STD if parse_name(name).si_unit == "n" else MAX_STD) * output.span
        for name, output in manifest.outputs.items()
    ]


class Tolerance:
    """Decides `usable`, from the channels' statuses and the outputs' variances."""

    def __init__(
        self, manifest: Manifest, max_std: Mapping[str, float], force_scale: float
    ) -> None:
        """`max_std` refers to forces after the calibration's `force_scale`."""
        layout, stds = manifest.layout, get_default_stds(manifest)
        overridden = set()
        for name, std in max_std.items():
            index, factor = layout.output_index(name)
            if not 0 < std <= inf:
                raise SoftSenseError(f"max_std: {name} is {std}; give a positive number, or inf")
            is_force = layout.rows[layout.outputs[index]].start in layout.force_rows
            stds[index] = std / factor / (force_scale if is_force else 1)
            overridden.add(index)
        # Outputs with one unit are judged as a vector, so an axis that hardly moves is no veto.
        groups: dict[object, list[int]] = {}
        for index, name in enumerate(layout.outputs):
            unit = parse_name(name).unit
            groups.setdefault(unit if unit and index not in overridden else index, []).append(index)
        self._limits = [(group, sum(stds[i] ** 2 for i in group)) for group in groups.values()]
        measured = [manifest.channels[name] for name in manifest.measured]
        self._is_required = [channel.loss_doubt >= MAX_STD for channel in measured]
        self._sensors = slice(
            len(measured) - (len(manifest.sensors) or len(measured)), len(measured)
        )

    def is_usable(self, statuses: Sequence[ChannelStatus], variances: Sequence[float]) -> bool:
        """`statuses` has each of the layout's channels, or is empty if all are healthy."""
        if statuses and self.has_fault(statuses):
            return False
        return self.find_excess(variances) is None

    def has_fault(self, statuses: Sequence[ChannelStatus]) -> bool:
        """Whether a failed channel is still in use, or is one that the method needs."""
        if any(status.failed and not status.withheld for status in statuses):
            return True
        return all(status.failed for status in statuses[self._sensors]) or any(
            status.failed and is_required
            for status, is_required in zip(statuses, self._is_required, strict=False)
        )

    def find_excess(self, variances: Sequence[float]) -> int | None:
        """Return the index of an output whose variance is beyond its tolerance, if any is."""
        for group, limit in self._limits:
            for index in group:
                limit -= variances[index]
            if not limit >= 0:
                return max(group, key=variances.__getitem__)
        return None
