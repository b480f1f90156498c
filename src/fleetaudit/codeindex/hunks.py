"""A patch's diff: how it is written, and where it fits in the code at hand."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher, unified_diff
from typing import NamedTuple

from fleetaudit.domain.text import unformatted
from fleetaudit.snapshot.model import Snapshot, split_lines

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_APPENDED_TEST = re.compile(r"\bmod regression_[0-9a-f]{6}\b")


class DoesNotApply(ValueError):
    """The message names the file."""


class Replacement(NamedTuple):
    """`lines` take the place of `old_lines[start:end]`."""

    start: int
    end: int
    lines: Sequence[str]


class _Hunk(NamedTuple):
    path: str
    is_new_file: bool
    start: int
    old: list[str]
    new: list[str]


def diff_of(snapshot: Snapshot, texts: Mapping[str, str], context: int = 3) -> str:
    """Leads from the snapshot to these texts. A path that it lacks is a new file."""
    rows: list[str] = []
    for path, text in texts.items():
        exists = path in snapshot.files
        old, name = (snapshot.lines(path), f"a/{path}") if exists else ([], "/dev/null")
        rows += unified_diff(old, split_lines(text), name, f"b/{path}", n=context, lineterm="")
    return "".join(f"{row}\n" for row in rows)


def differences(old: Sequence[str], new: Sequence[str]) -> list[Replacement]:
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [Replacement(a, b, new[c:d]) for tag, a, b, c, d in blocks if tag != "equal"]


def paths_in(diff: str) -> list[str]:
    return list(dict.fromkeys(hunk.path for hunk in _hunks(diff)))


def placed(snapshot: Snapshot, diff: str) -> dict[str, list[Replacement]]:
    """The changed lines of each file, in order. A hunk may have moved, but must match exactly.

    A test that the project already holds is left out: it was copied, or outlived a `git restore`.
    """
    by_path: dict[str, list[Replacement]] = {}
    shifts: dict[str, int] = {}
    for path, is_new_file, start, old, new in _hunks(diff):
        exists = path in snapshot.files
        if is_new_file and exists and unformatted(snapshot.text(path)) == unformatted("".join(new)):
            continue
        if is_new_file == exists:
            raise DoesNotApply(f"{path} {'exists already' if is_new_file else 'is gone'}")
        lines, earlier = [] if is_new_file else snapshot.lines(path), by_path.setdefault(path, [])
        first = earlier[-1].end if earlier else 0
        starts = range(first, len(lines) - len(old) + 1)
        found = [n for n in starts if lines[n : n + 1] == old[:1] if lines[n : n + len(old)] == old]
        if not found:
            raise DoesNotApply(f"{path} has changed near line {start + 1}")
        expected = start + shifts.get(path, 0)
        at = min(found, key=lambda n: abs(n - expected))
        shifts[path] = at - start
        for a, b, added in differences(old, new):
            if not (a == len(old) and _holds(lines[at + a :], added)):  # once the file's end
                earlier.append(Replacement(at + a, at + b, added))
            elif not any(map(_APPENDED_TEST.search, added)):  # a fix is never left out
                raise DoesNotApply(f"{path} has changed near line {at + a + 1}")
    return {path: changes for path, changes in by_path.items() if changes}


def _holds(lines: Sequence[str], part: Sequence[str]) -> bool:
    return bool(wanted := unformatted("".join(part))) and wanted in unformatted("".join(lines))


def fits(snapshot: Snapshot, diff: str) -> bool:
    try:
        placed(snapshot, diff)
    except DoesNotApply:
        return False
    return True


def replaced(lines: Sequence[str], replacements: Iterable[Replacement]) -> list[str]:
    result = list(lines)
    for start, end, added in reversed(list(replacements)):
        result[start:end] = added
    return result


def patched(snapshot: Snapshot, diff: str) -> Snapshot:
    texts = {}
    for path, replacements in placed(snapshot, diff).items():
        lines = replaced(snapshot.lines(path) if path in snapshot.files else [], replacements)
        texts[path] = "".join(f"{line}\n" for line in lines)
    return snapshot.edited(texts)


def _hunks(diff: str) -> Iterator[_Hunk]:
    """Goes by each hunk's counts, since a line of code can look like a header."""
    rows, path, is_new_file = iter(split_lines(diff)), "", False
    for row in rows:
        if row.startswith("--- "):
            is_new_file, path = row == "--- /dev/null", next(rows, "").removeprefix("+++ b/")
            if {"", ".", "..", ".git"} & {*path.lower().split("/")}:  # a ledger may be imported
                raise DoesNotApply(f"{path} is not a path inside the project")
        elif header := _HUNK.match(row):
            old: list[str] = []
            new: list[str] = []
            while len(old) < int(header[2] or 1) or len(new) < int(header[3] or 1):
                if not (line := next(rows, "")):
                    raise DoesNotApply(f"the diff of {path} is cut short")
                old += [line[1:]] * (line[0] != "+")
                new += [line[1:]] * (line[0] != "-")
            yield _Hunk(path, is_new_file, int(header[1]) - bool(old), old, new)
