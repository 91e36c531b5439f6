"""A plant and its sensors as numbers, with the sensors' offsets appended to the state."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import inf

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.physics.bounds import Bounds
from softsense_ros.physics.compiled import Compiled, Symbolic
from softsense_ros.physics.plant import Plant, Sensor, as_covariance, as_numbers, as_vector

MAX_GRAPH = 500_000  # operations; a graph of this size takes a few seconds to build


class System:
    """Checks sizes once, and evaluates x' = f(x, u) and all the readings y = h(x)."""

    def __init__(self, plant: Plant, sensors: Sequence[Sensor]) -> None:
        _check(plant, sensors)
        self.states, self.commands = plant.state.numel(), plant.command.numel()
        self._shapes = {sensor.name: sensor.reads.shape for sensor in sensors}
        kind = type(plant.state)
        self.rows: dict[str, Array] = {}
        """Where each sensor's values are in y."""
        for sensor in sensors:
            start = sum(map(len, self.rows.values()))
            self.rows[sensor.name] = start + np.arange(sensor.reads.numel())

        def stacked(field: str) -> Array:
            parts = (
                as_vector(getattr(sensor, field), sensor.reads.numel(), f"{sensor.name}.{field}")
                for sensor in sensors
            )
            return np.concatenate(list(parts))

        self.lower_limits, self.upper_limits = stacked("lower"), stacked("upper")
        if (self.lower_limits >= self.upper_limits).any():
            raise SoftSenseError("a sensor's lower limit must be below its upper limit")
        self.R = block_diag(
            *(as_covariance(s.noise, s.reads.numel(), f"{s.name}.noise") for s in sensors)
        )
        bias, drift = stacked("bias"), stacked("drift")
        if min(bias.min(), drift.min()) < 0 or self.R.diagonal().min() <= 0:
            raise SoftSenseError(
                "a sensor's noise must be above 0, and its bias and drift 0 or more"
            )
        self.biased = np.flatnonzero(bias + drift)
        """The values of y that have an offset in the state."""
        offsets = kind.sym("offsets", len(self.biased))
        self.size = self.states + len(self.biased)

        def padded(field: str, fill: float) -> Array:
            values = as_vector(getattr(plant, field), self.states, field)
            return np.concatenate([values, np.full(len(self.biased), fill)])

        self.initial_mean = padded("initial_state", 0.0)
        self.initial_covariance = block_diag(
            as_covariance(plant.initial_covariance, self.states, "initial_covariance"),
            np.diag(bias[self.biased]),
        )
        self.bounds = Bounds(padded("lower", -np.inf), padded("upper", np.inf))

        noise = plant.process_noise
        if isinstance(noise, kind):
            noise = ca.diag(noise)
        else:
            noise = ca.DM(as_covariance(noise, self.states, "process_noise"))
        transition = plant.transition
        if transition is None:
            transition = ca.jacobian(plant.next_state, plant.state)
        self._inputs = [ca.vertcat(plant.state, offsets), plant.command]
        self._next = ca.vertcat(plant.next_state, offsets)
        self._F = ca.diagcat(transition, kind.eye(len(self.biased)))
        self._Q = ca.diagcat(kind(noise), ca.diag(kind(ca.DM(plant.dt * drift[self.biased]))))
        placing = ca.sparsify(ca.DM(np.eye(len(bias))[:, self.biased]))
        self._readings = ca.vertcat(*(ca.vec(s.reads) for s in sensors)) + placing @ offsets

    def flattened(self, sensor: str, reading: ArrayLike) -> Array:
        """A sensor's reading in the order of its `rows`."""
        values, size = as_numbers(reading, sensor), len(self.rows[sensor])
        if values.size != size:
            raise SoftSenseError(f"{sensor} reads {size} values, not {values.size}")
        # CasADi stacks a matrix by its columns.
        return values.ravel("F" if values.shape == self._shapes[sensor] else "C")

    def advance(self, state: Array, command: Array) -> tuple[Array, Array, Array]:
        """The next state, its Jacobian F and the process noise Q."""
        following, F, Q = self._advance(state, command)
        return following.copy(), F.reshape(self.size, -1).copy(), Q.reshape(self.size, -1).copy()

    def read(self, state: Array, rows: Array) -> tuple[Array, Array]:
        """Some of the expected values, and their Jacobian H."""
        expected, H = self._read(state)
        return expected[rows], H.reshape(-1, self.size)[rows]

    def process_noise(self, state: Array, command: Array) -> Array:
        """Q alone."""
        return self._noise(state, command)[0].reshape(self.size, -1)

    def sigma_point_step(self) -> Callable[[Array, Array], Array]:
        """f of the centre and of two sigma points for each of the plant's own states, in rows.

        The covariance's root is triangular, so the points along state j equal the centre in every
        state before j. In one graph of all the points, what depends only on those is found once.
        """
        step = ca.Function("step", self._inputs, [self._next], {"cse": True})
        count = 2 * self.states + 1
        small = step.is_a("SXFunction") and count * step.n_instructions() <= MAX_GRAPH
        kind: Symbolic = ca.SX if small else ca.MX  # MX calls `step`, and does not copy it
        points, command = kind.sym("points", self.size, count), kind.sym("command", self.commands)
        moved = np.tri(self.size, self.states)
        differs = ca.DM(np.column_stack([np.ones(self.size), moved, moved]))
        merged = differs * points + (1 - differs) * ca.repmat(points[:, 0], 1, count)
        compiled = Compiled([ca.vec(points), command], [ca.vec(step.map(count)(merged, command))])
        return lambda points, command: compiled(points.ravel(), command)[0].reshape(count, -1)

    @cached_property
    def read_points(self) -> Compiled:
        """h of 2n + 1 sigma points at once."""
        return Compiled(self._inputs[:1], [self._readings], 2 * self.size + 1)

    @cached_property
    def _noise(self) -> Compiled:
        return Compiled(self._inputs, [self._Q])

    @cached_property
    def _advance(self) -> Compiled:
        return Compiled(self._inputs, [self._next, self._F, self._Q])

    @cached_property
    def _read(self) -> Compiled:
        H = ca.jacobian(self._readings, self._inputs[0])
        return Compiled(self._inputs[:1], [self._readings, H])


def _check(plant: Plant, sensors: Sequence[Sensor]) -> None:
    names = [sensor.name for sensor in sensors]
    if not names or len(set(names)) < len(names):
        raise SoftSenseError(f"give at least one sensor, each with a name of its own, not {names}")
    if not 0 < plant.dt < inf:
        raise SoftSenseError(f"dt: give the time of one step in seconds, not {plant.dt}")
    kind = type(plant.state)
    for name, symbols in (("state", plant.state), ("command", plant.command)):
        if not (kind in (ca.SX, ca.MX) and isinstance(symbols, kind) and symbols.is_valid_input()):
            raise SoftSenseError(
                f"{name}: give CasADi symbols, such as ca.SX.sym('{name}', 2). Use either SX or MX "
                "throughout, and a size of 0 if there is no command"
            )
    size = plant.state.numel()
    shapes = {"next_state": (size, 1)}
    if isinstance(plant.transition, ca.SX | ca.MX):
        shapes["transition"] = size, size
    if isinstance(plant.process_noise, ca.SX | ca.MX):
        shapes["process_noise"] = size, 1
    for name, shape in shapes.items():
        expression = getattr(plant, name)
        _check_expression(name, expression, {"state": plant.state, "command": plant.command})
        if expression.shape != shape:
            raise SoftSenseError(f"{name}: give the shape {shape}, not {expression.shape}")
    for sensor in sensors:
        _check_expression(sensor.name, sensor.reads, {"state": plant.state})


def _check_expression(name: str, expression: Symbolic, symbols: dict[str, Symbolic]) -> None:
    allowed = " and ".join(symbols)
    if not isinstance(expression, type(symbols["state"])):
        raise SoftSenseError(f"{name}: give a CasADi expression of the plant's {allowed}")
    function = ca.Function("check", list(symbols.values()), [expression], {"allow_free": True})
    if function.has_free():
        raise SoftSenseError(
            f"{name}: uses {function.get_free()[0]}; it may use only the plant's {allowed}"
        )
