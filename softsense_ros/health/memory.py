"""The bias state of one robot's sensors, to carry over a gap or a restart."""

from math import exp, hypot

from pydantic import Field, NonNegativeFloat

from softsense_ros.core.bias import SensorBias
from softsense_ros.core.settings import Settings

_REPLACEMENT_TIME = 120.0  # s in which a fault may have ended, or the sensor been replaced
_MAX_DRIFT = 0.3  # of the range


class ChannelMemory(Settings):
    """One channel's bias, in the training data's units."""

    offset: float
    gain: float = Field(ge=0.05, le=20)
    deviation: NonNegativeFloat
    rate: float = 0.0
    """Of the offset, per second."""

    def restore(self, age: float, span: float) -> SensorBias:
        """Return the bias after `age` seconds, in which it may have grown or ended."""
        error = 1 - exp(-age / _REPLACEMENT_TIME)
        growth = min(abs(self.rate) * age, _MAX_DRIFT * span)
        offset_std = hypot(self.deviation, error * self.offset, growth)
        return SensorBias(self.offset, self.gain, offset_std**2, 0, (error * (self.gain - 1)) ** 2)


class SensorMemory(Settings):
    """The channels that were not nominal."""

    model: str
    """Identifies the model and its calibration, since the memory fits no other."""
    channels: dict[str, ChannelMemory] = Field(default_factory=dict)
