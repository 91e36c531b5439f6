import click
import pytest
from click.testing import CliRunner

from softsense_ros.cli.main import main
from softsense_ros.cli.options import ListCommand


@pytest.mark.parametrize(
    "line",
    [
        "collect absent.yaml --out a --seconds",
        "doctor absent.yaml --seconds",
        "replay absent.csv --rate",
        "replay absent.csv --start",
        "view absent.csv --seconds",
    ],
)
def test_nan_is_in_no_range(line):
    result = CliRunner().invoke(main, [*line.split(), "nan"])
    assert (result.exit_code, "nan is not a number" in result.output) == (2, True)


@pytest.mark.parametrize("line", ["f --tag a b", "f --tag=a b", "--tag a --tag b -- f"])
def test_a_list_may_be_spelt_in_any_way(line):
    params = [click.Argument(["file"]), click.Option(["--tag"], multiple=True)]
    context = ListCommand("test", params=params).make_context("test", line.split())
    assert context.params == {"file": "f", "tag": ("a", "b")}


def test_a_file_that_a_list_swallowed_is_explained():
    result = CliRunner().invoke(main, ["evaluate", "--model", "joint", "run.csv"])
    assert (result.exit_code, "Put the files first" in result.output) == (2, True)
