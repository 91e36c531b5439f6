"""File formats and alignment in time."""
