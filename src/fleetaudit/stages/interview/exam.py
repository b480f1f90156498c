"""The verifier's interview: true and false claims, put exactly as real votes are."""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.config.lens_files import load_catalog
from fleetaudit.config.lenses import Catalog
from fleetaudit.domain.facts import Claim, Place
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.rates import interval, rate
from fleetaudit.domain.terms import Action
from fleetaudit.domain.text import digest
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.journal import Journal
from fleetaudit.ledger.store import Ledger, Stored
from fleetaudit.ledger.workspace import Workspace, new_run_id
from fleetaudit.llm.calls import Label, Rejected, WorkFailure
from fleetaudit.llm.gateway import Gateway
from fleetaudit.llm.models import Model, Roster
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.stages.fleet import Fleet
from fleetaudit.stages.interview.bank import Pair, load_pairs
from fleetaudit.stages.vote import verifier
from fleetaudit.stages.vote.verifier import Ballot, Motion

VALID_FOR = timedelta(days=90)
FIRST_PAIRS = 12
MOST_DECISIONS = 16
PASS_RATE = 0.75
CHANCE = 0.5
BUILT_IN_WORDING = "46bb17e1eb22984e"
"""Results are stored under it. Change it only when a new interview is worth its cost."""
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExamItem:
    code: Codebase
    claim: Claim
    place: Place
    true: bool


def rates(result: ev.Interviewed) -> str:
    unanswered = f"\nGave no usable answer to {result.unanswered}." if result.unanswered else ""
    return (
        f"Caught false claims: {rate(result.caught, result.false_claims)}\n"
        f"Upheld true claims: {rate(result.upheld, result.true_claims)}{unanswered}"
    )


def decided_items(findings: Iterable[Finding], code: Codebase) -> list[ExamItem]:
    """What the team called true or false, while the code is as they saw it."""
    items = []
    for finding in findings:
        decision, place = finding.decision, finding.place
        # A file is only the audited tree's word, and must not decide who may judge.
        if not decision or decision.file or not place.text or not place.intact:
            continue
        true = decision.action is Action.CONFIRM
        false = decision.why is not None and decision.why.is_about_the_code
        there = place.line in code.lines_like(place.file, place.text)
        as_seen = there and code.region_digest(place.file, place.line) == decision.symbol_digest
        if (true or false) and as_seen:
            items.append(ExamItem(code, finding.claim, place, true))
    return items[-MOST_DECISIONS:]


class Exam:
    """`journal` writes to the ledger of interviews, which all projects share."""

    def __init__(self, gateway: Gateway, catalog: Catalog, journal: Journal) -> None:
        self.gateway, self.journal = gateway, journal
        on_intent = (question for question in catalog.questions if question.judges_intent)
        self.question = next(on_intent, catalog.questions[0])
        is_built_in = self.question in load_catalog().questions
        self.wording = BUILT_IN_WORDING if is_built_in else digest(self.question.brief())

    def remembered(self, model: Model) -> ev.Interviewed | None:
        fresh = [each for each in self._sittings(model) if datetime.now(UTC) - each.at < VALID_FOR]
        return fresh[-1].event if fresh else None

    async def sit(self, model: Model, decided: Sequence[ExamItem] = ()) -> ev.Interviewed:
        """A first dozen pairs settle most models; the rest of the bank is for close cases."""
        sitting = digest(model.name, self.wording, len(self._sittings(model)))
        earlier = self.journal.ledger.read(
            [ev.InterviewAnswered], "(body ->> 'model') = ?", model.name
        )
        kept = {each.event.key: each.event.right for each in earlier}
        pairs, marks = load_pairs(), []
        try:
            for stage, more in ((pairs[:FIRST_PAIRS], decided), (pairs[FIRST_PAIRS:], ())):
                items = [*(item for pair in stage for item in _items(pair)), *more]
                asked = (self._mark(model, item, sitting, kept) for item in items)
                outcomes = await asyncio.gather(*asked, return_exceptions=True)
                for item, outcome in zip(items, outcomes, strict=True):
                    if isinstance(outcome, BaseException):
                        raise outcome
                    marks.append((item.true, outcome))
                result, clear = self._result(model, marks)
                if clear:
                    break
            self.journal.record(result)
        finally:
            await asyncio.to_thread(self.journal.flush)
        log.info("%s %s.\n%s", model.name, "passed" if result.passed else "failed", rates(result))
        return result

    def _sittings(self, model: Model) -> list[Stored[ev.Interviewed]]:
        same = "(body ->> 'model') = ? AND (body ->> 'wording') = ?"
        return self.journal.ledger.read([ev.Interviewed], same, model.name, self.wording)

    async def _mark(
        self, model: Model, item: ExamItem, sitting: str, kept: dict[str, bool | None]
    ) -> bool | None:
        """None for an unusable answer. A provider's error is raised: it is not the model's."""
        key = digest(sitting, item.place.file, item.place.line, item.claim.title)
        if key in kept:
            return kept[key]
        code, place = item.code, item.place
        motion = Motion(
            Label("interview", "", place.file),
            code.shared(code.around(place), self.question.blank_comments),
            f"# Claim\n{verifier.stated(item.claim, place)}",
            place,
        )
        fleet = Fleet(self.gateway, Roster(model, (model,)))
        try:
            ballot = Ballot(key, "interview", place.file, self.question, model)
            right = (await verifier.cast(fleet, code, ballot, motion)).objects != item.true
        except WorkFailure as failure:
            if not failure.lasting or isinstance(failure, Rejected):
                raise
            right = None
        kept[key] = right
        self.journal.record(ev.InterviewAnswered(key=key, model=model.name, right=right))
        return right

    def _result(
        self, model: Model, marks: list[tuple[bool, bool | None]]
    ) -> tuple[ev.Interviewed, bool]:
        """The result, and whether more claims could hardly change it."""
        false, true = (
            [bool(mark) for truth, mark in marks if truth is kind] for kind in (False, True)
        )
        sides = [(sum(side), len(side)) for side in (false, true)]
        passed = all(r / n >= PASS_RATE and interval(r, n)[0] > CHANCE for r, n in sides)
        result = ev.Interviewed(
            model=model.name,
            wording=self.wording,
            passed=passed,
            caught=sum(false),
            false_claims=len(false),
            upheld=sum(true),
            true_claims=len(true),
            unanswered=sum(mark is None for _, mark in marks),
        )
        return result, passed or any(interval(*side)[1] < PASS_RATE for side in sides)


def interview_journal(workspace: Workspace) -> Journal:
    home, sharing = workspace.home, workspace.sharing
    home.folder(home.data)
    ledger = Ledger(home.interviews)
    ledger.prepare()
    return Journal(ledger, new_run_id(), "", sharing.interview_sender() if sharing else None)


def exam_for(workspace: Workspace, gateway: Gateway, catalog: Catalog) -> Exam:
    return Exam(gateway, catalog, interview_journal(workspace))


def _items(pair: Pair) -> list[ExamItem]:
    code = Codebase(Snapshot.of({pair.path: pair.source}))
    reports = ((pair.true_report, True), (pair.false_report, False))
    items = [
        ExamItem(
            code,
            Claim(file=pair.path, **report.model_dump()),
            code.place(pair.path, report.line),
            true,
        )
        for report, true in reports
    ]
    return sorted(items, key=lambda item: digest(item.claim.title))  # so that order is no tell
