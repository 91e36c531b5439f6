"""How much a model leans on each channel, found by disturbing one at a time on held-out time."""

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.estimator import Estimator
from softsense_ros.models.folder import Model
from softsense_ros.recordings.estimates import estimate_recording
from softsense_ros.training.dataset import Dataset, joined, truth_table
from softsense_ros.training.excerpts import excerpts

SHIFT = 0.4  # of a channel's deviation
_EXCERPT = 150  # rows; too few for a method to find the shift and remove it
_BUDGET = 60_000  # rows times the channels squared, since each run's cost grows with them too
_MOST_ROWS = 1800


def with_influence(model: Model, data: Dataset) -> Model:
    """The model with each output's `leverage`, and what losing each channel costs."""
    manifest, estimator = model.manifest, Estimator(model)
    rows = min(_BUDGET // len(manifest.channels) ** 2, _MOST_ROWS)
    pieces = excerpts(data.validation, _EXCERPT, max(rows, 1), next(iter(manifest.outputs)))
    names, stds = list(manifest.outputs), np.array([o.std for o in manifest.outputs.values()])

    def outputs(name: str | None = None, shift: float = 0.0) -> Array:
        changed = [p.with_channels({name: p[name] + shift}) if name else p for p in pieces]
        found = [estimate_recording(estimator, piece) for piece in changed]
        columns = [np.column_stack([each[name] for name in names]) for each in found]
        return np.asarray(np.concatenate(columns) / stds)

    truth, usual = joined(pieces, lambda piece: truth_table(piece, names)) / stds, outputs()

    def error(found: Array) -> float:
        return float(np.sqrt(np.ma.masked_invalid((found - truth) ** 2).mean(axis=0).mean()))

    spans = np.array([output.span for output in manifest.outputs.values()]) / stds
    leverages, inputs, sensors = [], dict(manifest.inputs), {}
    for name, signal in manifest.channels.items():
        # The worse of both signs: a bend that is too small passes for a contact, and is believed.
        shifts = np.array([-SHIFT, SHIFT]) * signal.std if name in manifest.measured else ()
        moved = np.array([usual, *(outputs(name, shift) for shift in shifts)])
        leverages.append(np.mean((moved - usual) ** 2, axis=1).max(axis=0) / SHIFT**2)
        if name in manifest.sensors:
            importance = round(error(outputs(name, np.nan)) / max(error(usual), 1e-9), 3)
            sensors[name] = signal.model_copy(update={"importance": importance})
        elif name in manifest.measured and len(manifest.measured) > 2:
            lost = np.sqrt(np.mean((outputs(name, np.nan) - usual) ** 2, axis=0)) / spans
            inputs[name] = signal.model_copy(update={"loss_doubt": round(float(lost.max()), 3)})
    return model.changed(
        inputs=inputs,
        sensors=sensors,
        outputs={
            name: manifest.outputs[name].model_copy(
                update={"leverage": tuple(row.round(4).tolist())}
            )
            for name, row in zip(names, np.transpose(leverages), strict=True)
        },
    )
