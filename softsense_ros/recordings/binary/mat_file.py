"""Reading and writing MATLAB files."""

import json
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from scipy.io import loadmat, savemat
from scipy.io.matlab import MatlabOpaque, matfile_version, varmats_from_mat

from softsense_ros.core.arrays import Array
from softsense_ros.core.files import staged_file
from softsense_ros.recordings.binary.variables import build_table, create_size_error
from softsense_ros.recordings.damage import reading_as
from softsense_ros.recordings.names import identifier
from softsense_ros.recordings.table import MAX_VALUES, ColumnSelection, Table
from softsense_ros.recordings.unpacking import Unpacker

_LONGEST_NAME = 63
_OWN_NAMES = "softsense_names"
"""A variable of JSON text, with the channels' names that MATLAB does not allow."""
_TITLE = b"MATLAB 5.0 MAT-file, written by SoftSense".ljust(116)
"""In place of SciPy's, whose date would make two files of one recording differ."""
_HEADER_BYTES = 128
_COMPRESSED = 15


def read_mat(path: Path, selection: ColumnSelection) -> Table:
    """Read the numeric variables in `selection`."""
    with path.open("rb") as file, reading_as("a MAT file", path, "save it again with -v7"):
        unpacker = Unpacker(path, path.stat().st_size)
        version = matfile_version(file)[0]
        if version == 2:
            from softsense_ros.recordings.binary.hdf5_file import open_hdf5

            with open_hdf5(file, unpacker, is_matlab=True) as root:
                return build_table(path, _restore_names(root), selection)
        if version == 1:
            _check_variables(path, unpacker)
        return build_table(path, _restore_names(_load_variables(file, version)), selection)


def _check_variables(path: Path, unpacker: Unpacker) -> None:
    """Add up what the variables truly unpack to, before SciPy holds them all."""
    total = 0
    with path.open("rb") as file:
        order: Any = "little" if file.read(_HEADER_BYTES)[-2:] == b"IM" else "big"
        while len(tag := file.read(8)) == 8:
            size = int.from_bytes(tag[4:], order)
            if int.from_bytes(tag[:4], order) == _COMPRESSED and size <= 8 * MAX_VALUES:
                size = sum(map(len, unpacker.blocks("zlib", BytesIO(file.read(size)))))
            else:
                file.seek(size, 1)
            total += size
            if total > 8 * MAX_VALUES:
                raise create_size_error(path)


def _load_variables(file: BinaryIO, version: int) -> dict[str, Any]:
    """SciPy calls every object None, so the variables are loaded one at a time."""
    variables: dict[str, Any] = {}
    for part in [part for _, part in varmats_from_mat(file)] if version else [file]:
        for name, value in loadmat(part, simplify_cells=True).items():
            if isinstance(value, MatlabOpaque) and name == "None":
                variables[bytes(value.flat[0][0]).decode(errors="replace")] = value
            elif not name.startswith("__"):
                variables[name] = value
    return variables


def _restore_names(variables: Mapping[str, Any]) -> dict[str, Any]:
    names = json.loads(variables.get(_OWN_NAMES) or "{}")
    return {str(names.get(key, key)): variables[key] for key in variables if key != _OWN_NAMES}


def write_mat(columns: Mapping[str, Array], path: Path) -> None:
    """Write each column as a variable, whole or not at all."""
    variables: dict[str, Any] = {}
    own_names = {}
    for name, values in columns.items():
        variable = identifier(name)[:_LONGEST_NAME].rstrip("_")
        while variable in variables or (variable != name and variable in columns):
            variable = f"{variable[: _LONGEST_NAME - 8]}_{len(variable) + len(variables)}"
        variables[variable] = values
        if variable != name:
            own_names[variable] = name
    if own_names:
        variables[_OWN_NAMES] = json.dumps(own_names)
    with staged_file(path) as file:
        savemat(file, variables, oned_as="column")
        file.seek(0)
        file.write(_TITLE)
