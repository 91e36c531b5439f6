"""The inputs that f will get in the filter, for it to learn from.

In the filter, f is fed its own last prediction, pulled towards the sensors. Taught on true states,
with or without white noise, it never meets its own errors or the sensors' lag: it either copies its
input, or strays until R rises and the sensors are ignored. So it learns from runs of a simple
filter round itself, with a fixed gain of random strength:

    x[k] = f(x[k-1], p[k-1], F[k-1]) + strength * K (y[k] - h(f(...)))

The targets are still the true states, and no gradient passes through the run.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from softsense_ros.training.loop import log_uniform
from softsense_ros.training.published.networks import Recurrent
from softsense_ros.training.published.supervised import AnyNetwork, network_readings
from softsense_ros.training.published.tables import Signals

DISTRUST = 0.1, 10.0  # R over the predicted reading's variance; the strength is 1 / (1 + this)
NOISY_ABOVE = 2.0  # a larger distrust comes with noise on the sensors, as it would in use
# Deviations, in standardised units.
SENSOR_NOISE, STATE_NOISE, FORCE_NOISE = 0.1, 0.05, 0.2
_FARTHEST_STATE = 6.0
_RIDGE = 0.01


def regression_gain(signals: Signals) -> Tensor:
    """(sensors, state) K: how the state goes with the sensors."""
    sensors, state = signals.sensors.nan_to_num().flatten(0, 1), signals.filled_state.flatten(0, 1)
    ridge = _RIDGE * len(sensors) * torch.eye(sensors.shape[1])
    gain: Tensor = torch.linalg.solve(sensors.T @ sensors + ridge, sensors.T @ state)
    return gain


@dataclass(frozen=True)
class ClosedLoopRollout:
    """Makes f's examples with the trained h and g_y, where the model has them."""

    gain: Tensor
    h: AnyNetwork | None
    g_y: AnyNetwork | None

    def __call__(self, f: AnyNetwork, signals: Signals, training: bool) -> tuple[Tensor, Tensor]:
        assert isinstance(f, Recurrent)
        batch, length, size = signals.state.shape
        distrust = log_uniform(*DISTRUST, batch, 1) if training else torch.ones(batch, 1)
        noise = (SENSOR_NOISE * distrust.sqrt() * (distrust > NOISY_ABOVE))[:, None]
        noisy = signals.sensors + noise * torch.randn(signals.sensors.shape)
        readings = network_readings(signals._replace(sensors=noisy), training).nan_to_num()
        inputs, sensors, missing = readings.split_with_sizes(
            [signals.inputs.shape[-1], *[len(self.gain)] * 2], -1
        )
        force = self.g_y(readings)[0] if self.g_y else signals.force
        drive = torch.cat([inputs, force + training * FORCE_NOISE * torch.randn(force.shape)], -1)
        strengths = (1 - missing) / (1 + distrust[:, None])
        strengths[:, 0] = 1 - missing[:, 0]  # the filter starts out knowing nothing
        jolts = training * STATE_NOISE * torch.randn(batch, length, size)

        state, memory, rows = torch.zeros(batch, size), None, []
        for time in range(length - 1):
            if self.h:
                innovation = sensors[:, time] - self.h(state)[0]
                state = state + (strengths[:, time] * innovation) @ self.gain
            state = (state + jolts[:, time]).clamp(-_FARTHEST_STATE, _FARTHEST_STATE)
            rows.append(torch.cat([state, drive[:, time]], -1))
            state, memory = f.advance(rows[-1], memory)
        return torch.stack(rows, 1), signals.state[:, 1:]
