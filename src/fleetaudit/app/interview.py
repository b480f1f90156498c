"""An interview on its own, outside any audit."""

from collections.abc import Awaitable, Callable, Mapping

from fleetaudit.app.findings import findings_here
from fleetaudit.app.inputs import team_catalog
from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.config.settings import load_settings
from fleetaudit.errors import UsageError
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.llm.calls import Stopped, Transport
from fleetaudit.llm.gateway import Gateway
from fleetaudit.llm.models import Model, lookup, require_key
from fleetaudit.llm.transports.routing import transport_for
from fleetaudit.snapshot.selection import user_globs
from fleetaudit.stages.interview.exam import Exam, ExamItem, decided_items, interview_journal


async def sit_alone(
    workspace: Workspace,
    name: str,
    flags: Mapping[str, object],
    limited: Callable[[Transport, list[Model]], Awaitable[Transport]] | None = None,
) -> ev.Interviewed:
    """The project's decisions join the claims, if it has any."""
    settings = load_settings(workspace.home, **flags)
    model = lookup(name, settings)
    require_key(model)
    journal = interview_journal(workspace)
    gateway = Gateway(settings, journal, transport_for(settings))
    if limited:
        gateway.transport = await limited(gateway.transport, [model])
    decided = _decided(workspace, settings.exclude)
    try:
        return await Exam(gateway, team_catalog(settings), journal).sit(model, decided)
    except Stopped:
        if gateway.halted and not gateway.answered:
            raise UsageError(gateway.halted) from None
        raise


def _decided(workspace: Workspace, exclude: list[str]) -> list[ExamItem]:
    here = findings_here(workspace) if workspace.ledger.exists() else None
    if not (here and here.snapshot):
        return []
    return decided_items(here.book, Codebase(here.snapshot, private=user_globs(exclude).match_file))
