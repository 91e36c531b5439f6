from dataclasses import replace

import pytest

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.models.folder import BUNDLED, MANIFEST, read_model, write_model


@pytest.fixture
def model():
    return read_model(BUNDLED / "joint")


def test_a_written_model_reads_back_the_same_and_replaces_an_older_one(model, tmp_path):
    write_model(replace(model, networks={"older.onnx": b"older"}), tmp_path / "model")
    write_model(model, tmp_path / "model")
    assert replace(read_model(tmp_path / "model"), source=model.source) == model
    assert {path.name for path in (tmp_path / "model").iterdir()} == {MANIFEST, *model.networks}


@pytest.mark.parametrize("holds_a_model", [False, True])
def test_a_folder_with_other_files_is_never_replaced(model, tmp_path, holds_a_model):
    if holds_a_model:
        write_model(model, tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(SoftSenseError, match=r"holds notes\.txt"):
        write_model(model, tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("angle_8_rad,", "", "segment_lengths needs 8 values"),
        ("leverage: [", "leverage: [1, ", "one value for each input and sensor"),
        ("witness: flex_v", "witness: flux_v", "a witness must be one of"),
        ("flex_gain: 1.0", "flex_gain: 0", "flex_gain cannot be 0"),
        ("format_version: 3", "", "no format_version"),
    ],
)
def test_an_edited_manifest_is_refused_with_the_cause(model, tmp_path, old, new, cause):
    write_model(model, tmp_path)
    path = tmp_path / MANIFEST
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(SoftSenseError, match=cause):
        read_model(tmp_path)


@pytest.mark.parametrize("name", [MANIFEST, "readout.onnx"])
def test_a_link_out_of_the_model_s_directory_is_not_followed(model, tmp_path, name):
    write_model(model, directory := tmp_path / "model")
    (tmp_path / "latest").symlink_to(directory)
    assert read_model(tmp_path / "latest").fingerprint == model.fingerprint
    (directory / name).symlink_to((directory / name).rename(tmp_path / name))
    with pytest.raises(SoftSenseError, match="outside the model's directory"):
        read_model(directory)
