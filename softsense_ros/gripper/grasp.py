"""The fingers' estimates, combined into what the gripper does to the object."""

from collections.abc import Mapping, Sequence
from math import isfinite, sqrt
from statistics import fmean
from typing import NamedTuple

import numpy as np

from softsense_ros import geometry
from softsense_ros.core.arrays import Array
from softsense_ros.core.estimate import Estimate, Health, worst
from softsense_ros.core.units import CONTACT_FORCE
from softsense_ros.gripper.mounts import Finger

UNKNOWN_VARIANCE = 1e6  # N², along a direction that nothing estimates
_PAD = 0.09  # of the finger's reach: a contact this near its tip is on the fingertip
_DOUBT_PER_DEPTH = 20.0  # chosen on simulated grasps; more would stop those at the fingertips
_FIRM = 0.1  # N; a larger squeeze is a contact, however uncertain its size
_ROUNDING = 1e-9  # a smaller direction cosine is a right angle


class GraspingFinger(NamedTuple):
    """One finger's part in a grasp."""

    name: str
    health: Health
    usable: bool
    in_contact: bool = False
    squeeze: float = 0.0
    angle: float = 0.0
    pressure: float | None = None
    """What its chamber's sensor reads, in Pa gauge, whether or not the finger is usable."""
    squeeze_std: float = 0.0

    @property
    def feels_object(self) -> bool:
        """Whether its contact is more than its own doubt."""
        return self.in_contact and self.squeeze > min(self.squeeze_std, _FIRM)


class Grasp(NamedTuple):
    """In SI units and the gripper frame. A finger that is not usable counts only for `health`."""

    force: Array
    """(3,) net force on the object. Read an axis only where `force_known` is true."""
    force_covariance: Array
    force_known: Array
    squeeze: float | None
    """The mean push of a finger toward the axis."""
    squeeze_std: float
    aperture: float | None
    """Twice the fingertips' mean distance from the axis."""
    aperture_std: float
    usable: bool
    """Whether `squeeze` is known, and comes from most of the fingers."""
    fingers: tuple[GraspingFinger, ...]

    @property
    def health(self) -> Health:
        """The worst of the fingers' conditions."""
        return worst(*(finger.health for finger in self.fingers))


class _Projection:
    """The constant maps from one finger's quantities to the gripper's."""

    def __init__(self, finger: Finger) -> None:
        inward = -finger.mount.outward
        self.force = finger.mount.rotation[:, ["xyz".index(axis) for axis in finger.force_axes]]
        lacking = finger.plane[:, [axis not in finger.force_axes for axis in "xz"]]
        self.squeeze = inward @ self.force
        self.gives_squeeze = bool(np.all(np.abs(inward @ lacking) < _ROUNDING))
        self.unknown_when_usable = lacking @ lacking.T
        self.unknown_when_failed = self.unknown_when_usable + self.force @ self.force.T
        self.tip_inward = (inward @ finger.plane).tolist()


class Gripper:
    """Sums the forces of any number of planar fingers, whose errors count as independent."""

    def __init__(self, fingers: Sequence[Finger]) -> None:
        self.fingers = tuple(fingers)
        self._projections = [_Projection(finger) for finger in fingers]

    def combine(
        self, estimates: Sequence[Estimate | None], pressures: Mapping[str, float] | None = None
    ) -> Grasp:
        """One estimate for each finger, in their order; None for a silent finger.

        `pressures` are the chambers' readings by finger, without which no controller inflates.
        """
        measured = {name: value for name, value in (pressures or {}).items() if isfinite(value)}
        force, covariance, unknown = np.zeros(3), np.zeros((3, 3)), np.zeros((3, 3))
        states, squeezes, variances, tips, tip_stds = [], [], [], [], []
        for finger, to, given in zip(self.fingers, self._projections, estimates, strict=True):
            pressure = measured.get(finger.name)
            estimate = given if given is not None and _finite(given) else None
            if estimate is None or not estimate.usable:
                health = Health.MISSING if estimate is None else estimate.health
                states.append(GraspingFinger(finger.name, health, False, pressure=pressure))
                unknown += to.unknown_when_failed
                continue
            own_force, own_covariance = estimate.force, estimate.force_covariance
            force += to.force @ own_force
            covariance += to.force @ own_covariance @ to.force.T
            unknown += to.unknown_when_usable
            squeeze = float(to.squeeze @ own_force)
            variance = max(to.squeeze @ own_covariance @ to.squeeze, 0.0)
            if finger.segment_lengths:
                x, z = geometry.tip(estimate.angles, finger.segment_lengths)
                tips.append(finger.mount.radius - to.tip_inward[0] * x - to.tip_inward[1] * z)
                tip_stds.append(_tip_std(estimate, finger.segment_lengths, to.tip_inward))
                variance += (squeeze * _place_doubt(estimate, z)) ** 2
            states.append(
                GraspingFinger(
                    finger.name,
                    estimate.health,
                    True,
                    _touches(estimate),
                    squeeze,
                    float(estimate.angle),
                    pressure,
                    sqrt(variance),
                )
            )
            if to.gives_squeeze:
                squeezes.append(squeeze)
                variances.append(variance)

        count = len(self.fingers)
        known = bool(squeezes) and len(squeezes) == sum(state.usable for state in states)
        mean = fmean(squeezes) if known else 0.0
        # A failed finger may push anywhere from not at all to twice as hard as the others.
        doubt = (count - len(squeezes)) * (mean / count) ** 2
        variance = sum(variances) / len(squeezes) ** 2 + doubt if known else UNKNOWN_VARIANCE
        return Grasp(
            force=force,
            force_covariance=covariance + UNKNOWN_VARIANCE * unknown,
            force_known=unknown.diagonal() < _ROUNDING**2,
            squeeze=mean if known else None,
            squeeze_std=sqrt(variance),
            aperture=max(2 * fmean(tips), 0.0) if tips else None,
            aperture_std=2 * fmean(tip_stds) if tips else 0.0,
            usable=known and 2 * len(squeezes) > count,
            fingers=tuple(states),
        )


def _place_doubt(estimate: Estimate, reach: float) -> float:
    """The share of the force that a contact short of the tip leaves open.

    Nearer the base, the same bend takes a far larger force, and the place is poorly known.
    """
    place = estimate.contact_position
    if place is None or not 0 < place < reach or not _touches(estimate):
        return 0.0
    return _DOUBT_PER_DEPTH * max(1 - place / reach - _PAD, 0.0)


def _tip_std(estimate: Estimate, lengths: Sequence[float], direction: Sequence[float]) -> float:
    """The deviation of the fingertip along a direction in its bending plane."""
    headings = np.cumsum(estimate.angles)
    swings = lengths * (direction[0] * np.cos(headings) - direction[1] * np.sin(headings))
    gradient = np.cumsum(swings[::-1])[::-1]  # a joint turns every segment beyond it
    return sqrt(max(gradient @ estimate.angle_covariance @ gradient, 0.0))


def _finite(estimate: Estimate) -> bool:
    outputs = estimate.values[: len(estimate.error_shape)]
    return isfinite(sum(outputs) + sum(estimate.variances) + estimate.error_shape.sum())


def _touches(estimate: Estimate) -> bool:
    if estimate.contact_probability is not None:
        return estimate.contact_probability > 0.5
    return bool(estimate.force @ estimate.force > CONTACT_FORCE**2)
