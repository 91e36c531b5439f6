"""Other tools' tracks keep their times and scores under any usual name, or are rejected."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.tracks.shape import read_shape
from softsense_ros.recordings.video_map import VideoMap

RATE = 25
FRAMES = np.r_[0:40, 60:100]  # 20 frames are skipped
ANGLES = np.sin(FRAMES / 30) ** 2
POINTS = {"base": 0 * ANGLES + 0j, "middle": 0 * ANGLES + 50j}
POINTS["tip"] = 50j + 50j * np.exp(-1j * ANGLES)


def create_table(leading_columns, pattern="{point}_{axis}"):
    coordinates = {
        pattern.format(point=point, axis=axis, index=index): values
        for index, (point, positions) in enumerate(POINTS.items())
        for axis, values in (("x", positions.real), ("y", positions.imag))
    }
    return pd.DataFrame(leading_columns | coordinates)


@pytest.fixture
def read(tmp_path):
    def read_tracks(table, **settings):
        table.to_csv(tmp_path / "tracks.csv", index=False)
        return read_shape(tmp_path / "tracks.csv", VideoMap(**settings))

    return read_tracks


def assert_shape(shape, angles=ANGLES):
    assert shape.time - shape.time[0] == pytest.approx(FRAMES / RATE, abs=1e-6)
    assert shape.angle == pytest.approx(angles, abs=0.005, nan_ok=True)


@pytest.mark.parametrize("rate", [None, RATE])
@pytest.mark.parametrize(
    ("name", "per_second"),
    [("time_s", 1), ("t", 1), ("time_ms", 1e3), ("Time (ms)", 1e3), ("timestamp_us", 1e6)],
)
def test_a_time_column_is_read_in_its_unit_and_keeps_skipped_frames(read, name, per_second, rate):
    assert_shape(read(create_table({name: FRAMES / RATE * per_second}), rate=rate))


def test_date_times_are_a_time_column(read):
    stamps = pd.Timestamp("2026-03-14 10:00") + pd.to_timedelta(FRAMES * 40, "ms")
    assert_shape(read(create_table({"timestamp": stamps})))


@pytest.mark.parametrize("name", ["frame", "Frame #", "frame_number", "FrameID", "fnum"])
def test_frame_numbers_keep_skipped_frames(read, name):
    assert_shape(read(create_table({name: FRAMES + 7}), rate=RATE))


@pytest.mark.parametrize("per_frame", [1, 40, 40_000])
def test_a_time_without_a_unit_is_not_guessed(read, per_frame):
    table = create_table({"Time": FRAMES * per_frame})
    with pytest.raises(SoftSenseError, match="'Time' states no unit"):
        read(table)
    assert_shape(read(table, rate=RATE))


@pytest.mark.parametrize("name", ["Zeit", "pts", ""])
def test_rows_are_not_counted_as_frames_if_an_unknown_column_jumps(read, name):
    with pytest.raises(SoftSenseError, match=r"line 42: .* jumps"):
        read(create_table({name: FRAMES * 512}), rate=RATE)
    shape = read(create_table({name: np.arange(80)}), rate=RATE)
    assert shape.time == pytest.approx(np.arange(80) / RATE)


def test_rate_keeps_the_gaps_in_the_output_of_track(read):
    assert_shape(read(pd.DataFrame({"time_s": FRAMES / 5, "angle_rad": ANGLES}), rate=RATE))


@pytest.mark.parametrize(
    "pattern",
    [
        "{point}.{axis}",
        "{axis}_{point}",
        "{axis}{index}",
        "{point} {axis} (mm)",
        "P{index}/0/{axis}",
    ],
)
def test_coordinates_are_found_under_usual_names(read, pattern):
    assert_shape(read(create_table({"frame": FRAMES}, pattern), rate=RATE))


@pytest.mark.parametrize(
    "name", ["tip_likelihood", "tip.Confidence", "tip_conf", "tip_visibility", "score_tip", "valid"]
)
def test_a_point_with_a_low_score_is_missing(read, name):
    table = create_table({"frame": FRAMES}).assign(**{name: np.where(FRAMES == 30, 0.02, 0.95)})
    assert_shape(read(table, rate=RATE), np.where(FRAMES == 30, np.nan, ANGLES))


def test_a_score_in_percent_needs_its_own_threshold(read):
    table = create_table({"frame": FRAMES}).assign(tip_score=np.where(FRAMES == 30, 2, 95))
    with pytest.raises(SoftSenseError, match="'tip_score' reaches 95"):
        read(table, rate=RATE)
    assert_shape(read(table, rate=RATE, min_likelihood=60), np.where(FRAMES == 30, np.nan, ANGLES))


def test_an_unused_column_is_reported(read, caplog):
    assert_shape(read(create_table({"frame": FRAMES}).assign(tip_quality=3), rate=RATE))
    assert "ignored the column 'tip_quality'" in caplog.text


def test_mixed_units_and_a_reversed_order_are_rejected(read):
    table = create_table({"frame": FRAMES}, "{point}_{axis}_mm")
    with pytest.raises(SoftSenseError, match="in one unit"):
        read(table.rename(columns={"tip_x_mm": "tip_x_cm"}), rate=RATE)
    with pytest.raises(SoftSenseError, match="their order is reversed"):
        read(table, rate=RATE, points=("tip", "middle", "base"))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.xlsx", lambda table, path: table.to_excel(path, index=False)),
        ("a.parquet", lambda table, path: table.to_parquet(path)),
        ("a.npz", lambda table, path: np.savez(path, **table)),
        ("a.mat", lambda table, path: savemat(path, table.to_dict("list"))),
        ("a.txt", lambda table, path: table.to_csv(path, sep="\t", encoding="utf-16")),
    ],
)
def test_tracks_are_read_from_every_table_format(tmp_path, name, write):
    write(create_table({"time_ms": FRAMES * 40.0}), tmp_path / name)
    assert_shape(read_shape(tmp_path / name, VideoMap()))


def test_an_unsupported_table_format_is_named(tmp_path):
    create_table({"frame": FRAMES}).to_json(tmp_path / "a.json")
    with pytest.raises(SoftSenseError, match="its format is JSON"):
        read_shape(tmp_path / "a.json", VideoMap())


def test_photos_need_a_rate_to_be_merged(tmp_path):
    with pytest.raises(SoftSenseError, match="photos have no timestamps"):
        read_shape(tmp_path, VideoMap(dots="1,1;1,9"))
