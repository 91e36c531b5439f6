"""The estimator node: a model's channels in, estimates out, by their stamps alone."""

from collections import deque
from math import nan
from time import monotonic_ns

from softsense_ros.core.channels import GRAVITY_CHANNELS, PRESSURE
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.estimate import Estimate, Health
from softsense_ros.core.severity import Severity
from softsense_ros.core.units import SECOND
from softsense_ros.estimator import Estimator
from softsense_ros.recordings.bags.live import live_channels
from softsense_ros.ros.base import ManagedNode
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.diagnostics import Diagnosis
from softsense_ros.ros.nodes.aids import AidInputs
from softsense_ros.ros.nodes.channel_advice import ChannelAdvice
from softsense_ros.ros.nodes.channel_inputs import ChannelInputs, full_topic
from softsense_ros.ros.nodes.estimator_outputs import EstimateTopics
from softsense_ros.ros.nodes.free_period import FreePeriod
from softsense_ros.ros.nodes.gravity_input import GravityInput
from softsense_ros.ros.nodes.memory_keeper import MemoryKeeper
from softsense_ros.ros.nodes.monitor_inputs import MonitorInputs
from softsense_ros.ros.topics import Inbox
from softsense_ros.streams.aligner import Aligner, Sample

DEPTH = 2000  # messages of each input that may wait
SILENCE = 0.3  # s; or 2.5 of the model's periods, if that is longer


class EstimatorNode(ManagedNode[EstimatorSettings]):
    """Publishes only when a sample arrives, so a silent input never gives a stale estimate."""

    kind = "estimator"
    settings_class = EstimatorSettings
    diagnose_period = 0.125

    def load(self) -> None:
        settings, name = self.settings, self.get_fully_qualified_name()
        if not settings.model:
            raise SoftSenseError(f"{name}: set `model` to a folder from `softsense train`")
        self._estimator = Estimator.load(
            settings.model, settings.calibration, max_std=settings.max_std
        )
        if settings.fuse and self._estimator.manifest.method != "physics":
            raise SoftSenseError(f"{name}: `fuse` needs a model from `train --method physics`")
        if settings.gravity and not self._estimator.manifest.poses:
            raise SoftSenseError(f"{name}: only a finger's model takes `gravity`; leave it out")
        self._channels = live_channels(self._estimator.channels, settings.channels)
        self._advice = ChannelAdvice(self._estimator, self._channels)

    def start(self) -> None:
        estimator, manifest, settings = self._estimator, self._estimator.manifest, self.settings
        estimator.reset()
        self._silence = SECOND * max(SILENCE, 2.5 / manifest.sample_rate)
        # The last name sets the stamps, so the channels that the model ignores come first.
        self._aligner = Aligner(manifest.sample_rate, (*manifest.flat, *manifest.measured))
        self._outputs = EstimateTopics(self, estimator)
        self._early: deque[tuple[str, int, float]] = deque(maxlen=len(self._channels) * DEPTH)
        self._newest: tuple[int, Estimate] | None = None
        self._heard: dict[str, tuple[int, int]] = {}
        self._estimated: tuple[int, int] | None = None
        self._estimates = self._restarts = self._clock_before = 0
        inbox = Inbox(self, DEPTH)
        self.on_stop(inbox.close)
        self._aids = AidInputs(self, inbox, self._aligner, manifest, settings.fuse)
        self._gravity = GravityInput(self, inbox, settings.gravity)
        recorded = GRAVITY_CHANNELS if manifest.poses and not settings.gravity else ()
        self._inputs = ChannelInputs(self, inbox, self._channels, self._take, recorded)
        self._monitors = MonitorInputs(self, estimator, settings.monitors)
        self._free = FreePeriod(self, inbox, estimator, settings.free_timeout)
        topics = [full_topic(self, channel.topic) for channel in self._channels]
        self._memory = MemoryKeeper(self, estimator, topics)
        self.trigger("~/reset", self._reset)

    def _take(self, name: str, stamp: int, value: float) -> None:
        if name in GRAVITY_CHANNELS and name not in self._estimator.channels:
            self._gravity.note_channel(name, stamp, value)
            return
        now = self.now()
        self._heard[name] = now, monotonic_ns()
        if name == PRESSURE and self.settings.fuse:
            self._aids.note_pressure(value)
        if stamp or now:  # else it was stamped before the first /clock
            self._early.append((name, stamp, value))
        if now:
            self._estimate(now)

    def _estimate(self, now: int) -> None:
        while self._early:
            for sample in self._aligner.add(*self._early.popleft()):
                self._step(sample, now)
                self._estimated = now, monotonic_ns()

    def _step(self, sample: Sample, now: int) -> None:
        if flat := len(self._estimator.manifest.flat):
            sample = sample._replace(readings=sample.readings[flat:] + sample.readings[:flat])
        self._memory.before(sample)
        self._free.before(sample)
        self._estimator.measure_gravity(*self._gravity.read(sample.stamp, now) or (nan, nan))
        if self._gravity.problem:
            self._estimator.set_gravity(nan, nan)
        estimate = self._estimator.take(sample)
        advice = self._gravity.problem or self._estimator.explain(estimate)
        self._outputs.publish(sample.stamp, estimate, advice)
        self._monitors.after(sample, estimate)
        self._newest = sample.stamp, estimate
        self._estimates += 1
        self._restarts += sample.restart

    def _reset(self) -> str:
        self._aligner.reset()
        self._estimator.reset()
        self._monitors.reset()
        self._free.end()
        self._memory.forget()
        return "the next sample starts afresh, and the sensors count as sound"

    def diagnose(self) -> Diagnosis:
        now = self.now()
        if not now:
            return Diagnosis(Severity.WARN, "waiting for /clock")
        self._estimate(now)
        values: dict[str, object] = {
            "estimates": self._estimates,
            "starts": self._restarts,
            "dropped readings": self._aligner.dropped,
            "memory": self._memory.status,
            "free": self._free.running,
            "checked by a monitor": ", ".join(self._monitors.matched) or "nothing",
            **{f"{name} readings": count for name, count in self._aids.counts.items()},
        }
        if self._newest:
            stamp, estimate = self._newest
            values |= {"age, s": (now - stamp) / SECOND, **self._advice.values(estimate)}
        condition = self._condition(now)
        self._clock_before = now
        return Diagnosis(*condition, values)

    def _condition(self, now: int) -> tuple[Severity, str]:
        if problems := self._inputs.problems:
            return Severity.ERROR, next(iter(problems.values()))
        if silent := [c for c in self._channels if self._is_silent(self._heard.get(c.name), now)]:
            if now == self._clock_before:
                return Severity.WARN, "/clock has stopped"
            return Severity.ERROR, self._advice.silence(silent)
        if self._newest is None or self._is_silent(self._estimated, now):
            return Severity.ERROR, self._advice.unpaired
        if self._gravity.problem:
            return Severity.ERROR, self._gravity.problem
        estimate = self._newest[1]
        level = Severity.WARN if estimate.usable else Severity.ERROR
        if estimate.health != Health.OK:
            return level, f"{estimate.health}: {self._estimator.explain(estimate)}"
        return (
            (Severity.OK, "ok") if estimate.usable else (level, self._estimator.explain(estimate))
        )

    def _is_silent(self, heard: tuple[int, int] | None, now: int) -> bool:
        """Whether it is silent in real time, and the node's clock is not merely running slowly."""
        if heard is None:
            return True
        then, steady = heard
        slow = now != self._clock_before and 0 <= now - then <= self._silence
        return monotonic_ns() - steady > self._silence and not slow


if __name__ == "__main__":
    EstimatorNode.main()
