"""The benchmark of Loo et al. (Soft Robotics, 2022): one recurrent network, and no filter."""

from collections.abc import Sequence

import numpy as np

from softsense_ros.core.estimate import Aids
from softsense_ros.core.method import Belief, Method, Reading
from softsense_ros.methods.scaling import NetworkSettings, Scaling, readings_size
from softsense_ros.models.folder import Model
from softsense_ros.models.network import Network

DIRECT = "direct.onnx"


class DirectNetwork(Method):
    """Maps the readings straight to the outputs, with a variance for each."""

    def __init__(self, model: Model) -> None:
        manifest, settings = model.manifest, model.method_settings(NetworkSettings)
        self._scaling = Scaling(model, settings)
        # The variances end with that of the first output, which may be a sum of parts.
        size, width = len(settings.means), readings_size(manifest)
        self._network = Network(
            model, DIRECT, rows=(1, width), means=(1, size), variances=(1, size + 1)
        )
        ports = self._network.ports
        self._readings, self._means, self._variances = (
            ports[name][0] for name in ("rows", "means", "variances")
        )
        first = next(iter(manifest.outputs.values()))
        self._shares = manifest.layout.members[0] * settings.stds / first.std
        self._identity = np.eye(size)

    def reset(self) -> None:
        """Forget everything seen so far."""
        self._network.reset()

    def step(self, readings: Sequence[Reading], aids: Aids | None = None) -> Belief:
        """Advance one sample. Without a sensor, the network goes by the rest and its memory."""
        inputs, sensors, missing = self._scaling.standardise(readings)
        self._readings[:] = inputs + sensors + missing
        self._network.run()
        # Independent errors, correlated just enough that the parts' sum has its own variance.
        variances = self._variances[:-1]
        with_sum = variances * self._shares
        independent = with_sum.dot(self._shares)
        excess = (self._variances[-1] - independent) / independent**2
        covariance = self._identity * variances + np.multiply.outer(excess * with_sum, with_sum)
        return self._scaling.belief(self._means, covariance)
