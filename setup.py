"""The pip build: adds ROS 2's wheels and our compiled messages where they can work.

colcon does not run this file; it builds CMakeLists.txt directly.
"""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent

LIBRARIES = [
    'backports.zstd; python_version < "3.14"',
    "casadi",
    "charset-normalizer",
    "click",
    "h5py",
    "jinja2",
    "lz4",
    "matplotlib",
    "mcap",
    "numpy",
    "onnxruntime",
    "openpyxl",
    "platformdirs",
    "pyarrow",
    'pyarrow<26; python_version < "3.13"',  # 26 fails to import beside Jazzy's NumPy 1.26
    "pydantic>=2.7",  # a colcon install sees Ubuntu 24.04's packages, and that one is 1.10
    "pyserial",
    "python-dateutil",
    "pyyaml",
    "rich",
    "rosbags",
    "ruamel.yaml>=0.19",  # Ubuntu's has no max_depth
    "scipy>=1.15",  # Ubuntu 24.04's does not export varmats_from_mat
]
ROS_BASE = ["rclpy[fastrtps]", "geometry-msgs", "std-msgs"]
ROS_RUN = [*ROS_BASE, "diagnostic-msgs", "sensor-msgs", "std-srvs", "visualization-msgs"]
WITHOUT_WHEELS = ["control_msgs", "tf2_msgs"]  # cmake/ has the little that we use of each
# The wheels do not declare all that a build needs.
ROS_BUILD = [
    *ROS_BASE,
    "ament-cmake",
    "ament-cmake-gmock",
    "ament-cmake-gtest",
    "ament-cmake-include-directories",
    "ament-cmake-pytest",
    "ament-cmake-ros",
    "ament-package",
    "rosidl-core-generators",
    "rosidl-default-generators",
]
ROS_BUILD_BY_RELEASE = {
    "jazzy": ["fastrtps-cmake-module", "python-cmake-module"],
    "kilted": ["ament-cmake-ros-core"],
}
BUILD_TOOLS = ["catkin_pkg", "cmake", "ninja", "numpy"]


def check_python_version() -> None:
    """Name the Python to use. pip's own check comes later, and gives only a version specifier."""
    if sys.version_info >= (3, 15):
        raise SystemExit(
            f"SoftSense needs Python 3.12 to 3.14: ONNX Runtime has no build for "
            f"{platform.python_version()}. Use Python 3.14. In a clone, `python3 install.py` "
            "creates an environment with it."
        )


def ros_release() -> str | None:
    """Whose wheels to add: none where they do not exist, or a system ROS would clash with them."""
    if choice := os.environ.get("SOFTSENSE_ROS_WHEELS"):
        choices = {"0": None, "1": "jazzy"} | {name: name for name in ROS_BUILD_BY_RELEASE}
        if choice not in choices:
            raise SystemExit(f"SOFTSENSE_ROS_WHEELS: use one of {', '.join(choices)}")
        return choices[choice]
    exist = (
        sys.platform == "linux"
        and platform.machine() == "x86_64"
        and platform.libc_ver()[0] == "glibc"
    )
    clash = "ROS_DISTRO" in os.environ or Path("/opt/ros").exists()
    return "jazzy" if exist and not clash else None


def wheels(release: str, packages: list[str]) -> list[str]:
    """The names of ROS packages on PyPI."""
    return [f"ros-{release}-{package}" for package in packages]


class BuildMessages(build_ext):
    """Generates the message packages with the CMake files that colcon uses."""

    def run(self) -> None:
        prefix = Path(self.build_temp).resolve() / "install"
        # Its cache names an earlier build's tools.
        shutil.rmtree(self.build_temp, ignore_errors=True)
        self._cmake(ROOT, prefix)
        for package in WITHOUT_WHEELS:
            self._cmake(ROOT / "cmake" / package, prefix)

        ours = (ROOT if self.editable_mode else Path(self.build_lib)) / "softsense_ros"
        generated = next(prefix.glob("lib/python*/site-packages"))
        (generated / "softsense_ros/__init__.py").unlink()
        leftovers = shutil.ignore_patterns("*.c", "__pycache__")
        shutil.copytree(generated / "softsense_ros", ours, ignore=leftovers, dirs_exist_ok=True)

        # Type support is loaded by name, from the library path that the wheels set: <prefix>/lib.
        others = list(prefix.glob("lib/*.so"))
        for package in WITHOUT_WHEELS:
            others += generated.glob(f"{package}/**/*.[ps][yo]")
        self.distribution.data_files += [
            (str(path.parent.relative_to(prefix)), [str(path)]) for path in others
        ]

    def _cmake(self, source: Path, prefix: Path) -> None:
        tools = str(Path(find_spec("ament_package").origin).parents[4])
        environment = os.environ | {"AMENT_PREFIX_PATH": tools, "CMAKE_PREFIX_PATH": tools}
        build = prefix.with_name(f"build_{source.name}")
        settings = {
            "BUILD_TESTING": "OFF",
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_INSTALL_PREFIX": prefix,
            "CMAKE_PROJECT_INCLUDE": ROOT / "cmake/ros_wheels.cmake",
            "MESSAGES_ONLY": "ON",
            "Python3_EXECUTABLE": sys.executable,
            "Python3_INCLUDE_DIR": sysconfig.get_path("include"),
        }
        defines = [f"-D{name}={value}" for name, value in settings.items()]
        for arguments in (
            ["-S", source, "-B", build, "-GNinja", "-Wno-dev", *defines],
            ["--build", build, "--target", "install"],
        ):
            subprocess.run(["cmake", *arguments], env=environment, check=True)

    def get_outputs(self) -> list[str]:
        return []

    def get_output_mapping(self) -> dict[str, str]:
        return {}


class BuildWithShare(build_py):
    """Copies the folders that ROS wants at the top level into the package, as its data."""

    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            share = Path(self.build_lib) / "softsense_ros/share"
            shutil.rmtree(share, ignore_errors=True)
            for folder in ("config", "msg"):
                shutil.copytree(ROOT / folder, share / folder)


class WithData(Distribution):
    """Has data files in an editable install too, where setuptools asks by another name."""

    has_data = Distribution.has_data_files


def shared_files() -> list[tuple[str, list[str]]]:
    """What colcon installs under share/, for the same place in a pip install."""
    return [
        ("share/ament_index/resource_index/packages", ["resource/softsense_ros"]),
        ("share/softsense_ros", ["package.xml"]),
        *(
            (f"share/softsense_ros/{folder}", sorted(map(str, Path(folder).glob("*.*"))))
            for folder in ("config", "launch", "msg", "srv")
        ),
    ]


check_python_version()
if release := ros_release():
    setup(
        install_requires=LIBRARIES + wheels(release, ROS_RUN),
        setup_requires=BUILD_TOOLS + wheels(release, ROS_BUILD + ROS_BUILD_BY_RELEASE[release]),
        data_files=shared_files(),
        ext_modules=[Extension("softsense_ros.messages", sources=[])],
        cmdclass={"build_ext": BuildMessages, "build_py": BuildWithShare},
        distclass=WithData,
    )
else:
    setup(
        install_requires=LIBRARIES, data_files=shared_files(), cmdclass={"build_py": BuildWithShare}
    )
