import subprocess
import sys

import numpy as np
import pytest

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.models.folder import Model
from softsense_ros.models.network import Network

onnx = pytest.importorskip("onnx")


def accumulator(shape=(2,), operator="Add"):
    """A network whose memory is the sum of its inputs so far."""
    ports = [
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
        for name in ("x", "total", "next_total")
    ]
    node = onnx.helper.make_node(operator, ["x", "total"], ["next_total"])
    graph = onnx.helper.make_graph([node], "accumulator", ports[:2], ports[2:])
    opsets = [onnx.helper.make_opsetid("", 17)]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def test_memory_carries_over_until_a_reset():
    network = Network(Model(None, {"a.onnx": accumulator()}), "a.onnx", x=(2,))
    for x in ([1, 2], [10, 20]):
        network.ports["x"][:] = x
        network.run()
    np.testing.assert_array_equal(network.ports["next_total"], [11, 22])
    network.reset()
    network.ports["x"][:] = 5
    network.run()
    np.testing.assert_array_equal(network.ports["next_total"], [5, 5])


@pytest.mark.parametrize(
    ("networks", "shapes", "cause"),
    [
        ({}, {}, "does not list"),
        ({"a.onnx": b""}, {}, "cannot run"),
        ({"a.onnx": accumulator()[:-20]}, {}, "cannot run"),
        ({"a.onnx": accumulator(operator="Unknown")}, {}, "cannot run"),
        ({"a.onnx": accumulator()}, {"x": (3,)}, "does not fit the manifest"),
        ({"a.onnx": accumulator()}, {"y": (2,)}, "does not fit the manifest"),
        ({"a.onnx": accumulator(("any",))}, {}, "not a fixed array"),
        ({"a.onnx": accumulator((10**6, 10**6))}, {}, "not a fixed array"),
    ],
)
def test_a_bad_network_gives_one_message(networks, shapes, cause, capfd):
    with pytest.raises(SoftSenseError, match=f"folder/a.onnx: .*{cause}.*retrain"):
        Network(Model(None, networks, "folder"), "a.onnx", **shapes)
    assert capfd.readouterr() == ("", "")


def test_onnx_runtime_is_told_not_to_report_its_use(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    code = "import os, sys, softsense_ros.models; "
    code += "print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1 False\n"


@pytest.mark.parametrize("location", ["weights.bin", "../{name}/weights.bin", "{path}/weights.bin"])
@pytest.mark.parametrize("is_initializer", [True, False])
def test_external_data_is_never_read(tmp_path, monkeypatch, location, is_initializer):
    monkeypatch.chdir(tmp_path)
    np.ones(2, np.float32).tofile("weights.bin")
    tensor = onnx.TensorProto(name="w", dims=[2], data_type=onnx.TensorProto.FLOAT)
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(
        key="location", value=location.format(name=tmp_path.name, path=tmp_path)
    )
    network = onnx.load_from_string(accumulator())
    network.graph.node[0].input[0] = "w"
    if is_initializer:
        network.graph.initializer.append(tensor)
    else:
        network.graph.node.insert(0, onnx.helper.make_node("Constant", [], ["w"], value=tensor))
    with pytest.raises(SoftSenseError, match="external data"):
        Network(Model(None, {"a.onnx": network.SerializeToString()}), "a.onnx")
