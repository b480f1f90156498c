"""Each project's own deployments, made from those of prefect.yaml. Edits in the UI are kept."""

import pkgutil
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any
from uuid import UUID

import yaml
from prefect import get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, DeploymentUpdate
from prefect.client.schemas.objects import ConcurrencyLimitConfig
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.types.entrypoint import EntrypointType

from fleetaudit.orchestration.naming import (
    DIGEST,
    SCHEDULED,
    name_upcoming,
    place_of,
    read_all,
    tag_of,
)
from fleetaudit.orchestration.nights import RETIRED, our_deployments
from fleetaudit.snapshot.project import Checkout

MAKER = "fleetaudit"
FIRST_HOUR = 2  # of the nightly audit in prefect.yaml
Register = Callable[..., Awaitable[UUID]]
"""Takes a flow, and the arguments of its `to_deployment`."""


@dataclass(frozen=True)
class Wanted:
    """One entry of prefect.yaml, for one project. The digest is for all, and has no target."""

    entry: dict[str, Any]
    name: str
    run_name: str
    target: str = ""
    tag: str = ""

    def grew_from(self, old: DeploymentResponse) -> bool:
        """Its name changes when a second project is served, and its target when a folder moves."""
        kind = self.entry["name"]
        same_project = _target(old) == self.target or self.tag in old.tags
        return same_project and old.name in (
            self.name,
            kind,
            *(f"{kind}-{tag}" for tag in old.tags),
        )


def wanted(projects: dict[str, Checkout]) -> list[Wanted]:
    """For the projects, by their targets."""
    text = files("fleetaudit").joinpath("prefect.yaml").read_text(encoding="utf-8")
    uses = Counter(tag_of(each.project.name) for each in projects.values())
    found = []
    for entry in yaml.safe_load(text)["deployments"]:
        verb = entry["entrypoint"].rpartition(".")[2]
        if "target" not in entry["parameters"]:
            found.append(Wanted(entry, entry["name"], DIGEST))
            continue
        for target, checkout in projects.items():
            tag = tag_of(checkout.project.name)
            tag = tag if uses[tag] == 1 else checkout.project.slug
            name = entry["name"] if len(projects) == 1 else f"{entry['name']}-{tag}"
            found.append(Wanted(entry, name, f"{verb} {place_of(checkout)}", target, tag))
    return found


@dataclass(frozen=True)
class Deployer:
    register: Register
    zone: str
    at: time | None
    """Takes the place of the audit's time in prefect.yaml. The digest moves with it."""
    say: Callable[[str], None]
    pool: str = ""

    async def deploy(self, all_wanted: Sequence[Wanted]) -> dict[UUID, str]:
        """Returns the names for the scheduled runs, by deployment."""
        before = await our_deployments()
        past = [(new, next(filter(new.grew_from, before), None)) for new in all_wanted]
        # The first release paused all as it stopped, and `prefect deploy` keeps no edits.
        kept = [(new, old if old and MAKER in (old.version or "") else None) for new, old in past]
        names: dict[UUID, str] = {}
        ids = set()
        async with get_client() as client:
            for new, old in kept:
                late = await _late_runs(old.id) if old and old.schedules else []
                same = old and old.name == new.name and _target(old) == new.target
                for namesake in (each for each in before if each.name == new.name and not same):
                    await _pause(client, namesake.id)  # its late runs are for another target
                schedules = self._schedules(new.entry, old)
                ids.add(id := await self._register(new, old, schedules))
                if "schedules" in new.entry or schedules:
                    names[id] = new.run_name
                    will_run = await self._start(client, new, id, schedules, late)
                    if will_run and late and not await _late_runs(id):  # a change dropped them
                        await client.create_flow_run_from_deployment(id, name=new.run_name)
            replaced = {old.id for _, old in past if old}
            targets = [new.target for new in all_wanted]
            for each in (each for each in before if each.id not in ids):
                if each.id in replaced:
                    await client.delete_deployment(each.id)
                elif _target(each) not in targets and RETIRED not in each.tags:
                    await self._retire(client, each)
        await name_upcoming(names)
        return names

    async def _register(
        self, new: Wanted, old: DeploymentResponse | None, schedules: list[DeploymentScheduleCreate]
    ) -> UUID:
        entry = new.entry
        flow = pkgutil.resolve_name(":".join(entry["entrypoint"].rsplit(".", 1)))
        fields = flow.parameters.properties
        edited = {k: v for k, v in old.parameters.items() if k in fields} if old else {}
        target = {"target": new.target} if new.target else {}
        limit, options = old and old.global_concurrency_limit, old and old.concurrency_options
        in_pool = {}
        if self.pool:
            variables = entry["work_pool"]["job_variables"]
            in_pool = {"work_pool_name": self.pool, "job_variables": variables}
            if old and old.work_pool_name == self.pool:
                in_pool["work_queue_name"] = old.work_queue_name
                in_pool["job_variables"] = variables | (old.job_variables or {})
        return await self.register(
            flow,
            name=new.name,
            description=old.description if old else entry["description"],
            parameters=entry["parameters"] | edited | target,
            tags=sorted({new.tag, *(old.tags if old else ())} - {"", RETIRED}),
            schedules=schedules,
            paused=bool(old and old.paused and RETIRED not in old.tags),
            concurrency_limit=limit
            and ConcurrencyLimitConfig(
                limit=limit.limit, **options.model_dump() if options else {}
            ),
            version=f"{MAKER} {version('fleetaudit')}",
            enforce_parameter_schema=entry["enforce_parameter_schema"],
            entrypoint_type=EntrypointType.MODULE_PATH,
            **in_pool,
        )

    def _schedules(
        self, entry: dict[str, Any], old: DeploymentResponse | None
    ) -> list[DeploymentScheduleCreate]:
        """A slug says what was asked for, so that a new --at or time zone is told from an edit."""
        kept = [
            each.model_dump(include={"schedule", "active", "parameters"})
            | {"slug": each.slug or f"added-{each.id}"}
            for each in (old.schedules if old else ())
        ]
        zone = re.sub(r"[^a-z0-9]+", "-", self.zone.lower())
        for declared in entry.get("schedules", ()):
            minute, hour, days = declared["cron"].split(maxsplit=2)
            if self.at:
                minute, hour = self.at.minute, (int(hour) - FIRST_HOUR + self.at.hour) % 24
            slug = f"{MAKER}-{int(hour):02}{int(minute):02}-{zone}"
            cron = CronSchedule(cron=f"{minute} {hour} {days}", timezone=self.zone)
            asked = {"schedule": cron, "slug": slug}
            for each in kept:
                if each["slug"].startswith(MAKER) and each["slug"] != asked["slug"]:
                    each |= asked
            kept = kept if old else [asked | {"active": True}]
        return [DeploymentScheduleCreate(**each) for each in kept]

    async def _start(
        self,
        client: PrefectClient,
        new: Wanted,
        id: UUID,
        schedules: list[DeploymentScheduleCreate],
        late: list[str],
    ) -> bool:
        """Line up its runs, and say when they are. False if it will not run."""
        who = f"{new.tag}: {new.entry['name']}" if new.tag else "The digest"
        now = await client.read_deployment(id)
        for each in now.schedules:  # an update only adds to them
            if each.slug not in (wished.slug for wished in schedules):
                await client.delete_deployment_schedule(id, each.id)
        active = [_in_words(each.schedule) for each in schedules if each.active]
        if now.paused or not active:
            state = "is paused" if schedules else "has no schedule"
            self.say(f"{who} {state}, and will not run until that is changed in the UI.")
            return False
        await client.request("POST", "/deployments/{id}/schedule", path_params={"id": id})
        self.say(f"{who} {' and '.join(active)}.")
        if late:
            first = f"{datetime.fromisoformat(min(late)).astimezone():%Y-%m-%d %H:%M}"
            self.say(f"{who} has not run since it was due at {first}. One run catches up now.")
        return True

    async def _retire(self, client: PrefectClient, old: DeploymentResponse) -> None:
        """It is only paused, so that a project which is left out by mistake keeps its edits."""
        await _pause(client, old.id)
        await client.update_deployment(old.id, DeploymentUpdate(tags=[*old.tags, RETIRED]))
        if old.schedules:
            name = Path(_target(old)).name
            self.say(f"{name} is no longer served, so its deployment {old.name} is paused.")


def _target(deployment: DeploymentResponse) -> str:
    return str(deployment.parameters.get("target", ""))


async def _pause(client: PrefectClient, id: UUID) -> None:
    """The client's own method leaves the runs that are late, and a worker would take them."""
    await client.request("POST", "/deployments/{id}/pause_deployment", path_params={"id": id})


async def _late_runs(deployment: UUID) -> list[str]:
    """When each was due."""
    late = {
        "deployment_id": {"any_": [str(deployment)]},
        "state": SCHEDULED,
        "expected_start_time": {"before_": datetime.now(UTC).isoformat()},
    }
    runs = await read_all("flow_runs", flow_runs=late)
    return [run["expected_start_time"] for run in runs if run["auto_scheduled"]]


def _in_words(schedule: object) -> str:
    if not isinstance(schedule, CronSchedule):
        return "on the schedule set in the UI"
    match schedule.cron.split():
        case [minute, hour, "*", "*", "*"] if (minute + hour).isdecimal():
            return f"at {int(hour):02}:{int(minute):02}, {schedule.timezone or 'UTC'}"
    return f"by the cron line {schedule.cron}, {schedule.timezone or 'UTC'}"
