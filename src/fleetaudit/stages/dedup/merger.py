"""The merger: a model sorts new claims into duplicates and families."""

import json
from collections.abc import Mapping, Sequence
from itertools import islice

from pydantic import BaseModel

from fleetaudit.domain.terms import Severity
from fleetaudit.ledger.worklog import Candidate
from fleetaudit.llm.calls import Label
from fleetaudit.llm.conversation import Job, prompt
from fleetaudit.stages.dedup.kinship import Report, are_near
from fleetaudit.stages.fleet import Fleet
from fleetaudit.stages.vote import second_look

FAR_SHOWN = OTHERS_SHOWN = 40
Reports = Mapping[str, Report]
"""By the ids that the merger sees."""


class Duplicate(BaseModel):
    id: str
    same_as: str
    other_end: bool = False
    worse: bool = False


class Family(BaseModel):
    ids: list[str]


class MergerAnswer(BaseModel):
    duplicates: list[Duplicate]
    families: list[Family]
    raised: list[str] = []


async def ask(
    fleet: Fleet, fresh: Reports, related: Reports, beside: Reports, first: Candidate
) -> MergerAnswer:
    """Of the findings that only lie `beside` the new reports, it sees the titles."""

    def row(name: str, report: Report, *, in_full: bool = True) -> str:
        fields = {"id": name, "at": f"{report.place.file}:{report.place.line}"}
        fields |= {"title": report.claim.title, "line": report.place.text.strip()[:200]}
        details = {"in": report.place.symbol, "description": report.claim.description[:700]}
        return json.dumps(fields | (details if in_full else {}), ensure_ascii=False)

    def likeness(name: str) -> int:
        old = related[name]
        return max(
            len(old.names & new.names) + len(old.stems & new.stems) for new in fresh.values()
        )

    near = [n for n, old in related.items() if any(are_near(old, new) for new in fresh.values())]
    far = sorted((name for name in related if name not in near), key=likeness, reverse=True)
    shown = [*near, *far[:FAR_SHOWN]]
    others = islice((name for name in beside if name not in shown), OTHERS_SHOWN)
    rows = [row(name, related[name]) for name in shown]
    rows += (row(name, beside[name], in_full=False) for name in others)
    task = "\n".join(["# New reports", *(row(*each) for each in fresh.items())])
    claims = {name: report.claim for name, report in fresh.items()}
    if all(claim.severity is Severity.LOW for claim in claims.values()):  # so no vote will look
        task += second_look.section(claims)
    file = next(iter(fresh.values())).place.file
    job = Job(
        label=Label("merge", "", file, first.reading.round, first.reading.lens),
        model=fleet.roster.finder,
        system=prompt(__package__, "merger"),
        shared="\n".join(["# Earlier reports", *(rows or ["None."])]),
        task=task,
        answer=MergerAnswer,
    )
    return await fleet.ask(job)


def groups(
    answer: MergerAnswer, reports: Reports
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """For each report, those that are the same defect, and those that are of its family."""
    same = {name: [name] for name in reports}
    kin = {name: [name] for name in reports}

    def join(groups: dict[str, list[str]], names: Sequence[str]) -> None:
        members = {member for name in names if name in groups for member in groups[name]}
        for member in members:
            groups[member] = sorted(members)

    for pair in answer.duplicates:
        if set(names := [pair.id, pair.same_as]) <= reports.keys():
            join(kin, names)
            a, b = (reports[name] for name in names)
            # A copy needs its own edit, so it is never merged away.
            if (pair.other_end and a.line != b.line) or are_near(a, b):
                join(same, names)
    for family in answer.families:
        join(kin, family.ids)
    return same, kin
