"""What a collection set out to cover, and still lacks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from softsense_ros.cli.collection.protocol import REST, Stage, long_holds
from softsense_ros.cli.collection.setup import Setup
from softsense_ros.core.channels import parse_name
from softsense_ros.core.units import CONTACT_FORCE
from softsense_ros.core.venting import VENTED

BANDS = 5  # of each chamber's pressure
BAND_SHARE = 0.02  # of the time for free bending, which each band needs
CONTACT_SHARE = 0.15  # of the time for a place
LONG_HOLD = 15.0  # s
STEADY = 0.08  # of the range, within which a hold stays


class Checklist:
    """Counts the seconds in each band of pressure, at each place of contact, and in a hold."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._reaches = setup, np.array(setup.reaches)
        self._planned: Counter[str] = Counter()
        for stage in setup.stages[1:]:
            self._planned[stage.place] += round(stage.seconds)
        holds = [stage.seconds - REST for stage in setup.stages if stage.pattern is long_holds]
        self._wanted_hold = min(LONG_HOLD, max(holds, default=0) / 2)
        self._bands = np.zeros((len(setup.caps), BANDS))
        self._touched = dict.fromkeys(filter(None, self._planned), 0.0)
        self._level = np.zeros(len(setup.caps))
        self._held = self._longest_hold = 0.0

    def add(self, stage: Stage, seconds: float, pressures: Sequence[float], force: float) -> None:
        """Count a stretch of time at these pascals and newtons. NaN is unknown."""
        shares = np.array(pressures) / self._reaches
        if np.isnan(shares).any():
            return
        if force > CONTACT_FORCE and stage.place:
            self._touched[stage.place] += seconds
        elif not force > CONTACT_FORCE:
            bands = (shares * BANDS).astype(int).clip(0, BANDS - 1)
            self._bands[np.arange(len(bands)), bands] += seconds
        if np.abs(shares - self._level).max() > STEADY or shares.max() <= VENTED:
            self._level, self._held = shares, 0.0
        self._held += seconds
        self._longest_hold = max(self._longest_hold, self._held)

    @property
    def lacking(self) -> list[str]:
        """Each thing that is not covered yet, in words."""
        holds = [f"a hold of {self._wanted_hold:.0f} s"] * (self._longest_hold < self._wanted_hold)
        places = [
            f"contact near the {place}"
            for place, seconds in self._touched.items()
            if seconds < CONTACT_SHARE * self._planned[place]
        ]
        return [*self._lacking_bands(), *holds, *places]

    def _lacking_bands(self) -> Iterator[str]:
        short = self._bands < BAND_SHARE * self._planned[""]
        for channel, reach, row in zip(self._setup.caps, self._reaches, short, strict=True):
            name = f"{parse_name(channel).stem} at " if len(short) > 1 else ""
            for lacks, run in groupby(range(BANDS), row.tolist().__getitem__):
                bands = list(run)
                low, high = (edge * reach / BANDS / 1e3 for edge in (bands[0], bands[-1] + 1))
                if lacks:
                    yield f"{name}{low:.0f} to {high:.0f} kPa"
