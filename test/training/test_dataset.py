import numpy as np
import pytest

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.recordings.recording import finger_recording
from softsense_ros.simulation.scenarios import simulate
from softsense_ros.training.batches import Windows
from softsense_ros.training.channels import describe_channels
from softsense_ros.training.dataset import joined, prepare
from softsense_ros.training.options import TrainingOptions

DEFAULTS = TrainingOptions()


def finger(seconds=300, rate=10.0, segments=3, contact=(0.5, 1.0), source="a.csv"):
    """A finger whose angle follows pressure, with a force during one share of the time."""
    time = np.arange(round(seconds * rate)) / rate
    bend = 1 + np.sin(time)
    touching = (time >= contact[0] * seconds) & (time < contact[1] * seconds)
    return finger_recording(
        time,
        2e4 * bend,
        1.2 + 0.4 * bend,
        angles=np.outer(bend, np.full(segments, 1 / segments)),
        force=np.outer(touching * (0.1 + 0.1 * bend), [1, -0.5]),
        force_axes=("x", "z"),
        contact_position=np.full(len(time), 0.08),
        source=source,
    )


def times(pieces):
    return joined(pieces, lambda piece: piece.time)


@pytest.mark.parametrize("contact", [(0.0, 0.1), (0.5, 1.0), (0.3, 0.45), (0.1, 1.0)])
def test_held_out_time_is_whole_blocks_of_both_kinds(contact):
    recording = finger(contact=contact)
    data = prepare([recording], DEFAULTS)
    np.testing.assert_allclose(np.sort(times(data.train + data.validation)), recording.time)
    assert 0.1 <= len(times(data.validation)) / len(recording) <= 0.25
    for pieces in (data.train, data.validation):
        assert all(len(p) >= 150 and np.allclose(np.diff(p.time), 0.1) for p in pieces)
        touching = joined(pieces, lambda piece: piece.force)[:, 0] > 0
        assert touching.any()
        assert not touching.all()


def test_every_file_is_validated_on():
    data = prepare([finger(source="x/a.csv"), finger(100, source="x/b.csv")], DEFAULTS)
    assert {piece.source for piece in data.validation} == {"x/a.csv", "x/b.csv"}
    assert data.manifest.trained_on == ("a.csv", "b.csv")


def test_the_manifest_describes_the_recordings():
    recording = finger()
    manifest = prepare([recording], DEFAULTS).manifest
    assert (manifest.segments, manifest.force_axes, manifest.segment_lengths) == (3, ("x", "z"), ())
    assert (manifest.flex.low, manifest.flex.high) == pytest.approx((1.2, 2.0), abs=1e-3)
    assert manifest.angle.std == pytest.approx(0.5**0.5, rel=0.02)


def test_jitter_is_the_white_noise_on_a_smooth_signal():
    noise = np.random.default_rng(0).normal(0, 0.02, 20_000)
    signal = np.sin(np.arange(20_000) / 50) + noise
    (channel,) = describe_channels(["flex_v"], 0, signal[:, None], signal, 10.0)
    assert channel.jitter == pytest.approx(0.02, rel=0.05)


def test_many_short_files_are_held_out_whole():
    data = prepare([finger(8, source=f"{index}.csv") for index in range(20)], DEFAULTS)
    seen, unseen = ({piece.source for piece in part} for part in (data.train, data.validation))
    assert (len(seen), len(unseen), seen & unseen) == (17, 3, set())


def test_one_true_angle_a_second_is_enough():
    whole = finger(1200)
    angles = np.where(np.arange(len(whole))[:, None] % 10, np.nan, whole.angles)
    data = prepare([whole.with_finger(angles=angles)], DEFAULTS)
    assert np.isfinite(joined(data.validation, lambda piece: piece.angle)).sum() > 150


@pytest.mark.parametrize(
    ("rates", "asked", "expected"),
    [([25], None, 25), ([4], None, 4), ([40, 20], None, 20), ([120], None, 40), ([50], 10, 10)],
)
def test_the_rate_comes_from_the_data(rates, asked, expected):
    data = prepare([finger(rate=rate) for rate in rates], TrainingOptions(rate=asked))
    assert data.manifest.sample_rate == pytest.approx(expected)
    assert all(np.allclose(np.diff(piece.time), 1 / expected) for piece in data.train)


def test_a_resultant_state_sums_the_angles_of_any_files():
    data = prepare([finger(segments=3), finger(segments=1)], TrainingOptions(state="resultant"))
    assert data.manifest.segments == 1
    for piece in data.train:
        np.testing.assert_allclose(piece.angles[:, 0], 1 + np.sin(piece.time), atol=1e-6)


def test_a_force_that_never_changes_is_not_learned():
    data = prepare([finger(contact=(0, 0))], DEFAULTS)
    assert data.manifest.force_axes == ()
    assert all(piece.force is None and piece.contact_position is None for piece in data.train)
    one_axis = finger()
    one_axis["force_x_n"][:] = 0
    assert prepare([one_axis], DEFAULTS).manifest.force_axes == ("z",)


def test_contact_position_counts_only_in_contact():
    for piece in prepare([finger()], DEFAULTS).train:
        assert (np.isfinite(piece.contact_position) == (piece.time >= 150)).all()


def test_long_gaps_cut_and_short_ones_stay():
    recording = finger()
    recording.pressure[100:103] = recording.flex[200:205] = np.nan
    for name in recording.channels:
        if name.startswith(("angle", "marker")):
            recording[name][300:340] = np.nan
    recording.flex[1000:1030] = np.nan
    data = prepare([recording[(recording.time < 200) | (recording.time > 260)]], DEFAULTS)
    pieces = data.train + data.validation
    assert all(np.allclose(np.diff(piece.time), 0.1) for piece in pieces)
    assert not ((times(pieces) > 99.95) & (times(pieces) < 102.95)).any()
    np.testing.assert_allclose(data.train[0].pressure[100:103], recording.pressure[99])
    assert np.isnan(data.train[0].flex[200:205]).all()
    assert np.isnan(data.train[0].angles[300:340]).all()


def changed(**columns):
    recording = finger(source="b.csv")
    filled = {k: np.zeros_like(getattr(recording, k)) + v for k, v in columns.items()}
    return recording.with_finger(**filled)


@pytest.mark.parametrize(
    ("recordings", "message"),
    [
        ([finger(20)], "a.csv: too little data: 200 complete samples"),
        ([finger(1)], "too little data"),
        ([finger(0.1)], "too little data"),
        ([finger().with_finger(angles=None)], "a.csv: no true shape"),
        ([finger(), changed(angles=np.nan)], "b.csv: no true shape"),
        ([finger(), changed(flex=1.3)], "b.csv: flex_v is constant"),
        ([changed(pressure=1e4)], "b.csv: pressure_pa is constant"),
        ([changed(pressure=np.nan)], "b.csv: pressure_pa is empty"),
        ([changed(angles=0.1)], "angle_rad is constant"),
        ([changed(flex=np.random.default_rng(0).normal(size=3000))], "flex does not follow"),
        ([finger(), finger(segments=4, source="b.csv")], "b.csv: has 4 angles, but a.csv has 3"),
        (
            [finger(), changed().with_finger(force=None, force_axes=())],
            "b.csv: no column force_x_n",
        ),
    ],
)
def test_unfit_recordings_are_refused(recordings, message):
    with pytest.raises(SoftSenseError, match=message):
        prepare(recordings, DEFAULTS)


def test_windows_reach_every_row_and_never_span_two_tables():
    tables = [np.arange(50.0)[:, None], np.arange(100.0, 130)[:, None], np.full((3, 1), -1.0)]
    batch = Windows(tables, 20, np.random.default_rng(0)).draw(500)
    assert batch.shape == (500, 20, 1)
    assert (np.diff(batch, axis=1) == 1).all()
    assert set(batch.flat) == {*range(50), *range(100, 130)}
    assert Windows(tables, 1000, np.random.default_rng(0)).length == 30


@pytest.mark.parametrize("pattern", ["P? [psi]", "p[12]*", "P*"])
def test_a_glob_may_hold_the_brackets_of_a_unit(pattern):
    finger = simulate(120)
    columns = {"P1 [psi]": finger.pressure, "P2 [psi]": finger.flex, "bend": finger.angle}
    options = TrainingOptions(inputs=pattern, outputs="bend")
    data = prepare([finger.without(finger.channels).with_channels(columns)], options)
    assert list(data.manifest.inputs) == ["P1 [psi]", "P2 [psi]"]


ARM = TrainingOptions(inputs="pressure_pa", sensors="flex_v,second_v", outputs="height_m,load_n")


def arm(**changes):
    """Its height is 0 at full bend."""
    bent = simulate(200, "free")
    columns = {"second_v": 2 * bent.flex, "height_m": bent.angle.max() - bent.angle}
    return bent.with_channels(columns | {"load_n": bent.pressure / 1e4} | changes)


def test_a_sensor_rests_where_the_inputs_do_whatever_the_outputs():
    recording = arm()
    flex = prepare([recording], ARM).manifest.flex
    assert flex.rest == pytest.approx(recording.flex[:10].mean(), abs=0.05 * flex.span)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"second_v": np.full(2000, np.nan)}, "second_v is empty"),
        ({"load_n": np.r_[np.arange(200.0), np.full(1800, np.nan)]}, "load_n is known only in"),
    ],
)
def test_a_channel_that_cannot_be_learned_or_scored_is_refused(changes, message):
    with pytest.raises(SoftSenseError, match=message):
        prepare([arm(**changes)], ARM)
