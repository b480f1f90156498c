"""The names and tags of runs, by which the list of runs tells of each project and its news."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from prefect.runtime import flow_run

from fleetaudit.domain.text import one_line
from fleetaudit.snapshot.project import Checkout
from fleetaudit.snapshot.targets import without_credentials

DIGEST = "digest of all projects"
PAGE = 200  # the most that a server gives at once
SCHEDULED = {"type": {"any_": ["SCHEDULED"]}}


def tag_of(name: str) -> str:
    """Fit for a deployment's name too, in which Prefect refuses some characters."""
    return re.sub(r"[^\w.-]+", "-", name).replace(".py", "-py")[:60]


def place_of(checkout: Checkout) -> str:
    return one_line("@".join(filter(None, [checkout.project.name, checkout.branch])), 100)


def run_name(verb: str) -> Callable[[], str]:
    """Until the run has its checkout, and so knows the branch."""

    def name() -> str:
        if (run := this_run()).auto_scheduled and run.name.startswith(f"{verb} "):
            return run.name  # it was given its branch when it was lined up
        target = without_credentials(flow_run.parameters.get("target", ""))
        return one_line(f"{verb} {Path(target).name.removesuffix('.git')}", 100)

    return name


def this_run() -> FlowRun:
    context = FlowRunContext.get()
    assert context
    assert context.flow_run
    return context.flow_run


async def name_for(checkout: Checkout, news: str = "") -> None:
    """Name and tag this run."""
    run, tag = this_run(), tag_of(checkout.project.name)
    name = f"{run.name.split()[0]} {place_of(checkout)}"
    async with get_client() as client:
        whole = one_line(f"{name}: {news}" if news else name, 200)
        await client.update_flow_run(run.id, name=whole, tags=sorted({*run.tags, tag}))


async def tag_with(checkout: Checkout) -> None:
    """Prefect's `tags` block would tag the tasks too, and each would ask for its tag's limit."""
    if FlowRunContext.get():
        async with get_client() as client:
            await client.update_flow_run(flow_run.id, tags=[tag_of(checkout.project.name)])


async def name_upcoming(names: Mapping[UUID, str]) -> None:
    """By deployment. Prefect's scheduler gives its runs random names, and takes no pattern."""
    ours = {"deployment_id": {"any_": list(map(str, names))}, "state": SCHEDULED}
    async with get_client() as client:
        for run in await read_all("flow_runs", flow_runs=ours):
            if run["auto_scheduled"] and run["name"] != (name := names[UUID(run["deployment_id"])]):
                await client.set_flow_run_name(run["id"], name)


async def read_all(kind: str, **filters: object) -> list[dict[str, Any]]:
    path: Any = f"/{kind}/filter"
    found: list[dict[str, Any]] = []
    async with get_client() as client:
        while len(found) % PAGE == 0:
            body = filters | {"offset": len(found), "limit": PAGE}
            if not (page := (await client.request("POST", path, json=body)).json()):
                break
            found += page
    return found
