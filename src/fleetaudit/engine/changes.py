"""The difference between two snapshots, line by line."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher, unified_diff
from functools import cache

from fleetaudit.agents.view import spelled
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.selection import states_intent

MAX_DIFF_CHARACTERS = 16_000


class Changes:
    def __init__(self, old: Snapshot, new: Snapshot, paths: Iterable[str] | None = None) -> None:
        self.old, self.new = old, new
        if paths is None:
            before = {(file.path, file.digest) for file in old.files.values() if file.language}
            after = {(file.path, file.digest) for file in new.files.values() if file.language}
            paths = {path for path, _ in before ^ after if not states_intent(path)}
        self.paths = sorted(paths)
        """The code files that differ."""
        self._blocks = cache(self._compare)

    def follow(self, path: str, line: int) -> tuple[int, bool]:
        """Where an old line is now, or the nearest line; and whether it is unchanged."""
        for tag, old_start, old_end, new_start, new_end in self._blocks(path):
            if old_start < line <= old_end:
                nearest = min(new_start + line - old_start, max(new_end, new_start + 1))
                return max(1, min(nearest, len(_lines(self.new, path)))), tag == "equal"
        return max(1, min(line, len(_lines(self.new, path)))), False

    def added(self, path: str) -> list[int]:
        changed = (block for block in self._blocks(path) if block[0] != "equal")
        return [n for *_, start, end in changed for n in range(start + 1, end + 1)]

    def touched(self, path: str) -> set[int]:
        """The added lines, and those on either side of a deletion."""
        gaps = [start for tag, *_, start, _ in self._blocks(path) if tag == "delete"]
        lines = {*self.added(path), *gaps, *(gap + 1 for gap in gaps)}
        return {line for line in lines if 1 <= line <= len(_lines(self.new, path))}

    def diff(self, paths: Iterable[str]) -> str:
        rows: list[str] = []
        for path in dict.fromkeys(paths):
            before, after, name = _lines(self.old, path), _lines(self.new, path), spelled(path)
            rows += unified_diff(before, after, f"a/{name}", f"b/{name}", lineterm="")
        text = "\n".join(rows)
        if len(text) <= MAX_DIFF_CHARACTERS:
            return text
        return text[:MAX_DIFF_CHARACTERS].rpartition("\n")[0] + "\n[cut off; read the files]"

    def _compare(self, path: str) -> Sequence[tuple[str, int, int, int, int]]:
        return SequenceMatcher(None, _lines(self.old, path), _lines(self.new, path)).get_opcodes()


def _lines(snapshot: Snapshot, path: str) -> list[str]:
    return snapshot.lines(path) if path in snapshot.files else []
