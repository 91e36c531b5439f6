"""Creates a virtual environment with a supported Python, and installs this clone into it.

Any Python 3.9 or newer can run this script, also one that SoftSense does not support.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent
SUPPORTED_VERSIONS = ["3.14", "3.13", "3.12"]  # in order of preference


def get_interpreter(venv: Path) -> Path:
    """The path of the Python in `venv`."""
    return venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def is_supported(*command: "str | Path") -> bool:
    """Whether `command` starts a supported Python. A version manager's shim may start none."""
    script = "import sys; print(*sys.version_info[:2], sep='.')"
    try:
        result = subprocess.run([*command, "-c", script], capture_output=True, text=True)
    except OSError:
        return False
    return result.stdout.strip() in SUPPORTED_VERSIONS


def create_venv(venv: Path) -> None:
    """Use this Python if it is supported, else one from PATH, else one that uv downloads."""
    commands = [[sys.executable]]
    for version in SUPPORTED_VERSIONS:
        commands.append(["py", f"-{version}"] if os.name == "nt" else [f"python{version}"])
    for command in commands:
        if is_supported(*command):
            subprocess.run([*command, "-m", "venv", venv], check=True)
            return
    version = SUPPORTED_VERSIONS[0]
    print(f"No supported Python is on PATH, so uv will download Python {version}.", flush=True)
    with TemporaryDirectory() as directory:
        python = get_interpreter(Path(directory))
        subprocess.run([sys.executable, "-m", "venv", directory], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "uv"], check=True)
        if subprocess.run([python, "-m", "uv", "venv", "--seed", "-p", version, venv]).returncode:
            sys.exit(f"Error: install Python {version}, and run this command again.")


def main() -> None:
    """Reuse the environment if it exists, so that a later run only adds extras."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extras", nargs="*", help="any of train, camera, test and lint")
    parser.add_argument("--venv", type=Path, default=ROOT / ".venv", help="default: .venv")
    arguments = parser.parse_args()
    venv, python = arguments.venv, get_interpreter(arguments.venv)
    if not (venv / "pyvenv.cfg").exists():
        create_venv(venv)
    elif not is_supported(python):
        versions = f"{SUPPORTED_VERSIONS[-1]} to {SUPPORTED_VERSIONS[0]}"
        sys.exit(f"Error: {venv} has no Python {versions}; delete it, and run this command again.")
    requirement = f".[{','.join(arguments.extras)}]" if arguments.extras else "."
    command = [str(python.absolute()), "-m", "pip", "install", "--editable", requirement]
    subprocess.run(command, cwd=ROOT, check=True)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)  # the command has printed the cause
