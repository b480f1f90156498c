"""What surrounds a flow's work: its form is checked, its run is open, its end is clear."""

import asyncio
import logging
import os
import re
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from anyio import to_thread
from prefect import State, get_client
from prefect.runtime import deployment, flow_run
from prefect.states import Cancelled, Failed

from fleetaudit.app.request import RunRequest, Verb
from fleetaudit.app.run import Run
from fleetaudit.app.run_record import accounted_for
from fleetaudit.config.settings import Settings
from fleetaudit.domain.terms import Subject
from fleetaudit.errors import UsageError
from fleetaudit.llm.transports.litellm_transport import load_litellm
from fleetaudit.orchestration.events import announce_new_bugs
from fleetaudit.orchestration.keys import secret_keys
from fleetaudit.orchestration.limits import within_shared_limits
from fleetaudit.orchestration.naming import name_for, this_run
from fleetaudit.orchestration.nights import missed
from fleetaudit.orchestration.progress import showing_progress
from fleetaudit.orchestration.turns import turn_for
from fleetaudit.snapshot.targets import require_servable, without_credentials

CANCEL_POLL_SECONDS = 2
FLAG = re.compile(r"`[^`]*`|(?<![\w-])--([a-z][a-z-]*)")
log = logging.getLogger(__name__)


def form_flags() -> dict[str, object]:
    """The form's fields that are settings, and were filled in."""
    fields = flow_run.parameters.items()
    return {name: value for name, value in fields if name in Settings.model_fields and value != ""}


async def form_target() -> str:
    target = flow_run.parameters["target"]
    if (public := without_credentials(target)) != target:
        async with get_client() as client:
            parameters = flow_run.parameters | {"target": public}
            await client.update_flow_run(flow_run.id, parameters=parameters)
    return require_servable(target)


async def fail_on_usage_error(work: Awaitable[State[Any]]) -> State[Any]:
    """A mistake fails the run with its message, and no traceback."""
    try:
        return await _unless_cancelled(work)
    except UsageError as error:
        log.info("%s", message := in_form_terms(str(error)))
        return Failed(message=message, data=error)


def in_form_terms(message: str) -> str:
    """With the form's fields in place of flags, except in commands that are to be typed."""

    def field(flag: re.Match[str]) -> str:
        name = (flag[1] or "").replace("-", "_")
        return f"`{name}`" if name in flow_run.parameters else flag[0]

    return FLAG.sub(field, message)


async def from_the_form(
    work: Callable[[Run], Awaitable[State[Any]]], command: Verb, subject: Subject = Subject.CODE
) -> State[Any]:
    """Open the run that the flow's form asks for, and do the work."""

    async def opened() -> State[Any]:
        with ExitStack() as cleanup:
            run = await _open(command, subject, cleanup)
            cleanup.enter_context(accounted_for(run))
            return await in_prefect(run, work)

    state = await missed() or await fail_on_usage_error(opened())
    state.message = in_form_terms(state.message or "")
    return state


async def in_prefect(run: Run, work: Callable[[Run], Awaitable[State[Any]]]) -> State[Any]:
    """With the server's shared limits, its events, its progress bar and its news in its name."""
    announce_new_bugs(run)
    gateway = run.fleet.gateway
    gateway.transport = await within_shared_limits(gateway.transport, run.fleet.roster.models)
    async with showing_progress(run):
        return await work(run)


def warm_up(run: Run) -> None:
    """litellm takes seconds to import, and a quiet night has no use for it."""
    quiet = run.workspace.subject is not Subject.CLAIMS and run.next_round() is None
    if not ((quiet and not run.to_patch()) or run.request.replay):
        load_litellm()


async def _open(command: Verb, subject: Subject, cleanup: ExitStack) -> Run:
    """In threads, since a clone, a snapshot and another run's lock all take a while."""
    target, since = await form_target(), flow_run.parameters.get("since", "").strip() or None
    ids = tuple(flow_run.parameters.get("findings", "").replace(",", " ").split())
    os.environ.update(await secret_keys())
    request = await to_thread.run_sync(
        RunRequest.of, target, form_flags(), command, since, subject, ids
    )
    places = map(str.strip, flow_run.parameters.get("around", "").split(","))
    request = replace(request, around=tuple(filter(None, places)))
    await name_for(request.workspace.checkout)
    if this_run().work_pool_name and not request.workspace.sharing:
        log.warning(
            "The ledger is on this worker's disk alone, so another worker would pay for the audit "
            "again. Set FLEETAUDIT_LEDGER on each worker to share it."
        )
    await to_thread.run_sync(cleanup.enter_context, turn_for(request), abandon_on_cancel=True)
    run = await to_thread.run_sync(Run, request, cleanup, abandon_on_cancel=True)
    await to_thread.run_sync(warm_up, run)
    return run


async def _unless_cancelled(work: Awaitable[State[Any]]) -> State[Any]:
    """The UI's Cancel is left to a run's worker, and a run from the command line has none."""
    if deployment.id:
        return await work
    running = asyncio.ensure_future(work)
    try:
        async with get_client() as client:
            while not (await asyncio.wait([running], timeout=CANCEL_POLL_SECONDS))[0]:
                state = (await client.read_flow_run(flow_run.id)).state
                if state and (state.is_cancelling() or state.is_cancelled()):
                    return Cancelled(message="Cancelled in Prefect's UI.")
        return running.result()
    finally:
        running.cancel()
        await asyncio.wait([running])
