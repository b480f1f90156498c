"""The code that a patch's writer and its judges are shown."""

from collections.abc import Iterable

from fleetaudit.codeindex.changes import Changes
from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.snapshot.shards import Piece

NEARBY_LINES = 30
MOST_OF_A_SYMBOL = 150
IMPORT_LINES = 40


def changed_places(changes: Changes) -> list[tuple[str, int]]:
    return [(path, line) for path in changes.paths for line in sorted(changes.touched(path))]


def surroundings(
    code: Codebase, places: Iterable[tuple[str, int]], *, with_imports: bool = False
) -> list[Piece]:
    """The symbol around each place and its neighbours, with no line twice."""
    wanted = set()
    for path, line in places:
        symbol = code.region(path, line)
        start = max(symbol.start, line - MOST_OF_A_SYMBOL) - NEARBY_LINES
        end = min(symbol.end, line + MOST_OF_A_SYMBOL) + NEARBY_LINES
        wanted |= {(path, max(1, start), end), *[(path, 1, IMPORT_LINES)] * with_imports}
    pieces: list[Piece] = []
    for path, start, end in sorted(wanted):
        if pieces and pieces[-1].path == path and start <= pieces[-1].end + 1:
            last = pieces.pop()
            start, end = last.start, max(last.end, end)
        pieces.append(Piece(path, start, min(end, code.snapshot.files[path].lines)))
    return pieces
