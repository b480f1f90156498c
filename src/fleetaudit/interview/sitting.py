"""An interview on its own, outside any audit."""

from collections.abc import Awaitable, Callable, Mapping

from fleetaudit.engine.codebase import Codebase
from fleetaudit.engine.inputs import team_library
from fleetaudit.errors import UsageError
from fleetaudit.gateway.calls import Stopped, Transport
from fleetaudit.gateway.client import Gateway
from fleetaudit.gateway.models import Model, lookup, require_key
from fleetaudit.gateway.routing import transport_for
from fleetaudit.interview.exam import Exam, Item, decided_items, interview_journal
from fleetaudit.ledger import events as ev
from fleetaudit.settings import load_settings
from fleetaudit.workspace import Workspace


async def sit_alone(
    workspace: Workspace,
    name: str,
    flags: Mapping[str, object],
    limited: Callable[[Transport, list[Model]], Awaitable[Transport]] | None = None,
) -> ev.Interviewed:
    """The project's decisions join the claims, if it has any."""
    settings, model = load_settings(workspace.home, **flags), lookup(name)
    require_key(model)
    journal = interview_journal(workspace.home)
    gateway = Gateway(settings, journal, transport_for(settings))
    if limited:
        gateway.transport = await limited(gateway.transport, [model])
    try:
        return await Exam(gateway, team_library(settings), journal).sit(model, _decided(workspace))
    except Stopped:
        if gateway.halted and not gateway.answered:
            raise UsageError(gateway.halted) from None
        raise


def _decided(workspace: Workspace) -> list[Item]:
    last = workspace.ledger.latest(ev.RunStarted, workspace.checkout.branch)
    snapshot = workspace.snapshots.load(last.event.snapshot) if last else None
    return decided_items(workspace.book(), Codebase(snapshot)) if snapshot else []
