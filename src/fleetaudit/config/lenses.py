"""The finders' lenses and the verifiers' questions."""

import hashlib
import re
from collections.abc import Collection, Mapping
from enum import StrEnum
from functools import cache
from typing import Annotated, Any, TypeVar

import re2
import yaml
from pathspec import GitIgnoreSpec
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    StringConstraints,
)

from fleetaudit.domain.policy import VotingRules
from fleetaudit.domain.terms import Policy

BUILT_IN = "built-in"
INVENTED = "invented"
MAX_PATTERNS = 32
MAX_PATTERN_INSTRUCTIONS = 10_000  # a dozen characters, as in \pL{200}, can compile to megabytes


def compile_pattern(pattern: str, *, ignore_case: bool = False) -> Any:
    """An RE2 pattern that searches UTF-8 bytes in linear time; ^ and $ match at each line."""
    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = not ignore_case
    try:
        return re2.compile(f"(?m){pattern}".encode(), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace").replace("(?m)", "", 1)
        raise ValueError(f"not an RE2 regular expression: {reason}") from None


@cache
def _trigger(pattern: str) -> Any:
    return compile_pattern(pattern, ignore_case=True)


@cache
def _globs(globs: tuple[str, ...]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(globs, backend="re2")
    except (ValueError, re2.error, re.error) as error:
        raise ValueError(f"not gitignore-style globs: {error}") from None


def _checked_pattern(pattern: str) -> str:
    if _trigger(pattern).programsize > MAX_PATTERN_INSTRUCTIONS:
        raise ValueError("the pattern is too large; split it, or lower its repeat counts")
    return pattern


def _checked_globs(globs: tuple[str, ...]) -> tuple[str, ...]:
    _globs(globs)
    return globs


def _checked_slug(name: str) -> str:
    if not re2.fullmatch("[a-z0-9][a-z0-9-]{0,47}", name):
        raise ValueError("use up to 48 lower-case letters, digits and hyphens, as in tenant-scope")
    return name


def _as_list(value: object) -> object:
    if value is None:
        return ()
    return [value] if isinstance(value, str) else value


_Item = TypeVar("_Item")
_List = Annotated[tuple[_Item, ...], BeforeValidator(_as_list)]
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Pattern = Annotated[str, StringConstraints(min_length=1), AfterValidator(_checked_pattern)]
_Slug = Annotated[str, AfterValidator(_checked_slug)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Axis(StrEnum):
    """The kinds of round, in the order in which an audit goes through them."""

    DOMAIN = "domain"
    FAILURE = "failure"
    FAMILY = "family"
    SPECIALIST = "specialist"
    FREE = "free"


class Occasion(StrEnum):
    """What calls for a lens that no round applies to every shard."""

    CHANGE = "change"
    FIXES = "fixes"
    CONFIRMED_BUG = "confirmed-bug"


class Triggers(_Record):
    """Which shards a lens reads. Each kind that is given must match, by any one of its entries."""

    patterns: Annotated[
        tuple[_Pattern, ...], Field(max_length=MAX_PATTERNS), BeforeValidator(_as_list)
    ] = ()
    languages: _List[_Text] = ()
    paths: Annotated[_List[_Text], AfterValidator(_checked_globs)] = ()


class Lens(_Record):
    """One narrow question that a finder asks of a shard."""

    id: _Slug
    axis: Axis = Axis.SPECIALIST
    question: _Text
    counts: _List[_Text] = ()
    does_not_count: _List[_Text] = ()
    how_it_hides: _List[_Text] = ()
    triggers: Triggers = Triggers()
    retire_when: str = ""
    retire_after_reads: PositiveInt = 200  # reads with no confirmed bug
    blank_comments: bool = False
    scheduled: bool = False  # applied only on an occasion, whose particulars follow the brief
    occasion: Occasion | None = None
    skips_reported_code: bool = False  # it is not shown the symbols that hold a finding
    expected_yield: float = 0.1  # HIGH and MED claims in 1,000 lines, for forecasts
    revision: PositiveInt = 1  # raise it when a built-in lens changes enough to pay for a new read
    origin: str = INVENTED  # or BUILT_IN, or the name of the file that it was loaded from

    def applies_to(self, text: bytes, paths: Collection[str], languages: Collection[str]) -> bool:
        """Whether a shard with this UTF-8 text, these files and these languages is to be read."""
        wanted = self.triggers
        present = {language.lower() for language in languages}
        return (
            (not wanted.languages or any(name.lower() in present for name in wanted.languages))
            and (not wanted.paths or any(map(_globs(wanted.paths).match_file, paths)))
            and (not wanted.patterns or any(_trigger(p).search(text) for p in wanted.patterns))
        )

    def brief(self) -> str:
        """The lens as the finder reads it."""
        sections = {
            "What counts": self.counts,
            "What does not count": self.does_not_count,
            "How it hides": self.how_it_hides,
        }
        return _brief(self.question, sections)

    @property
    def digest(self) -> str:
        """Keys stored answers. Rewording a built-in lens keeps it, so an upgrade costs nothing."""
        wording = "" if self.origin == BUILT_IN else f"{self.blank_comments}\n{self.brief()}"
        return hashlib.sha256(f"{self.id}\n{self.revision}\n{wording}".encode()).hexdigest()[:16]

    def to_yaml(self) -> str:
        """A lens file that loads as this lens."""
        fields = self.model_dump(mode="json", exclude={"origin"}, exclude_defaults=True)
        return yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=100)


class Question(_Record):
    """What one verifier is asked about a finding."""

    id: _Slug
    order: int = 100  # a team's question follows the built-in ones unless it says otherwise
    question: _Text
    stands_when: _List[_Text] = ()
    refuted_when: _List[_Text] = ()
    method: _List[_Text] = ()
    blank_comments: bool = False
    reproduces: bool = False
    judges_intent: bool = False  # citing a test or document, it refutes a MED finding alone
    judges_harm: bool = False  # it ranks the bug, and alone makes a MED finding `noted`

    def brief(self) -> str:
        """The question as the verifier reads it."""
        sections = {
            "The claim stands when": self.stands_when,
            "The claim is refuted when": self.refuted_when,
            "Method": self.method,
        }
        return _brief(self.question, sections)


class Catalog(_Record):
    """The lenses by id, and the questions in the order in which they are asked."""

    lenses: dict[str, Lens]
    questions: list[Question]

    def lens_for(self, occasion: Occasion) -> Lens | None:
        return next((lens for lens in self.lenses.values() if lens.occasion is occasion), None)

    def voting_rules(self, policy: Policy, barred: Collection[str] = ()) -> VotingRules:
        return VotingRules(
            policy=policy,
            questions=tuple(each.id for each in self.questions),
            on_intent=tuple(each.id for each in self.questions if each.judges_intent),
            on_harm=tuple(each.id for each in self.questions if each.judges_harm),
            barred=tuple(sorted(barred)),
        )


def _brief(question: str, sections: Mapping[str, tuple[str, ...]]) -> str:
    lists = ("\n- ".join([f"{title}:", *items]) for title, items in sections.items() if items)
    return "\n\n".join([question, *lists])
