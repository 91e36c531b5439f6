"""Sigma points, the Kalman update, the gate and adaptive noise."""

from softsense_ros.filtering.noise import adapt_noise, gate_limit
from softsense_ros.filtering.sigma import SigmaRule, square_root
from softsense_ros.filtering.unscented import unscented_update
from softsense_ros.filtering.update import Correction, condition

__all__ = [
    "Correction",
    "SigmaRule",
    "adapt_noise",
    "condition",
    "gate_limit",
    "square_root",
    "unscented_update",
]
