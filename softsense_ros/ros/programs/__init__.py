"""The programs behind `demo`, `record`, `replay`, `control` and `view`."""
