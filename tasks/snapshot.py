"""Start a run on its snapshot, and follow earlier findings into it."""

import logging

from fleetaudit.domain.text import count
from fleetaudit.engine import lifecycle
from fleetaudit.engine.session import current
from fleetaudit.reports.forecast import budget_line, models_line
from fleetaudit.tasks.common import Done, Handle, step

log = logging.getLogger(__name__)


@step("snapshot")
async def snapshot(after: Done | None = None) -> Done:
    session = current.get()
    if not session.running:
        lifecycle.begin(session)
    code = session.code
    log.info(
        "Snapshot %s: %s to audit in %s; %s skipped.",
        code.snapshot.id,
        count(len(code.snapshot.audited), "file"),
        count(len(code.shards), "shard"),
        count(len(code.snapshot.skips), "path"),
    )
    log.info(" ".join([models_line(session), budget_line(session), *session.remarks]))
    return Handle(code.snapshot.id)
