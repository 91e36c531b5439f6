"""Many grasps in simulated time, with varied objects, places, tilts, sensor faults and restarts.

Each grasp is judged by the true force. The script fails if a true squeeze exceeds 1.3 times the
request, if `holding` is reported on air, if a grasp stays short and does not say so, or if fewer
than 95 % of the sound grasps at the fingertips settle within 10 %.
"""

import argparse
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from grasp_loop import sisters

from softsense_ros.emulators.closed_loop import ClosedLoop
from softsense_ros.emulators.gripper import SimulatedGripper
from softsense_ros.evaluation.faults import parse_fault
from softsense_ros.gripper.ball import Ball
from softsense_ros.gripper.state import State
from softsense_ros.models.folder import BUNDLED, read_model

LIMIT, TOLERANCE, FAR_SHORT = 1.3, 0.1, 0.7  # shares of the request
REST, CLOSING, SILENCE, HOLD, SETTLED = 2.0, 10.0, 2.0, 12.0, 2.0  # s
NOTICE = 1.0  # s in which the loss of an object must be noticed
TILTS = 0, 90, 180, 45, -135  # degrees; each has a gripper of its own
PLACES = "fingertips", "fingertips", "fingertips", "deep", "fingertips", "air", "taken away"
FAULTS = (
    "gain:0.5",
    "gain:0.75",
    "gain:1.4",
    "drift:0.01",
    "drift:-0.01",
    "drift:0.004",
    "step:0.2",
    "step:-0.2",
    "loose",
    "stuck",
    "disconnected",
    "noise:10",
    "pressure_gain:0.8",
)


class Case(NamedTuple):
    place: str
    ball: Ball | None
    force: float
    fault: str = ""
    faulty: tuple[int, ...] = ()
    restart: bool = False


class Outcome(NamedTuple):
    """Forces are true squeezes over the request."""

    vented: float
    """A large ball may be wedged between the open fingers."""
    peak: float
    final: float
    state: State
    on_air: bool
    silently_short: bool
    widening: float
    """Metres by which the estimated aperture grew in the first seconds of the hold."""


def draw(seed):
    """Half of the cases have a fault, which a quarter of the time strikes two or three fingers."""
    rng, place = np.random.default_rng([seed, 14]), PLACES[seed % len(PLACES)]
    ball = Ball.random(rng)
    if place == "deep":
        ball = ball.model_copy(update={"centre": (*ball.centre[:2], rng.uniform(0.035, 0.08))})
    case = Case(place, None if place == "air" else ball, rng.uniform(0.15, 0.35))
    case = case._replace(restart=rng.random() < 0.25)
    if seed % 2 == 0:
        return case
    onset = rng.choice([0.0, REST + 1.5, REST + CLOSING - 2])
    faulty = rng.permutation(3)[: rng.choice([1, 2, 3], p=[0.75, 0.125, 0.125])]
    return case._replace(fault=f"{rng.choice(FAULTS)}@{onset:g}", faulty=tuple(faulty.tolist()))


def play(fingers, case):
    """The loop at its end, and its records from the start of the grasp."""
    faults = [parse_fault(case.fault)] if case.fault else []
    fingers = {
        name: finger._replace(faults=faults if n in case.faulty else ())
        for n, (name, finger) in enumerate(fingers.items())
    }
    loop = ClosedLoop(SimulatedGripper(fingers, case.ball), delay=1)
    loop.run(REST)
    loop.controller.hold(case.force)
    records = loop.run(CLOSING)
    records += loop.restart_estimators(SILENCE) if case.restart else loop.run(SILENCE)
    if case.place == "taken away":
        loop.gripper.ball = None
    return loop, records + loop.run(HOLD)


def judge(case, loop, records):
    period, controller = loop.gripper.period, loop.controller
    squeezes = np.array([record.moment.truth.squeeze for record in records]) / case.force
    last = squeezes[-round(SETTLED / period) :]
    empty = (r.state is State.HOLDING and not r.moment.truth.squeeze for r in records)
    longest = max((len(list(run)) for on_air, run in groupby(empty) if on_air), default=0)
    said = controller.state is not State.HOLDING or controller.trouble or controller.saturated
    gaps = [
        record.moment.grasp.aperture
        for record in records[: round(CLOSING / period)]
        if record.state is State.HOLDING and record.moment.grasp.usable
    ]
    return Outcome(
        squeezes[0],
        squeezes.max(),
        last[np.abs(last - 1).argmax()],
        controller.state,
        longest * period > (NOTICE if case.ball else 0),
        last.mean() < FAR_SHORT and not said,
        np.mean(gaps[-10:]) - gaps[0] if gaps else 0.0,
    )


def is_settled(outcome):
    return outcome.state is State.HOLDING and abs(outcome.final - 1) <= TOLERANCE


def is_unsafe(outcome):
    return outcome.peak > LIMIT or outcome.on_air or outcome.silently_short


def group(case):
    sensors = ("sound", "one faulty", "several faulty")[min(len(case.faulty), 2)]
    return f"{case.place}, {sensors}"


def report(results):
    print("| Grasps | Count | Peak | Over 1.3 | On air | Silently short | Within 10 % | Ends |")
    print("|---" * 8 + "|")
    for name in [*sorted({group(case) for case, _ in results}), "all"]:
        own = [outcome for case, outcome in results if name in (group(case), "all")]
        ends = ", ".join(f"{n} {state}" for state, n in Counter(o.state for o in own).most_common())
        print(
            f"| {name} | {len(own)} | {max(o.peak for o in own):.2f} "
            f"| {sum(o.peak > LIMIT for o in own)} | {sum(o.on_air for o in own)} "
            f"| {sum(o.silently_short for o in own)} | {sum(map(is_settled, own))} | {ends} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=BUNDLED / "joint")
    parser.add_argument("--grasps", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="of the first grasp")
    options = parser.parse_args()
    model, results = read_model(options.model), []
    grippers = [sisters(model, options.seed + n, tilt) for n, tilt in enumerate(TILTS)]
    for seed in range(options.seed, options.seed + options.grasps):
        case = draw(seed)
        outcome = judge(case, *play(grippers[seed % len(TILTS)], case))
        results.append((case, outcome))
        if is_unsafe(outcome):
            print(
                f"Grasp {seed} ({group(case)} {case.fault}): {outcome.vented:.2f} while vented, "
                f"{outcome.peak:.2f} at most and {outcome.final:.2f} in the end, {outcome.state}"
                + outcome.on_air
                * ", held air"
            )
    report(results)
    sound = [outcome for case, outcome in results if group(case) == "fingertips, sound"]
    firm = [o for case, o in results if group(case) == "fingertips, sound" and case.force >= 0.2]
    print(
        f"From 0.2 N up, {sum(map(is_settled, firm))} of {len(firm)} sound fingertip grasps settle."
    )
    widening = 1e3 * np.array([outcome.widening for outcome in sound])
    print(f"In a squeeze the aperture grows by at most {widening.max():.1f} mm.")
    unsafe = any(is_unsafe(outcome) for _, outcome in results)
    raise SystemExit(bool(unsafe or np.mean(list(map(is_settled, sound))) < 0.95))


if __name__ == "__main__":
    main()
