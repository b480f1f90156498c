"""One snapshot, indexed for the questions that the engine keeps asking of it."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property

from fleetaudit.codeindex.dependencies import Dependencies
from fleetaudit.codeindex.lookup_cache import LookupCache
from fleetaudit.codeindex.symbol_index import SymbolIndex
from fleetaudit.codeindex.view import View, spelled
from fleetaudit.config.lenses import Lens
from fleetaudit.domain.facts import Place
from fleetaudit.domain.text import digest, unformatted
from fleetaudit.snapshot.facts import project_facts
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.selection import is_unit_test_or_document
from fleetaudit.snapshot.shards import Piece, Shard
from fleetaudit.snapshot.walk import NOT_CHECKED_OUT

USUAL_ROOM = 16_000
MAX_CALLERS = 20
LOOSE_LINES = 2  # what stands for the symbol, on each side of a line that is in none
WINDOW_LINES = 150
PATHS_SHOWN = 300


def symbol_at(snapshot: Snapshot, path: str, line: int) -> str:
    symbol = snapshot.enclosing(path, line)
    return symbol.name if symbol else ""


def twins_of(snapshot: Snapshot, path: str, symbol: str, text: str) -> list[int]:
    """The lines of one symbol that have this text."""
    like = snapshot.lines_like(path, text)
    return [line for line in like if symbol_at(snapshot, path, line) == symbol]


class Codebase:
    """`snapshot` is what models may see. `whole` also has the `private` files."""

    def __init__(
        self,
        snapshot: Snapshot,
        shards: Sequence[Shard] = (),
        notes: str = "",
        commit: str = "",
        private: Callable[[str], bool] = lambda path: False,
        room: int = USUAL_ROOM,
        dependencies: Dependencies | None = None,
    ) -> None:
        """`room` is the size of a full shard, by which other parts of a prompt are measured."""
        self.room, self.tokens = room, sum(shard.tokens for shard in shards)
        hidden = set(filter(private, snapshot.files))
        self.dependencies = (dependencies or Dependencies()).without(hidden)
        self.snapshot = snapshot.without(hidden) if hidden else snapshot
        self.shards, self.notes, self.commit, self.hides = shards, notes, commit, private
        self.whole: Codebase = Codebase(snapshot, shards, commit=commit) if hidden else self
        self.index = SymbolIndex(self.snapshot)
        self._views: dict[bool, View] = {
            b: View(
                self.snapshot,
                blanked=b,
                whole=self.whole.view(b) if hidden else None,
                index=self.index,
                dependencies=self.dependencies,
            )
            for b in (False, True)
        }
        self._pieces: defaultdict[str, list[tuple[Piece, Shard]]] = defaultdict(list)
        for shard in shards:
            for piece in shard.pieces:
                self._pieces[piece.path].append((piece, shard))
        self._triggered: dict[tuple[str, str], bool] = {}
        self.lookups = LookupCache(self._views)
        self.region_digest = cache(self._region_digest)
        self.shape = cache(self._shape)
        self.callers, self.mentions = cache(self._callers), cache(self._mentions)
        self._digest = cache(self._digest_of)

    def view(self, blanked: bool = False) -> View:
        return self._views[blanked]

    def audits(self, path: str) -> bool:
        return path in self.snapshot.files and self.snapshot.files[path].audited

    def why_unseen(self, path: str) -> str:
        """For a file that is in the tree, or may be, but is not in the snapshot."""
        if path in self.whole.snapshot.files:
            return ""
        skips = (skip for skip in self.snapshot.skips if not skip.searchable)
        return next(
            (s.reason for s in skips if f"{path}/".startswith(s.path.rstrip("/") + "/")), ""
        )

    @cached_property
    def not_checked_out(self) -> str:
        """A digest of the paths that a sparse checkout lacks; empty for a whole one."""
        paths = [skip.path for skip in self.snapshot.skips if skip.reason == NOT_CHECKED_OUT]
        return digest(*paths) if paths else ""

    def shard_at(self, path: str, line: int) -> Shard | None:
        holders = self._pieces.get(path, ())
        return next((shard for piece, shard in holders if piece.start <= line <= piece.end), None)

    def around(self, place: Place) -> list[Piece]:
        """The part of its file that a place is read with."""
        if place.file not in self.snapshot.files:
            return []
        for piece, _ in self._pieces.get(place.file, ()):
            if piece.start <= place.line <= piece.end:
                return [piece]
        last = min(place.line + WINDOW_LINES, self.snapshot.files[place.file].lines)
        return [Piece(place.file, max(1, place.line - WINDOW_LINES), last)]

    def shared(self, pieces: Iterable[Piece], blanked: bool = False) -> str:
        """The opening of a prompt, which is the same for every agent that reads these pieces."""
        return f"{self.preamble}\n\n# Source\n{self.view(blanked).source(pieces)}"

    @cached_property
    def preamble(self) -> str:
        notes = f"\n\n# The team's notes\n{self.notes}" if self.notes else ""
        return f"# Project\n{project_facts(self.snapshot)}{notes}"

    @cached_property
    def inventory(self) -> str:
        """The files that tools can read, and the paths that exist but cannot be read."""
        skips = (skip for skip in self.snapshot.skips if not skip.searchable)
        lists = {
            "# Files": sorted(map(spelled, self.snapshot.files), key=lambda path: path.count("/")),
            "# Present, but not readable": [f"{spelled(s.path)} ({s.reason})" for s in skips],
        }
        return "\n\n".join(
            "\n- ".join([title, *rows[:PATHS_SHOWN], *["and more"] * (len(rows) > PATHS_SHOWN)])
            for title, rows in lists.items()
            if rows
        )

    def triggers(self, lens: Lens, shard: Shard) -> bool:
        if (lens.id, shard.id) not in self._triggered:
            paths = [piece.path for piece in shard.pieces]
            languages = [self.snapshot.files[path].language or "" for path in paths]
            text = "\n".join(map(self.text, shard.pieces)) if lens.triggers.patterns else ""
            self._triggered[lens.id, shard.id] = lens.applies_to(text.encode(), paths, languages)
        return self._triggered[lens.id, shard.id]

    def text(self, piece: Piece) -> str:
        return "\n".join(self.snapshot.lines(piece.path)[piece.start - 1 : piece.end])

    def region(self, path: str, line: int) -> Piece:
        """The enclosing symbol, or the few lines around."""
        if symbol := self.snapshot.enclosing(path, line):
            return Piece(path, symbol.start, symbol.end)
        last = min(line + LOOSE_LINES, self.snapshot.files[path].lines)
        return Piece(path, max(1, line - LOOSE_LINES), last)

    def _region_digest(self, path: str, line: int) -> str:
        return self._digest(self.region(path, line))

    def has_region(self, path: str, line: int, wanted: str) -> bool:
        """Remembered for as long as the snapshot stays the same, so that nothing is parsed."""
        return self.lookups.once(
            lambda: self.region_digest(path, line) == wanted, path, line, wanted
        )

    def symbol_at(self, path: str, line: int) -> str:
        return symbol_at(self.snapshot, path, line)

    def lines_like(self, path: str, text: str) -> list[int]:
        return self.snapshot.lines_like(path, text)

    def place(self, path: str, line: int) -> Place:
        text, symbol = self.snapshot.lines(path)[line - 1], self.symbol_at(path, line)
        self.has_region(path, line, self.region_digest(path, line))  # the next command will ask
        return Place(
            snapshot=self.snapshot.id,
            file=path,
            line=line,
            text=text,
            symbol=symbol,
            symbol_digest=self.region_digest(path, line),
            occurrence=twins_of(self.snapshot, path, symbol, text).index(line),
            shape=self.shape(self.region(path, line), symbol),
            commit=self.commit,
        )

    def _shape(self, region: Piece, symbol: str) -> str:
        name = re.escape(symbol.rpartition(".")[2])
        return digest(unformatted(re.sub(rf"\b{name}\b", "", self.text(region))))

    def _callers(self, path: str, symbol: str) -> tuple[Piece, ...]:
        """The regions that use a symbol or, if it is gone, that still mention its name."""
        defined = self.index.named(symbol, [path] if path in self.snapshot.files else [])
        if not defined:
            return self.mentions(path, symbol)
        uses = (use for each in defined for use in self.index.users(each))
        return tuple(dict.fromkeys(self.region(it.path, it.line) for it in uses))[:MAX_CALLERS]

    def _mentions(self, path: str, symbol: str) -> tuple[Piece, ...]:
        """The regions that have a symbol's name. A common one is followed only in its own file.

        Judgements rest on these, and not on `callers`, which may miss a dynamic call. They are
        taken from all code, audited or not, so that narrowing the scope changes no judgement.
        """
        *outer, name = symbol.split(".")
        if outer and name in ("__init__", "constructor", "init"):
            name = outer[-1]
        word = re.compile(rf"\b{re.escape(name)}\b")

        def mentions(files: Iterable[str]) -> list[tuple[str, int]]:
            return [
                (file, number)
                for file in files
                for number, line in enumerate(self.snapshot.lines(file), 1)
                if name in line and word.search(line)
            ]

        files = [
            file
            for file in self.index.files_with(name)
            if self.snapshot.files[file].language and not is_unit_test_or_document(file)
        ]
        found = mentions(files[: MAX_CALLERS + 1])
        if len(found) > MAX_CALLERS:
            found = mentions({path} & set(files))[:MAX_CALLERS]
        others = (at for at in found if (at[0], self.symbol_at(*at)) != (path, symbol))
        return tuple(dict.fromkeys(self.region(*at) for at in others))

    def callers_digest(self, place: Place) -> str:
        return digest(*sorted(map(self._digest, self.mentions(place.file, place.symbol))))

    def _digest_of(self, piece: Piece) -> str:
        lines = textwrap.dedent(self.text(piece)).split("\n")
        return digest(*filter(None, map(str.rstrip, lines)))
