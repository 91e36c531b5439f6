"""`softsense demo`: a simulated finger, two estimator nodes, and a flex sensor that fails."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.evaluation.faults import Fault, inject
from softsense_ros.evaluation.result import Result
from softsense_ros.evaluation.scores import score
from softsense_ros.models.folder import BUNDLED, read_model
from softsense_ros.msg import FingerEstimate
from softsense_ros.plots.demo import demo_figure
from softsense_ros.plots.style import save
from softsense_ros.recordings.estimates import Estimates
from softsense_ros.recordings.outputs import check_output, save_recording
from softsense_ros.recordings.recording import Recording, finger_recording
from softsense_ros.ros.deploy.domain import isolate
from softsense_ros.ros.deploy.estimator_settings import EstimatorSettings
from softsense_ros.ros.deploy.processes import Supervisor
from softsense_ros.ros.deploy.spec import NodeSpec
from softsense_ros.ros.messages import read_estimate
from softsense_ros.ros.programs.player import START_DEADLINE, Player
from softsense_ros.ros.programs.replay_source import recording_playlist
from softsense_ros.ros.session import session, spin_until
from softsense_ros.ros.topics import Subscription
from softsense_ros.simulation.scenarios import simulate

METHODS = ("joint", "aukf")
SECONDS, SHORTEST, LONGEST = 120.0, 3.0, 3600.0
SPEED = 10.0  # times real time
SEED = 2024  # not one that the bundled models were trained on
PICTURE = "demo.png"
_SHOWN = (
    "angle_rmse_rad",
    "force_x_rmse_n",
    "force_z_rmse_n",
    "tip_rmse_mm",
    "health_ok",
    "usable",
)


def run_demo(
    seconds: float | None, out: Path, report: Callable[[str, float], None], force: bool = False
) -> list[Result]:
    """Write the recording, the estimates and a plot, and score each method in each phase."""
    seconds = SECONDS if seconds is None else seconds
    if not SHORTEST <= seconds <= LONGEST:
        raise SoftSenseError(f"--seconds: the demo takes {SHORTEST:g} to {LONGEST:g}")
    faults = [Fault("drift", -0.005, seconds / 3), Fault("noise", 10.0, 2 * seconds / 3)]
    recording = inject(simulate(seconds, seed=SEED), faults)
    files = {method: out / f"estimates_{method}.csv" for method in METHODS}
    for file in files.values():
        check_output(file, "estimates", force=force)
    check_output(out / PICTURE, "picture", force=force)
    save_recording(recording, out / "recording.csv", force=force)
    messages = _estimate_over_topics(recording, report)

    whole = []
    for method, received in messages.items():
        manifest = read_model(BUNDLED / method).manifest
        steps = (read_estimate(message)[0] for message in received)
        estimates = Estimates.collect(recording.time, steps, manifest)
        estimates.save(files[method])
        threshold = received[0].measurement_variance_threshold
        whole.append(Result(method, "", {}, (recording,), (estimates,), manifest, threshold))
    phases = {"none": 0.0, "drift": seconds / 3, "drift and noise": 2 * seconds / 3}
    save(demo_figure(whole, phases), out / PICTURE)
    return [
        _phase(result, name, start, start + seconds / 3)
        for name, start in phases.items()
        for result in whole
    ]


def _estimate_over_topics(
    recording: Recording, report: Callable[[str, float], None]
) -> dict[str, list[Any]]:
    """Be the finger's node, and gather what each method's node publishes."""
    inputs = {topic: f"/finger_a/{topic}" for topic in ("flex", "pressure")}
    nodes = [
        NodeSpec("estimator", EstimatorSettings(model=str(BUNDLED / name)), name, remappings=inputs)
        for name in METHODS
    ]
    messages: dict[str, list[Any]] = {method: [] for method in METHODS}
    readings = finger_recording(recording.time, recording.pressure, recording.flex)
    isolate()
    with Supervisor(nodes, use_sim_time=True, quiet=True) as running, session("finger") as node:

        def done() -> bool:
            running.watch()
            share = min(map(len, messages.values())) / len(recording)
            report(f"Estimating over ROS topics, at {SPEED:g} times real time", share)
            return share == 1

        for method, received in messages.items():
            Subscription(node, FingerEstimate, f"/{method}/estimate", received.append, 2000)
        player = Player(node, recording_playlist(readings, "finger_a"), done)
        player.wait_for(nodes)
        player.play(SPEED)
        if not spin_until(node, done, START_DEADLINE):
            raise SoftSenseError("some estimates never came; is the machine overloaded?")
    return messages


def _phase(whole: Result, name: str, start: float, end: float) -> Result:
    (recording,), (estimates,) = whole.recordings, whole.estimates
    rows = (recording.time >= start) & (recording.time < end)
    scores = score([recording[rows]], [estimates[rows]])
    return replace(whole, fault=name, scores={k: v for k, v in scores.items() if k in _SHOWN})
