"""The morning's digest of all projects: one artifact, and one event for a chat."""

import asyncio
from typing import Annotated, Any

from prefect import State, flow, get_client
from prefect.runtime import flow_run
from prefect.states import Completed
from pydantic import Field

from fleetaudit.app.digest import digest_of, start_of
from fleetaudit.config.home import Home
from fleetaudit.orchestration.artifacts import publish_digest
from fleetaudit.orchestration.events import announce_digest, announce_no_digest
from fleetaudit.orchestration.flow_context import fail_on_usage_error
from fleetaudit.orchestration.naming import DIGEST, this_run
from fleetaudit.orchestration.nights import missed, scheduled_projects, time_of_last_digest
from fleetaudit.reports.digest import headline, opening


@flow(flow_run_name=DIGEST, persist_result=False)
async def digest(
    since: Annotated[
        str,
        Field(description="How far to look back, such as 7d. If empty, a day or more."),
    ] = "",
) -> State[Any]:
    """Tell every project's news, and name any that failed or did not run."""
    return await missed() or await fail_on_usage_error(tell(since.strip()))


async def tell(since: str) -> State[Any]:
    start = start_of(since or "24h")
    if not since and (last := await time_of_last_digest()):
        # One that is started by hand at noon must still take in the night.
        start = last if this_run().auto_scheduled else min(last, start)
    try:
        expected = await scheduled_projects(start)
        found = await asyncio.to_thread(digest_of, Home.find(), start, expected)
    except Exception as error:
        announce_no_digest(error)
        raise
    await publish_digest(found)
    announce_digest(found)
    async with get_client() as client:
        await client.set_flow_run_name(flow_run.id, f"{DIGEST}: {headline(found)}")
    return Completed(message=opening(found))
