"""Writing an output whole or not at all."""

import errno
import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import time
from typing import IO

from softsense_ros.core.errors import SoftSenseError

_LEFTOVER_AGE = 3600  # s; a younger draft may belong to a program that still runs


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or directory at, and copy it onto `target` on success.

    The draft is in the system's temporary directory, so a killed program leaves nothing beside
    `target`. A directory replaces an existing one, so the caller checks first that it is ours.
    """
    with _writing(target) as path, TemporaryDirectory(prefix="softsense-") as scratch:
        if not os.access(path.parent, os.W_OK):  # fail before the work, and not after it
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        draft = Path(scratch) / path.name
        yield draft
        if draft.is_dir():
            with _staged_beside(path) as copy:
                shutil.copytree(draft, copy)
        else:
            copy_file(draft, path)


def copy_file(source: Path, target: Path) -> None:
    """Copy a file whole or not at all."""
    with source.open("rb") as original, staged_file(target) as copy:
        shutil.copyfileobj(original, copy)


@contextmanager
def _staged_beside(target: Path) -> Iterator[Path]:
    """Yield a path on the file system of `target`, and rename it to `target` on success."""
    prefix = f".{target.name[:100]}.softsense-"
    with TemporaryDirectory(prefix=prefix, dir=target.parent) as scratch:
        draft = Path(scratch) / target.name
        yield draft
        if draft.is_dir() and target.is_dir():
            _swap_folder(draft, target)
        else:
            os.replace(draft, target)
    for leftover in target.parent.glob(f"{glob.escape(prefix)}*"):
        with suppress(OSError):
            if time() - leftover.stat().st_mtime > _LEFTOVER_AGE:
                shutil.rmtree(leftover)


@contextmanager
def staged_file(target: Path) -> Iterator[IO[bytes]]:
    """Yield a file to write, and make it `target` on success.

    The file has no name until it is whole, so a program that is killed leaves nothing behind.
    """
    with _writing(target) as place:
        try:
            nameless = os.open(place.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
        except (OSError, AttributeError):  # NFS, FAT and macOS have no nameless files
            nameless = None
        if nameless is None:
            with _staged_beside(place) as draft, draft.open("w+b") as file:
                yield file
            return
        with open(nameless, "w+b") as file:
            yield file
            file.flush()
            # Any `src_dir_fd` makes Python call linkat, which alone follows the link in /proc.
            link = partial(os.link, f"/proc/self/fd/{nameless}", src_dir_fd=nameless)
            try:
                link(place)
            except FileExistsError:
                with _staged_beside(place) as draft:
                    link(draft)


@contextmanager
def _writing(target: Path) -> Iterator[Path]:
    """Yield the real place of `target`, in a folder that exists, and name it in any error."""
    target = Path(os.path.expanduser(target))
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise SoftSenseError(f"{target}: this is a device or a pipe; give a file's name")
    target = target.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield target
    except OSError as error:
        raise SoftSenseError(f"{target}: cannot write it: {error.strerror or error}") from error


def _swap_folder(draft: Path, target: Path) -> None:
    previous = draft.with_name(f"{draft.name}.previous")
    try:
        target.rename(previous)
        draft.rename(target)
    finally:
        if not target.exists():
            previous.rename(target)
