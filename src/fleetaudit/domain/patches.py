"""A patch for one defect, and the evidence for it."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from fleetaudit.domain.facts import Fact, Record


class PatchState(StrEnum):
    PROVEN = "proven"
    REASONED = "reasoned"
    DECLINED = "declined"
    FAILED = "failed"
    STALE = "stale"

    @property
    def is_usable(self) -> bool:
        return self in (PatchState.PROVEN, PatchState.REASONED)


class Step(StrEnum):
    """The checks that a patch must pass, in their order."""

    TEST_FAILS = "test fails"
    EDITS = "edits"
    PARSE_GATE = "parse gate"
    TEST_PASSES = "test passes"
    SUITE = "suite"
    HUNT = "half-fix hunt"
    REVIEW = "review"
    SWEEP = "regression sweep"


class Result(StrEnum):
    HELD = "held"
    FAILED = "failed"
    NOT_RUN = "not run"


class Evidence(Record):
    step: Step
    result: Result
    detail: str
    """One or two sentences on what was run or read, and what came of it."""
    lines: tuple[str, ...] = ()
    """Where a hunter saw the defect still, each as file:line."""


class Proposal(Record):
    """A writer's answer, before any check."""

    declined: str = ""
    diff: str = ""
    title: str = ""
    summary: str = ""
    writer: str = ""


class Rejected(Record):
    """An attempt that a check stopped."""

    diff: str
    by: Evidence


class Patch(Fact):
    state: PatchState
    reason: str = ""
    """Why it is not proven, if it is not."""
    findings: tuple[str, ...]
    """The open members of the family that it mends."""
    versions: tuple[str, ...] = ()
    """The digests of their symbols when it was written."""
    title: str = ""
    """A commit's subject."""
    summary: str = ""
    """What was wrong and what the patch does, in the writer's words."""
    diff: str = ""
    """The fix and its tests as the models see them, masked. It is for reading, not for applying."""
    tests: tuple[str, ...] = ()
    """The files in the diff that hold its regression tests."""
    evidence: tuple[Evidence, ...] = ()
    rejected: tuple[Rejected, ...] = ()
    writer: str = ""
    snapshot: str = ""

    @classmethod
    def of(
        cls,
        proposal: Proposal,
        diff: str,
        evidence: Sequence[Evidence],
        rejected: Sequence[Rejected],
        **about: Any,
    ) -> "Patch":
        """The last attempt decides. It is proven only if every step was made and held."""
        about |= {"writer": proposal.writer, "rejected": tuple(rejected)}
        if proposal.declined:
            return cls(state=PatchState.DECLINED, reason=proposal.declined, **about | {"tests": ()})
        if failed := next((each for each in evidence if each.result is Result.FAILED), None):
            about |= {"rejected": (*rejected, Rejected(diff=diff, by=failed)), "tests": ()}
            reason = f"Its last attempt failed this check: {failed.step}. {failed.detail}"
            return cls(state=PatchState.FAILED, reason=reason, **about)
        lacking = [
            step
            for step in Step
            if {each.result for each in evidence if each.step is step} != {Result.HELD}
        ]
        why = " ".join(dict.fromkeys(it.detail for it in evidence if it.result is Result.NOT_RUN))
        return cls(
            state=PatchState.REASONED if lacking else PatchState.PROVEN,
            reason=f"Not run: {', '.join(lacking)}. {why}" if lacking else "",
            title=proposal.title,
            summary=proposal.summary,
            diff=diff,
            evidence=tuple(evidence),
            **about,
        )
