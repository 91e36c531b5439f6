"""What `softsense view` shows: running robots, or recordings."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from softsense_ros.core.channels import GRAVITY_CHANNELS
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.estimator import Estimator
from softsense_ros.gripper.mounts import Finger, Mount, mounts_of
from softsense_ros.models.manifest import Manifest
from softsense_ros.plots.body_view import BodyView
from softsense_ros.plots.live_view import LiveView
from softsense_ros.plots.playback import estimating
from softsense_ros.plots.screen import show
from softsense_ros.plots.view import View
from softsense_ros.recordings.bags.choice import fingers_in
from softsense_ros.recordings.bags.reader import Bag
from softsense_ros.recordings.formats import is_bag, read_recording
from softsense_ros.ros.deploy.config import load_config
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.deploy.gripper_config import GripperConfig
from softsense_ros.ros.deploy.plan import installed_fingers


def view_topics(chosen: str | None, out: Path | None, seconds: float | None) -> None:
    """Show the `chosen` robot, or every finger that publishes estimates."""
    from softsense_ros.ros.programs.live_robots import discover
    from softsense_ros.ros.session import session

    with session("view") as node:
        make_view, listener = discover(node, chosen)
        show(make_view, listener.feed, out, seconds)


def view_files(
    paths: Sequence[Path],
    model: str,
    config: Path | None,
    map_path: Path | None,
    chosen: str | None,
    start: float,
    out: Path | None,
    seconds: float | None,
) -> None:
    """Show a gripper's bag, or a recording for each finger, by `model` or as `config` says."""
    in_bag = [] if chosen or map_path or len(paths) > 1 else _fingers_of(paths[0])
    if config:
        settings = load_config(config, model=model)
        models = installed_fingers(settings)
        mounts = mounts_of(list(models), (settings.gripper or GripperConfig()).mounts)
        if chosen in models and len(paths) == 1:
            models = {chosen: models[chosen]}
    else:
        names = in_bag or [path.stem for path in paths]
        if len(set(names)) < len(names):
            names = [f"finger_{number}" for number in range(1, len(paths) + 1)]
        models = dict.fromkeys(names, EstimatorSettings(model=model))
        mounts = mounts_of(names)
    sources = [(paths[0], name) for name in models] if in_bag else [(p, chosen) for p in paths]
    if len(sources) != len(models):
        raise SoftSenseError(
            f"{config}: give a file for each of {', '.join(models)}, in that order"
        )
    if not all(finger.model for finger in models.values()):
        raise SoftSenseError("a file needs a model; give --model, or a --config that names each")
    estimators = [Estimator.load(finger.model, finger.calibration) for finger in models.values()]
    recordings = []
    for (path, name), estimator, finger in zip(sources, estimators, models.values(), strict=True):
        if finger.gravity and finger.gravity.vector:
            estimator.set_gravity(*finger.gravity.vector[::2])
        recordings.append(
            read_recording(
                path, map_path, channels=estimator.channels, optional=GRAVITY_CHANNELS, finger=name
            )
        )
    manifests = {name: e.manifest for name, e in zip(models, estimators, strict=True)}
    show(_view_of(manifests, mounts), estimating(recordings, estimators, start), out, seconds)


def _view_of(
    manifests: Mapping[str, Manifest], mounts: Mapping[str, Mount]
) -> Callable[[Figure], LiveView]:
    if all(manifest.segments for manifest in manifests.values()):
        fingers = [Finger.of(name, mounts[name], model) for name, model in manifests.items()]
        return partial(View, fingers=fingers)
    (name, manifest), *others = manifests.items()
    if others:
        raise SoftSenseError("only fingers can be shown together; give one file, or --finger")
    return partial(BodyView, name=name, layout=manifest.layout)


def _fingers_of(path: Path) -> list[str]:
    """The fingers of a bag that holds several."""
    if not is_bag(path):
        return []
    with Bag(path) as bag:
        fingers = [namespace.lstrip("/") for namespace in fingers_in(bag)]
    return fingers if len(fingers) > 1 else []
