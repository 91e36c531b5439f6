"""Fitting the physical model of a finger to recordings."""
