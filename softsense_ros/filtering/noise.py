"""How far to believe a sensor."""

from functools import cache


@cache
def gate_limit(probability: float, size: int) -> float:
    """The `Correction.distance` that sound readings of `size` values stay under this often."""
    from scipy.special import chdtri  # slow to import, and only gated filters need it

    return float(chdtri(size, 1 - probability))


def adapt_noise(variance: float, residual: float, spread: float, rate: float) -> float:
    """Covariance matching: R ← (1 - ρ) R + ρ (e² + S).

    `residual` is the reading's error after the correction, and `spread` the variance of the
    corrected belief's own reading. With a consistent filter e² + S averages the true R.
    """
    return variance + rate * (residual * residual + spread - variance)
