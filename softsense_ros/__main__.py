"""`python -m softsense_ros` is the `softsense` command."""

from softsense_ros.cli.main import main

main(prog_name="softsense")
