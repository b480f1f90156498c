"""A snapshot as one agent sees it: numbered, searchable, and perhaps with comments blanked."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Any

import re2

from fleetaudit.codeindex.dependencies import Dependencies
from fleetaudit.codeindex.symbol_index import SymbolIndex
from fleetaudit.domain.text import squeezed
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.shards import Piece


class View:
    def __init__(
        self,
        snapshot: Snapshot,
        *,
        blanked: bool = False,
        whole: "View | None" = None,
        index: SymbolIndex | None = None,
        dependencies: Dependencies | None = None,
    ) -> None:
        self.snapshot, self.blanked = snapshot, blanked
        self.whole = whole or self
        """With the files that the user keeps from the models."""
        self._encoded: dict[str, bytes] = {}
        self.index, self.dependencies = (
            index or SymbolIndex(snapshot),
            dependencies or Dependencies(),
        )
        self._squeezed = lru_cache(maxsize=256)(self._squeeze)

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
        options = re2.Options()
        options.case_sensitive, options.never_nl = pattern.options.case_sensitive, True
        in_line = re2.compile(pattern.pattern, options)
        for path in paths:
            if path not in self._encoded:
                self._encoded[path] = self.snapshot.text(path).encode()
            if in_line.search(self._encoded[path]) and self.lines(path):  # most fail this, unparsed
                text, start, number = "\n".join(self.lines(path)).encode(), 0, 1
                while found := in_line.search(text, start):
                    number += text.count(b"\n", start, found.start())
                    yield path, number
                    start, number = text.find(b"\n", found.start()) + 1, number + 1
                    if not start:
                        break

    def occurrences(self, path: str, quote: str) -> list[range]:
        """The lines of each occurrence of a quote that has been squeezed."""
        text, ends = self._squeezed(path)
        spans = (
            range(bisect_right(ends, found.start()) + 1, bisect_right(ends, found.end() - 1) + 2)
            for found in re.finditer(re.escape(quote), text)
        )
        return list(dict.fromkeys(spans))

    def _squeeze(self, path: str) -> tuple[str, list[int]]:
        lines = list(map(squeezed, self.lines(path)))
        return "".join(lines), list(accumulate(map(len, lines)))


def spelled(path: str) -> str:
    return path if path.isprintable() else json.dumps(path, ensure_ascii=False)
