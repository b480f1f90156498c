"""Close the run, and say how it came out."""

import logging

from fleetaudit.engine import lifecycle
from fleetaudit.engine.session import current
from fleetaudit.reports import wording
from fleetaudit.reports.summary import Summary, load_summary
from fleetaudit.tasks.artifacts import publish
from fleetaudit.tasks.common import Done, Handle, step

log = logging.getLogger(__name__)


@step("report")
async def report(after: list[Done]) -> Handle[Summary]:
    session = current.get()
    lifecycle.finish(session)
    summary = load_summary(session.workspace, session.book)
    log.info("\n".join([summary.verdict, wording.coverage(summary), wording.spending(summary)]))
    await publish(session.workspace, summary)
    return Handle(summary)
