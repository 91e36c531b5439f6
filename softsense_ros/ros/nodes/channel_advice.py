"""What the estimator node says about its channels, in advice and in diagnostics."""

from collections.abc import Sequence

from softsense_ros.core.channels import short_names, unit_symbol
from softsense_ros.core.estimate import Estimate
from softsense_ros.estimator import Estimator
from softsense_ros.health.advice import join_names
from softsense_ros.recordings.bags.live import LiveChannel

_MAX_OUTPUTS = 8


class ChannelAdvice:
    """Names the channels without their units, and the sensors before the inputs."""

    def __init__(self, estimator: Estimator, channels: Sequence[LiveChannel]) -> None:
        self._estimator = estimator
        short = dict(zip(estimator.channels, short_names(estimator.channels), strict=True))
        self._short = {name: short[name] for name in (*estimator.manifest.sensors, *short)}
        remedy = "stamp them with one running clock"
        if not all(channel.conventional for channel in channels):
            remedy += ", or set `stamp: arrival` for those under `channels`"
        self.unpaired = f"{join_names(list(self._short.values()))} do not pair; {remedy}"

    def silence(self, channels: Sequence[LiveChannel]) -> str:
        """That these channels are silent, and where to look."""
        topics = {channel.name: channel.topic for channel in channels}
        names = [name for name in self._short if name in topics]
        subject = join_names([self._short[name] for name in names])
        places = join_names([f"`{topic}`" for topic in dict.fromkeys(map(topics.get, names))])
        verb = "is" if len(names) == 1 else "are"
        return f"{subject} {verb} silent; check that a driver publishes on {places}"

    def values(self, estimate: Estimate) -> dict[str, object]:
        """Each channel's condition, and its offset and gain where they are known."""
        reports, values = estimate.channels, dict[str, object](usable=estimate.usable)
        for name, short in self._short.items():
            health, offset, gain, _ = reports[name]
            values[short] = health
            if offset is not None:
                values[f"{short} offset, {unit_symbol(name)}".removesuffix(", ")] = offset
            if gain is not None:
                values[f"{short} gain"] = gain
        for name in estimate.layout.outputs[:_MAX_OUTPUTS]:
            values[f"{name} std"] = estimate.std(name)
            values[f"{name} largest variance source"] = estimate.variance_budget(name).largest
        if self._estimator.manifest.is_finger and estimate.measurement_variance is not None:
            values["measurement variance, V^2"] = estimate.measurement_variance
            values["threshold, V^2"] = self._estimator.variance_threshold
        return values
