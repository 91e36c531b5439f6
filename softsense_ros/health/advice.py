"""The cause and the remedy of each fault, and of an estimate that is not usable."""

from collections.abc import Sequence
from math import sqrt

from softsense_ros.core.channels import short_names
from softsense_ros.core.estimate import Estimate, Health
from softsense_ros.health.pose import Pose
from softsense_ros.models.manifest import Manifest

_MAX_NAMES = 6
_BY_HEALTH = {
    Health.MISSING: "No {sensor} reading arrives: check the sampler's cable and its driver.",
    Health.DISCONNECTED: "The {sensor} reading is at a supply rail: check the sensor's wires.",
    Health.STUCK: "The {sensor} reading has frozen: check its channel, and restart the sampler.",
    Health.OUT_OF_RANGE: "The {sensor} reading is outside what the model saw in training: check "
    "its units and wiring, then run `softsense calibrate`, or `softsense train` on a wider range.",
    Health.UNFAMILIAR: "The {sensor} reading does not fit the other readings: check that its "
    "sensor is fixed and wired as in training. If it was replaced, run `softsense calibrate`.",
    Health.NOISY: "The {sensor} reading is noisy: check its connector, ground and shielding.",
    Health.DRIFTING: "The {sensor} sensor's zero or sensitivity has moved: "
    "if it stays so, run `softsense calibrate` or replace the sensor.",
}
_BY_SOURCE = {
    "model": "the readings do not determine it here. Add a sensor or more data to "
    "`softsense train`, or raise `max_std`.",
    "sensor_bias": "a sensor's offset or gain is uncertain. Let the robot rest and then move "
    "freely, or run `softsense calibrate`.",
    "extrapolation": "the readings or the pose are beyond the training data. Record this work "
    "with ground truth, and run `softsense train` on the old and the new recordings.",
}
_LOST_GRAVITY = "Gravity is no longer known: check its source, or give a fixed one."


def join_names(names: Sequence[str]) -> str:
    """Return the names as a phrase, which abbreviates a long list."""
    if len(names) > _MAX_NAMES:
        names = [*names[: _MAX_NAMES - 1], f"{len(names) - _MAX_NAMES + 1} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def explain_estimate(estimate: Estimate, manifest: Manifest, excess: int | None, pose: Pose) -> str:
    """`excess` is the index of an output beyond its tolerance. Sensors are named before inputs."""
    if pose.is_lost:
        return _LOST_GRAVITY
    reports, faulty = estimate.channels, dict[Health, list[str]]()
    short = dict(zip(reports, short_names(list(reports)), strict=True))
    for name in dict.fromkeys((*manifest.sensors, *reports)):
        if reports[name].health is not Health.OK:
            faulty.setdefault(reports[name].health, []).append(short[name])
    lines = [
        _BY_HEALTH[health].format(sensor=join_names(names)) for health, names in faulty.items()
    ]
    # A failed channel is the cause of the wide interval too.
    if excess is not None and faulty.keys() <= {Health.NOISY, Health.DRIFTING}:
        name = estimate.layout.outputs[excess]
        std, source = sqrt(estimate.variances[excess]), estimate.variance_budget(name).largest
        lines.append(
            f"{name} is too uncertain (std {std:.2g}, mostly {source}): {_BY_SOURCE[source]}"
        )
    return " ".join(lines)
