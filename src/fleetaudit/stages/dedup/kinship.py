"""Whether two reports could be one defect or one family. Only those are worth a merger's call."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.config.lenses import compile_pattern
from fleetaudit.domain.facts import Claim, Place
from fleetaudit.domain.text import squeezed
from fleetaudit.tracking.following import DISTINCTIVE

NEARBY_LINES = 15
ALIKE = 1 / 3
"""The share of their words that two titles have in common."""
STEM = 5
CODE_NAME = re.compile(r"[^\W_]_\w|[a-z][A-Z]")
FILLERS = frozenset(
    re.findall(r"\w+", "after also does from have into only than that when whose with without")
)


@dataclass(frozen=True, eq=False)
class Report:
    """A new claim or an earlier finding."""

    code: Codebase
    claim: Claim
    place: Place

    @cached_property
    def line(self) -> str:
        return squeezed(self.place.text)

    @cached_property
    def stems(self) -> set[str]:
        words = set(re.findall(r"\w{4,}", self.claim.title.casefold())) - FILLERS
        return {word[:STEM] for word in words}

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", f"{self.claim.title} {self.claim.description}"))

    @cached_property
    def names(self) -> set[str]:
        """The words of its text and its line that can only be names in the code."""
        return set(filter(CODE_NAME.search, self.words | set(re.findall(r"\w+", self.place.text))))

    @cached_property
    def function(self) -> str:
        return self.place.symbol.rpartition(".")[2]

    @cached_property
    def uses(self) -> set[str]:
        """The words of the function in which it lies."""
        file = self.code.snapshot.files.get(self.place.file)
        if not file or self.place.gone or not 0 < self.place.line <= file.lines:
            return set()
        return set(re.findall(r"\w+", self.code.text(self.code.region(file.path, self.place.line))))

    @cached_property
    def pattern_matches(self) -> Callable[[str], object]:
        try:
            pattern = compile_pattern(self.claim.pattern)
        except ValueError:
            return lambda line: False
        return lambda line: self.claim.pattern and pattern.search(line.encode(errors="replace"))


def are_near(a: Report, b: Report) -> bool:
    if a.place.file != b.place.file:
        return False
    one_symbol = a.place.symbol == b.place.symbol != ""
    return one_symbol or abs(a.place.line - b.place.line) <= NEARBY_LINES


def are_plain_copies(a: Report, b: Report) -> bool:
    """They say the same of the same line of code in two places, which takes no model to see."""
    if a.line != b.line or len(a.line) < DISTINCTIVE:
        return False
    alike = a.claim.title == b.claim.title or a.claim.pattern == b.claim.pattern != ""
    return alike and (a.place.file, a.place.line) != (b.place.file, b.place.line)


def may_be_one(a: Report, b: Report) -> bool:
    """At one place, or as the cause and the symptom of one defect."""
    if are_near(a, b):
        return True
    if are_plain_copies(a, b):
        return False
    shared = len(a.names & b.names)
    return shared > 1 or bool(shared and _titles_alike(a, b)) or _leads_to(a, b) or _leads_to(b, a)


def may_be_copies(new: Report, other: Report, *, one_shard: bool) -> bool:
    if are_plain_copies(new, other):
        return False
    same_line = new.line == other.line and len(new.line) >= DISTINCTIVE
    alike = one_shard and _titles_alike(new, other)
    return same_line or alike or bool(new.pattern_matches(other.place.text))


def _leads_to(a: Report, b: Report) -> bool:
    """The first speaks of the second's function; or it calls that, and tells a like story."""
    if b.function in a.words and CODE_NAME.search(b.function):
        return True
    have_common_ground = not (a.stems.isdisjoint(b.stems) and a.names.isdisjoint(b.names))
    return have_common_ground and (b.function in a.words or b.function in a.uses)


def _titles_alike(a: Report, b: Report) -> bool:
    return len(a.stems & b.stems) >= ALIKE * len(a.stems | b.stems) > 0
