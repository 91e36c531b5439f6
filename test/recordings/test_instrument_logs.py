"""Text as instruments, terminals and other programs write it."""

import numpy as np
import pytest

from softsense_ros import SoftSenseError
from softsense_ros.recordings.formats import read_recording

TIME = np.arange(40) / 10
BEND, CHAMBER = 400 + 3 * np.arange(40), 140 - 2 * np.arange(40)
ROWS = list(zip(TIME, BEND, CHAMBER, strict=True))


def assert_columns(recording, expected, time=TIME):
    assert list(recording.channels) == list(expected)
    np.testing.assert_allclose(recording.time - recording.time[0], time, atol=1e-6)
    for name, values in expected.items():
        np.testing.assert_allclose(recording[name], values)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_units_survive_each_encoding(tmp_path, encoding):
    generator = np.random.default_rng(0)
    for row_count in (1, 2, 3, 30, 9000):
        values = generator.integers(0, 900, row_count)
        rows = "".join(f"{i},{value},{value}\r\n" for i, value in enumerate(values))
        path = tmp_path / "log.csv"
        path.write_bytes(f"Time (s),Tip X (µm),Länge (°)\r\n{rows}".encode(encoding))
        recording = read_recording(path, channels=["tip_x_m", "länge_rad"])
        np.testing.assert_allclose(recording["tip_x_m"], values * 1e-6)
        np.testing.assert_allclose(recording["länge_rad"], np.radians(values))


@pytest.mark.parametrize("name", ["Tip X (µm)", "tip_x_µm"])
@pytest.mark.parametrize("encoding", ["cp437", "gbk", "euc_kr", "ascii"])
def test_a_misdecoded_prefix_is_not_dropped(tmp_path, encoding, name):
    name = name if encoding == "cp437" else name.replace("µ", "\N{GREEK SMALL LETTER MU}")
    path = tmp_path / "log.csv"
    path.write_bytes(f"time_s,{name}\n0,1\n1,2\n".encode(encoding, "replace"))
    with pytest.raises(SoftSenseError, match="no column tip_x_m"):
        read_recording(path, channels=["tip_x_m"])
    with pytest.raises(SoftSenseError, match="no unit of tip_x_m"):
        read_recording(path, {"channels": {"tip_x_m": {"index": 1}}})


@pytest.mark.parametrize(
    ("signal", "name"),
    [
        ("time", "Clock (ticks)"),
        ("time", "elapsed_days"),
        ("force_x", "load_kN"),
        ("force_x", "Load (µN)"),
        ("pressure", "P (mPa)"),
        ("flex", "Bridge (µV)"),
    ],
)
def test_a_mapped_column_in_an_unknown_unit_is_rejected(signal, name):
    with pytest.raises(SoftSenseError, match="which is no unit of"):
        read_recording({"time_s": TIME, name: TIME}, {signal: name})


@pytest.mark.parametrize(
    "code", ["9.9E+37", "-9.9E+37", "9.91E37", "3.4028235e38", "ovf", "OVLD", "-9999", "65535"]
)
def test_an_error_code_is_a_missing_value(text_file, caplog, code):
    cells = [code if i in (0, 17) else str(value) for i, value in enumerate(BEND)]
    path = text_file("time_s,a\n" + "".join(f"{t},{c}\n" for t, c in zip(TIME, cells, strict=True)))
    expected = np.where(np.isin(np.arange(40), (0, 17)), np.nan, BEND)
    assert_columns(read_recording(path), {"a": expected})
    assert "'a': 2 readings are an overload or error code" in caplog.text
    scaled = read_recording(path, {"channels": {"b": {"name": "a", "scale": 1e-12}}})
    assert_columns(scaled, {"b": expected * 1e-12})


def test_a_plausible_reading_that_equals_an_error_code_is_kept():
    columns = {"ramp": np.linspace(0, 9999, 40), "command": np.resize([0, 100, 65535], 40)}
    assert_columns(read_recording({"time_s": TIME} | columns), columns)


def test_two_numbers_in_one_cell_are_not_joined(text_file):
    assert read_recording(text_file("time_s,a\n0,51 247\n"))["a"] == [51_247]
    with pytest.raises(SoftSenseError, match="'512 47' is not a number"):
        read_recording(text_file("time_s,a\n0,512 47\n"), channels=["a"])


PREFIXES = [
    "10:20:{:06.3f} -> ",
    "10:20:{:06.3f} > ",
    "[10:20:{:06.3f}] ",
    "[2025-01-02 10:20:{:06.3f}] ",
    "2025-01-02 10:20:{:06.3f}\t",
    "2025-01-02T10:20:{:06.3f} ",
    "Jan 02 10:20:{:09.6f} ",
    "[{:12.6f}] ",
]


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("delimiter", [",", ", ", ";", "\t", " "])
def test_a_terminal_s_prefix_is_the_time(text_file, prefix, delimiter):
    lines = [prefix.format(t) + f"{a}{delimiter}{b}\r\n" for t, a, b in ROWS]
    lines.insert(20, prefix.format(2) + "Sensor ready\r\n")
    header = prefix.format(0) + f"bend{delimiter}chamber\r\n"
    recording = read_recording(text_file(header + "".join(lines), "capture.txt"))
    assert_columns(recording, {"bend": BEND, "chamber": CHAMBER})


@pytest.mark.parametrize("prefix", PREFIXES)
def test_the_device_s_clock_is_preferred_to_the_prefix(text_file, prefix):
    lines = [prefix.format(t // 1) + f"{t * 1e3:.0f},{a}\n" for t, a, _ in ROWS]
    assert_columns(read_recording(text_file("millis,bend\n" + "".join(lines))), {"bend": BEND})


def test_a_comma_after_a_time_and_a_tab_follows_the_header(text_file):
    rows = "".join(f"10:20:{t:06.3f}\t{a},5\n" for t, a, _ in ROWS)
    assert_columns(read_recording(text_file(f"time\ta\n# start\n{rows}")), {"a": BEND + 0.5})
    assert_columns(read_recording(text_file(f"a,b\n{rows}")), {"a": BEND, "b": np.full(40, 5)})
    with pytest.raises(SoftSenseError, match="a delimiter or a decimal mark"):
        read_recording(text_file(rows), {"time": {"index": 0}})


@pytest.mark.parametrize("delimiter", ["\t", ";"])
def test_a_second_delimiter_is_not_a_decimal_mark(text_file, delimiter):
    rows = "".join(f"{t}{delimiter}{a},5\n" for t, a, _ in ROWS)
    with pytest.raises(SoftSenseError, match="a second delimiter or a decimal mark"):
        read_recording(text_file(f"time{delimiter}bend,chamber\n{rows}"))
    recording = read_recording(text_file(f"time{delimiter}Tip,mm\n{rows}"))
    assert_columns(recording, {"Tip,mm": BEND + 0.5})


@pytest.mark.parametrize("prefix", ["", PREFIXES[0]])
def test_the_serial_plotter_s_format_is_named(text_file, prefix):
    rows = "".join(prefix.format(t) + f"bend:{a},chamber:{b}\n" for t, a, b in ROWS)
    with pytest.raises(SoftSenseError, match="label:value pairs"):
        read_recording(text_file(rows))


def test_a_capture_that_stops_at_any_byte_gives_no_wrong_value(text_file):
    text = "time_ms,a,b\n" + "".join(f"{t * 1e3:.0f},{a},{b / 7 + 10:.3f}\n" for t, a, b in ROWS)
    last_line_start = text.rindex("\n", 0, -1) + 1
    for end in range(last_line_start, len(text) + 1):
        if text[:end].endswith("517,"):  # a whole row whose last value is missing
            continue
        count = 40 if end >= len(text) - 1 else 39
        expected = {"a": BEND[:count], "b": np.round(CHAMBER[:count] / 7 + 10, 3)}
        assert_columns(read_recording(text_file(text[:end])), expected, TIME[:count])


def test_a_capture_may_start_inside_a_line(text_file):
    path = text_file("7,142\n" + "".join(f"{t},{a},{b}\n" for t, a, b in ROWS))
    expected = {"column_1": BEND, "column_2": CHAMBER}
    assert_columns(read_recording(path, {"time": {"index": 0}}), expected)


def format_labview_file(x_columns, segment_starts=(0,), y_unit="Volts", x_dimension="Time"):
    lines = ["LabVIEW Measurement\t", f"X_Columns\t{x_columns}", "***End_of_Header***\t"]
    gap = "\t\t" if x_columns == "Multi" else "\t"
    for start, end in zip(segment_starts, (*segment_starts[1:], 40), strict=True):
        lines += ["\t", "Channels\t2\t\t", "Time\t10:00:00.25\t10:00:00.25\t"]
        lines += [f"Y_Unit_Label\t{y_unit}{gap}kPa\t", f"X_Dimension\t{x_dimension}{gap}Time\t"]
        lines += [f"X0\t{TIME[start]}{gap}{TIME[start]}\t", f"Delta_X\t0.1{gap}0.1\t"]
        second_time = "X_Value\t" * (x_columns == "Multi")
        lines += ["***End_of_Header***\t\t\t", f"X_Value\tBend\t{second_time}Chamber\tComment"]
        for t, a, b in ROWS[start:end]:
            x = "" if x_columns == "No" else f"{t:.6f}"
            lines.append("\t".join([x, f"{a:.3f}", *[x] * (x_columns == "Multi"), f"{b:.3f}"]))
    return "\r\n".join([*lines, ""])


@pytest.mark.parametrize("x_columns", ["One", "No", "Multi"])
@pytest.mark.parametrize("segment_starts", [(0,), (0, 15, 30)])
@pytest.mark.parametrize("replacement", [("", ""), (".", ","), ("\t", ","), ("\t", ";")])
def test_a_labview_file_gives_its_time_and_units(text_file, x_columns, segment_starts, replacement):
    path = text_file(format_labview_file(x_columns, segment_starts).replace(*replacement), "a.lvm")
    for mapping in (None, {"time": "X_Value"}):
        recording = read_recording(path, mapping)
        assert_columns(recording, {"Bend_Volts": BEND, "Chamber_kPa": CHAMBER})
        np.testing.assert_allclose(recording["chamber_pa"], CHAMBER * 1e3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_labview_file("One", x_dimension="Frequency"), "Time as their X_Dimension"),
        (format_labview_file("One", (0, 20)).replace("Volts", "mV", 1), "the same channels"),
        (format_labview_file("No").replace("0.1\t0.1", "0.1\t0.2"), "line 14: .* no common"),
        (format_labview_file("One").replace("403.000", "x"), "line 14, column 'Bend'"),
    ],
    ids=["spectrum", "changed unit", "two rates", "bad cell"],
)
def test_a_labview_file_that_is_not_one_table_is_rejected(text_file, text, message):
    with pytest.raises(SoftSenseError, match=message):
        read_recording(text_file(text, "a.lvm"), channels=["bend_v"])


@pytest.mark.parametrize("mapping", [None, {"time": "%time"}])
def test_rostopic_s_time_is_in_nanoseconds(text_file, mapping):
    rows = "".join(f"{16 * 10**17 + i * 10**8},base,{a}\n" for i, a in enumerate(BEND))
    path = text_file(f"%time,field.header.frame_id,field.data\n{rows}")
    assert_columns(read_recording(path, mapping), {"field.data": BEND})


def test_a_header_behind_matlab_s_comment_sign_is_in_seconds(text_file):
    rows = "".join(f"{t},{a}\n" for t, a, _ in ROWS)
    assert_columns(read_recording(text_file(f"%time,a\n{rows}")), {"a": BEND})


@pytest.mark.parametrize(
    ("names", "ticks_per_second"),
    [
        ("sec,nanosec", 10**9),
        ("secs,nsecs", 10**9),
        ("header.stamp.sec,header.stamp.nanosec", 10**9),
        ("time_sec,time_nsec", 10**9),
        ("timeSec,timeNsec", 10**9),
        ("time_s,us", 10**6),
        ("tv_sec,tv_usec", 10**6),
        ("timestamp,milliseconds", 10**3),
    ],
)
@pytest.mark.parametrize("channels", [None, ["a"]])
def test_a_split_stamp_is_joined(text_file, names, ticks_per_second, channels):
    milliseconds = np.cumsum(np.random.default_rng(0).integers(20, 180, 40))
    stamps = (divmod(int(ms) * ticks_per_second // 1000, ticks_per_second) for ms in milliseconds)
    rows = "".join(f"{s + 16 * 10**8},{f},{a}\n" for (s, f), a in zip(stamps, BEND, strict=True))
    recording = read_recording(text_file(f"{names},a\n{rows}"), channels=channels)
    assert_columns(recording, {"a": BEND}, (milliseconds - milliseconds[0]) / 1e3)


def test_another_quantity_in_milliseconds_is_not_a_fraction():
    recording = read_recording({"time_s": np.arange(40), "latency_ms": BEND})
    assert_columns(recording, {"latency_ms": BEND}, np.arange(40))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("01:59:59.9 CET", "03:00:00.0 CEST"),
        ("01:59:59.9 EST", "03:00:00.0 EDT"),
        ("01:59:59.9 GMT+1", "03:00:00.0 GMT+2"),
        ("00:59:59.9 GMT", "02:00:00.0 BST"),
        ("01:59:59.9 IST", "02:00:00.0 IST"),
    ],
)
def test_zone_names_are_applied(text_file, before, after):
    path = text_file(f"time,a\n2025-03-30 {before},1\n2025-03-30 {after},2\n")
    assert_columns(read_recording(path), {"a": [1, 2]}, [0, 0.1])


def test_a_change_to_an_unknown_zone_is_rejected(text_file):
    path = text_file("time,a\n2025-03-28 01:59:59.9 IST,1\n2025-03-28 03:00:00.0 IDT,2\n")
    with pytest.raises(SoftSenseError, match=r"line 3.*unknown time zone"):
        read_recording(path)


def test_a_clock_column_is_in_seconds_whatever_its_name(text_file):
    rows = "".join(f"10:20:{t:06.3f},{a}\n" for t, a, _ in ROWS)
    assert_columns(read_recording(text_file(f"Time (ms),a\n{rows}")), {"a": BEND})
    assert_columns(read_recording(text_file(f"At (UTC),a\n{rows}"), time="At (UTC)"), {"a": BEND})
