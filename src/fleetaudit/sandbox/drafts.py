"""Writable copies of folders that must not change."""

import atexit
import os
import shutil
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from fleetaudit.sandbox import confine
from fleetaudit.sandbox.job import Writable
from fleetaudit.sandbox.work_tree import LONG_AGO, write_inside


@dataclass
class Draft:
    """One run's own files. All of it is thrown away afterwards."""

    scratch: Path
    tree: Writable
    root: Path  # where the run sees the tree
    writable: dict[Path, Writable] = field(default_factory=dict)

    @property
    def out(self) -> Path:
        """Where the run's reports and marks are found afterwards."""
        return self.scratch / "out"

    @cached_property
    def marks(self) -> Path:
        """Where the run sees the file that its probes write to."""
        self.out.mkdir()
        (self.out / "marks").touch()
        return self.add("out", Writable(self.out)) / "marks"

    def write(self, path: str, data: bytes, *, old: bool = False) -> Path:
        target = write_inside(self.tree.folder, path, data)
        if old:
            os.utime(target, (LONG_AGO, LONG_AGO))
        return target

    def add(self, name: str, writable: Writable) -> Path:
        """Give the run another folder to write in, and say where it will see that."""
        self.writable[seen := confine.place(writable.folder, Path("/fleetaudit", name))] = writable
        return seen

    def relative(self, text: str) -> str:
        return text.replace(f"file://{self.root}/", "").replace(f"{self.root}/", "")


def folder_for_copies() -> TemporaryDirectory[str]:
    """Removed again at exit: a signal may cut its removal short, or a thread still be copying."""
    folder = TemporaryDirectory(prefix="fleetaudit-", ignore_cleanup_errors=True)
    atexit.register(folder.cleanup)
    return folder


def draft_of(base: Path, folder: Path) -> Writable:
    """Makes `folder`. An overlay costs nothing; where there are none, the base is copied."""
    if confine.has_overlays():
        folder.mkdir()
        return Writable(folder, base)
    return Writable(copy_of(base, folder))


def copy_of(base: Path, folder: Path) -> Path:
    """With its dates, by which build tools tell what is still fresh."""

    def not_plain(parent: str, names: list[str]) -> list[str]:
        paths = (Path(parent, name) for name in names)
        return [p.name for p in paths if not (p.is_symlink() or p.is_file() or p.is_dir())]

    return shutil.copytree(base, folder, symlinks=True, ignore=not_plain)


def remove(folder: Path) -> None:
    """Go makes its packages read-only."""
    for parent, _, _ in os.walk(folder):
        Path(parent).chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
