"""Stand-ins for the rig's devices."""
