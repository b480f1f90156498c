"""Finds a runtime's interpreter and the project's installed packages, and runs neither.

The audited folder is untrusted: no link or setting in it may choose what else gets mounted.
"""

import os
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fleetaudit.sandbox.runtimes import Runtime


class UnavailableError(Exception):
    """The runtime cannot work here; the message says why."""


class Toolchain(NamedTuple):
    executable: Path
    dependencies: tuple[Path, ...]  # the nearest to the cited file first

    @property
    def installation(self) -> list[Path]:
        """The interpreter and its libraries. The rest of its prefix may be someone's files."""
        libraries = (self.executable.parent.parent / name for name in ("lib", "lib64"))
        return [self.executable, *filter(_is_real_folder, libraries)]


def find_toolchain(runtime: Runtime, live_root: Path, file: str) -> Toolchain:
    dependencies = installed_in(runtime, (live_root / folder for folder in Path(file).parents))
    if runtime.executable != "{python}":
        if not (found := shutil.which(runtime.executable)):
            raise UnavailableError(f"{runtime.executable} is not installed, or not on the PATH.")
        return Toolchain(Path(found).resolve(), dependencies)
    for folder in dependencies:
        if (folder / "pyvenv.cfg").is_file():
            return Toolchain(_base_python(folder, live_root), (folder,))
    return Toolchain(_base_python(Path(sys.prefix), None), ())


def installed_in(runtime: Runtime, folders: Iterable[Path]) -> tuple[Path, ...]:
    candidates = (folder / name for folder in folders for name in runtime.dependencies)
    return tuple(filter(_is_real_folder, candidates))


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and path.resolve() == path


def _base_python(environment: Path, untrusted: Path | None) -> Path:
    """The installed Python that a virtual environment was made from."""
    candidates = [environment / "bin/python" if untrusted else Path(sys.executable)]
    if (settings := environment / "pyvenv.cfg").is_file():
        with settings.open(errors="replace") as lines:
            home = re.search(r"(?m)^home *= *(/[^\0\n]*)", lines.read(4096))
        if home:  # where bin/python is a copy and not a link
            candidates += (Path(home[1], lib.name) for lib in environment.glob("lib/python3*"))
    for python in (Path(os.path.realpath(candidate)) for candidate in candidates):
        if (
            re.fullmatch(r"python[\d.]*t?", python.name)
            and python.is_file()
            and any(python.parent.parent.glob("lib*/python3*/os.py"))
            and not (untrusted and python.is_relative_to(untrusted))
        ):
            return python
    raise UnavailableError(
        f"The virtual environment {environment.name} leads to no Python that is installed "
        "outside the project. Create it again."
    )
