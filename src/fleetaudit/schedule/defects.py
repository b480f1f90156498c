"""Which bugs get a patch in this run."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.domain.findings import Finding, by_family
from fleetaudit.domain.patches import PatchState
from fleetaudit.domain.terms import Due, Status
from fleetaudit.domain.text import digest, one_line
from fleetaudit.errors import UsageError
from fleetaudit.ledger.findings import FindingBook
from fleetaudit.llm.gateway import Gateway
from fleetaudit.schedule.agenda import Agenda

DOLLARS_FOR_A_PATCH = 0.5
"""Above the usual cost at the default models' prices, to allow for second attempts."""
MOST_MONEY_HELD_BACK = 0.5
TIME_HELD_BACK = 0.25


@dataclass(frozen=True, eq=False)
class Defect:
    """The open members of a family, the worst first. One patch mends them all."""

    members: tuple[Finding, ...]

    @property
    def name(self) -> str:
        return self.members[0].id

    @property
    def versions(self) -> tuple[str, ...]:
        return tuple(each.place.symbol_digest for each in self.members)

    @property
    def key(self) -> str:
        """New after each patch that came to nothing, so that asking again is a new try."""
        earlier = {id: it for each in self.members for id, it in each.patches.items()}
        lost = sorted(id for id, patch in earlier.items() if not patch.state.is_usable)
        return digest(sorted((each.id, each.place.symbol_digest) for each in self.members), lost)

    @property
    def state(self) -> PatchState | None:
        """Of the one patch that covers it as it is now, if there is one."""
        first, *others = (each.patch for each in self.members)
        is_whole = first and all(each and each.id == first.id for each in others)
        states = {each.state for each in [first, *others] if each}
        return first.state if first and is_whole and PatchState.STALE not in states else None


def defects_among(findings: Iterable[Finding]) -> list[Defect]:
    """The worst first."""
    open_bugs = sorted((each for each in findings if each.status.is_open), key=Finding.rank)
    return [Defect(tuple(members)) for members in by_family(open_bugs)]


def ids_to_fix(
    book: FindingBook, code: Codebase, typed: Sequence[str], top: int | None
) -> list[str]:
    """Those that were named, or else the `top` worst; each with its family's other open bugs."""

    def obstacle(finding: Finding) -> str:
        hidden = "your settings exclude its file" * code.hides(finding.place.file)
        return hidden or finding.standing.unknown

    defects = defects_among(each for each in book if not obstacle(each))
    if not typed:
        if not top:
            raise UsageError("Say which bugs to fix: give ids in `findings`, or a number in `fix`.")
        return [member.id for each in defects[:top] for member in each.members]
    named = list(map(book.lookup, typed))
    for finding in named:
        if not finding.status.is_open:
            step = f" `fleetaudit decide {finding.id} confirm` makes it one."
            raise UsageError(
                f"{finding.id} is {finding.status}, and only an open bug gets a patch."
                + step * (finding.status not in (Status.FIXED, Status.UNGROUNDED))
            )
        if why := obstacle(finding):
            raise UsageError(
                f"{finding.id} can get no patch, since {why}. "
                f"Let fleetaudit read {one_line(finding.place.file)}, or fix it by hand."
            )
    families = {each.family for each in named}
    return [member.id for each in defects for member in each.members if member.family in families]


def to_patch(
    agenda: Agenda, most: int, is_in_scope: Callable[[Finding], bool], *, again: bool
) -> list[Defect]:
    """The named ones, or else the `most` worst that lack a patch. `again` retries lost causes."""
    at_rest = (each for each in agenda.book if each.standing.due is Due.NOTHING)
    defects = defects_among(e for e in at_rest if agenda.can_work_on(e) and not e.place.gone)
    if agenda.named:
        wanted = (None, PatchState.REASONED, *[PatchState.FAILED, PatchState.DECLINED] * again)
        named = (each for each in defects if any(it.id in agenda.named for it in each.members))
        return [each for each in named if each.state in wanted]
    lacking = (it for it in defects if it.state is None and any(map(is_in_scope, it.members)))
    return list(islice(lacking, most))


def money_for(patches: int, left: float) -> float:
    return min(patches * DOLLARS_FOR_A_PATCH, MOST_MONEY_HELD_BACK * left)


@contextmanager
def leaving_room(gateway: Gateway, patches: int) -> Iterator[None]:
    """A large audit would use up all of the money and time, and no night would end in patches."""
    budget, deadline = gateway.budget, gateway.deadline
    budget.held_back = money_for(patches, budget.left)
    gateway.deadline = TIME_HELD_BACK * time.monotonic() + (1 - TIME_HELD_BACK) * deadline
    try:
        yield
    finally:
        budget.held_back, budget.exhausted = 0.0, False
        gateway.deadline, gateway.out_of_time = deadline, False
