"""The source of the project's installed dependencies, as agents' tools see it: masked, and
only what really lies in the packages' own folders."""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from pathlib import Path

from fleetaudit.domain.text import one_line
from fleetaudit.snapshot.languages import language_of
from fleetaudit.snapshot.masking import is_secret_file, mask_file
from fleetaudit.snapshot.model import Snapshot, SourceFile

PREFIX = "@deps/"
MOST_FILES = 4_000
MOST_FILE_BYTES = 1_500_000
MOST_BYTES = 40_000_000
_NOT_ENTERED = ("node_modules", "__pycache__")


class NotInstalled(Exception):
    """Its message is for the model."""


class Dependencies:
    def __init__(
        self,
        find: Callable[[], Mapping[str, Path]] = dict,
        hides: Callable[[Path], bool] = lambda path: False,
        excluded: Iterable[str] = (),
    ) -> None:
        """`find` gives each package's folder or file, by the name that code imports."""
        self._find, self._hides, self._excluded = find, hides, excluded

    def without(self, excluded: Iterable[str]) -> "Dependencies":
        return Dependencies(self._find, self._hides, excluded)

    @cached_property
    def _copies(self) -> set[str]:
        """The paths that excluded files would have in an installed copy of their own package."""
        parts = (path.split("/") for path in self._excluded)
        return {"/".join(each[start:]) for each in parts for start in range(len(each))}

    @cached_property
    def note(self) -> str:
        advice = (
            "# Installed dependencies\nWhere a library's behaviour decides something, do not go by "
            f"memory. The tools read its source as {PREFIX}PACKAGE/..., by its name in imports."
        )
        return advice if self._find() else ""

    def snapshot(
        self, wanted: str, takes: Callable[[str], bool], may_hold: Callable[[bytes], object]
    ) -> Snapshot:
        """The files of the package that `wanted` starts with, if their paths and bytes pass."""
        name, root = self._package(wanted.removeprefix(PREFIX))
        texts, room = {}, MOST_BYTES
        files = ((path, file) for path, file in self._files(name, root) if takes(path))
        for number, (path, file) in enumerate(islice(files, MOST_FILES + 1)):
            try:
                data = file.read_bytes() if file.stat().st_size <= MOST_FILE_BYTES else b""
            except OSError:
                continue
            if (room := room - len(data)) < 0 or number == MOST_FILES:
                raise NotInstalled("That is too much to search. Name a folder of the package.")
            if data and may_hold(data):
                texts[path] = mask_file(path, data.decode(errors="replace").replace("\r\n", "\n"))
        listed = [
            SourceFile(path, path, text.count("\n") + 1, language_of(path), audited=False)
            for path, text in sorted(texts.items())
        ]
        return Snapshot("", listed, (), texts.__getitem__)

    def listing(self, wanted: str) -> str:
        """What lies nearest to a path that is no readable file."""
        paths = [path for path, _ in self._files(*self._package(wanted.removeprefix(PREFIX)))]
        while wanted and not any(path.startswith(wanted) for path in paths):
            wanted = posixpath.dirname(wanted.rstrip("/")).lstrip("/")
        near = sorted((it for it in paths if it.startswith(wanted)), key=lambda it: it.count("/"))
        return "\n".join(
            ["No such file, or it is too large. Near it are:", *map(one_line, near[:60])]
        )

    def _package(self, wanted: str) -> tuple[str, Path]:
        packages = self._find()
        if names := [name for name in packages if f"{wanted}/".startswith(f"{name}/")]:
            return (name := max(names, key=len)), packages[name]
        if not packages:
            raise NotInstalled("No dependencies are installed. Say so if the answer rests on one.")
        first = wanted.partition("/")[0].lower()
        alike = [name for name in packages if first and first in name.lower()][:10]
        alike = [*dict.fromkeys(alike + get_close_matches(first, packages, 5))]
        alike = alike or sorted(packages)[:60]
        raise NotInstalled(
            f"No such package is installed. Start with {PREFIX} and the name that code imports, "
            f"such as: {one_line(', '.join(alike))}."
        )

    def _files(self, name: str, root: Path) -> Iterator[tuple[str, Path]]:
        """Source and manuals. No link is followed, and no hidden file is taken."""
        found: list[tuple[str, Path]] = [(name, root)] if root.is_file() else []
        for folder, inner, files in os.walk(root):
            inner[:] = sorted(it for it in inner if it[0] != "." and it not in _NOT_ENTERED)
            inside = Path(folder).relative_to(root).as_posix()
            found += [(posixpath.join(name, inside, it), Path(folder, it)) for it in sorted(files)]
        for path, file in found:
            is_text = language_of(path) or file.name.endswith((".md", "package.json"))
            is_fit = is_text and file.name[0] != "." and ".min." not in file.name
            is_plain = is_fit and file.is_file() and not file.is_symlink()
            path = posixpath.normpath(path)
            is_copy = (path.partition("/")[2] if path[0] == "@" else path) in self._copies
            if is_plain and not (is_copy or is_secret_file(path) or self._hides(file)):
                yield PREFIX + path, file
