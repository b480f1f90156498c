"""A snapshot as one agent sees it: numbered, searchable, and perhaps with comments blanked."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.shards import Piece


class View:
    def __init__(self, snapshot: Snapshot, *, blanked: bool = False) -> None:
        self.snapshot, self.blanked = snapshot, blanked
        self._encoded: dict[str, bytes] = {}

    def lines(self, path: str) -> list[str]:
        return self.snapshot.blanked_lines(path) if self.blanked else self.snapshot.lines(path)

    def source(self, pieces: Iterable[Piece]) -> str:
        """Every line of code starts with its number, so no file can pass for a heading."""
        parts = []
        for piece in pieces:
            lines = self.lines(piece.path)
            whole = piece.start == 1 and piece.end >= len(lines)
            span = "" if whole else f" (lines {piece.start}-{piece.end} of {len(lines)})"
            shown = enumerate(lines[piece.start - 1 : piece.end], piece.start)
            numbered = (f"{number}|{line}" for number, line in shown if line.strip())
            parts.append("\n".join([f"=== {spelled(piece.path)}{span}", *numbered]))
        return "\n\n".join(parts)

    def search(self, pattern: Any, paths: Iterable[str]) -> Iterator[tuple[str, int]]:
        """The file and number of each line that a compiled RE2 pattern matches."""
        for path in paths:
            if path not in self._encoded:
                self._encoded[path] = self.snapshot.text(path).encode()
            if pattern.search(self._encoded[path]):  # most files fail this, unparsed
                for number, line in enumerate(self.lines(path), 1):
                    if pattern.search(line.encode()):
                        yield path, number


def spelled(path: str) -> str:
    return path if path.isprintable() else json.dumps(path, ensure_ascii=False)
