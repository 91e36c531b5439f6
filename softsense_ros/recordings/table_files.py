"""Reading a table file of any supported format into named columns."""

import re
from pathlib import Path

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.table import ALL_COLUMNS, ColumnSelection, Table
from softsense_ros.recordings.text.csv_file import read_csv
from softsense_ros.recordings.text.workbook import is_workbook

TEXT = "text"
"""Delimited text, or a workbook, which is read as such."""

_FORMATS_BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".log", ".lvm", ".xlsx", ".xlsm"), TEXT),
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), "HDF5"),
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
    ".mat": "MAT",
    ".npz": "NPZ",
}
TABLE_SUFFIXES = tuple(_FORMATS_BY_SUFFIX)
_OTHER_FORMATS_BY_SUFFIX = {".ods": "OpenDocument", ".xlsb": "binary Excel", ".c3d": "C3D"}
_OTHER_FORMATS_BY_SUFFIX |= {".pkl": "Python pickle", ".pickle": "Python pickle", ".pt": "PyTorch"}
_OTHER_FORMATS_BY_SUFFIX |= {".rds": "R data", ".rdata": "R data", ".yaml": "YAML", ".yml": "YAML"}
_SIGNATURES = {
    "MAT": rb"MATLAB \d\.\d MAT",
    "HDF5": rb"\x89HDF\r\n",
    "Parquet": rb"PAR1[^ -~]",
    "Excel 97-2003 (.xls)": rb"\xd0\xcf\x11\xe0",
    "LabVIEW TDMS": rb"TDS[mh][^ -~]",
    "Arrow (Feather)": rb"ARROW1\0|FEA1\0",
    "NumPy NPY": rb"\x93NUMPY",
    "Python pickle": rb"\x80[\x02-\x05]",
    "SQLite": rb"SQLite format 3",
    "NetCDF 3": rb"CDF[\x01\x02\x05]",
    "ASAM MDF": rb"MDF {5}",
    "PX4 ULog": rb"ULog\x01",
    "Avro": rb"Obj\x01",
    "MCAP": rb"\x89MCAP",
    "ROS 1 bag": rb"#ROSBAG",
    "ZIP": rb"PK\x03\x04",
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "7-Zip": rb"7z\xbc\xaf",
    "tar": rb"(?s:.{257})ustar[\0 ]",
    "PDF": rb"%PDF-",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "WAV": rb"(?s:RIFF....WAVE)",
    "video": rb"(?s:RIFF....AVI |\0...ftyp|\x1a\x45\xdf\xa3)",
    "JSON": rb'(?:\xef\xbb\xbf)?[\s\[]*\{\s*"[^"\n]*"\s*:|\s*\[\s*\[',
    "XML or HTML": rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html)",
}


def detect_format(path: Path) -> str:
    """Return a file's format by its signature, or else by its suffix."""
    with path.open("rb") as file:
        start = file.read(512)
    suffix = path.suffix.lower()
    name = next((name for name, pattern in _SIGNATURES.items() if re.match(pattern, start)), None)
    if name is None or (name == "ZIP" and (is_workbook(path) or suffix == ".npz")):
        name = _FORMATS_BY_SUFFIX.get(suffix, TEXT)
    return _OTHER_FORMATS_BY_SUFFIX.get(suffix, name)


def read_table(path: Path, selection: ColumnSelection = ALL_COLUMNS) -> Table:
    """Read the columns in `selection`, or raise an error that names the file's format."""
    format_name = detect_format(path)
    if format_name == TEXT:
        return read_csv(path, selection)
    # These readers are imported on use, since each import takes longer than reading a CSV file.
    if format_name == "MAT":
        from softsense_ros.recordings.binary.mat_file import read_mat

        return read_mat(path, selection)
    if format_name == "HDF5":
        from softsense_ros.recordings.binary.hdf5_file import read_hdf5

        return read_hdf5(path, selection)
    if format_name == "NPZ":
        from softsense_ros.recordings.binary.npz_file import read_npz

        return read_npz(path, selection)
    if format_name == "Parquet":
        from softsense_ros.recordings.binary.parquet_file import read_parquet

        return read_parquet(path)
    raise SoftSenseError(
        f"{path}: its format is {format_name}, which cannot be read as a table; unpack it or "
        "export it as CSV, .xlsx, MAT, HDF5, Parquet or .npz, or give a bag its usual suffix"
    )
