"""Reading NumPy's NPZ archives. Nothing is unpickled."""

from pathlib import Path
from typing import Any
from zipfile import ZipFile

from numpy.lib.format import read_array

from softsense_ros.recordings.binary.variables import (
    MAX_VARIABLES,
    Unreadable,
    build_table,
    create_size_error,
)
from softsense_ros.recordings.damage import reading_as
from softsense_ros.recordings.table import MAX_VALUES, ColumnSelection, Table
from softsense_ros.recordings.unpacking import Unpacker


def read_npz(path: Path, selection: ColumnSelection) -> Table:
    """Read the arrays in `selection`, and the fields of structured ones."""
    with path.open("rb") as file, reading_as("an NPZ file", path, "save it with numpy.savez"):
        archive = ZipFile(file)
        # A zip file's reader stops at the size that a member states.
        size = sum(member.file_size for member in archive.infolist())
        Unpacker(path, path.stat().st_size).count(size)
        if size > 8 * MAX_VALUES or len(archive.namelist()) > MAX_VARIABLES:
            raise create_size_error(path)
        variables: dict[str, Any] = {}
        for member in archive.namelist():
            name = member.removesuffix(".npy")
            try:
                variables[name] = read_array(archive.open(member), allow_pickle=False)
            except ValueError as error:
                variables[name] = Unreadable(f"is a pickled object, or damaged ({error})")
        return build_table(path, variables, selection)
