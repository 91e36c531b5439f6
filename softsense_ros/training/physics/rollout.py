"""The finger's simulation as a function of the values that identification fits."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from softsense_ros.core.arrays import Array, finite
from softsense_ros.core.units import GRAVITY
from softsense_ros.methods.physics.body import Body, advance_body, contact_at, turned
from softsense_ros.physics.compiled import Symbolic
from softsense_ros.physics.finger import FingerParameters

USUAL_REACH = 0.8
SHARED = ("ballooning", "stiffness", "damping", "creep_stiffness", "creep_time", "supply_lag")
"""Fitted as logarithms of their ratio to the first guess."""


class Excerpt(NamedTuple):
    """A stretch of a recording, with a row for each sample. What was not measured is NaN."""

    start: Array
    """The body's first state."""
    pressure: Array
    force: Array
    """x and z."""
    reach: Array
    """How far along the finger the contact is."""
    gravity: Array
    """x and z."""


def value_count(guess: FingerParameters) -> int:
    """The shared values, gravity, two for each joint, and last the contact's reach."""
    return len(SHARED) + 2 + 2 * guess.segments + 1


def fitted_finger(guess: FingerParameters, values: Symbolic) -> FingerParameters:
    """The finger at fitted `values`, or at symbols for them; zeros give the guess."""
    shared, segments = len(SHARED), guess.segments
    changes: dict[str, Any] = {
        name: getattr(guess, name) * ca.exp(values[index]) for index, name in enumerate(SHARED)
    }
    changes["gravity"] = tuple(
        part + 0.2 * GRAVITY * values[shared + axis] for axis, part in enumerate(guess.gravity)
    )
    first = shared + 2
    changes["rest_angles"] = tuple(
        angle + 0.1 * values[first + index] for index, angle in enumerate(guess.rest_angles)
    )
    changes["displacements"] = tuple(
        volume * (1 + values[first + segments + index])
        for index, volume in enumerate(guess.displacements)
    )
    return guess.model_copy(update=changes)


def reach_factor(values: Symbolic) -> Symbolic:
    """How much further along the finger the contact acts than it was measured or guessed to."""
    return ca.exp(0.2 * values[-1])


def mean_reach(guess: FingerParameters, excerpts: Sequence[Excerpt]) -> float:
    """Where the contact usually is, in metres along the finger."""
    measured = finite(np.concatenate([excerpt.reach for excerpt in excerpts]))
    return float(measured.mean()) if len(measured) else USUAL_REACH * guess.length


def rollout(
    guess: FingerParameters, excerpts: Sequence[Excerpt], dt: float
) -> Callable[[Array], Array]:
    """Maps the fitted values to the simulated angles of all the excerpts, end to end."""
    body = Body.symbols(guess.segments)
    values = ca.SX.sym("values", value_count(guess))
    pressure, reach = ca.SX.sym("pressure"), ca.SX.sym("reach")
    force, gravity = ca.SX.sym("force", 2), ca.SX.sym("gravity", 2)

    contact = contact_at(guess.segment_lengths, body.q, reach * reach_factor(values))
    measured = np.isfinite(np.concatenate([excerpt.force for excerpt in excerpts])).any(axis=0)
    normal = ca.DM(measured.astype(float)) * contact.normal
    push = ca.dot(normal, force) / ca.fmax(ca.sumsqr(normal), 0.1)
    finger = turned(fitted_finger(guess, values), guess.gravity, gravity)
    moved = advance_body(finger, body, pressure, push * contact.arms, dt)
    inputs: list[Symbolic] = [
        ca.vertcat(*body),
        ca.vertcat(pressure, force, reach, gravity),
        values,
    ]
    step = ca.Function("step", inputs, [ca.vertcat(*moved)], {"cse": True})

    stand_ins = [0, 0, 0, mean_reach(guess, excerpts), *guess.gravity]
    unknown, paths = ca.MX.sym("values", values.numel()), []
    for excerpt in excerpts:
        rows = np.column_stack([excerpt.pressure, excerpt.force, excerpt.reach, excerpt.gravity])
        rows = np.where(np.isfinite(rows), rows, stand_ins)
        paths.append(step.mapaccum(len(rows))(excerpt.start, rows.T, unknown)[: guess.segments, :])
    function = ca.Function("rollout", [unknown], [ca.horzcat(*paths).T])
    return lambda fitted: np.asarray(function(fitted).full())
