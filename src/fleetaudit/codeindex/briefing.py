"""What a finder is shown: its lines, and the definitions elsewhere that they lean on."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.excerpts import Excerpts
from fleetaudit.codeindex.symbol_index import Definition
from fleetaudit.snapshot.shards import Piece, Shard
from fleetaudit.snapshot.syntax import Kind

SHARE_OF_ROOM = 0.35
USUAL_SHARE_OF_SHARD = 0.35
LONGEST_DEFINITION = 48
LONGEST_HEADER = 60
DEFINITIONS = "# Definitions that the source uses"
_ADVICE = (
    "Other reviewers read this code for its own bugs. It is here so that you need not look it "
    "up. A line of … stands for lines that are left out."
)
_IN_COMMENT = re.compile(r"\s*(#(?![!\[a-z])|//|/\*|\*|--|<!--|$)")
_LEGAL = re.compile(
    r"(?i)copyright|\(c\)|©|licen[cs]e|warrant|redistribut|permission (to|is)|,v \d"
)


def for_reading(code: Codebase, pieces: Sequence[Piece], blanked: bool = False) -> str:
    """It depends on nothing else, so that all readings of these pieces share it as a prefix."""
    shown = Excerpts(code.view(blanked), code.room * SHARE_OF_ROOM, pieces)
    for definition in _most_needed(code, pieces):
        shown.define(DEFINITIONS, definition, LONGEST_DEFINITION)
    source = code.shared([each for piece in pieces for each in unlicensed(code, piece)], blanked)
    definitions = f"{DEFINITIONS}\n{_ADVICE}\n{shown.text(DEFINITIONS)}" * shown.has(DEFINITIONS)
    return "\n\n".join(filter(None, [source, definitions, code.dependencies.note]))


def usual_extra(code: Codebase, shard: Shard) -> float:
    """The tokens that definitions add to a reading, guessed without parsing anything."""
    elsewhere = code.tokens - shard.tokens
    return min(code.room * SHARE_OF_ROOM, shard.tokens * USUAL_SHARE_OF_SHARD, elsewhere / 4)


def unlicensed(code: Codebase, piece: Piece) -> Iterator[Piece]:
    """The piece without the paragraphs of its opening comment that are a licence."""
    start, file = piece.start, code.snapshot.files[piece.path]
    lines = code.snapshot.lines(piece.path)[: min(piece.end - 1, LONGEST_HEADER)]
    if start == 1 and (file.language or piece.path.endswith(".y")):
        bare = code.snapshot.blanked_lines(piece.path) if file.language else [""] * len(lines)
        first, is_legal = 0, False
        for number, line in enumerate(lines, 1):
            is_comment = _IN_COMMENT.match(line) and not bare[number - 1].strip()
            if is_legal and not (is_comment and re.search(r"\w", line)):
                if start < first:
                    yield Piece(piece.path, start, first - 1)
                start, first, is_legal = number + bool(is_comment), 0, False
            if not (is_comment or (number == 1 and line.startswith(("#!", "<?php")))):
                break
            if is_comment and not re.search(r"\w", line):
                first = (first or number) if line.strip() in ("/*", "/**") else 0
            elif is_comment:
                first, is_legal = first or number, is_legal or bool(_LEGAL.search(line))
    yield Piece(piece.path, start, piece.end)


def _most_needed(code: Codebase, pieces: Sequence[Piece]) -> list[Definition]:
    """What the pieces start inside of; then what is short and much used, from the rest of a
    cut file, and not what every file uses."""
    index, own = code.view().index, {piece.path for piece in pieces}
    uses = Counter(meaning for piece in pieces for _, meaning in index.leans_on(piece))

    def worth(definition: Definition) -> float:
        symbol = definition.symbol
        lines = min(symbol.end - symbol.start + 1, LONGEST_DEFINITION)
        spread = math.sqrt(8 + len(index.files_with(definition.name)))
        weight = (3 if definition.path in own else 1) * (2 if symbol.kind is Kind.ROUTINE else 1)
        return weight * math.sqrt(min(uses[definition], 4) / (lines + 15)) / spread

    starts = ((it.path, it.start) for it in pieces if it.start > 1)
    cut_through = [
        each for at in starts for each in index.holders(*at) if each.symbol.start < at[1]
    ]
    return [*cut_through, *sorted(uses, key=worth, reverse=True)]
