"""Remembers which stored text each file gave, since masking is most of a snapshot's cost."""

import json
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from fleetaudit.domain.text import digest
from fleetaudit.snapshot import reading
from fleetaudit.snapshot.model import Skip, digest_of
from fleetaudit.snapshot.walk import FileEntry

SETTLED_NS = 3 * 10**9
"""A newer file could change again within one tick of its file system's clock."""


class MaskedTexts:
    """A file is known by its size and time: a digest of its bytes would help to guess a secret."""

    def __init__(self, file: Path, read_blob: Callable[[str], str]) -> None:
        self._file, self._read_blob, self._rules = file, read_blob, _rules()
        self._settled = time.time_ns() - SETTLED_NS
        self._before: dict[str, str] = {}
        self._now: dict[str, str] = {}
        with suppress(OSError, ValueError, TypeError):
            self._before = dict(json.loads(file.read_bytes()))

    def read(self, entry: FileEntry, guessed: dict[str, str]) -> str | Skip:
        key = digest(self._rules, entry)
        stored = self._stored(self._before.get(key))
        text = reading.read(entry, guessed) if stored is None else stored
        is_settled = 0 < entry.changed_at < self._settled
        if isinstance(text, str) and is_settled and entry.path not in guessed:
            self._now[key] = digest_of(text)
        return text

    def keep(self, unstored: Iterable[str]) -> None:
        """No blob holds the `unstored` texts, such as lock files, so they are kept here."""
        self._now |= {digest_of(text): text for text in unstored}
        if self._now != self._before:
            with suppress(OSError):
                partial = self._file.with_suffix(f".{os.getpid()}")
                partial.write_text(json.dumps(self._now))
                partial.replace(self._file)

    def _stored(self, name: str | None) -> str | None:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            if name and digest_of(text := self._before.get(name) or self._read_blob(name)) == name:
                return text
        return None


def _rules() -> str:
    """Changes with any upgrade that could mask a file differently."""
    scanner = find_spec("kingfisher_sdk")
    assert scanner and scanner.origin
    files = [Path(scanner.origin), *sorted(Path(__file__).parent.rglob("*.py"))]
    return digest(*((each, each.stat().st_ctime_ns) for each in files))
