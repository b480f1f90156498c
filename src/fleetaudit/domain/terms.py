"""The words that users and scripts rely on."""

from enum import StrEnum
from typing import Self


class Term(StrEnum):
    """Read in any letter case, and with any punctuation: "Won't fix" is wont-fix."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        def letters(text: object) -> str:
            return "".join(filter(str.isalpha, str(text))).lower()

        spelled = letters(value).replace("medium", "med")
        return next((term for term in cls if letters(term) == spelled), None)


class Severity(Term):
    HIGH = "HIGH"
    MED = "MED"
    LOW = "LOW"

    @property
    def weight(self) -> int:
        return {"HIGH": 3, "MED": 2, "LOW": 1}[self]


class Harm(Term):
    """How bad it is for one user, whether or not they notice."""

    NONE = "none"
    MINOR = "minor"
    MODERATE = "moderate"
    SERIOUS = "serious"
    CRITICAL = "critical"

    @property
    def weight(self) -> int:
        return list(Harm).index(self)


class Reach(Term):
    FEW = "few"
    SOME = "some"
    MANY = "many"

    @property
    def weight(self) -> int:
        return list(Reach).index(self) - 1


class Caveat(Term):
    """What the verifier who weighs a claim's harm holds against it."""

    NONE = "none"
    RARE = "rare"
    SLIGHT = "slight"
    NO_BUG = "no-bug"
    UNREAL = "unreal"

    @property
    def grants_the_bug(self) -> bool:
        return self in (Caveat.RARE, Caveat.SLIGHT)

    @property
    def meaning(self) -> str:
        meanings = {"rare": "it takes a rare coincidence", "slight": "it does little harm"}
        return meanings.get(self, "its maintainers might not take a fix")


class Status(Term):
    """In the order that lists show them."""

    HALF_FIXED = "half-fixed"
    CONFIRMED = "confirmed"
    DISPUTED = "disputed"
    UNVERIFIED = "unverified"
    NOTED = "noted"
    FIXED = "fixed"
    DISMISSED = "dismissed"
    REFUTED = "refuted"
    UNGROUNDED = "ungrounded"

    @property
    def is_open(self) -> bool:
        return self in (Status.CONFIRMED, Status.HALF_FIXED)

    @property
    def is_or_was_a_bug(self) -> bool:
        return self.is_open or self is Status.FIXED


class Verdict(Term):
    REFUTED = "refuted"
    STANDS = "stands"


class Policy(Term):
    ESCALATE = "escalate"
    MAJORITY = "majority"


class Action(Term):
    CONFIRM = "confirm"
    DISMISS = "dismiss"


class Dismissal(Term):
    FALSE = "false"
    INTENDED = "intended"
    WONT_FIX = "wont-fix"
    DUPLICATE = "duplicate"

    @property
    def is_about_the_code(self) -> bool:
        """Such a reason can stop being true when the code changes."""
        return self in (Dismissal.FALSE, Dismissal.INTENDED)


class Due(Term):
    """What must be done before a finding's status is settled for the code at hand."""

    NOTHING = "nothing"
    VOTES = "votes"
    FIX_CHECK = "fix check"
    REVIEW = "review of the dismissal"


class News(Term):
    NEW = "new"
    FIXED = "fixed"
    REOPENED = "reopened"


class Subject(Term):
    """What is audited. Each has a ledger of its own, so that none disturbs another."""

    CODE = "code"
    DOCS = "docs"
    CLAIMS = "claims"

    @property
    def folder(self) -> str:
        """Where its state and lenses lie, relative to those of the code audit."""
        return "." if self is Subject.CODE else self.value

    @property
    def has_rounds(self) -> bool:
        """Code is read round after round until it is dry. Anything else is read once."""
        return self is Subject.CODE


class Outcome(Term):
    DRY = "dry"
    STOPPED = "stopped"
    INCOMPLETE = "incomplete"
