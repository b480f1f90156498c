"""Writing to a terminal. Text is never read as markup, and its control characters are shown."""

import io
import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.style import Style
from rich.table import Column, Table
from rich.text import Text

from fleetaudit.domain.text import one_line, printable

ID_COLUMNS = ("Finding", "Lens")  # people copy these into commands, so they are never folded


class Screen:
    def __init__(self) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # its encoding may lack Korean
        self.console = Console(markup=False, emoji=False, highlight=False)

    def line(self, *pieces: str | tuple[str, str]) -> None:
        """Pieces of text, some with a style. Never wrapped, so that it can be copied or piped."""
        styled = [(piece, "") if isinstance(piece, str) else piece for piece in pieces]
        segments = [Segment(printable(words), Style.parse(style)) for words, style in styled]
        self.console.print(Segments([*segments, Segment.line()]), crop=False)

    def heading(self, title: str) -> None:
        self.line()
        self.line((title, "bold"))

    def paragraph(self, text: str, indent: int = 0, style: str = "") -> None:
        wrapped = Text(printable(text), style)
        self.console.print(Padding(wrapped, (0, 0, 0, indent), expand=False))

    def block(self, text: str) -> None:
        """Code or output, line for line."""
        for row in text.rstrip().split("\n"):
            self.line(f"  {row}".rstrip())

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        columns = [Column(each, overflow="fold", no_wrap=each in ID_COLUMNS) for each in headers]
        table = Table(*columns, box=None, pad_edge=False)
        for row in rows:
            table.add_row(*(Text(one_line(str(cell))) for cell in row))
        self.console.print(table)
