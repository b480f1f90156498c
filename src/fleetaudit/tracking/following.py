"""Follow one place into a later snapshot, through shifts, edits, moves and reformatting."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from fleetaudit.codeindex.changes import Changes
from fleetaudit.codeindex.codebase import Codebase, twins_of
from fleetaudit.domain.facts import Place
from fleetaudit.domain.text import squeezed, unformatted
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.shards import Piece

DISTINCTIVE = 20  # a shorter line turns up in other functions by chance
RESEMBLANCE = 0.7


def follow(code: Codebase, place: Place, changes: Changes | None) -> Place:
    """`changes` leads here from a snapshot that had the place, if one is still kept."""
    if place.gone:
        back = _arrival(code, place, changes) if changes else None
        return back or by_text(code, place) or _edited(code, place, place.line) or place
    if not changes or not _lay_in_old(code, place, changes):
        return (
            by_text(code, place)
            or _edited(code, place, place.line)
            or _same_shape(code, place, None)
            or _gone(code, place)
        )
    if changes.spares(place.file):
        return place if place.shape else _at(code, place, place.file, place.line)
    as_many = len(_twins(code.snapshot, place)) == len(_twins(changes.old, place))
    if place.intact and as_many and (same := by_text(code, place)):
        return same
    line, unchanged = changes.follow(place.file, place.line)
    if unchanged and place.intact and _is_same_line(code, place, line, changes):
        return code.place(place.file, line)
    return (
        _arrival(code, place, changes)
        or _edited(code, place, line, None if unchanged else changes)
        or _same_shape(code, place, changes)
        or _namesake(code, place, changes)
        or _lookalike(code, place, changes)
        or _gone(code, place)
    )


def in_same_version(code: Codebase, place: Place) -> Place | None:
    """The place, if its symbol is exactly as it was when the place was seen."""
    if place.gone or place.file not in code.snapshot.files:
        return None
    if place.intact:
        found = by_text(code, place)
        return found if found and found.symbol_digest == place.symbol_digest else None
    lines = _lines_of_symbol(code, place)
    same = [n for n in lines if code.region_digest(place.file, n) == place.symbol_digest]
    return _at(code, place, *_closest(code, place, place.file, same, place.line)) if same else None


def resembling(code: Codebase, text: str, at: Iterable[tuple[str, int]]) -> tuple[str, int] | None:
    """The one of these lines that is most like the text, if any is."""

    def plain(line: str) -> str:
        return squeezed(line).replace("'", '"')

    lines = {plain(code.snapshot.lines(path)[n - 1]): (path, n) for path, n in [*at][::-1]}
    close = get_close_matches(plain(text), lines, 1, RESEMBLANCE)
    return lines[close[0]] if close else None


def _lay_in_old(code: Codebase, place: Place, changes: Changes) -> bool:
    """Not so if it was imported, or if its file changed while it was out of scope."""
    if place.file not in changes.old.files:
        return False
    there = changes.old.lines(place.file)[place.line - 1 : place.line]
    if not there or (place.intact and squeezed(there[0]) != squeezed(place.text)):
        return False
    old = code if changes.spares(place.file) else Codebase(changes.old)
    return old.has_region(place.file, place.line, place.symbol_digest)


def _is_same_line(code: Codebase, place: Place, line: int, changes: Changes) -> bool:
    """A diff may pair a line with its like in another function. Renamed or extracted is fine."""
    symbol = code.symbol_at(place.file, line)
    is_new = all(each.name != symbol for each in changes.old.symbols(place.file))
    distinctive = len(squeezed(place.text)) >= DISTINCTIVE
    return symbol == place.symbol or (is_new and (distinctive or not _has_symbol(code, place)))


def _twins(snapshot: Snapshot, place: Place) -> list[int]:
    return twins_of(snapshot, place.file, place.symbol, place.text)


def by_text(code: Codebase, place: Place) -> Place | None:
    twins = _twins(code.snapshot, place)
    if place.occurrence < len(twins):
        return code.place(place.file, twins[place.occurrence])
    return None


def _arrival(code: Codebase, place: Place, changes: Changes) -> Place | None:
    """The cited line among the added ones: it was moved, or has come back."""
    wanted = squeezed(place.text)
    arrivals = [
        code.place(path, line)
        for path, line in _added(place, changes)
        if squeezed(code.snapshot.lines(path)[line - 1]) == wanted
    ]
    fits = [each for each in arrivals if each.symbol == place.symbol]
    if not place.symbol or _has_symbol(code, place):
        at_home = [each for each in fits if each.file == place.file]
        fits = at_home or (arrivals if place.intact and len(wanted) >= DISTINCTIVE else [])
    elif place.intact:
        fits = fits or arrivals
    return min(fits, key=lambda each: each.occurrence != place.occurrence, default=None)


def _edited(
    code: Codebase, place: Place, line: int, changes: Changes | None = None
) -> Place | None:
    """The likeliest line of the same symbol."""
    if not (lines := _lines_of_symbol(code, place)):
        return None
    nearest = min(lines, key=lambda each: abs(each - line))
    if changes:
        lines = sorted({*lines} & {*changes.added(place.file)}) or [nearest]
    return _at(code, place, *_closest(code, place, place.file, lines, line))


def _same_shape(code: Codebase, place: Place, changes: Changes | None) -> Place | None:
    """The symbol under another name, in another file, or reformatted."""
    word, snapshot = max(re.findall(r"\w+", place.text), key=len, default=""), code.snapshot
    for path, file in snapshot.files.items() if place.shape else ():
        if not file.language or (changes and changes.spares(path)):
            continue
        for symbol in snapshot.symbols(path) if word in snapshot.text(path) else ():
            lines = range(symbol.start, symbol.end + 1)
            same = code.shape(Piece(path, symbol.start, symbol.end), symbol.name) == place.shape
            if same and not (changes and {*lines}.isdisjoint(changes.added(path))):
                return _at(code, place, *_closest(code, place, path, lines, symbol.start))
    return None


def _namesake(code: Codebase, place: Place, changes: Changes) -> Place | None:
    """The symbol was moved to another file and edited there."""
    for path in changes.paths if place.symbol else ():
        moved = place.model_copy(update={"file": path})
        old = changes.old.symbols(path) if path in changes.old.files else []
        if _has_symbol(code, moved) and all(each.name != place.symbol for each in old):
            return _edited(code, moved, place.line)
    return None


def _lookalike(code: Codebase, place: Place, changes: Changes) -> Place | None:
    """The symbol is gone, but an added line resembles the cited one."""
    found = resembling(code, place.text, _added(place, changes))
    return found and _at(code, place, *found)


def _closest(
    code: Codebase, place: Place, path: str, lines: Iterable[int], near: int
) -> tuple[str, int]:
    """The line that is most like the cited one, begins it, or else is nearest."""
    texts, cited = code.snapshot.lines(path), unformatted(place.text)
    at = [(path, line) for line in sorted(lines, key=lambda line: abs(line - near))]
    starts = (
        each for each in at if (text := unformatted(texts[each[1] - 1])) and cited.startswith(text)
    )
    return resembling(code, place.text, at) or next(starts, at[0])


def _lines_of_symbol(code: Codebase, place: Place) -> list[int]:
    if place.file not in code.snapshot.files:
        return []
    if not place.symbol:
        return list(range(1, code.snapshot.files[place.file].lines + 1))
    named = (each for each in code.snapshot.symbols(place.file) if each.name == place.symbol)
    return [line for symbol in named for line in range(symbol.start, symbol.end + 1)]


def _added(place: Place, changes: Changes) -> list[tuple[str, int]]:
    own_first = dict.fromkeys([place.file, *changes.paths])
    return [(path, line) for path in own_first for line in changes.added(path)]


def _has_symbol(code: Codebase, place: Place) -> bool:
    symbols = code.snapshot.symbols(place.file) if place.file in code.snapshot.files else []
    return any(symbol.name == place.symbol for symbol in symbols)


def _at(code: Codebase, old: Place, path: str, line: int) -> Place:
    """Still intact if only its formatting differs."""
    new = code.place(path, line)
    same = unformatted(new.text) == unformatted(old.text) or (old.intact and new.shape == old.shape)
    if same and new.text.strip():
        return new
    return new.model_copy(update={"text": old.text, "occurrence": old.occurrence, "intact": False})


def _gone(code: Codebase, place: Place) -> Place:
    lost = {"snapshot": code.snapshot.id, "symbol_digest": "", "intact": False, "gone": True}
    return place.model_copy(update=lost)
