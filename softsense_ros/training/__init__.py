"""Fitting, exporting and calibrating models."""
