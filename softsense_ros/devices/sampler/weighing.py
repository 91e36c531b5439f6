"""Calibrating a bar load cell with a known weight."""

from collections.abc import Callable
from queue import Empty, SimpleQueue
from time import monotonic

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.units import GRAVITY
from softsense_ros.devices.sampler.driver import SamplerDriver, SamplerSample
from softsense_ros.devices.sampler.settings import SamplerSettings

READINGS = 20  # for each of the two loads
SETTLING = 0.5  # s; an HX711 at ten readings a second needs 0.4
LONGEST_WAIT = 10.0  # s for one reading
WORST_SCATTER = 0.02  # of the weight's signal


def counts_per_newton(empty: Array, loaded: Array, grams: float) -> float:
    """From the cell's numbers without the weight and with it."""
    signal = float(np.median(loaded) - np.median(empty))
    if np.isnan(signal):
        raise SoftSenseError(
            "the load cell is off its scale or stuck; use a lighter weight, and check its wires"
        )
    if not max(empty.std(), loaded.std()) < WORST_SCATTER * abs(signal):
        raise SoftSenseError(
            "the weight does not stand out from the load cell's noise; use a heavier one, let it "
            "come to rest, and see that the free end of the bar touches nothing else"
        )
    return signal / (grams / 1e3 * GRAVITY)


def weigh(
    settings: SamplerSettings, finger: str, grams: float, load: Callable[[float], None]
) -> float:
    """A finger's `counts_per_n`. `load` returns once that many grams lie on the cell."""
    heard: SimpleQueue[tuple[float, float]] = SimpleQueue()

    def hear(sample: SamplerSample) -> None:
        for reading in sample.loads.get(finger, ()):
            heard.put(reading)

    def numbers(weight: float) -> Array:
        load(weight)
        settled, found = monotonic() + SETTLING, list[float]()
        while len(found) < READINGS:
            time, number = heard.get(timeout=LONGEST_WAIT)
            found += [number] if time > settled else []
        return np.array(found)

    with SamplerDriver(settings, hear) as driver:
        try:
            return counts_per_newton(numbers(0.0), numbers(grams), grams)
        except Empty:
            raise SoftSenseError(driver.status().message) from None
