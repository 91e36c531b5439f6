"""Reading Parquet files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.damage import reading_as
from softsense_ros.recordings.memory import table_of
from softsense_ros.recordings.names import is_time, likely_time_unit
from softsense_ros.recordings.table import MAX_VALUES, Table
from softsense_ros.recordings.unpacking import Unpacker

_PANDAS_INDEX = "__index_level_0__"


def read_parquet(path: Path) -> Table:
    """Read every column. A struct's fields are columns, and lists of one length are a matrix."""
    with path.open("rb") as file, reading_as("a Parquet file", path, "save it again"):
        metadata = ParquetFile(file).metadata
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
        if sum(chunk.num_values for chunk in chunks) > MAX_VALUES:
            raise SoftSenseError(f"{path}: holds over {MAX_VALUES} numbers; split it")
        Unpacker(path, path.stat().st_size).count(sum(c.total_uncompressed_size for c in chunks))
        # As a dictionary, a long string that every row repeats is held once.
        texts = {c.path_in_schema for c in chunks if c.physical_type == "BYTE_ARRAY"}
        contents = ParquetFile(file, read_dictionary=list(texts)).read(use_threads=False).flatten()
        if len(set(contents.column_names)) < contents.num_columns:
            raise SoftSenseError(f"{path}: two columns have one name; remove or rename one")
        columns = {
            name: _convert_column(name, column.combine_chunks())
            for name, column in zip(contents.column_names, contents.columns, strict=True)
            if name != _PANDAS_INDEX or pa.types.is_temporal(column.type)
        }
        table = table_of(columns, str(path))
        fields = (field for field in contents.schema if field.metadata)
        units = {f.name: f.metadata.get(b"unit", f.metadata.get(b"units", b"")) for f in fields}
        return replace(table, units={name: unit.decode() for name, unit in units.items()})


def _convert_column(name: str, column: Any) -> Any:
    if pa.types.is_list(column.type) or pa.types.is_fixed_size_list(column.type):
        is_matrix = len(column.value_lengths().unique()) == 1 and not column.null_count
        values = _convert_column("", column.flatten()) if is_matrix else None
        return None if values is None else np.reshape(values, (len(column), -1))
    if pa.types.is_dictionary(column.type):
        if not (is_time(name) or likely_time_unit(name) is not None):
            return None
        labels = column.dictionary.to_pylist()
        return ["" if i is None else labels[i][:100] for i in column.indices.to_pylist()]
    return column.to_numpy(zero_copy_only=False)
