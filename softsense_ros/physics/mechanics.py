"""Equations of motion, M(q) a + c(q, v) = f(q, v), and their linearly implicit Euler step."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import factorial
from typing import NamedTuple

import casadi as ca

from softsense_ros.physics.compiled import Symbolic


@dataclass(frozen=True)
class Mechanics:
    """A mechanism, as expressions of its coordinates `q` and their rates `v`."""

    q: Symbolic
    v: Symbolic
    mass: Symbolic
    """M."""
    force: Symbolic
    """f: elastic, damping, gravity and input forces."""
    coriolis: Symbolic = 0.0
    """c."""

    def implicit_system(self, dt: Symbolic) -> tuple[Symbolic, Symbolic]:
        """A and b of A Δv = b, after which q gains dt (v + Δv). Stiff springs stay stable."""
        stiffness, damping = -ca.jacobian(self.force, self.q), -ca.jacobian(self.force, self.v)
        matrix = self.mass + dt * damping + dt**2 * stiffness
        return matrix, dt * (self.force - self.coriolis - dt * stiffness @ self.v)

    def step(self, dt: Symbolic) -> Symbolic:
        """The state (q, v) after `dt`."""
        v_next = self.v + solve(*self.implicit_system(dt))
        return ca.vertcat(self.q + dt * v_next, v_next)

    def transition(self, dt: Symbolic) -> Symbolic:
        """The Jacobian of `step` with M, c and the derivatives of f held still.

        That is exact for a linear mechanism, and for any other at rest in equilibrium.
        """
        matrix, _ = self.implicit_system(dt)
        identity = ca.SX.eye(self.q.shape[0])
        dv = solve(matrix, ca.horzcat(dt * ca.jacobian(self.force, self.q), self.mass))
        return ca.vertcat(ca.horzcat(identity, 0 * identity) + dt * dv, dv)


def point_masses(
    q: Symbolic,
    v: Symbolic,
    positions: Sequence[Symbolic],
    masses: Sequence[Symbolic],
    gravity: Sequence[Symbolic],
    force: Symbolic,
) -> Mechanics:
    """The mechanism whose masses sit at `positions`, under `gravity` and the given `force`."""
    stacked = ca.vertcat(*positions)
    inertia = ca.vertcat(*(mass for mass in masses for _ in gravity))
    weight = ca.vertcat(*(mass * pull for mass in masses for pull in gravity))
    J = ca.jacobian(stacked, q)
    centripetal = ca.jtimes(ca.jtimes(stacked, q, v), q, v)
    mass = ca.triu2symm(ca.triu(J.T @ ca.diag(inertia) @ J))
    return Mechanics(q, v, mass, force + J.T @ weight, J.T @ (inertia * centripetal))


class Arc(NamedTuple):
    """The end of a circular arc that starts along +z."""

    chord: Symbolic
    rotation: Symbolic


def circular_arc(bend: Symbolic, length: Symbolic) -> Arc:
    """An arc that turns by the size of `bend`, toward its x and y."""
    # Series in the half angle's square are smooth when straight, and good to 1e-6 up to 5 rad.
    square = ca.sumsqr(bend) / 4
    cosine, sinc = ca.SX(0), ca.SX(0)
    for power in range(7, -1, -1):
        cosine = 1 / factorial(2 * power) - square * cosine
        sinc = 1 / factorial(2 * power + 1) - square * sinc
    lean = sinc * bend / 2
    axis = ca.skew(ca.vertcat(-lean[1], lean[0], 0))
    rotation = ca.SX.eye(3) + 2 * (cosine * axis + axis @ axis)
    return Arc(length * sinc * ca.vertcat(lean, cosine), rotation)


def solve(matrix: Symbolic, right: Symbolic) -> Symbolic:
    """Gaussian elimination without pivoting, in fewer operations than `casadi.solve`.

    It suits the matrix of `implicit_system`, whose symmetric part is positive definite.
    """
    size = matrix.shape[0]
    table = ca.SX(ca.horzcat(matrix, right))
    for i in range(size):
        table[i, i + 1 :] = table[i, i + 1 :] * (1 / table[i, i])
        table[i + 1 :, i + 1 :] -= table[i + 1 :, i] @ table[i, i + 1 :]
    solution = table[:, size:]
    for i in range(size - 1, 0, -1):
        solution[:i, :] -= table[:i, i] @ solution[i, :]
    return solution
