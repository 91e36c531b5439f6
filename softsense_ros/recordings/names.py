"""The standard names of a finger's channels, and the units that a file states."""

import re
from collections.abc import Mapping
from functools import lru_cache
from unicodedata import normalize

from softsense_ros.core.channels import FACTORS, MILLIPASCAL, parse_name, plain
from softsense_ros.recordings.recording import TIME

_TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}
_SPELLED_OUT = {
    "s": "sec secs second seconds",
    "ms": "msec msecs millis millisec millisecond milliseconds",
    "us": "usec usecs micros microsec microsecond microseconds",
    "ns": "nsec nsecs nanos nanosec nanosecs nanosecond nanoseconds",
    "min": "minutes",
    "h": "hrs hours",
    "um": "micron microns micrometers micrometres",
    "deg": "degree degrees",
    "rad": "radian radians",
    "v": "volt",
    "n": "newton newtons",
    "gf": "gram grams",
    "kgf": "kg",
    "m": "meters metres",
    "in": "inch inches",
    "psi": "psig",
    "mps2": "ms2",
}
_ABBREVIATIONS = {word: unit for unit, words in _SPELLED_OUT.items() for word in words.split()}
_OTHER_UNITS = {"kn", "un", "cn", "oz", "ozf", "lb", "lbs", "nm", "km", "ft", "uv", "kv", "mrad"}
_OTHER_UNITS |= {"atm", "torr", "mmhg", "inhg", "cmh2o", "days", "ticks", "frames", MILLIPASCAL}
"""Words that state a unit at the end of a name, though it is one that cannot be converted."""
_NUMBER, _AXIS = r"(\d{1,4})", "([xyz])"
_STANDARD = {
    f"(pressure){_NUMBER}?": "pa",
    f"(flex){_NUMBER}?": "v",
    f"(gravity){_AXIS}": "mps2",
    f"(angle){_NUMBER}?": "rad",
    f"(marker){_NUMBER}{_AXIS}": "m",
    f"(force){_AXIS}": "n",
    "(contact)(position)": "m",
}
"""The words of each standard name, and its SI unit."""
_TRUTHS = ("angle", "marker", "force", "contact")
_TIME = re.compile("(?:timestamp|datetime|time)(.*)")
_LIKELY_TIME = re.compile(
    r"(?i:(?:[^.]*time(?:[ _]?stamp)?|elapsed|tout|.*stamp(?=[._]secs?$)|tv(?=_sec$))(?![a-z]))"
    r"|t(?![^\W_])|X_Value(?=_|\W)"
)
_BRACKETED = re.compile(r"[(\[]([^()\[\]]*(?:[^\W\d]|[°%])[^()\[\]]*)[)\]]\s*$")


def unit_word(text: str) -> str:
    """A unit as the tables spell it: "Degrees" and "°" are "deg"."""
    word = text if text.strip() == MILLIPASCAL else plain(text) or text
    return _ABBREVIATIONS.get(word, word)


def units_of(channel: str) -> Mapping[str, float]:
    """The units of a channel's quantity, as factors to SI."""
    return _TIME_UNITS if channel == TIME else FACTORS.get(parse_name(channel).si_unit, {})


def stated_unit(name: str, target: str) -> str:
    """The unit that a column's name states, when it is read as the `target` channel."""
    if bracketed := _BRACKETED.search(name[-100:]):
        return unit_word(bracketed[1])
    if target == TIME and (time := _TIME.fullmatch(plain(name))):
        name = f"time_{time[1]}"
    *stem, last = re.split(r"[\s_.,:;/-]+", name.strip())
    unit = unit_word(last)
    is_garbled = re.fullmatch(r"([^ -~]{1,2}|\W|[^ -~]u)[mnvs]", unit)  # a misdecoded µm
    is_unit = unit in units_of(target) or unit in _OTHER_UNITS or is_garbled
    return unit if any(stem) and is_unit and unit != "in" else ""


def with_unit(name: str, unit: str) -> str:
    """A name that ends in the unit from a row of units."""
    *stem, last = re.split(r"[^\w°%]+|_", name.rstrip(")] "))
    if not unit or parse_name(name).unit or (stem and unit_word(last) == unit_word(unit)):
        return name
    if unit_word(unit) in _ABBREVIATIONS.values() and unit_word(unit) != plain(unit):
        unit = unit_word(unit)
    return f"{name}_{unit}" if name.isidentifier() and unit.isalnum() else f"{name} ({unit})"


def is_time(name: str) -> bool:
    """Whether a column has one of the standard names of time."""
    found = _TIME.fullmatch(plain(name))
    return found is not None and unit_word(found[1]) in ("", *_TIME_UNITS)


def likely_time_unit(name: str) -> str | None:
    """For another usual name of time, as "t", "millis" or "Elapsed (ms)": its unit, or else None.

    The unit is empty if the name states none.
    """
    if found := _LIKELY_TIME.match(name):  # a capital T is more often a temperature
        unit = unit_word(name[found.end() :])
        return unit if unit in ("", *_TIME_UNITS) else None
    unit = _ABBREVIATIONS.get(plain(name), "")
    return unit if unit in _TIME_UNITS else None


@lru_cache(maxsize=4096)
def standard_name(name: str) -> tuple[str, float] | None:
    """The snake-case spelling of a finger's channel, and the factor that converts to its unit."""
    if MILLIPASCAL in name:
        return None
    for pattern, si_unit in _STANDARD.items():
        found = re.fullmatch(f"{pattern}(.+)", plain(name))
        if found and (unit := unit_word(found.groups()[-1])) in FACTORS[si_unit]:
            words = (str(int(w)) if w.isdigit() else w for w in found.groups()[:-1] if w)
            stem = "_".join(words)
            if parse_name(f"{stem}_{unit}").unit:
                return f"{stem}_{unit}", 1.0
            return f"{stem}_{si_unit}", FACTORS[si_unit][unit]
    return None


def stored_name(name: str) -> tuple[str, float]:
    """What a recording calls a column, and the factor for its values."""
    return standard_name(name) or (name, 1.0)


def standard_kind(name: str) -> str:
    """The first word of a standard name, such as "marker"; empty for any other name."""
    standard = standard_name(name)
    return standard[0].partition("_")[0] if standard else ""


def is_truth(name: str) -> bool:
    """Whether a channel is a finger's true shape, force or contact."""
    return standard_kind(name) in _TRUTHS


def is_shape(name: str) -> bool:
    """Whether a channel is one of a finger's markers or angles."""
    return standard_kind(name) in ("angle", "marker")


def identifier(name: str) -> str:
    """A name in the letters that MATLAB allows for a variable."""
    letters = normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"^(?![A-Za-z])", "m", re.sub(r"[\W_]+", "_", letters))
