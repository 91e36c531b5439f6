"""Improving a model from a few new minutes, with or without truth."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from softsense_ros.calibration.layer import FEWEST_TRUTHS, Errors, with_layer
from softsense_ros.calibration.procedure import (
    Adapted,
    adapted,
    calibrate_finger,
    calibrate_in_motion,
)
from softsense_ros.calibration.trace import Trace, estimated, named, pieces_of, traced
from softsense_ros.core.arrays import Array
from softsense_ros.core.channels import ANGLE, CONTACT_PROBABILITY
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.models.folder import Model
from softsense_ros.models.manifest import Manifest
from softsense_ros.recordings.checks import check_pressure
from softsense_ros.recordings.recording import Recording
from softsense_ros.training.dataset import joined, truth_table

SURELY_FREE = 0.9  # of the bend that the model expects; a contact can only lessen it


def refine(model: Model, recordings: Sequence[Recording]) -> Adapted:
    """Learn a layer for the outputs that have true values. Without any, follow the sensors."""
    manifest = model.manifest
    for recording in recordings:
        check_pressure(recording, manifest)
    pieces = pieces_of(recordings, manifest)
    if not np.isfinite(joined(pieces, lambda p: truth_table(p, list(manifest.outputs)))).any():
        return _without_truth(model, pieces)
    traces = traced(model, pieces)
    refined, errors = with_layer(model, traces, _truth(traces, manifest))
    if not errors:
        raise SoftSenseError(
            f"{named(recordings)}: too little data: no output has {FEWEST_TRUTHS} true values "
            "beside sound readings of every channel; record for longer, and check the sensors"
        )
    if refined is model:
        notes = ["Nothing clearly improves the model on these recordings, so it stays as it was."]
        result = adapted(model, [trace.estimates for trace in traces], notes)
    else:
        result = adapted(refined, estimated(refined, pieces))
    scales = dict.fromkeys(_forces(manifest), manifest.calibration.force_scale)
    errors = {name: Errors(*(scales.get(name, 1) * e for e in its)) for name, its in errors.items()}
    return replace(result, errors=errors)


def _without_truth(model: Model, pieces: Sequence[Recording]) -> Adapted:
    manifest = model.manifest
    if not manifest.sensors:
        raise SoftSenseError(
            f"{named(pieces)}: a model without sensors can learn only from true values; give a "
            f"recording with {next(iter(manifest.outputs))}"
        )
    if manifest.free_bending:
        with suppress(SoftSenseError):  # it need not be free bending
            result, fit = calibrate_finger(model, pieces)
            if fit.apparent_gain / manifest.calibration.flex_gain > SURELY_FREE:
                return result
    return calibrate_in_motion(model, pieces, like_training=False)


def _truth(traces: Sequence[Trace], manifest: Manifest) -> dict[str, Array]:
    """Each output's (rows, parts) true values, with forces as the trained finger's."""
    layout = manifest.layout
    truth = {
        name: np.concatenate([truth_table(trace.piece, parts) for trace in traces])
        for name, parts in layout.parts
    }
    if manifest.segments > 1:
        # Other markers than the model's, or a protractor, give only the segments' sum.
        total = np.concatenate([truth_table(trace.piece, [ANGLE]) for trace in traces])
        own = np.concatenate([trace.estimates.angles for trace in traces])
        alike = np.isclose(truth[ANGLE].sum(axis=1, keepdims=True), total)
        shared = own + (total - own.sum(axis=1, keepdims=True)) / manifest.segments
        truth[ANGLE] = np.where(alike, truth[ANGLE], shared)
    for name in _forces(manifest):
        truth[name] /= manifest.calibration.force_scale
    if CONTACT_PROBABILITY in layout.extras:
        chances = [truth_table(trace.piece, [CONTACT_PROBABILITY]) for trace in traces]
        truth[CONTACT_PROBABILITY] = np.concatenate(chances)
    return truth


def _forces(manifest: Manifest) -> list[str]:
    return [manifest.layout.names[row] for row in manifest.layout.force_rows]
