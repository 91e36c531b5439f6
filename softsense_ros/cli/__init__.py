"""The `softsense` command."""
