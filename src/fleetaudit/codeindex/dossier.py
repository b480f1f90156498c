"""What a verifier is shown: the cited code, and the callees, callers, tests and documents that
decide a claim about it. It is the same for every question, so that their votes share a prefix."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, Self

from fleetaudit.codeindex.briefing import unlicensed
from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.excerpts import Excerpts, within
from fleetaudit.codeindex.intent import code_like, passages_on, tests_of
from fleetaudit.codeindex.lookups import ReadLines, trace_of
from fleetaudit.codeindex.roles import Role, role_of
from fleetaudit.codeindex.symbol_index import Definition, Use, is_distinctive, words_of
from fleetaudit.codeindex.view import spelled
from fleetaudit.domain.facts import Place, Trace
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.text import count, one_line
from fleetaudit.snapshot.shards import Piece
from fleetaudit.snapshot.syntax import Kind

SHARE_OF_ROOM = 0.55
SHORT_FILE = 120
MOST_CALLERS = 5
MOST_LISTED = 12
MOST_FILES = 16
STEPS_UP = 2
RELATED = "# Other code that may bear on it"
CITED, USED, CALLERS = "# Source", "# What it uses, and what the claim names", "# Its callers"
TESTS, DOCUMENTS = "# The tests that seem closest", "# The documents that seem closest"
_OPENING = (
    "What follows was gathered for this claim by name, so it may lack a dynamic call. Where it "
    "decides the question, answer without the tools. A line of … stands for lines left out."
)


class Topic(NamedTuple):
    """The places of one defect, or of the claims about one function, and what is said of them."""

    places: Sequence[Place]
    claim: str

    @classmethod
    def of(cls, findings: Sequence[Finding], *more: str) -> Self:
        said = (f"{each.claim.title}\n{each.claim.description}" for each in findings)
        return cls([each.place for each in findings], "\n".join([*said, *more]))


@dataclass(frozen=True)
class Dossier:
    text: str
    traces: dict[Place, tuple[Trace, ...]]
    """Of the functions that each place's code calls, since a vote may rest on them uncited."""


def dossier(code: Codebase, *topics: Topic, blanked: bool = False) -> Dossier:
    """Topics share callees and documents, so the room grows more slowly than their number."""
    room = code.room * SHARE_OF_ROOM / math.sqrt(len(topics))
    shown, counts = Excerpts(code.view(blanked), 0), []
    traces: dict[Place, tuple[Trace, ...]] = {}
    for topic in topics:
        shown.left += room
        callers, called = _Gatherer(code, topic, shown, room).gather()
        traces |= dict.fromkeys(topic.places, called)
        place = f"For {spelled(topic.places[0].file)}:{topic.places[0].line}. " * (len(topics) > 1)
        counts += [place + callers] * bool(callers)
    notes = {CALLERS: "\n".join(counts), TESTS: "None was found." * (not shown.has(TESTS))}
    parts = [code.preamble, _OPENING]
    for section in (CITED, USED, CALLERS, RELATED, TESTS, DOCUMENTS):
        if body := "\n".join(filter(None, [notes.get(section), shown.text(section)])):
            parts.append(f"{section}\n{body}")
    return Dossier("\n\n".join(filter(None, [*parts, code.dependencies.note])), traces)


class _Gatherer:
    def __init__(self, code: Codebase, topic: Topic, shown: Excerpts, room: float) -> None:
        self.code, self.claim, self.view = code, topic.claim, shown.view
        self.index, self.room = self.view.index, room
        self.shown, self.said = shown, set(words_of(topic.claim))
        self.lines = [
            (it.file, max(1, min(it.line, len(self.view.lines(it.file)))))
            for it in topic.places
            if it.file in code.snapshot.files
        ]
        self.lines = [(path, line) for path, line in self.lines if self.view.lines(path)]
        self.subjects = list(dict.fromkeys(filter(None, (self._holder(*at) for at in self.lines))))

    def gather(self) -> tuple[str, tuple[Trace, ...]]:
        """Gives a note on the callers, and the traces of the callees.

        Each step leaves a share of the room to those after it. Callees get what is left over.
        """
        cited = [piece for at in self.lines for piece in self._show_cited(*at)]
        callees, named = self._callees(cited), self._named()
        self._define([each for each in callees if each.name in self.said] + named, 120, 0.45)
        self._define(callees[:6], 60, 0.4)
        callers, note = self._show_callers(keeping=0.22)
        for pieces in tests_of(self.view, [*self.subjects, *callers], self.claim):
            self.shown.add(TESTS, pieces, self.room * 0.1)
        for piece in passages_on(self.view, self.claim, cited):
            self.shown.add(DOCUMENTS, [piece])
        self._show_keys(cited)
        self._define(callees[:12], 60, 0)
        self._show_related([*callees[:12], *named, *callers])
        self._define(callees[:30], 60, 0)
        called = [each for each in callees if each.symbol.kind is Kind.ROUTINE][:6]
        reads = (ReadLines(path=it.path, start=it.symbol.start, end=it.symbol.end) for it in called)
        return note, tuple(trace_of(self.view, "read", each) for each in reads)

    def _holder(self, path: str, line: int) -> Definition | None:
        """The outermost function, since only that can be called from elsewhere."""
        holders = self.index.holders(path, line)
        routines = (each for each in holders if each.symbol.kind is Kind.ROUTINE)
        return next(routines, holders[-1] if holders else None)

    def _show_cited(self, path: str, line: int) -> list[Piece]:
        keeping = self.shown.left - self.room * 0.45 / len(self.lines)
        forms = (within(self.view, path, line, reach) for reach in (110, 50, 20, 6))
        pieces = next((it for it in forms if self.shown.add(CITED, it, keeping)), [])
        if not pieces:  # even one line of it is very long, and there is no vote without it
            self.shown.add(CITED, pieces := [Piece(path, line, line)], -math.inf)
        lines = self.view.lines(path)
        if len(lines) <= SHORT_FILE:
            self.shown.add(CITED, [*unlicensed(self.code, Piece(path, 1, len(lines)))], keeping)
        used = {use.name for use in self.index.uses(pieces[-1])}
        for number in sorted(self.index.import_lines(path)):
            if used.intersection(words_of(lines[number - 1])[-1:]):
                self.shown.add(CITED, [Piece(path, number, number)], keeping)
        return pieces

    def _callees(self, cited: Iterable[Piece]) -> list[Definition]:
        """The nearest to a cited line first."""

        def distance(use: Use) -> int:
            return min(abs(use.line - line) for path, line in self.lines if path == use.path)

        pairs = [pair for piece in cited for pair in self.index.leans_on(piece)]
        pairs.sort(key=lambda pair: distance(pair[0]))
        return list(dict.fromkeys(it for _, it in pairs if it not in self.subjects))

    def _named(self) -> list[Definition]:
        """Shows the places that the claim names, and gives the definitions that it names."""
        for name, line in re.findall(r"([\w./-]{1,200}\.\w+):(\d{1,7})", self.claim)[:6]:
            path = self.code.snapshot.resolve(name)
            if path and 0 < int(line) <= len(self.view.lines(path)):
                self.shown.add(USED, within(self.view, path, int(line), 20), self.room * 0.45)
        found = []
        for dotted, call in dict.fromkeys(re.findall(r"(\w+(?:\.\w+)*)([(`]?)", self.claim)[:400]):
            parts = dotted.split(".")
            for name in dict.fromkeys([".".join(parts[-2:]), parts[-1], parts[0]]):
                if "." in name or is_distinctive(name) or (call and name == dotted):
                    found += self._own_definitions(name)
        return [each for each in dict.fromkeys(found) if each not in self.subjects]

    def _own_definitions(self, name: str) -> list[Definition]:
        files = self.index.files_with(name.rpartition(".")[2])
        code = [path for path in files if role_of(path) is Role.CODE]
        found = self.index.named(name, code, outer=True)
        near = [each for each in found if any(each.path == path for path, _ in self.lines)]
        return found if len(found := near or found) <= 2 else []

    def _define(self, definitions: Iterable[Definition], most: int, keeping: float) -> None:
        for each in definitions:
            lines = most if each.symbol.kind is Kind.ROUTINE else 40
            self.shown.define(USED, each, lines, self.room * keeping)

    def _show_callers(self, keeping: float) -> tuple[list[Definition], str]:
        """Where they are few, their own callers too, since a guard is often one step further up."""
        uses = list(self._callers_of(self.subjects))
        left_out = [
            use
            for number, use in enumerate(uses)
            if number >= MOST_CALLERS or not self._show_use(use, (25, 8), keeping)
        ]
        self._define(self._guards(uses[:2]), 60, keeping)
        callers = list(filter(None, (self._holder(use.path, use.line) for use in uses[:3])))
        further = uses
        for _ in range(STEPS_UP):
            holders = (self._holder(use.path, use.line) for use in further if len(further) <= 3)
            further = list(self._callers_of(filter(None, holders)))
            for use in further[:4]:
                self._show_use(use, (6,), keeping)
        if not uses:
            return [], "None was found by name." * bool(self.subjects)
        listed = ", ".join(f"{spelled(it.path)}:{it.line}" for it in left_out[:MOST_LISTED])
        rest = f" Not shown: {one_line(listed)}{', …' * (len(left_out) > MOST_LISTED)}."
        return callers, f"Found: {count(len(uses), 'caller')}.{rest * bool(left_out)}"

    def _guards(self, uses: Iterable[Use]) -> Iterator[Definition]:
        """The other functions on a caller's line, such as the middleware of a route."""
        for use in uses:
            for _, each in self.index.leans_on(Piece(use.path, use.line, use.line)):
                if each.symbol.kind is Kind.ROUTINE and each not in self.subjects:
                    yield each

    def _show_use(self, use: Use, reaches: Iterable[int], keeping: float) -> bool:
        forms = (within(self.view, use.path, use.line, reach) for reach in reaches)
        return any(self.shown.add(CALLERS, each, self.room * keeping) for each in forms)

    def _show_keys(self, cited: list[Piece]) -> None:
        """Where else the code spells an option or a key that the claim speaks of."""
        quoted = re.findall(r"""["'](\w+[-_.][\w.-]+)["']""", "\n".join(map(self.code.text, cited)))
        for key in [each for each in dict.fromkeys(quoted) if each in self.claim][:3]:
            files = min(map(self.index.files_with, words_of(key)), key=len)
            spelled_at = [
                (path, number)
                for path in files
                if role_of(path) is Role.CODE and key in self.code.snapshot.text(path)
                for number, line in enumerate(self.view.lines(path), 1)
                if f'"{key}"' in line or f"'{key}'" in line
            ]
            for path, number in spelled_at if len(spelled_at) <= MOST_CALLERS + 3 else ():
                self.shown.add(RELATED, within(self.view, path, number, 6))

    def _show_related(self, near: list[Definition]) -> None:
        """Often the other end of the defect: what reads the value that the cited line writes."""
        at_line = (use for path, n in self.lines for use in self.index.uses(Piece(path, n, n)))
        said = [*(use.name for use in at_line), *words_of(self.claim)]
        names = set(filter(is_distinctive, said))
        paths = [path for path, _ in self.lines] + [each.path for each in near]
        for name in sorted(names, key=lambda name: (len(self.index.files_with(name)), name)):
            paths += self.index.files_with(name)
        own = [path for path in dict.fromkeys(paths) if role_of(path) is Role.CODE]
        for piece, line in code_like(self.view, own[:MOST_FILES], self.claim, names):
            self.shown.add(RELATED, within(self.view, piece.path, line, 12))

    def _callers_of(self, subjects: Iterable[Definition]) -> Iterator[Use]:
        """One use in each caller. Those that the claim names come first."""
        uses = [use for each in subjects for use in self.index.users(each) or self._of_type(each)]
        callers = [
            (holder, next(group))
            for holder, group in groupby(uses, lambda it: self._holder(it.path, it.line) or it)
        ]
        callers.sort(key=lambda pair: pair[0].name not in self.said)
        return (use for _, use in callers)

    def _of_type(self, method: Definition) -> list[Use]:
        """A framework calls a view's or a handler's methods, so show where it is registered."""
        outer = self.index.holders(method.path, method.symbol.start)[:1]
        return [use for each in outer if each != method for use in self.index.users(each)]
