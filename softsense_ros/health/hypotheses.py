"""What may be happening to a sensor, and how often: the prior of the drift filter's bank.

A fault begins with one block of an *onset*, which adds a large variance to one of the sensor's
states. It is then *recent* for a while, so that its evidence is not diluted by older faults, and
at last *settled*.
"""

from enum import IntEnum

import numpy as np

from softsense_ros.core.arrays import Array
from softsense_ros.models.health_settings import DriftPriors

STATES = 3
"""Learned states of the body. The sensor's offset, drift rate and gain error follow them."""
OFFSET, RATE, GAIN, SIZE = range(STATES, STATES + 4)


class Hypothesis(IntEnum):
    """A row of the bank."""

    SOUND = 0
    RAMP_ONSET = 1
    JUMP_ONSET = 2
    GAIN_ONSET = 3
    RECENT_RAMP = 4
    RECENT_JUMP = 5
    RECENT_GAIN = 6
    SETTLED = 7
    WANDERING = 8


# Mean durations in seconds.
_RECENT, _RECENT_GAIN, _WANDERING, _FAULTY = 30.0, 600.0, 60.0, 150.0
# What a second adds to a faulty sensor's offset and rate, as stds in ranges.
_CREEP = 3e-4, 2e-6
_WANDER = 0.015, 3e-4  # with a rate, or a ramp once taken for wander would stay so
_MIN_RECOVERY = 1e-4  # a large fault's chance to vanish, over a small one's
_INITIAL_ODDS = {
    Hypothesis.SOUND: 1.0,
    Hypothesis.RAMP_ONSET: 0.04,
    Hypothesis.JUMP_ONSET: 0.003,
    Hypothesis.GAIN_ONSET: 1e-3,
    Hypothesis.WANDERING: 1e-5,
}


def get_prior_ports(priors: DriftPriors, seconds: float, spans: Array) -> dict[str, Array]:
    """Return the bank's constant inputs, for blocks of `seconds` and standardised `spans`."""
    H = Hypothesis
    transitions = np.zeros((len(H), len(H)))
    lasting = [H.SOUND, H.RECENT_RAMP, H.RECENT_JUMP, H.RECENT_GAIN, H.SETTLED, H.WANDERING]
    for sources, target, mean_wait in (
        (lasting, H.RAMP_ONSET, priors.onset_interval),
        (lasting, H.JUMP_ONSET, priors.onset_interval),
        (lasting, H.GAIN_ONSET, priors.rare_onset_interval),
        (lasting[:-1], H.WANDERING, priors.rare_onset_interval),
        (lasting[1:], H.SOUND, _FAULTY),
        ([H.RAMP_ONSET], H.RECENT_RAMP, seconds),
        ([H.JUMP_ONSET], H.RECENT_JUMP, seconds),
        ([H.GAIN_ONSET], H.RECENT_GAIN, seconds),
        ([H.RECENT_RAMP, H.RECENT_JUMP], H.SETTLED, _RECENT),
        ([H.RECENT_GAIN], H.SETTLED, _RECENT_GAIN),
        ([H.WANDERING], H.SETTLED, _WANDERING),
    ):
        transitions[target, sources] = seconds / mean_wait
    transitions += np.diag(1 - transitions.sum(axis=0))

    stds = np.zeros((len(H), SIZE))
    stds[1:, OFFSET:GAIN] = np.array(_CREEP) * seconds**0.5
    stds[H.WANDERING, OFFSET:GAIN] = np.array(_WANDER) * seconds**0.5
    stds[H.RAMP_ONSET, RATE] = priors.rate_std
    stds[H.JUMP_ONSET, OFFSET] = stds[H.GAIN_ONSET, GAIN] = priors.jump_std
    scales = np.ones((len(spans), SIZE))
    scales[:, OFFSET:GAIN] = spans[:, None]

    initial = np.array([_INITIAL_ODDS.get(row, 1e-9) for row in H])
    gain_decay = np.zeros((len(H), SIZE))
    gain_decay[[row not in (H.SOUND, H.RECENT_GAIN) for row in H], GAIN] = seconds / _RECENT
    fault_weights = np.isin(range(SIZE), (OFFSET, GAIN)) / (priors.small_fault * scales) ** 2
    return {
        "initial_weights": initial / initial.sum(),
        "transitions": transitions,
        "process_noise": (stds * scales[:, None])[..., None] ** 2 * np.eye(SIZE),
        "evidence_weight": np.array([priors.evidence_weight]),
        "squared_significance": np.array([priors.rate_significance**2]),
        "fault_weights": fault_weights[..., None],
        "min_recovery": np.array([_MIN_RECOVERY]),
        "gain_decay": gain_decay,
        "gain_weight": np.array([-(priors.small_fault**-2)]),
    }
