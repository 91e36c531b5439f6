"""What a state estimator knows of a robot and its sensors."""

from dataclasses import dataclass

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.physics.compiled import Symbolic


@dataclass(frozen=True, kw_only=True)
class Plant:
    """A robot in discrete time, as CasADi expressions (SX or MX) of `state` and `command`.

    A covariance is one variance for all, one for each value, or a matrix.
    """

    state: Symbolic
    command: Symbolic
    next_state: Symbolic
    dt: float
    process_noise: ArrayLike | Symbolic
    """The covariance added at each step. As an expression, it is one variance for each state."""
    initial_covariance: ArrayLike
    initial_state: ArrayLike = 0.0
    lower: ArrayLike = -np.inf
    """Bounds on the state."""
    upper: ArrayLike = np.inf
    transition: Symbolic | None = None
    """A cheaper stand-in for the Jacobian of `next_state`."""


@dataclass(frozen=True)
class Sensor:
    """A named measurement of any expression of the plant's state."""

    name: str
    reads: Symbolic
    """If it is a matrix, give readings of its shape, and the other fields column by column."""
    noise: ArrayLike
    """The covariance of a reading."""
    bias: ArrayLike = 0.0
    """The variance of each value's unknown offset. Above 0, the offset is estimated."""
    drift: ArrayLike = 0.0
    """The variance that each offset gains per second."""
    lower: ArrayLike = -np.inf
    """A value at or beyond `lower` or `upper` is saturated."""
    upper: ArrayLike = np.inf
    gated: bool = True
    """False for a sensor of something that the plant cannot foresee."""


def runge_kutta(state: Symbolic, rate: Symbolic, dt: float) -> Symbolic:
    """The state after one fourth-order step, where `rate` is its derivative."""
    slopes = [rate]
    for share in (0.5, 0.5, 1.0):
        slopes.append(ca.substitute(rate, state, state + share * dt * slopes[-1]))
    return state + dt / 6 * (slopes[0] + 2 * slopes[1] + 2 * slopes[2] + slopes[3])


def as_numbers(values: ArrayLike, name: str) -> Array:
    """An array of floats."""
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise SoftSenseError(f"{name}: give a number or an array of numbers ({error})") from error


def as_vector(values: ArrayLike, size: int, name: str) -> Array:
    """`size` floats, from as many or from one for all."""
    vector = as_numbers(values, name).ravel()
    if len(vector) not in (1, size) or np.isnan(vector).any():
        raise SoftSenseError(f"{name}: give one number or {size}, not {vector}")
    return np.broadcast_to(vector, size).copy()


def as_covariance(values: ArrayLike, size: int, name: str) -> Array:
    """A covariance matrix, from one variance, one for each value, or itself."""
    matrix = as_numbers(values, name)
    if matrix.shape != (size, size):
        matrix = np.diag(as_vector(values, size, name))
    sound = np.isfinite(matrix).all() and np.allclose(matrix, matrix.T, atol=0)
    if not sound or np.linalg.eigvalsh(matrix)[0] < -1e-12 * matrix.max():
        raise SoftSenseError(f"{name}: a covariance must be finite, symmetric and not negative")
    return matrix
