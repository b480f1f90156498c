"""Carry out a request from this process, as a Prefect flow run."""

import asyncio
import inspect
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from functools import partial, wraps
from pathlib import Path
from typing import Any

from fleetaudit.app.request import RunRequest
from fleetaudit.app.run import Run, open_run
from fleetaudit.app.run_record import INTERRUPTED, accounted_for, finish, summary_of
from fleetaudit.app.summary import Summary
from fleetaudit.claims.assignment import Assignment
from fleetaudit.config.home import Home
from fleetaudit.domain.terms import Subject
from fleetaudit.errors import UsageError
from fleetaudit.launch.runtime import configured_server, prefect_runtime
from fleetaudit.launch.server import find_lasting_server
from fleetaudit.process.signals import on_stop
from fleetaudit.reports.live import error_console, watching
from fleetaudit.snapshot.targets import without_credentials


def carry_out(
    request: RunRequest,
    first: Callable[[Run], object] = id,
    *,
    pause_for_fixes: bool = False,
    claims: Assignment | None = None,
) -> Summary:
    """`first` may add work. The run is opened before Prefect starts, so mistakes show at once."""
    if pause_for_fixes:
        _require_pausable(request)
    with error_console() as console, _turn_among_hosts(request), open_run(request) as run:
        with watching(run, console), accounted_for(run):
            first(run)
            home = request.workspace.home
            # A temporary server keeps nothing, so it is not started only to close the run.
            if claims or run.next_round() is not None or run.to_patch() or _has_server(home):
                with prefect_runtime(home, meanwhile=lambda: _warm_up(run)):
                    _run_flow(run, pause_for_fixes, claims)
            else:
                finish(run)
        gateway = run.fleet.gateway
        if gateway.halted and not gateway.answered and not run.agenda.attempts.problems:
            raise UsageError(gateway.halted)
        return summary_of(run)


@contextmanager
def _turn_among_hosts(request: RunRequest) -> Iterator[None]:
    home, here = request.workspace.home, Path.cwd()
    with ExitStack() as stack:
        if request.workspace.sharing and _has_server(home):
            stack.enter_context(prefect_runtime(home))
            from fleetaudit.orchestration.turns import turn_for

            stack.enter_context(turn_for(request))
            stack.enter_context(chdir(here))  # the flow leaves it again
        yield


def _has_server(home: Home) -> bool:
    return bool(find_lasting_server(home) or configured_server(home))


def _warm_up(run: Run) -> None:
    from fleetaudit.orchestration.flow_context import warm_up

    warm_up(run)


def _require_pausable(request: RunRequest) -> None:
    home = request.workspace.home
    if request.workspace.subject is not Subject.CODE:
        raise UsageError("--pause-for-fixes is for the audit of code. Leave it out.")
    if not (sys.stdin.isatty() or _has_server(home)):
        raise UsageError(
            "--pause-for-fixes needs a terminal, or a Prefect UI to resume the run from. "
            "Start `fleetaudit serve` first, or set PREFECT_API_URL."
        )


def _run_flow(run: Run, pause_for_fixes: bool, claims: Assignment | None) -> None:
    from prefect import Flow
    from prefect.exceptions import TerminationSignal

    from fleetaudit.flows import audit, docs
    from fleetaudit.flows import claims as claims_flow
    from fleetaudit.orchestration.flow_context import fail_on_usage_error, in_prefect

    flows: dict[str, Any] = {"code": audit.audit, "docs": docs.docs, "claims": claims_flow.claims}
    by_command: dict[str, Any] = {"reverify": audit.reverify, "fix": audit.fix}
    deployed = by_command.get(run.request.command) or flows[run.workspace.subject]
    work = partial(audit.run_audit, pause_for_fixes=pause_for_fixes)
    if claims:
        work = partial(claims_flow.check_claims, claims)

    @wraps(deployed.fn)
    async def with_the_open_run(*shown: object, **in_the_ui: object) -> object:
        return await fail_on_usage_error(in_prefect(run, work))

    flow: Any = Flow(with_the_open_run, flow_run_name=deployed.flow_run_name, persist_result=False)
    fields = inspect.signature(deployed.fn).parameters
    form = _form(run.request) | {"pause_for_fixes": pause_for_fixes}

    async def until_signalled(stops: list[int]) -> None:
        filled = {name: value for name, value in form.items() if name in fields and value}
        going = asyncio.ensure_future(flow(**filled, return_state=True))
        for number in (signal.SIGINT, *stops):
            asyncio.get_running_loop().add_signal_handler(number, going.cancel)
        state = await going
        if state.is_failed():
            error: Any = await state.aresult(raise_on_failure=False)
            if run.running or isinstance(error, UsageError):  # not just an incomplete audit
                raise error

    # The loop leaves the system's handlers when it closes, and `on_stop` puts ours back.
    with on_stop() as stops, suppress(asyncio.CancelledError, TerminationSignal):
        asyncio.run(until_signalled(stops))
    if run.running:
        finish(run, failure=INTERRUPTED)


def _form(request: RunRequest) -> dict[str, Any]:
    """For the UI to show, and to copy to a new run. The flow works from the open run."""
    settings = request.settings.model_dump(exclude_unset=True)
    return {
        name: ",".join(value) if isinstance(value, list) else value
        for name, value in settings.items()
    } | {
        "target": without_credentials(request.url) or str(request.workspace.checkout.root),
        "since": request.since,
        "around": ",".join(request.around),
        "findings": ",".join(request.findings),
        "max_time": request.settings.max_time and f"{request.settings.max_time:.0f}s",
    }
