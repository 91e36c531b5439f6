"""The regulators' monitors, from their reports to `Estimator.compare`."""

from collections.abc import Mapping
from math import hypot
from typing import Any

from softsense_ros.core.channels import PRESSURE, parse_name
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.estimate import Estimate, Health
from softsense_ros.core.layout import resolve
from softsense_ros.core.units import CONTACT_FORCE, SECOND
from softsense_ros.estimator import Estimator
from softsense_ros.health.regulator_monitor import RegulatorMonitor
from softsense_ros.msg import RegulatorState
from softsense_ros.ros.newest_message import NewestMessage
from softsense_ros.ros.nodes.channel_inputs import full_topic
from softsense_ros.streams.resampling import Sample


class MonitorInputs:
    """Looks at each regulator's newest report once for each sample, so it never wakes the node."""

    def __init__(self, node: Any, estimator: Estimator, topics: Mapping[str, str] | None) -> None:
        """`topics` has the RegulatorState topic of each pressure."""
        self._estimator, manifest = estimator, estimator.manifest
        if topics is None:
            topics = {PRESSURE: "regulator_state"} if PRESSURE in manifest.measured else {}
        self._monitors: dict[str, tuple[NewestMessage, RegulatorMonitor]] = {}
        for key, topic in topics.items():
            name = resolve(key, manifest.measured, "channel")[0]
            if parse_name(name).si_unit != "pa":
                raise SoftSenseError(f"monitors: {name} is no pressure; leave it out")
            span = manifest.channels[name].span * parse_name(name).to_si
            reports = NewestMessage(node, RegulatorState, full_topic(node, topic))
            self._monitors[name] = reports, RegulatorMonitor(span)

    def reset(self) -> None:
        """Match each monitor to its sensor anew."""
        for _, monitor in self._monitors.values():
            monitor.reset()

    @property
    def matched(self) -> list[str]:
        """The channels that a monitor now checks."""
        return [name for name, (_, monitor) in self._monitors.items() if monitor.matched]

    def after(self, sample: Sample, estimate: Estimate) -> None:
        """Call it when the estimator has made `estimate` of the sample."""
        now = sample.stamp / SECOND
        for name, (reports, monitor) in self._monitors.items():
            if (state := reports.take()) and state.has_monitor:
                _, offset, gain, _ = estimate.channel(name)
                reading = sample.readings[self._estimator.channels.index(name)]
                pascals = (reading - (offset or 0.0)) / (gain or 1.0) * parse_name(name).to_si
                # A wrong pressure looks like a fault or like a contact.
                vouched = estimate.health is Health.OK and hypot(*estimate.force) < CONTACT_FORCE
                monitor.report(now, state.monitor, pascals, usable=estimate.usable, vouched=vouched)
            if (view := monitor.view(now)) is not None:
                self._estimator.compare(name, view / parse_name(name).to_si)
