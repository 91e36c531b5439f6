"""What a collection will do on a given rig, decided before anything starts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from softsense_ros.cli.collection import protocol
from softsense_ros.cli.collection.protocol import REST, Stage
from softsense_ros.core.errors import SoftSenseError
from softsense_ros.devices.rig import RigSettings
from softsense_ros.devices.sampler.settings import FingerChannels

HAND_REACH = 0.9  # of the cap; a person who aimed for the cap itself would overshoot it


class Setup(NamedTuple):
    """One finger's collection."""

    rig: RigSettings
    """Without the devices that take no part."""
    finger: str
    sensors: FingerChannels
    reference_v: float
    caps: dict[str, float]
    """In pascals, by each chamber's channel."""
    by_hand: bool
    markers: bool
    stages: Sequence[Stage]

    @property
    def reaches(self) -> list[float]:
        """The highest pressure to ask of each chamber."""
        return [cap * (HAND_REACH if self.by_hand else 1) for cap in self.caps.values()]

    @property
    def contact(self) -> bool:
        """Whether a load cell takes part."""
        return any(stage.place for stage in self.stages)


def set_up(
    rig: RigSettings,
    fingers: Sequence[str],
    *,
    finger: str | None = None,
    seconds: float | None = None,
    calibration: bool = False,
    tilts: Sequence[float] = (),
) -> Setup:
    """Plan the collection, or refuse what the rig cannot do."""
    rig.check(fingers)
    finger = finger or next(iter(rig.mocap.fingers if rig.mocap else ()), None)
    finger = finger or rig.filmed_finger(fingers) or fingers[0]
    if finger not in fingers:
        raise SoftSenseError(f"--finger: {finger!r} is not one of {', '.join(fingers)}")
    rig = _narrowed(rig, fingers, finger, calibration, tilts)
    sensors = rig.sensors_of(finger)
    if not (rig.sampler and sensors and sensors.pressure):
        raise SoftSenseError(f"rig.sampler: collecting needs a `pressure` channel for {finger}")
    markers = bool(rig.mocap or rig.camera)
    if not (calibration or markers):
        raise SoftSenseError(
            f"rig: training needs {finger}'s shape from a `camera` or from `mocap`; without "
            "either, use --calibration"
        )
    if sensors.load_cell and sensors.load_cell.counts_per_n is None:
        raise SoftSenseError(
            f"rig.sampler.fingers.{finger}.load_cell: it has no `counts_per_n`; measure that with "
            "`softsense doctor CONFIG --weigh GRAMS`"
        )
    if len(tilts) > 1 and rig.mocap and rig.mocap.fingers[finger].body is None:
        raise SoftSenseError(
            f"--tilts: to follow a holder that turns, give {finger} a mocap `body`"
        )

    caps = {line.channel: line.regulator.cap for line in rig.air_lines(fingers)}
    by_hand = not caps
    usual = protocol.BY_HAND_SECONDS if by_hand else protocol.TRAINING_SECONDS
    stages = protocol.stages(
        seconds or (protocol.CALIBRATION_SECONDS if calibration else usual),
        contact=bool(rig.load_cell or sensors.load_cell),
        holds=not calibration,
        by_hand=by_hand,
        tilts=tilts,
    )
    if min(stage.seconds for stage in stages) < 2 * REST:
        raise SoftSenseError(f"--seconds: too short for {len(stages)} stages; allow more time")
    caps = caps or dict.fromkeys(sensors.pressures, 1e3 * rig.hand_pump.cap_kpa)
    return Setup(rig, finger, sensors, rig.sampler.reference_v, caps, by_hand, markers, stages)


def _narrowed(
    rig: RigSettings, fingers: Sequence[str], finger: str, bare: bool, tilts: Sequence[float]
) -> RigSettings:
    """The rig without the devices that serve other fingers, or that calibration can do without."""
    world = {"obstacles": {}, "tilt_deg": tilts[0] if tilts else rig.emulation.tilt_deg}
    changes: dict[str, Any] = {
        "regulators": {name: line for name, line in rig.regulators.items() if name == finger},
        "emulation": rig.emulation.model_copy(update=world),
        "mocap": None,
    }
    if rig.mocap and finger in rig.mocap.fingers and not bare:
        tracked = {finger: rig.mocap.fingers[finger]}
        changes["mocap"] = rig.mocap.model_copy(update={"fingers": tracked})
    if bare or rig.filmed_finger(fingers) != finger:
        changes["camera"] = None
    if bare or rig.loaded_finger(fingers) != finger:
        changes["load_cell"] = None
    if rig.sampler:
        sensed = {
            name: sensors.model_copy(update={"load_cell": None} if bare or name != finger else {})
            for name, sensors in rig.sampler.fingers.items()
        }
        changes["sampler"] = rig.sampler.model_copy(update={"fingers": sensed})
    return rig.model_copy(update=changes)
