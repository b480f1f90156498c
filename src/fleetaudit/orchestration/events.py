"""Prefect events for each newly confirmed bug and for each digest, for automations to act on."""

from prefect.events import emit_event

from fleetaudit.app.digest import Digest
from fleetaudit.app.run import Run
from fleetaudit.domain.findings import Finding, StatusChange
from fleetaudit.domain.terms import News
from fleetaudit.domain.text import one_line
from fleetaudit.ledger import events as ev
from fleetaudit.reports.digest import as_text, totals

CONFIRMED = "fleetaudit.bug.confirmed"
DIGEST = "fleetaudit.digest"


def announce_digest(digest: Digest) -> None:
    troubled = any(each.health.needs_attention for each in digest.projects)
    payload = totals(digest) | {"text": as_text(digest)}
    _emit_digest(payload, quiet=not (troubled or digest.tidings.headline))


def announce_no_digest(error: Exception) -> None:
    """In a chat, silence would pass for a quiet night."""
    text = f"The digest failed, so the night's news is not known. {one_line(str(error), 500)}"
    _emit_digest({"headline": "the digest failed", "text": text}, quiet=False)


def _emit_digest(payload: dict[str, object], *, quiet: bool) -> None:
    resource = {"prefect.resource.id": DIGEST, "fleetaudit.quiet": "yes" if quiet else "no"}
    emit_event(DIGEST, resource=resource, payload=payload)


def announce_new_bugs(run: Run) -> None:
    """Once for each bug on whatever branch, and once more each time that it is reopened."""
    project = run.workspace.checkout.project

    def announce(finding: Finding, change: StatusChange) -> None:
        is_first = change is next((each for each in finding.history if each.status.is_open), None)
        if change.news is News.REOPENED or (change.news is News.NEW and is_first):
            emit_event(
                CONFIRMED,
                resource={
                    "prefect.resource.id": f"fleetaudit.finding.{project.slug}.{finding.id}",
                    "prefect.resource.name": finding.id,
                    "fleetaudit.project": project.name,
                    "fleetaudit.subject": run.workspace.subject.value,
                    "fleetaudit.severity": finding.claim.severity.value,
                },
                payload={
                    "project": project.name,
                    "branch": change.branch,
                    "id": finding.id,
                    "severity": finding.claim.severity.value,
                    "title": one_line(finding.claim.title, 300),
                    "where": one_line(finding.where, 300),
                    "reopened": change.news is News.REOPENED,
                },
            )

    def hear(entry: ev.Entry) -> None:
        if isinstance(event := entry.event, ev.StatusSet) and event.news:
            announce(run.book[event.finding], run.book[event.finding].history[-1])

    for finding in run.book:  # what the first look at the code showed, before Prefect had started
        if finding.history and finding.history[-1].run == run.journal.run:
            announce(finding, finding.history[-1])
    run.journal.listeners.append(hear)
