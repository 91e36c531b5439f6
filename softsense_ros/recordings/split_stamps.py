"""Finding a time that is split into a column of whole seconds and a column of its fraction."""

import re

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import plain
from softsense_ros.recordings.names import is_time, likely_time_unit, unit_word, units_of
from softsense_ros.recordings.recording import TIME
from softsense_ros.recordings.table import Table

_LAST_WORD = re.compile(r"(.*?)([^\W_]*)\W*")


def get_fraction_unit(name: str) -> str:
    """Return "ms", "us" or "ns" if `name` ends in that unit, or else an empty string."""
    unit = _split_unit(name)[1]
    return unit if units_of(TIME).get(unit, 1) < 1 else ""


def find_fractions(table: Table) -> dict[str, tuple[str, Array]]:
    """Map each time column of whole seconds to the name of its fraction, and that in seconds."""
    fractions = {}
    for name in filter(get_fraction_unit, table.columns):
        stem, unit = _split_unit(name)
        fraction = table.columns[name] * units_of(TIME)[unit]
        if (fraction < 0).any() or (fraction >= 1).any():
            continue
        for whole_name, whole in table.columns.items():
            whole_stem, whole_unit = _split_unit(whole_name)
            is_timed = is_time(whole_name) or likely_time_unit(whole_name) is not None
            is_pair = is_timed and whole_unit in ("", "s") and stem in ("", whole_stem)
            if is_pair and whole.shape == fraction.shape and _is_whole_seconds(whole):
                # A bare `us` may be an ultrasonic sensor, unless it puts repeated seconds in order.
                rises = (np.diff(whole + fraction, axis=0) > 0).all()
                if plain(name) != "us" or (rises and np.unique(whole).size < len(whole)):
                    fractions[whole_name] = name, fraction
    return fractions


def _split_unit(name: str) -> tuple[str, str]:
    match = _LAST_WORD.fullmatch(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", "_", name[-100:]))
    if match and unit_word(match[2]) in units_of(TIME):
        return plain(match[1]), unit_word(match[2])
    return plain(name), ""


def _is_whole_seconds(values: Array) -> bool:
    known = values[np.isfinite(values)]
    return bool(known.any() and (known == np.round(known)).all())
