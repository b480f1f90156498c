"""Writing to a terminal. Text is never read as markup, and its control characters are shown."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from fleetaudit.domain.text import one_line, printable


class Screen:
    def __init__(self) -> None:
        self.console = Console(markup=False, emoji=False, highlight=False)

    def line(self, *pieces: str | tuple[str, str]) -> None:
        """Pieces of text, some with a style. Never wrapped, so that it can be copied or piped."""
        styled = [(piece, "") if isinstance(piece, str) else piece for piece in pieces]
        text = Text.assemble(*((printable(words), style) for words, style in styled))
        self.console.print(text, soft_wrap=True)

    def heading(self, title: str) -> None:
        self.line()
        self.line((title, "bold"))

    def paragraph(self, text: str, indent: int = 0, style: str = "") -> None:
        wrapped = Text(printable(text), style)
        self.console.print(Padding(wrapped, (0, 0, 0, indent), expand=False))

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        columns = [Column(header, overflow="fold") for header in headers]
        table = Table(*columns, box=None, pad_edge=False)
        for row in rows:
            table.add_row(*(Text(one_line(str(cell))) for cell in row))
        self.console.print(table)
