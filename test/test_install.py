"""install.py's choice of a Python, and the files that must agree on the supported versions."""

import platform
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[1]
INSTALL = SimpleNamespace(**runpy.run_path(str(ROOT / "install.py")))


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_supported_versions_match_the_project_files():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    candidates = [f"3.{minor}" for minor in range(30, 0, -1)]
    expected = list(SpecifierSet(project["requires-python"]).filter(candidates))
    assert expected == INSTALL.SUPPORTED_VERSIONS
    assert (ROOT / ".python-version").read_text().strip() == expected[0]


def test_a_python_that_is_too_new_is_replaced_by_a_working_one_from_path(tmp_path, monkeypatch):
    preferred, fallback = INSTALL.SUPPORTED_VERSIONS[:2]
    write_script(tmp_path / f"python{preferred}", "exit 127")  # the shim of an inactive version
    write_script(tmp_path / f"python{fallback}", f'exec "{sys.executable}" "$@"')
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(write_script(tmp_path / "python3", "echo 3.99")))
    INSTALL.create_venv(tmp_path / "venv")
    version = subprocess.check_output([tmp_path / "venv/bin/python", "--version"], text=True)
    assert version.split() == ["Python", platform.python_version()]


def test_an_existing_environment_with_an_unsupported_python_is_rejected(tmp_path):
    python = write_script(tmp_path / "bin/python", "echo 3.11")
    (tmp_path / "pyvenv.cfg").touch()
    command = [sys.executable, ROOT / "install.py", "--venv", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "has no Python 3.12 to 3.14; delete it" in result.stderr
    assert python.exists()


def test_setup_names_the_python_to_use_when_its_own_is_too_new(monkeypatch):
    pytest.importorskip("setuptools.command.build_ext")
    preferred = INSTALL.SUPPORTED_VERSIONS[0]
    monkeypatch.setattr(sys, "version_info", (3, int(preferred.split(".")[1]) + 1, 0))
    with pytest.raises(SystemExit, match=f"Use Python {preferred}"):
        runpy.run_path(str(ROOT / "setup.py"))
