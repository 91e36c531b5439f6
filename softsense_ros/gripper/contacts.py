"""Whether the fingers' contacts add up to a held object."""

from math import hypot
from statistics import fmean
from typing import NamedTuple

from softsense_ros.core.units import CONTACT_FORCE
from softsense_ros.gripper.air_supply import Fed
from softsense_ros.gripper.grasp import Grasp

_BALANCED = 0.35  # of the summed squeeze; two of three fingers alone leave 0.5 unopposed
_CURE = "centre the object, or check the sensors"


class Contacts(NamedTuple):
    """What the sound fingers feel."""

    touching: bool
    """Whether enough of them feel an object."""
    pressing: bool
    dispute: str
    """How they contradict one another; empty if they do not."""


def contacts_of(grasp: Grasp, fed: Fed, *, held: bool, alone: bool) -> Contacts:
    """A held object is pushed from two sides, unless a finger works `alone`."""
    sound = [finger for own in fed.values() for finger in own]
    # It takes more to begin a hold than to keep it, or a light one would soon be lost.
    feeling = [f.name for f in sound if (f.in_contact if held else f.feels_object)]
    touching = len(feeling) >= (1 if alone else 2)
    pressing = any(fmean(f.squeeze for f in own) > CONTACT_FORCE for own in fed.values())
    if alone or not feeling:
        dispute = ""
    elif not touching:
        dispute = f"only {feeling[0]} feels an object; {_CURE}"
    else:
        names = _dissenters(grasp)
        dispute = f"{names[0]} feels no object, but the others do; {_CURE}" if names else ""
    return Contacts(touching, pressing, dispute)


def _dissenters(grasp: Grasp) -> list[str]:
    """The fingers that feel nothing, although the others' forces need them to balance."""
    usable = [finger for finger in grasp.fingers if finger.usable]
    if hypot(*grasp.force[:2]) <= _BALANCED * sum(finger.squeeze for finger in usable):
        return []
    return [finger.name for finger in usable if not finger.in_contact]
