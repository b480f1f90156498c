"""Carry out an order from this process, as a Prefect flow run."""

import asyncio
import signal
from collections.abc import Callable

from fleetaudit.engine import lifecycle
from fleetaudit.engine.session import Order, Session, open_session
from fleetaudit.errors import UsageError
from fleetaudit.gateway.wire import load_litellm
from fleetaudit.launch.runtime import prefect_runtime
from fleetaudit.reports.live import error_console, watching
from fleetaudit.reports.summary import Summary, load_summary


def carry_out(order: Order, first: Callable[[Session], object] = id) -> Summary:
    """`first` may add work, once earlier findings have been followed into the snapshot.

    The session is opened before Prefect starts, so that a mistake is reported at once.
    """
    with error_console() as console, open_session(order) as session:
        with watching(session, console), lifecycle.accounted_for(session):
            lifecycle.begin(session)
            first(session)
            meanwhile = object if order.replay else load_litellm
            with prefect_runtime(order.workspace.home, meanwhile=meanwhile):
                asyncio.run(_run_flow(session))
        gateway = session.gateway
        if gateway.halted and not gateway.answered and not session.problems:
            raise UsageError(gateway.halted)
        return load_summary(order.workspace)


async def _run_flow(session: Session) -> None:
    from fleetaudit.flows.audit import audit

    name, command = session.workspace.checkout.project.name, session.order.command
    run = asyncio.ensure_future(audit(name, command, return_state=True))
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, run.cancel)
    try:
        state = await run
    except asyncio.CancelledError:
        lifecycle.finish(session, failure="the run was interrupted; the next goes on from here")
        return
    if session.running:
        await state.aresult()  # raises what broke the flow off
