"""The functions that a script or a notebook calls. The commands are thin callers of them."""

import logging
import sys
from collections.abc import Iterable, Mapping
from os import PathLike
from os.path import expanduser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from softsense_ros.core.channels import GRAVITY_CHANNELS
from softsense_ros.core.settings import validate
from softsense_ros.models.folder import Model, loaded_model
from softsense_ros.recordings import outputs
from softsense_ros.recordings.checks import check_pressure
from softsense_ros.recordings.estimates import Estimates, estimate_recording
from softsense_ros.recordings.formats import FilePath, Map, Source, read_recording
from softsense_ros.recordings.recording import Recording
from softsense_ros.training.options import Report, TrainingOptions, silent

if TYPE_CHECKING:
    from softsense_ros.calibration.procedure import Adapted
    from softsense_ros.estimator import Estimator
    from softsense_ros.evaluation.experiment import Results
    from softsense_ros.evaluation.faults import Fault

type AnyModel = Model | Estimator | FilePath

_log = logging.getLogger(__name__)


def read(
    source: Source,
    map: Map | None = None,
    *,
    time: str | None = None,
    rate: float | None = None,
    channels: Iterable[str] | None = None,
    optional: Iterable[str] = (),
    finger: str | None = None,
    motive: FilePath | None = None,
    video: FilePath | None = None,
) -> Recording:
    """Read a text, Excel, MAT, HDF5, NPZ or Parquet file, a bag, a dict of columns or a DataFrame.

    `map` describes a layout of your own, as a YAML file or as a dict. If only the time needs
    explaining, `time` names its column, or `rate` gives the rows per second in its place.

    You get every channel, unless `channels` names those that must be there. Those in `optional`
    are then added if they are there. `finger` chooses one finger in a bag of several. `motive` is
    a Motive export of the same run, and `video` is footage of it or tracks made from that.
    """
    return read_recording(
        source,
        map,
        time=time,
        rate=rate,
        channels=channels,
        optional=optional,
        finger=finger,
        motive=motive,
        video=video,
    )


def train(
    recordings: Source | Iterable[Source],
    *,
    map: Map | None = None,
    finger: str | None = None,
    progress: Report | bool | None = None,
    **options: Any,
) -> Model:
    """Learn a model from recordings that hold the true outputs.

    The options are those of `softsense train`, such as `inputs`, `sensors`, `outputs`, `method`
    and `seed`. Print the model to see its errors, and keep it with `model.save(folder)`.

    Progress is shown in a notebook or a terminal. `progress` turns that on or off, or is a
    function that takes each stage's name and the fraction of it that is done.
    """
    from softsense_ros.training.train import train as fit

    choices = validate(TrainingOptions, options, "train")
    if not callable(progress):
        progress = _show_progress if progress or (progress is None and _is_watched()) else silent
    return fit(_read_all(recordings, map, finger), choices, progress)


def calibrate(
    model: Model | FilePath,
    recordings: Source | Iterable[Source],
    *,
    protractor: tuple[float, float] | None = None,
    scale: tuple[Source, float] | None = None,
    map: Map | None = None,
    finger: str | None = None,
) -> Model:
    """Fit a model to other sensors or a sister finger, as `softsense calibrate` does.

    `protractor` is a pressure in Pa with the angle in radians, and `scale` a recording with the
    force in newtons. In a notebook or a terminal it prints what it found.
    """
    from softsense_ros.calibration import procedure
    from softsense_ros.calibration.reference import Protractor

    result = procedure.calibrate(
        loaded_model(model),
        _read_all(recordings, map, finger),
        protractor and Protractor(*protractor),
        scale and procedure.Press(read_recording(scale[0], map, finger=finger), scale[1]),
    )
    return _announced(result)


def refine(
    model: Model | FilePath,
    recordings: Source | Iterable[Source],
    *,
    map: Map | None = None,
    finger: str | None = None,
) -> Model:
    """Improve a model from a few new minutes, with or without truth, as `softsense refine` does.

    In a notebook or a terminal it prints what it found.
    """
    from softsense_ros.calibration import refining

    return _announced(refining.refine(loaded_model(model), _read_all(recordings, map, finger)))


def evaluate(
    models: AnyModel | Iterable[AnyModel] | Mapping[str, AnyModel],
    recordings: Source | Iterable[Source],
    faults: "str | Iterable[str | Fault]" = ("clean", "noise", "drift"),
    *,
    map: Map | None = None,
    finger: str | None = None,
    seed: int = 0,
) -> "Results":
    """Score each model against the recordings' truth, under each of the faults.

    A fault is written as for `softsense evaluate --fault`, such as "flex_2/drift:0.01@60". Print
    the results to see their tables, or take `results.to_pandas()`. Each result also has its
    `scores` and its `estimates`.
    """
    from softsense_ros.evaluation import experiment
    from softsense_ros.evaluation.faults import parse_fault

    texts = [faults] if isinstance(faults, str) else faults
    parsed = [parse_fault(fault) if isinstance(fault, str) else fault for fault in texts]
    estimators = {name: _estimator(model) for name, model in _named(models).items()}
    return experiment.evaluate(estimators, _read_all(recordings, map, finger), parsed, seed)


def plot(
    estimates: Estimates, recording: Source | None = None, path: FilePath | None = None
) -> Any:
    """Draw estimates over time, beside a recording's readings and truth, and give the figure."""
    from softsense_ros.plots import timeline

    return timeline.plot(estimates, recording, path)


def run_estimator(
    estimator: Estimator, recording: Source, map: Map | None, **options: Any
) -> Estimates:
    """Implement `Estimator.run`."""
    manifest = estimator.manifest
    gravity = GRAVITY_CHANNELS if manifest.poses else ()
    table = read_recording(recording, map, channels=estimator.channels, optional=gravity, **options)
    check_pressure(table, manifest.changed(calibration=estimator.calibration))
    return estimate_recording(estimator, table)


def save_recording(recording: Recording, path: FilePath, *, force: bool = False) -> None:
    """Implement `Recording.save`."""
    outputs.save_recording(recording, Path(expanduser(path)), force=force)


def _read_all(
    sources: Source | Iterable[Source], map: Map | None, finger: str | None
) -> list[Recording]:
    single = isinstance(sources, str | Recording) or hasattr(sources, "items")
    if single or hasattr(sources, "shape") or not isinstance(sources, Iterable):
        return [read_recording(sources, map, finger=finger)]  # type: ignore[arg-type]
    return [read_recording(source, map, finger=finger) for source in sources]


def _is_watched() -> bool:
    """Whether a person sees what is printed, as it is printed."""
    return "ipykernel" in sys.modules or sys.stdout.isatty()


def _show_progress(stage: str, fraction: float) -> None:
    done = fraction >= 1
    line = stage if done else f"{stage}: {fraction:.0%}"
    print(f"\r{line:70}", end="\n" if done else "", flush=True)


def _announced(result: "Adapted") -> Model:
    """The new model. What was found is a warning if its estimates are often not usable."""
    level = logging.INFO if result.mostly_usable else logging.WARNING
    _log.log(level, "%s", result)
    if _is_watched() and not _log.isEnabledFor(level):
        print(result)
    return result.model


def _estimator(model: AnyModel) -> "Estimator":
    from softsense_ros.estimator import Estimator  # on use, so that `read` does not wait for it

    return model if isinstance(model, Estimator) else Estimator(model)


def _named(
    models: AnyModel | Iterable[AnyModel] | Mapping[str, AnyModel],
) -> Mapping[str, AnyModel]:
    """A folder goes by its name, or by its path if names clash, and any other by its method."""
    if isinstance(models, Mapping):
        return models
    several = (
        list(models) if isinstance(models, Iterable) and not isinstance(models, str) else [models]
    )
    names = [
        Path(model).resolve().name
        if isinstance(model, str | PathLike)
        else _estimator(model).manifest.method
        for model in several
    ]
    return {
        name if names.count(name) == 1 else _distinct(name, number, model): model
        for number, (name, model) in enumerate(zip(names, several, strict=True), 1)
    }


def _distinct(name: str, number: int, model: AnyModel) -> str:
    return str(model) if isinstance(model, str | PathLike) else f"{name} {number}"
