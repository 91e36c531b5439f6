"""The finger's body under a pressure and one contact, for identification and the filter alike."""

from itertools import accumulate, pairwise
from typing import NamedTuple

import casadi as ca

from softsense_ros.core.units import GRAVITY
from softsense_ros.physics.compiled import Symbolic
from softsense_ros.physics.finger import (
    FingerParameters,
    finger_mechanics,
    joint_positions,
    lagged,
    pressure_torques,
)

_SLIGHT_GRAVITY = 0.1 * GRAVITY  # in the bending plane; less shows nothing of the finger's weight


class Body(NamedTuple):
    """The finger's own state."""

    q: Symbolic
    v: Symbolic
    creep: Symbolic
    chamber: Symbolic

    @classmethod
    def symbols(cls, segments: int) -> "Body":
        """Fresh symbols for each part."""
        q, v, creep = (ca.SX.sym(name, segments) for name in ("q", "v", "creep"))
        return cls(q, v, creep, ca.SX.sym("chamber"))


class Contact(NamedTuple):
    """Where a force acts, and which way."""

    point: Symbolic
    normal: Symbolic
    """The direction of the force on the object."""
    arms: Symbolic
    """Jᵀ normal: the torque on each joint per newton."""


def contact_at(lengths: tuple[float, ...], q: Symbolic, reach: Symbolic) -> Contact:
    """A frictionless contact, `reach` metres along the finger."""
    joints = joint_positions(lengths, q)
    starts = [0.0, *accumulate(lengths)][:-1]
    shares = [_ramp((reach - start) / size) for start, size in zip(starts, lengths, strict=True)]
    links = [
        share * (end - start) for share, (start, end) in zip(shares, pairwise(joints), strict=True)
    ]
    heading = ca.dot(ca.vertcat(*shares), q)
    normal = ca.vertcat(ca.cos(heading), -ca.sin(heading))
    levers = list(accumulate(reversed(links)))[::-1]
    arms = ca.vertcat(*(lever[1] * normal[0] - lever[0] * normal[1] for lever in levers))
    return Contact(levers[0], normal, arms)


def _ramp(value: Symbolic) -> Symbolic:
    return ca.fmin(ca.fmax(value, 0), 1)


def advance_body(
    finger: FingerParameters, body: Body, pressure: Symbolic, load: Symbolic, dt: float
) -> Body:
    """One implicit step under the measured pressure, and the contact's torques `load`."""
    chamber = lagged(body.chamber, pressure, finger.supply_lag, dt)
    # These torques stay out of the implicit matrix, which no pressure can then make singular.
    torques = ca.SX.sym("torques", finger.segments)
    step = finger_mechanics(finger, body.q, body.v, body.creep, torques).step(dt)
    step = ca.substitute(step, torques, pressure_torques(finger, body.q, chamber) - load)
    q, v = ca.vertsplit(step, finger.segments)
    return Body(q, v, lagged(body.creep, q, finger.creep_time, dt), chamber)


def turned(
    finger: FingerParameters, pose: tuple[float, float], gravity: Symbolic
) -> FingerParameters:
    """A finger that was identified in `pose`, under another `gravity`.

    The fitted gravity also makes up for a mass that was only guessed, so its scale carries over.
    """
    fitted, usual = ca.vertcat(*finger.gravity), ca.DM(pose)
    scale = (ca.dot(fitted, usual) + _SLIGHT_GRAVITY**2) / (ca.sumsqr(usual) + _SLIGHT_GRAVITY**2)
    moved = fitted + scale * (gravity - usual)
    return finger.model_copy(update={"gravity": (moved[0], moved[1])})
