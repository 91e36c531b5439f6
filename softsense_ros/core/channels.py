"""The names of channels. A name may end in its unit, as `tip_x_mm` and "Pressure (kPa)" do."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import pi
from typing import NamedTuple
from unicodedata import normalize

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.units import GRAVITY, INCH, POUND

MAX_CHANNELS = 256
"""The most inputs and sensors of one model, and the most outputs."""

PRESSURE, FLEX = "pressure_pa", "flex_v"
"""A finger's input and its sensor."""
GRAVITY_CHANNELS = "gravity_x_mps2", "gravity_z_mps2"
"""Gravity in the finger frame."""
ANGLE, SEGMENT_ANGLE = "angle_rad", "angle_{}_rad"
MARKER, FORCE = "marker_{}_{}_m", "force_{}_n"
CONTACT_POSITION, CONTACT_PROBABILITY = "contact_position_m", "contact_probability"

FACTORS = {
    "pa": {"pa": 1.0, "hpa": 1e2, "kpa": 1e3, "mpa": 1e6, "mbar": 1e2, "bar": 1e5}
    | {"psi": POUND / INCH**2},
    "v": {"v": 1.0, "volts": 1.0, "mv": 1e-3},
    "rad": {"rad": 1.0, "deg": pi / 180},
    "m": {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "in": INCH},
    "n": {"n": 1.0, "mn": 1e-3, "kgf": GRAVITY, "lbf": POUND}
    | dict.fromkeys(("g", "gf"), GRAVITY / 1e3),
    "mps2": {"mps2": 1.0},
}
"""Under each SI unit, the factors that convert other units to it."""

MILLIPASCAL = "mPa"
"""An unknown unit, which must not be read as `mpa`, the megapascal."""

_AMBIGUOUS = "in", "g"  # as in `flow_in` and `sensor_g`
_SI_UNITS = {unit: si for si, units in FACTORS.items() for unit in units if unit not in _AMBIGUOUS}
_SYMBOLS = {"n": "N", "v": "V", "pa": "Pa", "kpa": "kPa", "um": "µm"}
_SPELLINGS = str.maketrans({"°": "deg", "μ": "u", "−": "-", "–": "-", "—": "-", "‐": "-"})
# A hyphen between two words separates them. Anywhere else it is a sign.
_SEPARATORS = re.compile(
    r"""(?:(?<=[^\W_])-+(?=[^\W_])|(?<=[\s_])-+(?=[\s_])|^%|[\s_.,:;"#=@^|·/\\()\[\]{}\u200b\ufeff])+"""
)
_BRACKETED_UNIT = re.compile(r"(.*[^\s_,:/])[\s_,:/]*[(\[]\s*([^\W_]+|°)\s*[)\]]")
_TRAILING_UNIT = re.compile(r"(.*?[^\s_.,:/])(?: - |[\s_.,:/]+|(?<=\w)-)([^\W_]+|°)")
_RATIO = re.compile(
    r"(?i).*(?:[\W_]per[\s_]+|[\s_(\[](?:1|[mk]?[nv]|k?pa|[cm]?m|rad|deg)\s*/\s*)\w+"
)


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Normalize a name's case and separators: "Pressure (kPa)" is "pressurekpa".

    Signs, other symbols and the boundary between two numbers are kept, since they distinguish
    "Strain +X" from "Strain -X", and `taxel_1_11` from `taxel_11_1`.
    """
    text = normalize("NFKC", name).lower().translate(_SPELLINGS)

    def replace_separator(match: re.Match[str]) -> str:
        before, after = text[match.start() - 1 : match.start()], text[match.end() : match.end() + 1]
        return "_" if before.isdigit() and after.isdigit() else ""

    return _SEPARATORS.sub(replace_separator, text)


class ChannelName(NamedTuple):
    """A channel's name, taken apart."""

    stem: str
    unit: str
    """In lower case; empty if the name ends in no known unit."""

    @property
    def si_unit(self) -> str:
        """The SI unit of the same quantity."""
        return _SI_UNITS.get(self.unit, "")

    @property
    def to_si(self) -> float:
        """The factor that converts a value to `si_unit`."""
        return FACTORS[self.si_unit][self.unit] if self.unit else 1.0

    @property
    def key(self) -> tuple[str, str]:
        """Equal for two names of one channel, whatever their spelling and unit."""
        return plain(self.stem), self.si_unit

    def with_word(self, word: str) -> str:
        """The name of a related value in the same unit: `tip_x_m` and "std" give `tip_x_std_m`."""
        return "_".join(filter(None, (self.stem, word, self.unit)))


@lru_cache(maxsize=4096)
def parse_name(name: str) -> ChannelName:
    """Split a known unit off a name. A part of a unit, as the "m" of "N/m", is not one."""
    text = name.strip()
    match = _BRACKETED_UNIT.fullmatch(text) or _TRAILING_UNIT.fullmatch(text)
    is_whole_unit = match and match[2] != MILLIPASCAL and not _RATIO.fullmatch(text[-100:])
    if match and is_whole_unit and plain(match[2]) in _SI_UNITS:
        return ChannelName(match[1], plain(match[2]))
    return ChannelName(name, "")


def unit_symbol(name: str) -> str:
    """The unit that a name ends in, as it is printed."""
    unit = parse_name(name).unit
    return _SYMBOLS.get(unit, unit)


def short_names(names: Sequence[str]) -> list[str]:
    """The names without their units, unless that would make two alike."""
    stems = [parse_name(name).stem for name in names]
    counts = Counter(stems)
    return [stem if counts[stem] == 1 else name for name, stem in zip(names, stems, strict=True)]


def get_score_key(output: str, outputs: Iterable[str]) -> str:
    """Return the prefix of an output's scores: its name, without the unit unless that clashes."""
    stem = parse_name(output).stem
    taken = {"overall", *(parse_name(other).stem for other in outputs if other != output)}
    return output if stem in taken else stem


def angle_names(segments: int) -> list[str]:
    """The channels of each segment's turn. A single one is the resultant angle."""
    return [SEGMENT_ANGLE.format(i + 1) for i in range(segments)] if segments > 1 else [ANGLE]


def find_channel(requested: str, names: Iterable[str]) -> tuple[str, float] | None:
    """Return which of `names` is the `requested` channel, and the factor to the requested unit."""
    names = list(names)
    if requested in names:
        return requested, 1.0
    target = parse_name(requested)
    name = select_unique(requested, [name for name in names if parse_name(name).key == target.key])
    return None if name is None else (name, parse_name(name).to_si / target.to_si)


def select_unique(requested: str, matches: Sequence[str]) -> str | None:
    """Return the only one of `matches`, or None if there is none. Several are an error."""
    if len(matches) > 1:
        raise SoftSenseError(
            f"{matches[0]!r} and {matches[1]!r} may each be {requested!r}; give the exact name"
        )
    return matches[0] if matches else None
