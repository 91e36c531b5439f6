"""Mounts, grasp force and grasp control."""
