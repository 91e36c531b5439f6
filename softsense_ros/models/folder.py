"""Reading and writing a model folder."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, Self, get_args

import yaml

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.files import staged
from softsense_ros.core.settings import Settings, read_yaml, validate
from softsense_ros.models.manifest import FORMAT_3_FIELDS, FORMAT_VERSION, Manifest, MethodName
from softsense_ros.models.migration import from_format_1
from softsense_ros.models.summary import summary

MANIFEST = "manifest.yaml"
MAX_MANIFEST_BYTES = 1_000_000
MAX_NETWORK_BYTES = 64_000_000
BUNDLED = Path(__file__).resolve().parent / "bundled"  # colcon may install links to these files
"""Holds a folder for each of the models that were trained on the simulator."""


@dataclass(frozen=True, repr=False)
class Model:
    """A manifest, and the ONNX bytes of each network by file name."""

    manifest: Manifest
    networks: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    source: str = "model"
    """What messages call it."""

    def __str__(self) -> str:
        return summary(self.manifest)

    def __repr__(self) -> str:
        names = ", ".join(self.manifest.outputs)
        return f"<{self.manifest.method} model of {names}>"

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model to a folder, in place of an earlier model there."""
        write_model(self, Path(folder))

    def changed(self, **fields: Any) -> Self:
        """A copy with other values of some of the manifest's fields."""
        return replace(self, manifest=self.manifest.changed(**fields))

    def method_settings[SettingsT: Settings](self, kind: type[SettingsT]) -> SettingsT:
        """The method's own part of the manifest."""
        return validate(kind, self.manifest.filter, f"{self.source}/{MANIFEST}: filter")

    def misfit(self, cause: str) -> SoftSenseError:
        """The error for method settings that do not fit the rest of the manifest."""
        return SoftSenseError(
            f"{self.source}/{MANIFEST}: filter: {cause}; restore or retrain the model"
        )

    @property
    def fingerprint(self) -> str:
        """Equal for two copies of one model, and for no others."""
        # Stored sensor memories name their model by this, so it must not vary between releases.
        manifest, added = self.manifest, {*FORMAT_3_FIELDS}
        digest = sha256(manifest.model_dump_json(exclude={"files", *added}).encode())
        if manifest.format_version >= 3:
            digest.update(manifest.model_dump_json(include=added - {"health"}).encode())
        for name in sorted(self.networks):
            digest.update(self.networks[name])
        return digest.hexdigest()


def locate_model(name: Path, home: Path = Path()) -> Path:
    """The folder that `name` means, starting at `home`.

    A bare name, such as "joint", means the bundled model unless there is such a folder.
    """
    folder = home / os.path.expanduser(name)
    bundled = str(name) in get_args(MethodName) and (BUNDLED / name).exists()
    return BUNDLED / name if bundled and not folder.exists() else folder


def loaded_model(model: Model | str | os.PathLike[str]) -> Model:
    """The model itself, or the one in a folder."""
    if not isinstance(model, Model | str | os.PathLike):
        raise SoftSenseError(
            f"this {type(model).__name__} is no model; give what `train` returned, or its folder"
        )
    return model if isinstance(model, Model) else read_model(Path(model))


def read_model(folder: Path) -> Model:
    """Read the model that `locate_model` finds, and check that its files are the ones written."""
    folder = locate_model(folder)
    path = folder / MANIFEST
    if not path.is_file():
        names = ", ".join(sorted(model.name for model in BUNDLED.iterdir()))
        raise SoftSenseError(
            f"{folder}: no {MANIFEST} here; give a folder from `softsense train`, or one of {names}"
        )
    _check_contained(path)
    values = read_yaml(path, MAX_MANIFEST_BYTES)
    version = values.get("format_version") if isinstance(values, dict) else None
    if not isinstance(version, int) or version < 1:
        raise SoftSenseError(f"{path}: no format_version, so it is damaged; restore or retrain it")
    if version > FORMAT_VERSION:
        raise SoftSenseError(
            f"{path}: format version {version} is newer than {FORMAT_VERSION}; upgrade SoftSense"
        )
    manifest = validate(Manifest, _upgraded(values, path) if version == 1 else values, path)
    networks = {name: _read_network(folder / name, sha) for name, sha in manifest.files.items()}
    return Model(manifest, networks, str(folder))


def _upgraded(values: dict[str, Any], path: Path) -> dict[str, Any]:
    try:
        return from_format_1(values)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise SoftSenseError(
            f"{path}: it is damaged ({type(error).__name__}: {error}); restore or retrain the model"
        ) from None


def _check_contained(path: Path) -> None:
    if not path.resolve().is_relative_to(path.parent.resolve()):
        raise SoftSenseError(
            f"{path}: this is a link to a file outside the model's directory; "
            "replace it with the file, as `cp -rL` does"
        )


def _read_network(path: Path, digest: str) -> bytes:
    if not path.is_file():
        raise SoftSenseError(f"{path}: this network is missing; restore or retrain the model")
    _check_contained(path)
    with path.open("rb") as file:
        network = file.read(MAX_NETWORK_BYTES)
    if sha256(network).hexdigest() != digest:
        raise SoftSenseError(
            f"{path}: damaged or swapped (its checksum differs from the manifest's); "
            "restore or retrain the model"
        )
    return network


def check_destination(folder: Path) -> None:
    """Refuse a destination where writing a model would fail, or destroy something else."""
    parent = next(filter(Path.exists, folder.resolve().parents), folder)
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise SoftSenseError(f"{folder}: cannot write in {parent}; choose another folder")
    if folder.exists() and not folder.is_dir():
        raise SoftSenseError(f"{folder}: this is a file; give a folder for the model")
    found = {path.name for path in folder.iterdir()} if folder.exists() else set()
    if not found:
        return
    values = read_yaml(folder / MANIFEST, MAX_MANIFEST_BYTES) if MANIFEST in found else None
    if isinstance(values, dict) and "format_version" in values:
        files = values.get("files")
        found -= {MANIFEST, *(files if isinstance(files, dict) else ())}
    if found:
        raise SoftSenseError(
            f"{folder}: holds {min(found)}, which is not part of a model; choose another folder"
        )


def write_model(model: Model, folder: Path) -> None:
    """Write a model, replacing an earlier one only once the new one is whole."""
    check_destination(folder)
    digests = {name: sha256(network).hexdigest() for name, network in model.networks.items()}
    values = model.manifest.model_copy(update={"files": digests}).dump()
    with staged(folder) as draft:
        draft.mkdir()
        for name, network in model.networks.items():
            (draft / name).write_bytes(network)
        text = yaml.safe_dump(values, sort_keys=False, default_flow_style=None)
        (draft / MANIFEST).write_text(text, encoding="utf-8")
