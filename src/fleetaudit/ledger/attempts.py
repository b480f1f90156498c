"""A piece of work for a model, and what has come of a run's attempts at such work."""

from copy import copy
from dataclasses import dataclass, field

from fleetaudit.config.settings import Settings
from fleetaudit.domain.text import one_line
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.journal import Journal
from fleetaudit.ledger.worklog import Worklog
from fleetaudit.snapshot.masking import mask


@dataclass(frozen=True, eq=False)
class Work:
    """One thing that a model is asked. Its key is the same from run to run."""

    key: str
    name: str
    has_fallback: bool = field(default=False, kw_only=True)
    """Once waived, it is done without a model."""
    topic: str = field(default="", kw_only=True)
    """Later work on a topic takes in all that earlier work on it left undone."""


class Attempts:
    def __init__(self, journal: Journal, log: Worklog, settings: Settings) -> None:
        self._journal, self._log, self._room = journal, log, settings.max_output_tokens
        self._manner = " ".join([*sorted(settings.effort), settings.fallback or ""]).strip()
        self.tried: set[str] = set()
        self.problems: dict[str, ev.Problem] = {}

    def may_try(self, work: Work) -> bool:
        """Not yet tried in this run, and not given up on."""
        if work.key in self.tried:
            return False
        if work.key in self._log.waived:
            return work.has_fallback
        if failure := self._log.blocked(work.key, self._room, self._manner):
            self._note_problem(work, failure.reason)
        return failure is None

    def afresh(self) -> "Attempts":
        """As the next run will see them."""
        fresh = copy(self)
        fresh.tried, fresh.problems = set(), {}
        return fresh

    def take_up_postponed(self) -> None:
        """Whatever is still due may be tried again, unless it failed."""
        self.tried &= {problem.key for problem in self.problems.values()}

    def succeed(self, work: Work) -> None:
        self.problems.pop(work.topic or work.key, None)

    def fail(self, work: Work, reason: str, *, lasting: bool) -> None:
        reason = one_line(mask(reason), 500)
        self._journal.record(
            ev.WorkFailed(
                key=work.key,
                work=work.name,
                reason=reason,
                lasting=lasting,
                max_output_tokens=self._room,
                manner=self._manner,
            )
        )
        self._note_problem(work, reason)

    def _note_problem(self, work: Work, reason: str) -> None:
        blocked = self._log.blocked(work.key, self._room, self._manner) is not None
        self.problems[work.topic or work.key] = ev.Problem(
            key=work.key, work=work.name, reason=reason, blocked=blocked
        )
