"""Figures, live views and the report."""
