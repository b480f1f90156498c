"""How a run is going: its news in its name, and on its page a progress bar and any outage."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from uuid import UUID

import httpx
from prefect import get_run_logger
from prefect.artifacts import acreate_progress_artifact, aupdate_progress_artifact

from fleetaudit.app.fixing import defects_asked_for
from fleetaudit.app.news import Period
from fleetaudit.app.run import Run
from fleetaudit.app.run_record import summary_of
from fleetaudit.domain.terms import Outcome, Subject
from fleetaudit.domain.text import count
from fleetaudit.ledger import events as ev
from fleetaudit.orchestration.artifacts import key_of
from fleetaudit.orchestration.naming import name_for, name_upcoming, place_of, this_run
from fleetaudit.orchestration.troubles import showing_troubles
from fleetaudit.reports.fixing import tally
from fleetaudit.schedule.readings import title_of

UPDATE_SECONDS = 2
SILENCE_SECONDS = 120


@asynccontextmanager
async def showing_progress(run: Run) -> AsyncIterator[None]:
    checkout, shown, this = run.workspace.checkout, _progress(run), this_run()
    period = Period.of_a_run(run.workspace.ledger, checkout.branch, run.request.command)
    artifact = await acreate_progress_artifact(
        shown[0], key_of(run.workspace, "progress"), shown[1]
    )
    if this.auto_scheduled and this.deployment_id:  # in a work pool, nobody else would
        await name_upcoming({this.deployment_id: f"{this.name.split()[0]} {place_of(checkout)}"})

    def news() -> str:
        return period.tidings(run.book, checkout.branch).headline

    # Not beside the start of a round: SQLite would refuse that, and Prefect then waits 2 seconds.
    await name_for(checkout, news())
    watchers = [*map(asyncio.create_task, (_follow(run, artifact, news), _tell_of_silence(run)))]
    try:
        with showing_troubles():
            yield
    finally:
        for watcher in watchers:
            watcher.cancel()
    await aupdate_progress_artifact(artifact, 100, f"Ended. {_tally(run)}")
    if run.request.command == "fix":  # a patch that failed or was declined is its news too
        await name_for(checkout, tally(defects_asked_for(summary_of(run))) or _no_news(run))
    else:
        await name_for(checkout, news() or _no_news(run))


async def _follow(run: Run, artifact: UUID, news: Callable[[], str]) -> None:
    """The name changes as the run goes, so that one which is killed has its news too."""
    shown, told = _progress(run), news()
    while True:
        await asyncio.sleep(UPDATE_SECONDS)
        with suppress(httpx.HTTPError):  # the next try may do better
            if (now := _progress(run)) != shown:
                await aupdate_progress_artifact(artifact, *now)
                shown = now
            if (headline := news()) != told:
                await name_for(run.workspace.checkout, headline)
                told = headline


async def _tell_of_silence(run: Run) -> None:
    """A call that hangs gives no error until its time is up."""
    gateway = run.fleet.gateway
    while True:
        answered, waiting = gateway.answered, gateway.slots.busy
        await asyncio.sleep(SILENCE_SECONDS)
        if waiting and gateway.slots.busy and gateway.answered == answered:
            get_run_logger().warning(
                "No model has answered in the last %s seconds. Waiting for %s.",
                SILENCE_SECONDS,
                count(gateway.slots.busy, "call"),
            )


def _no_news(run: Run) -> str:
    """Only a run that did all that it set out to do may say that there is none."""
    end = run.workspace.ledger.latest(ev.RunFinished, run.workspace.checkout.branch)
    if run.workspace.subject is Subject.CLAIMS or not end:
        return ""
    if end.event.outcome is Outcome.INCOMPLETE:
        return "incomplete"
    if run.request.command == "fix":
        return "no bug to patch"
    return "nothing new so far" if end.event.cut_short else "nothing new"


def _progress(run: Run) -> tuple[float, str]:
    """Of the round that is going on: nobody knows how many more there will be."""
    progress = run.progress
    if (number := progress.round) is None:
        return 0, "Starting."
    read = f"{progress.done:,} of {count(progress.total, 'reading')}"
    percent = min(100, 100 * progress.done // max(progress.total, 1))
    return percent, f"{title_of(number)}: {read}. {_tally(run)}"


def _tally(run: Run) -> str:
    bugs = sum(finding.status.is_open for finding in run.book)
    return f"{count(run.fleet.gateway.answered, 'call')} answered, {count(bugs, 'open bug')}."
