"""Whether a collected recording is fit to train on or to calibrate with."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from softsense_ros.cli.collection.coverage import bend_of
from softsense_ros.cli.collection.setup import Setup
from softsense_ros.core.arrays import Array, finite
from softsense_ros.core.channels import GRAVITY_CHANNELS, parse_name
from softsense_ros.core.severity import Severity
from softsense_ros.core.units import CONTACT_FORCE, GRAVITY
from softsense_ros.core.venting import vented_below
from softsense_ros.devices.sampler.settings import RAIL
from softsense_ros.recordings.recording import Recording

LONGEST_INTERVAL = 0.25  # s between two rows that is not yet a gap


class Check(NamedTuple):
    """One line of the verdict."""

    name: str
    severity: Severity
    measured: str
    cure: str
    """Empty when all is well."""


def judge(
    recording: Recording, delays: Mapping[str, float], setup: Setup, lacking: Sequence[str] = ()
) -> list[Check]:
    """The checks that apply to the devices which took part. `lacking` is the checklist's."""
    started = np.flatnonzero(_is_whole(recording, setup))
    if len(started):  # topics join and leave a bag one by one
        recording = recording[started[0] : started[-1] + 1]
    covered = f"lacks {', '.join(lacking)}" if lacking else "all that was planned"
    return [
        *_continuity(recording, setup),
        *_signals(recording, setup),
        *(_shape(recording, setup) if setup.markers else ()),
        *(_contact(recording) if setup.contact else ()),
        _check("coverage", covered, len(lacking), (0, np.inf), "collect more, and train on both"),
        *_delays(delays),
    ]


def _is_whole(recording: Recording, setup: Setup) -> Array:
    return np.asarray(np.isfinite(recording.table(list(setup.sensors.sensors))).all(axis=1))


def _check(
    name: str, measured: str, badness: float, limits: tuple[float, float], cure: str
) -> Check:
    """`limits` are where `badness` starts to warn and to fail. NaN fails."""
    severity = Severity(sum(not badness <= limit for limit in limits))
    return Check(name, severity, measured, cure if severity else "")


def _span(values: Array) -> tuple[float, float]:
    known = finite(values)
    low, high = np.percentile(known, [0.5, 99.5]) if len(known) else (np.nan, np.nan)
    return float(low), float(high)


def _continuity(recording: Recording, setup: Setup) -> Iterator[Check]:
    # Against the plan's length, so that the pauses between stages are no gaps.
    intervals = np.diff(recording.time[_is_whole(recording, setup)])
    covered = intervals[intervals <= LONGEST_INTERVAL].sum()
    planned = sum(stage.seconds for stage in setup.stages)
    missing = max(1 - covered / planned, 0.0)
    measured = f"{missing:.1%} of {planned:.0f} s is missing"
    cure = "check the sampler's cable and this computer's load"
    yield _check("gaps", measured, missing, (0.02, 0.5), cure)


def _signals(recording: Recording, setup: Setup) -> Iterator[Check]:
    levels = recording.table(list(setup.sensors.flexes)) / setup.reference_v
    off_scale = [abs(levels - 0.5) >= 0.5 - RAIL, np.isnan(recording.table(list(setup.caps)))]
    clipped = float(np.hstack(off_scale).any(axis=1).mean())
    cure = "check the wires, and that the divider and the pressure sensor suit the ADC's range"
    yield _check("saturation", f"{clipped:.1%} of readings", clipped, (0.002, 0.05), cure)

    for channel, cap in setup.caps.items():
        name, (low, high) = parse_name(channel).stem, _span(recording[channel])
        measured = f"{low / 1e3:z.1f} to {high / 1e3:.1f} of {cap / 1e3:g} kPa"
        supply = "use a larger syringe" if setup.by_hand else "check the air and the firmware's cap"
        cure = f"look for a leak, and {supply}"
        yield _check(f"{name} range", measured, 1 - (high - low) / cap, (0.25, 0.6), cure)
        if setup.by_hand:
            peak = finite(recording[channel]).max(initial=0)
            cure = "it passed the cap; check the finger for damage"
            yield _check(f"{name} peak", f"{peak / 1e3:.1f} kPa", peak / cap, (1, np.inf), cure)

    resting = recording[recording.time < recording.time[0] + setup.stages[0].seconds]
    for channel in setup.sensors.flexes:
        (low, high), noise = _span(recording[channel]), float(np.nanstd(resting[channel]))
        measured = f"{low:.2f} to {high:.2f} V, with {1e3 * noise:.1f} mV of noise at rest"
        cure = "check that the sensor bends with the finger, its printed side out, and its wires"
        name = f"{parse_name(channel).stem} range"
        yield _check(name, measured, noise / (high - low or np.nan), (0.03, 0.1), cure)


def _shape(recording: Recording, setup: Setup) -> Iterator[Check]:
    cure = "clear the view of the markers"
    points = recording.marker_points("xyz") if len(setup.caps) > 1 else None
    points = recording.markers if points is None else points
    if points is None:
        yield Check("occlusion", Severity.ERROR, "no marker was seen", cure)
        return
    unseen = np.isnan(points[..., 0])
    incomplete = unseen.any(axis=1).mean()
    measured = f"{incomplete:.1%} of rows lack a marker"
    if incomplete > 0.001:
        measured += f", most often number {unseen.sum(axis=0).argmax()} from the base"
    yield _check("occlusion", measured, incomplete, (0.1, 0.5), cure)

    bend = np.degrees(bend_of(points))
    low, high = _span(bend)
    side = "`bends_to`" if setup.rig.camera else "`toward`"
    cure = f"check {side}, and whether `cap_kpa` is enough to bend this finger"
    # A finger that seems to bend backward is seen from the wrong side.
    reach = high - low if high + low > 0 or points.shape[-1] == 3 else low - high
    yield _check("bend range", f"{low:z.0f}° to {high:z.0f}°", -reach, (-30, -10), cure)
    if len(setup.caps) == 1 and GRAVITY_CHANNELS[0] in recording:
        yield from _sag(recording, bend, setup)


def _sag(recording: Recording, bend: Array, setup: Setup) -> Iterator[Check]:
    """The recorded gravity is only what was asked for, so see that the finger has felt it."""
    vented = recording.pressure <= vented_below(0, setup.reaches[0])
    pull = np.round(recording[GRAVITY_CHANNELS[0]] / GRAVITY, 2)
    known = vented & np.isfinite(pull + bend)
    pulls = np.unique(pull[known])
    if len(pulls) and np.ptp(pulls) > 0.5:
        # The straightest rows of a pose are those in which the finger has come to rest.
        sags = [np.percentile(bend[known & (pull == each)], 10) for each in pulls]
        slope = float(np.polyfit(pulls, sags, 1)[0])
        cure = "turn the finger as each instruction says, and collect again"
        measured = f"its weight bends it by {slope:z.1f}° when it lies level"
        yield _check("tilts", measured, -slope, (-1, 1), cure)


def _contact(recording: Recording) -> Iterator[Check]:
    force = np.zeros((1, 1)) if recording.force is None else recording.force
    size = np.nan_to_num(np.linalg.norm(force, axis=1))
    touching = np.mean(size > CONTACT_FORCE)
    measured = f"{touching:.0%} of rows, up to {_span(size)[1]:.2f} N"
    yield _check("contact", measured, -touching, (-0.1, -0.02), "put the cell nearer to the finger")


def _delays(delays: Mapping[str, float]) -> Iterator[Check]:
    for device, delay in delays.items():
        measured = f"{1e3 * abs(delay):.0f} ms {'behind' if delay > 0 else 'ahead of'} the sensors"
        cure = "reading the bag takes it out, but look for a filter or a slow network"
        yield _check(f"{device} delay".replace("_", " "), measured, abs(delay), (0.15, 1.0), cure)
