"""The code that a patch's writer and its judges are shown."""

from collections.abc import Sequence

from fleetaudit.codeindex.changes import Changes
from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.dossier import Topic, dossier
from fleetaudit.codeindex.excerpts import within
from fleetaudit.domain.findings import Finding
from fleetaudit.snapshot.shards import Piece

REACH = 100


def source_for(
    code: Codebase, members: Sequence[Finding], diff: str = "", *, blanked: bool = False
) -> str:
    """As for a vote: the places, with their callees, callers, tests and documents."""
    return dossier(code, Topic.of(members, diff), blanked=blanked).text


def changed_functions(code: Codebase, changes: Changes) -> tuple[Piece, ...]:
    touched = ((path, line) for path in changes.paths for line in sorted(changes.touched(path)))
    pieces: list[Piece] = []
    for piece in (within(code.view(), path, line, REACH)[-1] for path, line in touched):
        if pieces and pieces[-1].path == piece.path and piece.start <= pieces[-1].end + 1:
            last = pieces.pop()
            piece = Piece(last.path, min(last.start, piece.start), max(last.end, piece.end))
        pieces.append(piece)
    return tuple(pieces)
