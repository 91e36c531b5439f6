"""One ONNX network, run in place on arrays that are allocated once."""

import os
from collections.abc import Mapping
from math import prod

import numpy as np
import onnxruntime as ort

from softsense_ros.core.arrays import Array
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.models.folder import Model

FARTHEST = 20.0  # deviations; a wilder reading says no more, and could overflow a network
MAX_PORT_VALUES = 1_000_000
_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}
_EXTERNAL_DATA_DIRECTORY = "session.model_external_initializers_file_folder_path"
_FATAL_ONLY = 4  # failures arrive as exceptions; logging them too would say everything twice


def open_session(network: bytes) -> ort.InferenceSession:
    """A session on the calling thread: these networks are too small to gain from a pool."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    options.enable_mem_reuse = False  # sharing such small buffers costs more time than it saves
    # External tensor data would be read from the working directory. No file lies under this path.
    options.add_session_config_entry(_EXTERNAL_DATA_DIRECTORY, os.devnull)
    # With its fallback on, ONNX Runtime prints a failure and tries the same provider again.
    return ort.InferenceSession(network, options, ["CPUExecutionProvider"], enable_fallback=0)


class Network:
    """Write into `ports`, call `run`, and read from `ports`.

    An output called `next_<input>` is recurrent memory: `run` copies it onto that input.
    """

    def __init__(self, model: Model, name: str, /, **shapes: tuple[int, ...]) -> None:
        """Load the file `name` of `model`, and check that it has ports of these `shapes`."""
        self._source = f"{model.source}/{name}"
        if name not in model.networks:
            raise self._damaged("the manifest does not list this network")
        self.ports: dict[str, Array] = {}
        try:
            self._bind(open_session(model.networks[name]))
        except SoftSenseError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise self._damaged("ONNX Runtime cannot run it, or it needs external data") from error
        for port, shape in shapes.items():
            if port not in self.ports or self.ports[port].squeeze().shape != _squeezed(shape):
                raise self._damaged(f"it does not fit the manifest, which needs {port} {shape}")

    def run(self) -> None:
        """Fill the output ports from the input ports."""
        self._session.run_with_iobinding(self._binding)
        for memory, following in self._memories:
            memory[:] = following

    def set_constants(self, values: Mapping[str, Array]) -> None:
        """Give inputs that `reset` keeps. A graph that has one built in has no port for it."""
        for name in values.keys() & self.ports.keys():
            if self.ports[name].shape != values[name].shape:
                raise self._damaged(
                    f"its input {name} does not have the shape {values[name].shape}"
                )
            self.ports[name][...] = values[name]
            self._inputs.remove(name)

    def inputs(self) -> dict[str, Array]:
        """A copy of what the next run will start from, memory included."""
        return {name: self.ports[name].copy() for name in self._inputs}

    def restore(self, inputs: dict[str, Array]) -> None:
        """Go back to an earlier copy of the `inputs`."""
        for name, values in inputs.items():
            self.ports[name][...] = values

    def reset(self) -> None:
        """Zero the inputs, and so the memory."""
        for name in self._inputs:
            self.ports[name].fill(0)

    def _bind(self, session: ort.InferenceSession) -> None:
        self._session, self._binding = session, session.io_binding()
        for nodes, bind in (
            (session.get_inputs(), self._binding.bind_input),
            (session.get_outputs(), self._binding.bind_output),
        ):
            for node in nodes:
                port = self.ports[node.name] = self._allocate(node)
                bind(node.name, "cpu", 0, port.dtype, port.shape, port.ctypes.data)
        self._inputs = [node.name for node in session.get_inputs()]
        self._memories = [  # as bytes, which copy faster than arrays
            (port.data.cast("B"), self.ports[f"next_{name}"].data.cast("B"))
            for name, port in self.ports.items()
            if f"next_{name}" in self.ports
        ]
        self.run()  # a graph that cannot run fails here, not on the robot's first sample
        self.reset()

    def _allocate(self, node: ort.NodeArg) -> Array:
        fixed = all(isinstance(size, int) for size in node.shape)
        if not fixed or prod(node.shape) > MAX_PORT_VALUES or node.type not in _TYPES:
            raise self._damaged(
                f"{node.name} is not a fixed array of {MAX_PORT_VALUES} floats or fewer"
            )
        return np.zeros(node.shape, _TYPES[node.type])

    def _damaged(self, cause: str) -> SoftSenseError:
        return SoftSenseError(f"{self._source}: {cause}; restore or retrain the model")


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)
