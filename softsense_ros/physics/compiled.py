"""Calling CasADi expressions from NumPy without the cost of converting each argument."""

from collections.abc import Sequence
from typing import Any

import casadi as ca
import numpy as np

from softsense_ros.core.arrays import Array

type Symbolic = Any
"""A CasADi expression, or a number that may stand in one."""


class Compiled:
    """Evaluates expressions in CasADi's virtual machine, so it needs no C compiler.

    Inputs are vectors. Outputs are matrices, or vectors where they have one column, and the next
    call overwrites them. With a `batch`, every input and output has that many rows, and an input
    of one row serves them all.
    """

    def __init__(
        self, inputs: Sequence[Symbolic], outputs: Sequence[Symbolic], batch: int | None = None
    ) -> None:
        # CasADi stores by column, so the transpose arrives in NumPy's order.
        flat = [ca.vec(ca.densify(type(inputs[0])(output)).T) for output in outputs]
        function = ca.Function("compiled", list(inputs), flat, {"cse": True})
        rows = () if batch is None else (batch,)
        self._inputs = [np.zeros((*rows, symbol.numel())) for symbol in inputs]
        shapes = [item.shape[:1] if item.shape[1] == 1 else item.shape for item in outputs]
        self._outputs = tuple(np.zeros((*rows, *shape)) for shape in shapes)
        self._function = function if batch is None else function.map(batch)
        self._buffer: Any
        self._buffer, self._evaluate = self._function.buffer()
        for index, array in enumerate(self._inputs):
            self._buffer.set_arg(index, array.reshape(-1).data)
        for index, array in enumerate(self._outputs):
            self._buffer.set_res(index, array.reshape(-1).data)

    def __call__(self, *values: Array | Sequence[float] | float) -> tuple[Array, ...]:
        for array, value in zip(self._inputs, values, strict=True):
            array[...] = value
        self._evaluate()
        return self._outputs
