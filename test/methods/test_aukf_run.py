"""The filter round networks that are plain matrices, where a Kalman filter gives the answer."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from filterpy.kalman import KalmanFilter

from softsense_ros import Estimator
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.method import Reading
from softsense_ros.methods.aukf import AdaptiveUnscentedFilter
from softsense_ros.models.folder import Model

onnx = pytest.importorskip("onnx")

A, B = np.array([[0.6, 0.2], [-0.1, 0.7]]), np.array([[0.3], [0.2]])
PUSH, H = np.array([[-0.2], [-0.1]]), np.array([[0.7, 0.5]])
G_X, G_Y = np.array([[-0.4, -0.3, 0.9]]), np.array([[0.8, -0.6, 0.0]])
OWN_VARIANCE, MEANS, STDS = 0.25, np.array([0.1, 0.2]), np.array([0.3, 0.5])


def linear(matrix, rows):
    outputs, inputs = matrix.shape
    ports = [
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, (rows, width))
        for name, width in (("rows", inputs), ("means", outputs), ("variances", outputs))
    ]
    nodes = [
        onnx.helper.make_node("MatMul", ["rows", "matrix"], ["means"]),
        onnx.helper.make_node("Identity", ["own"], ["variances"]),
    ]
    weights = {"matrix": matrix.T, "own": np.full((rows, outputs), OWN_VARIANCE)}
    weights = [onnx.numpy_helper.from_array(v.astype(np.float32), k) for k, v in weights.items()]
    graph = onnx.helper.make_graph(nodes, "linear", ports[:1], ports[1:], weights)
    opsets = [onnx.helper.make_opsetid("", 17)]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


@pytest.fixture
def model(finger_manifest):
    return partial(linear_model, finger_manifest)


def linear_model(finger_manifest, **settings):
    scaling = {"cell": "lstm", "means": [*MEANS, 0.1], "stds": [*STDS, 0.05]}
    scales = (2e4, 1e4), (1.5, 0.2), (0.3, 0.7)
    manifest = finger_manifest(
        *scales, 2, {"x": (0.1, 0.05)}, method="aukf", filter=scaling | settings
    )
    networks = {
        "f.onnx": linear(np.hstack([A, B, PUSH]), 5),
        "h.onnx": linear(H, 5),
        "g_x.onnx": linear(G_X, 5),
        "g_y.onnx": linear(G_Y, 1),
    }
    return Model(manifest, networks)


def test_it_equals_an_adaptive_kalman_filter_through_noise_gaps_and_the_force_switch(model):
    rng = np.random.default_rng(0)
    pressures = np.sin(np.arange(400) / 9)
    readings = pressures + rng.normal(size=400) * np.repeat([0.05, 5.0], 200)
    readings[50:60] = np.nan
    ours, reference = (
        AdaptiveUnscentedFilter(model()),
        KalmanFilter(2, 1),
    )
    ours.reset()
    reference.x, reference.H, R, sources = np.zeros(2), H, 0.01, []
    for p, y in zip(pressures, readings, strict=True):
        if np.isfinite(y):
            reference.update(y, R)
        x, P, sound = reference.x, reference.P, np.isfinite(y) and R <= 0.5
        slope = np.zeros((1, 2)) if sound else G_X[:, :2]
        force = G_Y @ [p, y, 0] if sound else G_X @ [*x, p]
        if np.isfinite(y):
            R = max(0.99 * R + 0.01 * ((y - H @ x) ** 2 + H @ P @ H.T).item(), 0.01)
        sources.append(sound)

        found = ours.step([Reading(value, value) for value in (2e4 + 1e4 * p, 1.5 + 0.2 * y)])
        np.testing.assert_allclose(found.values[:2], MEANS + STDS * x, atol=1e-5)
        np.testing.assert_allclose(found.error_shape[:2, :2], P * np.outer(STDS, STDS), atol=1e-5)
        assert found.variances[0] == pytest.approx(STDS @ P @ STDS, rel=1e-3)
        assert found.noise_variances[0] == pytest.approx(R * 0.2**2, rel=1e-3)
        np.testing.assert_allclose(found.values[2:], 0.1 + 0.05 * force, atol=1e-5)
        expected = 0.05**2 * (slope @ P @ slope.T + OWN_VARIANCE)
        np.testing.assert_allclose(found.variances[1], expected, rtol=1e-3)

        F = A + PUSH @ slope
        reference.x, reference.P = A @ x + B @ [p] + PUSH @ force, F @ P @ F.T + 0.5 * np.eye(2)
    assert all(sources[60:200])
    assert not any(sources[380:])


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"process_noise": -1}, "filter: process_noise"), ({"stds": [1]}, "need 3 values")],
)
def test_damaged_settings_are_named(model, settings, message):
    with pytest.raises(SoftSenseError, match=message):
        Estimator(model(**settings))


def test_a_network_of_another_size_is_named(model):
    sound = model()
    swapped = replace(sound, networks=sound.networks | {"h.onnx": linear(G_X, 5)})
    with pytest.raises(SoftSenseError, match=r"h\.onnx: it does not fit the manifest"):
        Estimator(swapped)
