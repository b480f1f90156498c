"""Progress on standard error: a live view in a terminal, and plain lines anywhere else."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from fleetaudit.app.run import Run
from fleetaudit.domain.terms import Due, News, Status, Subject
from fleetaudit.domain.text import count, one_line
from fleetaudit.ledger import events as ev
from fleetaudit.reports.forecast import budget_line, models_line
from fleetaudit.reports.wording import dollars
from fleetaudit.schedule.readings import title_of

STYLES = {Status.CONFIRMED: "red", Status.HALF_FIXED: "yellow", Status.FIXED: "green"}


class LiveView:
    def __init__(self, run: Run, console: Console) -> None:
        self._run, self._console = run, console
        self._started = time.monotonic()
        self._calls = self._tokens = 0
        self._cost: float | None = 0.0
        bugs = (each for each in run.book if each.standing.settled.is_or_was_a_bug)
        self._rounds = {} if run.request.since else {each.id: each.round for each in bugs}
        self._confirmed_now: Counter[int] = Counter()

    @property
    def _curve(self) -> Counter[int]:
        return Counter(list(self._rounds.values()))

    def say(self, text: str, style: str = "") -> None:
        self._console.print(Text(one_line(text), style), soft_wrap=True)

    def hear(self, entry: ev.Entry) -> None:
        match event := entry.event:
            case ev.Called():
                self._calls += 1
                self._tokens += event.input_tokens + event.output_tokens
                known = self._cost is not None and event.cost is not None
                self._cost = (self._cost or 0) + (event.cost or 0) if known else None
            case ev.StatusSet():
                self._status_set(event)
            case ev.WorkFailed():
                self.say(f"failed: {event.work}: {event.reason}", "yellow")
            case ev.RoundFinished() if self._run.agenda.goes_into_rounds:
                confirmed = f"{self._confirmed_now[event.round]} confirmed, " if event.round else ""
                self.say(
                    f"{title_of(event.round)}: {count(event.readings, 'reading')}, {confirmed}"
                    f"{count(event.wet_shards, 'shard')} not dry. {self._spent()}",
                    "bold",
                )

    def __rich__(self) -> RenderableType:
        progress, busy = self._run.progress, self._run.fleet.gateway.slots.busy
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        status = Text(f"{self._spent()} {busy} waiting for a model. {minutes}:{seconds:02}", "dim")
        if progress.round is None:
            claims = self._run.workspace.subject is Subject.CLAIMS
            doing = "Checking the claims" if claims else "Starting"
            return Group(Text(f"{doing}, and interviewing any new verifier…"), status)
        row = Table.grid(padding=(0, 1))
        bar = ProgressBar(progress.total or None, progress.done, width=30)
        voting = ", voting" if progress.done == progress.total else ""
        done = f"{progress.done}/{progress.total} read{voting}"
        row.add_row(Text(title_of(progress.round), "bold"), bar, done)
        last = max([progress.round, *list(self._curve)])
        curve = " → ".join(str(self._curve[number]) for number in range(1, last + 1))
        return Group(row, Text(f"Confirmed by round: {curve or 'none yet'}"), status)

    def _status_set(self, event: ev.StatusSet) -> None:
        finding = self._run.book[event.finding]
        if event.news is News.NEW:
            self._rounds[finding.id] = finding.round
            self._confirmed_now[finding.round] += 1
        checked = event.status is Status.HALF_FIXED and event.due is Due.NOTHING
        if (event.news or checked) and event.status in STYLES:
            claim = finding.claim
            news = f"{event.status} {finding.id} {claim.severity} {finding.where} {claim.title}"
            self.say(one_line(news, 300), STYLES[event.status])

    def _spent(self) -> str:
        if self._run.request.replay:
            return f"{count(self._calls, 'answer')} replayed."
        money = f"{self._tokens:,} tokens" if self._cost is None else dollars(self._cost)
        return f"{count(self._calls, 'call')}, {money} spent."


class _Warnings(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__(logging.WARNING)
        self._console = console

    def emit(self, record: logging.LogRecord) -> None:
        self._console.print(Text(one_line(record.getMessage()), "dim"), soft_wrap=True)


@contextmanager
def error_console() -> Iterator[Console]:
    """Standard error, to which fleetaudit's warnings go too."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    logger, handler = logging.getLogger("fleetaudit"), _Warnings(console)
    logger.addHandler(handler)
    try:
        yield console
    finally:
        logger.removeHandler(handler)


@contextmanager
def watching(run: Run, console: Console) -> Iterator[None]:
    view, code = LiveView(run, console), run.code
    lines = sum(shard.lines for shard in code.shards)
    view.say(
        f"{run.workspace.checkout.project.name}: {count(lines, 'line')} in "
        f"{count(len(code.snapshot.audited), 'file')}, {count(len(code.shards), 'shard')}.",
        "bold",
    )
    if run.request.replay:
        view.say("Replaying recorded answers: no model is called, and nothing is spent.")
    else:
        view.say(models_line(run))
        view.say(budget_line(run))
    for remark in run.remarks:
        view.say(remark)
    run.journal.listeners.append(view.hear)
    with ExitStack() as stack:
        if console.is_terminal:
            stack.enter_context(Live(view, console=console, transient=True, redirect_stdout=False))
        yield
