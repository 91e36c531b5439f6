"""The default method: an ensemble of recurrent networks reads the corrected readings."""

from collections.abc import Sequence
from math import hypot, isnan
from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat

from softsense_ros.core.estimate import Aids
from softsense_ros.core.method import Belief, Method, Reading
from softsense_ros.core.settings import Settings
from softsense_ros.health.noise import noise_feature
from softsense_ros.models.folder import Model
from softsense_ros.models.network import FARTHEST, Network

READOUT = "readout.onnx"
_PRIMING = 10  # repeats of the first sample, which fill an empty memory as if the robot were still


class JointSettings(Settings):
    """What `joint` keeps in the manifest's `filter`."""

    block: int = Field(ge=1, le=10_000)
    """Samples in one step of the drift filter."""
    error_shape: tuple[tuple[float, ...], ...] = ()
    """The covariance of the outputs' parts, at any scale. If left out, they are independent."""
    doubt_scale: PositiveFloat = 0.25
    """The `bias_std` at which the readout's uncertainty feature is one half."""
    doubt_power: PositiveFloat = 2.0
    bridges_spikes: bool = True
    """Whether the readout gets a likely reading in place of a spike, rather than none."""

    def encode_bias_std(self, std: Any) -> Any:
        """Return a standardised `std` as the readout takes it: 0 to 1. For tensors too."""
        return 1 - 1 / (1 + (std / self.doubt_scale) ** self.doubt_power)


class JointMethod(Method):
    """Runs the readout at every sample.

    The readout takes each channel's standardised reading, or 0, then whether each is missing, and
    then each sensor's noise and bias uncertainty. It gives the values and then their variances.
    """

    def __init__(self, model: Model) -> None:
        manifest = model.manifest
        self._settings = settings = model.method_settings(JointSettings)
        layout, self._input_count = manifest.layout, len(manifest.inputs)
        parts = layout.members.shape[1]
        if {len(settings.error_shape), *map(len, settings.error_shape)} not in ({0}, {parts}):
            raise model.misfit(f"error_shape needs {parts} rows and columns")
        self._error_shape = np.array(settings.error_shape or np.eye(parts))
        self._scaling = [(signal.mean, signal.std) for signal in manifest.channels.values()]
        count, sensors = len(self._scaling), manifest.sensors.values()
        self._sensors = [
            (self._input_count + index, 2 * count + index, 2 * count + len(sensors) + index, s.std)
            for index, s in enumerate(sensors)
        ]
        self._value_count, feature_count = len(layout.names), 2 * count + 2 * len(sensors)
        result_count = self._value_count + len(layout.outputs)
        self._network = Network(model, READOUT, readings=(feature_count,), results=(result_count,))
        self._feature_port = self._network.ports["readings"].reshape(-1)
        self._result_port = self._network.ports["results"].reshape(-1)
        self._features = [0.0] * feature_count

    def reset(self) -> None:
        """Forget everything seen so far."""
        self._network.reset()
        self._priming = _PRIMING

    def step(self, readings: Sequence[Reading], aids: Aids | None = None) -> Belief:
        """Advance one sample. Without a reading, the estimate goes by the others and memory."""
        features, noise_variances = self._features, []
        for index, (mean, std) in enumerate(self._scaling):
            features[index] = (readings[index][0] - mean) / std
        for index, noise_index, bias_index, std in self._sensors:
            _, _, _, noise_std, bias_std = readings[index]
            features[noise_index] = noise_feature(noise_std / std)
            features[bias_index] = self._settings.encode_bias_std(bias_std)
            noise_variances.append(noise_std * noise_std)
        if hypot(*features) < FARTHEST and not self._priming:  # false of NaN too
            self._feature_port[:] = features
            self._network.run()
        else:
            self._run_masked(readings)
        results, size = self._result_port.tolist(), self._value_count
        fields = results[:size], results[size:], self._error_shape, noise_variances, (), False
        return tuple.__new__(Belief, fields)  # its own constructor is three times slower

    def _run_masked(self, readings: Sequence[Reading]) -> None:
        """Run on readings that may be missing or far out of range, or on the first ones."""
        count = len(readings)
        values = self._features[:count]
        for index, _, _, std in self._sensors if self._settings.bridges_spikes else ():
            if isnan(values[index]):
                values[index] = (readings[index].substitute - self._scaling[index][0]) / std
        missing = list(map(isnan, values))
        bounded = [0.0 if isnan(v) else min(max(v, -FARTHEST), FARTHEST) for v in values]
        self._feature_port[:] = bounded + missing + self._features[2 * count :]
        self._network.run()
        while self._priming and 2 * sum(missing) < count and not any(missing[: self._input_count]):
            self._network.run()
            self._priming -= 1
