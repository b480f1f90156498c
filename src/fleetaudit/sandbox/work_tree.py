"""The copy of the project that programs run in: all that it needs, less its secrets."""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fleetaudit.sandbox.stand_ins import StandIns
from fleetaudit.snapshot import reading, walk
from fleetaudit.snapshot.languages import language_of
from fleetaudit.snapshot.masking import MASK, is_configuration, is_secret_file, secret_spans
from fleetaudit.snapshot.model import Skip, Snapshot, digest_of
from fleetaudit.snapshot.selection import globs

MAX_FILE_BYTES = 100_000_000
# Older than any build, so that tools which go by dates trust their caches. See recipes.py.
LONG_AGO = 1_000_000_000
# Ignored by git, yet part of the installed project. Other ignored files may be someone's data.
_BUILT_FILE = re.compile(r".*\.(so|dylib|node)|_version\.py")
_BUILT_FOLDER = re.compile(r"dist|.*\.egg-info")
DECIDES_PACKAGES = re.compile(
    r"(^|/)([^/]*(\.lock|-lock\.\w+)|go\.(mod|sum)|pom\.xml|package\.json|pyproject\.toml"
    r"|requirements[^/]*\.txt|setup\.(py|cfg)|Cargo\.toml)$"
)
_HOLDS_DATA = (".sql", ".ipynb", ".html", ".htm")  # code by name, but often a dump or a report
_PATH_IN_TEXT = re.compile(r"[\w.@+/-]*[./][\w.@+/-]*\w")


class Source(NamedTuple):
    live_root: Path
    snapshot: Snapshot
    is_private: Callable[[str], bool] = lambda path: False  # the user's own settings exclude it
    instead: Mapping[str, bytes | None] = {}  # bytes in place of the live files'; None for no file


class WorkTree:
    """Copies the project into `folder`. A file edited since the snapshot gets the snapshot's text.

    Nothing writes to it afterwards: each run gets a draft of it.
    """

    def __init__(self, source: Source, folder: Path, key: bytes, state: Collection[Path]) -> None:
        live_root, snapshot, self._is_private, self._instead = source
        self.live_root, self.folder, self._snapshot = live_root, folder, snapshot
        self.digests: dict[str, str] = {}
        self._secretive: dict[str, tuple[str, list[tuple[int, int]]]] = {}
        folder.mkdir(exist_ok=True)
        for item in walk.walk(live_root, globs([]), state):
            with suppress(OSError):  # what cannot be read is found lacking if it is needed
                (self._take_skipped if isinstance(item, Skip) else self._copy)(item.path)
        for parent in {Path(path).parent for path in self.digests}:
            for file in (live_root / parent).iterdir():
                with suppress(OSError):
                    if _BUILT_FILE.fullmatch(file.name):
                        self._copy((parent / file.name).as_posix())
        for path in self._instead.keys() - self.digests.keys():
            with suppress(OSError):
                self._copy(path)
        for path in filter(self._may_hold, snapshot.files.keys() - self.digests.keys()):
            with suppress(OSError):
                self._write(path, snapshot.text(path).encode())
        self.stand_ins = self._swap_secrets(key)
        self.with_stand_ins = {
            path
            for path, (text, spans) in self._secretive.items()
            if any(text[start:end] in self.stand_ins.by_secret for start, end in spans)
        }

    def lacks(self, output: str, folder: str = ".") -> str:
        """A file that the output names, and that the project has but this copy does not."""
        for named in dict.fromkeys(_PATH_IN_TEXT.findall(output.replace(f"{self.live_root}/", ""))):
            for path in (os.path.normpath(Path(base, named)) for base in (folder, ".")):
                if (
                    not path.startswith(("/", ".."))
                    and not re.search(r"(^|/)(node_modules|site-packages|\.?venv|target)/", path)
                    and os.path.isfile(self.live_root / path)  # noqa: PTH113
                    and not os.path.lexists(self.folder / path)
                ):
                    return path
        return ""

    def _may_hold(self, path: str) -> bool:
        """Private code may have to be built, but a program could print any private data."""
        is_code = language_of(path) and not path.lower().endswith(_HOLDS_DATA)
        is_needed = is_code or DECIDES_PACKAGES.search(path) or _BUILT_FILE.fullmatch(path)
        return not is_secret_file(path) and (bool(is_needed) or not self._is_private(path))

    def _take_skipped(self, path: str) -> None:
        source, target = self.live_root / path, self.folder / path
        if source.is_symlink():  # it can lead only to what the sandbox holds anyway
            target.parent.mkdir(parents=True, exist_ok=True)
            target.symlink_to(source.readlink())
        elif source.is_dir():
            target.mkdir(parents=True, exist_ok=True)  # code expects its data/ to be there
            if _BUILT_FOLDER.fullmatch(source.name):
                for parent, _, names in os.walk(source):
                    for name in names:
                        self._copy(Path(parent, name).relative_to(self.live_root).as_posix())

    def _copy(self, path: str) -> None:
        source = self.live_root / path
        status = source.stat() if source.is_file() else None
        if not self._may_hold(path) or source.is_symlink():
            return
        is_live = path not in self._instead and status and status.st_size <= MAX_FILE_BYTES
        if (data := source.read_bytes() if is_live else self._instead.get(path)) is None:
            return
        text = data.decode(errors="surrogateescape")
        known = self._snapshot.files.get(path)
        if not known or hashlib.sha256(data).hexdigest() != known.digest:
            edited = known and digest_of(str(reading.text_of(path, data))) != known.digest
            configuration = is_configuration(path, text)
            spans = [] if "\0" in text else secret_spans(text, configuration=configuration)
            # As in UTF-16 or a notebook, where only the decoded text shows its secrets.
            hidden = known and self._snapshot.text(path).count(MASK) > len(spans) + text.count(MASK)
            if edited or hidden:
                data = self._snapshot.text(path).encode()
            elif spans:
                self._secretive[path] = text, spans
                data = _swapped(text, spans, lambda secret: MASK)
        self._write(path, data)
        (self.folder / path).chmod(status.st_mode & 0o755 | 0o600 if status else 0o644)

    def _swap_secrets(self, key: bytes) -> StandIns:
        """A value that models can read elsewhere stays, so that it still equals that other one."""
        found = {text[a:b] for text, spans in self._secretive.values() for a, b in spans}
        readable = (path for path in self._snapshot.files if not self._is_private(path))
        in_view = "\0".join(map(self._snapshot.text, readable)) if found else ""
        stand_ins = StandIns((secret for secret in found if secret not in in_view), key)
        for path, (text, spans) in self._secretive.items():
            self._write(path, _swapped(text, spans, lambda it: stand_ins.by_secret.get(it, it)))
        return stand_ins

    def _write(self, path: str, data: bytes) -> None:
        target = write_inside(self.folder, path, data)
        os.utime(target, (LONG_AGO, LONG_AGO))
        self.digests[path] = hashlib.sha256(data).hexdigest()[:16]


def write_inside(folder: Path, path: str, data: bytes) -> Path:
    """Links come from the audited project, so none is followed."""
    target = folder / path
    if Path(os.path.realpath(target)) != target:
        raise OSError(f"{path} is reached through a link.")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(data)
    return target


def _swapped(text: str, spans: list[tuple[int, int]], swap: Callable[[str], str]) -> bytes:
    parts, done = [], 0
    for start, end in spans:
        parts += [text[done:start], swap(text[start:end])]
        done = end
    return "".join([*parts, text[done:]]).encode(errors="surrogateescape")
