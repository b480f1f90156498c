"""What the server has on its schedules, and what becomes of a run that is late."""

import asyncio
import re
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from prefect import State, get_client
from prefect.client.schemas.responses import DeploymentResponse
from prefect.runtime import deployment
from prefect.states import Cancelled

from fleetaudit.app.digest import Expected
from fleetaudit.domain.text import one_line
from fleetaudit.orchestration.naming import read_all, this_run

RETIRED = "not-served"
# In a deployment's version, which the UI shows and nobody edits there.
STAMP = re.compile(r"fleetaudit \S+ for (?P<project>\S+), by (?P<keeper>.+)")
COMPLETED = {"type": {"any_": ["COMPLETED"]}}


async def our_deployments(**filters: object) -> list[DeploymentResponse]:
    found = map(DeploymentResponse.model_validate, await read_all("deployments", **filters))
    return [each for each in found if (each.entrypoint or "").startswith("fleetaudit.flows.")]


def stamp(slug: str, keeper: str) -> str:
    return f"fleetaudit {version('fleetaudit')} for {slug}, by {keeper}"


def is_stamped(each: DeploymentResponse) -> bool:
    """Not if the first release made it, or `prefect deploy`."""
    return bool(STAMP.fullmatch(each.version or ""))


def keeper_of(each: DeploymentResponse) -> str:
    """The work pool or the `serve` that runs it. Empty for the first release's `serve`."""
    if each.work_pool_name:
        return f"pool {each.work_pool_name}"
    found = STAMP.fullmatch(each.version or "")
    return found["keeper"] if found else ""


def target_of(each: DeploymentResponse) -> str:
    return str(each.parameters.get("target", ""))


async def missed() -> State[Any] | None:
    """This run's last state, if a later one is due too. Each would spend a whole budget."""
    run = this_run()
    if not (run.auto_scheduled and (due := run.expected_start_time)):
        return None
    later = {
        "deployment_id": {"any_": [str(deployment.id)]},
        "id": {"not_any_": [str(run.id)]},
        "expected_start_time": {
            "after_": due.isoformat(),
            "before_": datetime.now(UTC).isoformat(),
        },
    }
    for other in await read_all("flow_runs", flow_runs=later):
        same = other["auto_scheduled"] and other["parameters"] == run.parameters
        if same and datetime.fromisoformat(other["expected_start_time"]) > due:
            async with get_client() as client:
                await client.set_flow_run_name(run.id, f"{run.name}: missed")
            return Cancelled(
                name="Missed", message="No worker was up when it was due. A later run catches up."
            )
    return None


async def scheduled_projects(since: datetime) -> list[Expected]:
    """With what only Prefect knows: a pause, or a failure before the ledger was opened."""
    found = []
    digests = await our_deployments(flows={"name": {"any_": ["digest"]}})
    own = {keeper_of(each) for each in digests if str(each.id) == deployment.id}
    told_by_others = set(map(keeper_of, digests)) - own if own else set()
    for each in await our_deployments(flows={"name": {"any_": ["audit"]}}):
        if RETIRED in each.tags or not each.schedules or keeper_of(each) in told_by_others:
            continue
        project = await asyncio.to_thread(Expected.at, target_of(each))
        due = {"after_": since.isoformat(), "before_": datetime.now(UTC).isoformat()}
        ours = {"deployment_id": {"any_": [str(each.id)]}, "expected_start_time": due}
        runs = await read_all("flow_runs", flow_runs=ours, sort="EXPECTED_START_TIME_DESC")
        state = runs[0]["state"] if runs else {"type": ""}
        if state["type"] in ("FAILED", "CRASHED"):
            project.failure = one_line(state["message"] or state["name"], 400)
            project.failed_at = datetime.fromisoformat(state["timestamp"])
        elif state["type"] == "SCHEDULED":
            project.excuse = "No worker has taken its run."
        elif each.paused or not any(schedule.active for schedule in each.schedules):
            project.excuse = "Its schedule is paused."
        found.append(project)
    return found


async def time_of_last_digest() -> datetime | None:
    """Of the last on this schedule, so that no news is lost with a missed morning."""
    ours = {"deployment_id": {"any_": [str(deployment.id)]}, "state": COMPLETED}
    runs = await read_all("flow_runs", flow_runs=ours) if deployment.id else []
    told = (run["start_time"] for run in runs if run["auto_scheduled"])
    return max(map(datetime.fromisoformat, told), default=None)
