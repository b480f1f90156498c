"""Gathers runs of lines for a prompt, the most useful first, until a given room is full."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from fleetaudit.codeindex.symbol_index import Definition
from fleetaudit.codeindex.view import View, spelled
from fleetaudit.snapshot.shards import Piece
from fleetaudit.snapshot.spans import tokens_of
from fleetaudit.snapshot.syntax import Kind

HEADING_TOKENS = 15
HEAD_LINES = 4
_COMMENT = re.compile(r"\s*(#(?!\s*(define|include|if|endif))|//|/\*|\*)")


class Excerpts:
    """No line is shown twice, nor one of those that the prompt has already."""

    def __init__(self, view: View, tokens: float, beside: Iterable[Piece] = ()) -> None:
        self.view, self.left = view, tokens
        self._seen = {(it.path, n) for it in beside for n in range(it.start, it.end + 1)}
        self._sections: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))

    def add(self, section: str, pieces: Sequence[Piece], keeping: float = 0) -> bool:
        """All of the pieces or none. `keeping` tokens must be left for later sections."""
        new = {(it.path, n) for it in pieces for n in range(it.start, it.end + 1)} - self._seen
        lines = (self.view.lines(path)[number - 1] for path, number in new)
        cost = sum(tokens_of(line) for line in lines if line.strip())
        if not cost or cost + HEADING_TOKENS > self.left - keeping:
            return not cost
        self.left -= cost + HEADING_TOKENS
        self._seen |= new
        for path, number in sorted(new):
            self._sections[section][path].add(number)
        return True

    def define(self, section: str, definition: Definition, most: int, keeping: float = 0) -> bool:
        """Whole if it has at most `most` lines and there is room, and otherwise in short."""
        forms = (outlined(self.view, definition, lines) for lines in (most, most // 4))
        return any(self.add(section, pieces, keeping) for pieces in forms)

    def has(self, section: str) -> bool:
        return section in self._sections

    def text(self, section: str) -> str:
        return "\n\n".join(
            excerpt(self.view, path, numbers)
            for path, numbers in self._sections.get(section, {}).items()
        )


def excerpt(view: View, path: str, numbers: Iterable[int]) -> str:
    """Some lines of a file, with a mark wherever others are left out."""
    lines, rows, last = view.lines(path), [], 0
    for number in sorted(numbers):
        if lines[number - 1].strip():
            rows += ["…"] * bool(last and any(map(str.strip, lines[last : number - 1])))
            rows.append(f"{number}|{lines[number - 1]}")
            last = number
    return "\n".join([f"=== {spelled(path)} (lines from among its {len(lines)})", *rows])


def outlined(view: View, definition: Definition, most: int) -> list[Piece]:
    """With its comment. Of a long type, the fields and each method's first line; of anything
    else that is long, the start and the last line."""
    path, symbol, lines = definition.path, definition.symbol, view.lines(definition.path)
    first = symbol.start
    while (
        symbol.start - first < min(6, most // 4) and first > 1 and _COMMENT.match(lines[first - 2])
    ):
        first -= 1
    numbers = list(range(first, symbol.end + 1))
    if len(numbers) > most and symbol.kind is Kind.TYPE:
        members = (it for it in view.index.members(definition) if it.kind is not Kind.VALUE)
        bodies = {
            number
            for member in members
            for number in {*range(member.start, member.end + 1)}
            - {name_line(view, Definition(path, member))}
        }
        top = name_line(view, definition) - HEAD_LINES
        numbers = [n for n in numbers if n >= top and n not in bodies and lines[n - 1].strip()]
    if len(numbers) > most:
        named = name_line(view, definition)
        numbers = [*[n for n in numbers if n >= named - HEAD_LINES][:most], symbol.end]
    return [Piece(path, number, number) for number in numbers]


def within(view: View, path: str, line: int, reach: int) -> list[Piece]:
    """The function that holds a line; or its head, and `reach` lines on either side."""
    holders, last = view.index.holders(path, line), len(view.lines(path))
    routines = [each for each in holders if each.symbol.kind is Kind.ROUTINE]
    named = [(each, name_line(view, each)) for each in holders]
    heads = [
        Piece(path, max(it.symbol.start, at - HEAD_LINES), at + (it in routines and at < last))
        for it, at in named
    ]
    fitting = (it.piece for it in routines if it.symbol.end - it.symbol.start <= 2 * reach)
    outer = routines[0].piece if routines else Piece(path, 1, last)
    window = Piece(path, max(outer.start, line - reach), min(outer.end, line + reach))
    return [*heads, next(fitting, window)]


def name_line(view: View, definition: Definition) -> int:
    """It may follow decorators, or a return type."""
    symbol, lines = definition.symbol, view.snapshot.lines(definition.path)
    name = re.compile(rf"(?<![\w\"']){re.escape(definition.name)}(?![\w\"'])")
    naming = (n for n in range(symbol.start, symbol.end + 1) if name.search(lines[n - 1]))
    return next((n for n in naming if not lines[n - 1].lstrip().startswith("@")), symbol.start)
