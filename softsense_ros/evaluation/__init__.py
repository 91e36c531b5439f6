"""Injecting sensor faults and scoring estimates."""
