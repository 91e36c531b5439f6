from datetime import datetime

import numpy as np
import pytest
from openpyxl import Workbook

from softsense_ros import SoftSenseError
from softsense_ros.recordings.formats import read_recording
from softsense_ros.recordings.resampled import resample
from softsense_ros.recordings.text import csv_file

HEADER = "time_s,pressure_kpa,flex_v\n"
ROWS = "0.0,1.5,1.25\n0.1,20.25,1.5\n0.2,-0.5,\n"
CLEAN = HEADER + ROWS


def stamped(*times):
    rows = zip(times, ("1.5,1.25", "20.25,1.5", "-0.5,"), strict=True)
    return "Timestamp,pressure_kpa,flex_v\n" + "".join(f"{t},{rest}\n" for t, rest in rows)


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons and decimal points": CLEAN.replace(",", ";").replace("1.25", "1.250"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": HEADER + '0,"1,5","1,25"\n"0,1","20,25","1,5"\n"0,2","-0,5",\n',
    "aligned by spaces": "time_s  pressure_kpa flex_v\n0   1.5 1.25\n0.1 20.25 1.5\n0.2 -0.5 nan\n",
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "units in brackets": "Time [s], Pressure (kPa), FLEX (V)\n" + ROWS,
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": 'Finger 3, "new sensor, run 2\nsep=,\n\n' + CLEAN,
    "NumPy's header and a comment": "# " + CLEAN + "# done\n",
    "row of units": HEADER + "s,kPa,V\n" + ROWS,
    "header again": CLEAN.replace("0.1,", HEADER + "0.1,"),
    "trailing separators": HEADER + ROWS.replace("\n", ",\n"),
    "short row": CLEAN.replace("-0.5,", "-0.5"),
    "words for missing": CLEAN.replace("-0.5,", "−0.5,#N/A"),
    "negative in brackets": CLEAN.replace("-0.5", "(0.5)"),
    "trailing minus": CLEAN.replace("-0.5", "0.5-"),
    "pandas' index": ",time_s,pressure_kpa,flex_v\n0,0,1.5,1.25\n1,.1,20.25,1.5\n2,.2,-.5,\n",
    "infinite": CLEAN.replace("-0.5,", "-0.5,inf"),
    "spreadsheet error for a time": CLEAN.replace("0.1,", "#DIV/0!,"),
    "empty time": CLEAN.replace("0.1,", ","),
    "unknown column": 'n,time_s,pressure_kpa,flex_v\n"a,b",0,1.5,1.25\n,.1,20.25,1.5\nc,.2,-.5,\n',
    "thousands": 'time_ms,pressure_pa,flex_v\n0,"1,500",1.25\n100,"20,250",1.5\n200,-500,\n',
    "other units": "time_us,pressure_bar,flex_mv\n0,.015,1250\n1e5,.2025,1500\n2e5,-.005,\n",
    "micro sign": "Time (\u00b5s),pressure_kpa,flex_v\n0,1.5,1.25\n1e5,20.25,1.5\n2e5,-.5,\n",
    "ISO": stamped(*(f"2024-03-01T10:00:{s}+02:00" for s in ("59.7", "59.8", "59.9"))),
    "day first": stamped("01/02/24 23:59:59.9", "02/02/24 00:00:00", "02/02/24 00:00:00.1"),
    "month first": stamped("2/1/24 11:59:59.9 PM", "2/2/24 12:00:00 AM", "2/2/24 12:00:00.1 AM"),
    "clock past midnight": stamped("23:59:59.900", "00:00:00.000", "00:00:00.100"),
    "a title with a known name": "Time,10:30:00\n" + CLEAN.replace("time_s", "t"),
    "a space in each name": "Elapsed Time (s),Pressure (kPa),Flex (V)\n" + ROWS,
    "a board's clock": "millis,pressure_kpa,flex_v\n0,1.5,1.25\n100,20.25,1.5\n200,-.5,\n",
    "minutes": stamped("04:59.9", "05:00.0", "05:00.1"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_reads_as_the_clean_one(text_file, text):
    recording = read_recording(text_file(text))
    assert len(recording.channels) == 2
    np.testing.assert_allclose(recording.time, [0, 0.1, 0.2], atol=1e-9)
    np.testing.assert_allclose(recording.pressure, [1500, 20250, -500])
    np.testing.assert_allclose(recording.flex, [1.25, 1.5, np.nan])


REFUSED = {
    "the file is empty": "\n\n",
    "no rows under the header": HEADER,
    "no column flex_v; found 'time_s', 'pressure_kpa', 'bend'": CLEAN.replace("flex_v", "bend"),
    "no column pressure_kpa": CLEAN.replace("_kpa", ""),
    "found 'a', 'b'": "a;b\n1;2\n",
    "line 5: time runs backwards": CLEAN + "0.15,1,1\n",
    "line 2: no time": CLEAN.replace("0.0,", ","),
    "line 3, column 'pressure_kpa': '20.25kPa' is not a number": CLEAN.replace("20.25", "20.25kPa"),
    "line 2: 6 cells under 3 names": CLEAN.replace(".", ","),
    "'1,500' may hold a decimal comma": "time_ms\tpressure_pa\tflex_mv\n0\t1,500\t900\n",
    "'1.500' may hold a decimal point": "time_s;pressure_pa;flex_v\n0,1;1.500;1,2\n",
    "'1.200' may hold a decimal point": "time_ms;pressure_pa;flex_mv\n0;900;1.200\n",
    "'1,200' may hold a decimal comma": "time_s;pressure_pa;flex_v\n0;1500.25;1,200\n",
    "two columns are named": HEADER.replace("\n", ",Flex_V\n") + ROWS,
    "line 3: a quotation mark never closes": CLEAN.replace("0.1,", '0.1,"') + ROWS,
    "line 5 is over 1000000 characters": CLEAN + "9" * 1_000_001,
    "its header is not whole": "Frame,Time (Seconds),X,Y,Z\n0,0,1,2,3\n",
    "binary data": CLEAN + "\0\0\0\1" * 20,
    "true unit, such as time_ms": HEADER + "0,1,1\n100,1,1\n200,1,1\n",
    "rows are 1.16e-05 s apart": stamped(*(45365 + second / 86400 for second in range(3))),
    "time never advances": HEADER + "7,1,1\n7,1,2\n",
    "no column angle_2_rad": HEADER.replace("\n", ",angle_1_rad,angle_3_rad\n0,1,1,1,1\n"),
    "2 markers have an x and 1 a z": HEADER.replace(
        "\n", ",marker_0_x_m,marker_0_z_m,marker_1_x_m\n0,1,1,0,0,1\n"
    ),
}


@pytest.mark.parametrize(("message", "text"), REFUSED.items(), ids=list(REFUSED))
def test_a_bad_file_is_refused_with_its_name_and_the_cause(text_file, message, text):
    needed = ["pressure_pa", "flex_v"] if "no column flex" in message or "_kpa" in message else None
    with pytest.raises(SoftSenseError, match=r"log\.csv") as caught:
        read_recording(text_file(text), channels=needed)
    assert message in str(caught.value)


@pytest.mark.parametrize("names", ["Elapsed Time (ms)", "Sample time [ms]", "t_ms", "runtime_ms"])
@pytest.mark.parametrize("title", ["", "Start time 10 past 9\n", "Time,10:30\nRate,10\n"])
def test_a_lab_s_own_names_are_read_under_any_title(text_file, caplog, names, title):
    found = read_recording(text_file(f"{title}{names},P 1 [psi],T\n0,1,20\n100,2,21\n"))
    assert {name: list(values) for name, values in dict(found).items()} == {
        "time_s": [0, 0.1],
        "P 1 [psi]": [1, 2],
        "T": [20, 21],
    }
    assert f"took {names!r} as the time, in ms" in caplog.text


@pytest.mark.parametrize("names", ["T,a", "tip,a", "t (°C),a", "s,a", "rise time,fall time"])
def test_no_other_column_passes_for_the_time(text_file, names):
    with pytest.raises(SoftSenseError, match="no column time_s"):
        read_recording(text_file(f"{names}\n0,1\n0.1,2\n"))


@pytest.mark.parametrize("style", [(",", ".", "\n"), (";", ",", "\r\n"), ("\t", ".", "\r")])
def test_a_long_file_reads_alike_in_its_plain_and_its_odd_parts(text_file, monkeypatch, style):
    monkeypatch.setattr(csv_file, "_BATCH_CELLS", 100)
    delimiter, mark, ending = style
    rng = np.random.default_rng(0)
    table = np.where(rng.random((2000, 3)) < 0.2, np.nan, rng.normal(size=(2000, 3)))
    table[:, 1] = np.arange(2000) / 8
    cells = [["" if np.isnan(v) else repr(v) for v in row] + ["ok"] for row in table.tolist()]
    lines = [delimiter.join(row).replace(".", mark) for row in cells]
    header = delimiter.join(["a", "time_s", "b", "note"])
    oddities = ["", delimiter * 3, header, f"# 1{delimiter}2{delimiter}3{delimiter}4"]
    for index, oddity in enumerate(oddities * 2, 1):
        lines.insert(200 * index, oddity)
    text = ending.join([header, *lines, ""])
    found = read_recording(text_file(text))
    np.testing.assert_array_equal(found.table(["a", "time_s", "b"]), table)
    with pytest.raises(SoftSenseError, match="line 2010: time runs backwards"):
        read_recording(text_file(text + delimiter.join("1234")))


def test_a_bad_cell_is_named_in_a_time_column_of_any_name(text_file):
    with pytest.raises(SoftSenseError, match="line 3, column 't_ms': 'soon' is not a number"):
        read_recording(text_file("t_ms,a\n0,1\nsoon,2\n"))


def test_truth_in_other_units(text_file):
    names = "time_s,pressure_psi,flex_v,angle_2_deg,angle_1_deg,angle_deg,force_z_gf\n"
    recording = read_recording(text_file(names + "0,1,1,60,30,90,100\n"))
    assert recording.pressure == pytest.approx([6894.757])
    assert recording.angles[0] == pytest.approx([np.pi / 6, np.pi / 3])
    assert recording.force_axes == ("z",)
    assert recording.force[0] == pytest.approx([0.980665])


def test_a_clock_of_whole_seconds_is_spread_over_its_rows(text_file):
    true = 0.7 + np.arange(50) / 10
    rows = "".join(f"{int(t + 1e-9)},5,{1 + t / 10}\n" for t in true)
    np.testing.assert_allclose(read_recording(text_file(HEADER + rows)).time, true)


def test_a_doubled_row_keeps_its_time(text_file):
    rows = "".join(line * 2 for line in ROWS.splitlines(keepends=True))
    assert read_recording(text_file(HEADER + rows)).time.tolist() == [0, 0, 0.1, 0.1, 0.2, 0.2]


def test_too_many_numbers_are_refused(text_file, monkeypatch):
    monkeypatch.setattr(csv_file, "MAX_VALUES", 8)
    with pytest.raises(SoftSenseError, match="over 8 numbers"):
        read_recording(text_file(CLEAN))


LAB = "time_s,Bend (deg),load_gf,Grip (oz)\n0,90,50,1\n"


@pytest.mark.parametrize(
    ("mapping", "channel", "expected"),
    [
        ("angles: Bend (deg)", "angle_rad", np.pi / 2),
        ("angles: {name: Bend (deg), scale: -1, unit: degrees}", "angle_rad", -np.pi / 2),
        ("angles: {name: Bend (deg), scale: 0.01}", "angle_rad", 0.9),
        ("angles: {name: Bend (deg), scale: 1, unit: rad}", "angle_rad", 90),
        ("force_x: load_gf", "force_x_n", 0.4903325),
        ("force_x: {index: 2}", "force_x_n", 0.4903325),
        ("force_x: {name: Grip (oz), scale: 28.35, unit: g}", "force_x_n", 0.2780185),
    ],
)
def test_a_mapped_column_is_in_the_unit_that_it_states(text_file, mapping, channel, expected):
    found = read_recording(text_file(LAB), text_file(mapping, "map.yaml"))
    assert found[channel] == pytest.approx([expected])


@pytest.mark.parametrize(
    ("text", "mapping", "message"),
    [
        (LAB, "angles: {name: Bend (deg), unit: rad}", "is in deg, but the map says rad"),
        (LAB, "force_x: Grip (oz)", "'oz', which is no unit of force_x_n"),
        (HEADER + "s,psi,V\n" + ROWS, "", "the row of units says psi under 'pressure_kpa'"),
        ("time_s,pressure_kpa,pressure_psi\n0,1,1\n", "", "two columns are named for pressure"),
        ("time_s,time_ms,a\n0,0,1\n", "", "two columns are named for time"),
        ("300,41\n301,42\n", "", "the file has no header"),
    ],
)
def test_a_file_that_can_be_read_two_ways_is_refused(text_file, text, mapping, message):
    with pytest.raises(SoftSenseError, match=message):
        read_recording(text_file(text), text_file(mapping, "map.yaml"))


@pytest.mark.parametrize("title", ["", "Sensor test\n", "A0,A1\n"])
def test_a_map_takes_columns_by_position(text_file, title):
    mapping = text_file("{rate: 10, flex: {index: 1, scale: 0.01}}", "map.yaml")
    found = read_recording(text_file(title + "7,120\n8,130\n"), mapping, channels=["flex_v"])
    assert (found.time.tolist(), found.flex) == ([0, 0.1], pytest.approx([1.2, 1.3]))


@pytest.mark.parametrize(
    ("unit", "bits", "step"), [("ms", 32, 10), ("us", 32, 10**4), ("ms", 16, 10)]
)
def test_time_counts_on_where_a_board_s_counter_overflows(text_file, caplog, unit, bits, step):
    rows = "".join(f"{i * step % 2**bits},1\n" for i in range(-5, 5))
    found = read_recording(text_file(f"time_{unit},a\n{rows}"))
    np.testing.assert_allclose(np.diff(found.time), 0.01, atol=1e-8)
    assert "line 7: the clock's counter overflows" in caplog.text


def test_a_clock_that_is_set_midway_starts_a_new_piece(text_file):
    times = np.r_[60 + np.arange(20) / 10, 1.7e9 + np.arange(30) / 10]
    found = read_recording(text_file("time_s,a\n" + "".join(f"{t},1\n" for t in times)))
    assert [len(piece) for piece in resample(found, 10)] == [20, 30]


@pytest.mark.parametrize("lag", [0, 0.0004, -0.0004, 0.037])
def test_rows_of_one_message_each_give_the_whole_rows_samples(text_file, caplog, lag):
    time = 1 + np.arange(50) / 10
    rows = [(t, f",{t}") for t in time] + [(t + lag, f"{t + lag},") for t in time]
    text = HEADER + "".join(f"{t},{cells}\n" for t, cells in sorted(rows))
    found = read_recording(text_file(text))
    (piece,) = resample(found, 10)
    assert len(found) == 100
    np.testing.assert_allclose(piece.flex, time)
    np.testing.assert_allclose(piece["pressure_kpa"][1:], time[1:], atol=5e-4)
    assert "rows were joined" in caplog.text


def test_sparse_truth_and_sensors_that_fail_in_turn_stay_as_they_are():
    a, b, truth = np.ones((3, 60))
    a[:40], b[40:], truth[np.arange(60) % 10 > 0] = np.nan, np.nan, np.nan
    found = read_recording({"time_s": np.arange(60) / 10, "a": a, "b": b, "truth": truth})
    np.testing.assert_equal(found.table(["a", "b", "truth"]).T, [a, b, truth])


def test_a_workbook_reads_as_its_sheet_of_numbers(tmp_path, caplog):
    book = Workbook()
    book.active.append(["Notes on the run"])
    sheet = book.create_sheet("run")
    for row in (["Finger 3, new"], [], ["Time", "Pressure (kPa)", "Flex", "note"], ["", "", "V"]):
        sheet.append(row)
    for tenth, pressure, flex in ((0, 1.5, 1.25), (1, 20.25, "#N/A"), (2, -0.5, None)):
        sheet.append([datetime(2024, 3, 1, 9, 0, 0, tenth * 100_000), pressure, flex, 'a\t"b\n'])
    book.save(tmp_path / "a.xlsx")
    found = read_recording(tmp_path / "a.xlsx")
    np.testing.assert_allclose(found.time, [0, 0.1, 0.2], atol=1e-9)
    np.testing.assert_allclose(found.pressure, [1500, 20250, -500])
    np.testing.assert_allclose(found.flex, [1.25, np.nan, np.nan])
    assert "ignored the sheet 'Sheet'" in caplog.text
