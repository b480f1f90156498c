"""Each project's own deployments, made from those of prefect.yaml. Edits in the UI are kept."""

import pkgutil
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime, time
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import (
    DeploymentCreate,
    DeploymentScheduleCreate,
    DeploymentUpdate,
)
from prefect.client.schemas.objects import ConcurrencyLimitConfig
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.types.entrypoint import EntrypointType

from fleetaudit.domain.text import one_line
from fleetaudit.launch.placement import Keeper, Placement, Wanted, project_of
from fleetaudit.orchestration.naming import SCHEDULED, name_upcoming, read_all
from fleetaudit.orchestration.nights import RETIRED, is_stamped, keeper_of, stamp, target_of
from fleetaudit.snapshot.project import project_at

MAKER = "fleetaudit"
FIRST_HOUR = 2  # of the nightly audit in prefect.yaml
Register = Callable[..., Awaitable[UUID]]
"""Takes a flow, and the arguments of its `to_deployment`."""
FlowRun = dict[str, Any]


@dataclass(frozen=True)
class Deployer:
    register: Register
    keeper: Keeper
    zone: str
    at: time | None
    """Takes the place of the audit's time in prefect.yaml. The digest moves with it."""
    say: Callable[[str], None]

    async def deploy(self, placed: Placement) -> dict[UUID, str]:
        """Returns the names for the scheduled runs, by deployment."""
        late = {new.name: await _late_runs(new.old) for new in placed.wanted if new.old}
        others = [each for each in placed.staying if each.schedules and target_of(each)]
        others = [each for each in others if RETIRED not in each.tags]
        # In a pool, teammates have other time zones, and the digest is for their projects too.
        moves_audits = bool(self.at or not self.keeper.pool)
        moves_digest = moves_audits and not any(map(self.keeper.keeps, others))
        names: dict[UUID, str] = {}
        async with get_client() as client:
            replaced = await self._make_way(client, placed)
            for new in placed.wanted:
                schedules = self._schedules(new, moves_audits if new.target else moves_digest)
                replaced.discard(id := await self._register(new, schedules))
                if "schedules" in new.entry or schedules:
                    names[id] = new.run_name
                    await self._start(client, new, id, schedules, late.get(new.name, []))
            for id in replaced:
                await client.delete_deployment(id)
        await name_upcoming(names)
        if others:
            listed = ", ".join(sorted(f"{each.name} ({_runner(each)})" for each in others))
            self.say(f"Also on this server, and left as they are: {one_line(listed, 600)}.")
        return names

    async def _make_way(self, client: PrefectClient, placed: Placement) -> set[UUID]:
        """Gives the deployments that the new ones replace. No other project loses its edits."""
        names = {new.name for new in placed.wanted}
        olds = [(new, new.old) for new in placed.wanted if new.old]
        replaced = {old.id for _, old in olds}
        for new, old in olds:
            if (old.name, target_of(old), is_stamped(old)) != (new.name, new.target, True):
                await _pause(client, old.id)  # its late runs may be for another target
        in_the_way = {each.id for each in placed.left_out if each.name in names} - replaced
        for each in [*placed.left_out, *placed.staying]:
            is_displaced = each.id in replaced | in_the_way
            now = await _set_aside(client, each) if is_displaced else each
            if each in placed.left_out and RETIRED not in each.tags:
                await self._retire(client, now)
        for id in in_the_way:
            await client.delete_deployment(id)
        return replaced

    async def _register(self, new: Wanted, schedules: list[DeploymentScheduleCreate]) -> UUID:
        entry, old, pool = new.entry, new.old, self.keeper.pool
        flow = pkgutil.resolve_name(":".join(entry["entrypoint"].rsplit(".", 1)))
        fields = flow.parameters.properties
        edited = {k: v for k, v in old.parameters.items() if k in fields} if old else {}
        target = {"target": new.target} if new.target else {}
        limit, options = old and old.global_concurrency_limit, old and old.concurrency_options
        in_pool = {}
        if pool:
            variables = entry["work_pool"]["job_variables"]
            in_pool = {"work_pool_name": pool, "job_variables": variables}
            if old and old.work_pool_name == pool:
                in_pool["work_queue_name"] = old.work_queue_name
                in_pool["job_variables"] = variables | (old.job_variables or {})
        tags = {*([new.tag] if new.target else ()), *(old.tags if old else ())}
        return await self.register(
            flow,
            name=new.name,
            description=old.description if old else entry["description"],
            parameters=entry["parameters"] | edited | target,
            tags=sorted(tags - {RETIRED}),
            schedules=schedules,
            # The first release's `serve`, which is no keeper, paused all as it stopped.
            paused=bool(old and old.paused and keeper_of(old) and RETIRED not in old.tags),
            concurrency_limit=limit
            and ConcurrencyLimitConfig(
                limit=limit.limit, **options.model_dump() if options else {}
            ),
            version=stamp(new.slugs[0], self.keeper.name),
            enforce_parameter_schema=entry["enforce_parameter_schema"],
            entrypoint_type=EntrypointType.MODULE_PATH,
            **in_pool,
        )

    def _schedules(self, new: Wanted, moves: bool) -> list[DeploymentScheduleCreate]:
        """A slug says what was asked for, so that a new --at or time zone is told from an edit."""
        kept: list[dict[str, Any]] = [
            each.model_dump(include={"schedule", "active", "parameters"})
            | {"slug": each.slug or f"added-{each.id}"}
            for each in sorted(new.old.schedules if new.old else (), key=lambda it: str(it.created))
        ]
        for each in kept:  # the first release's name the target, which may have moved since
            if new.old and each["parameters"].get("target") == target_of(new.old):
                del each["parameters"]["target"]
        zone = re.sub(r"[^a-z0-9]+", "-", self.zone.lower())
        for declared in new.entry.get("schedules", ()):
            minute, hour, days = declared["cron"].split(maxsplit=2)
            if self.at:
                minute, hour = self.at.minute, (int(hour) - FIRST_HOUR + self.at.hour) % 24
            slug = f"{MAKER}-{int(hour):02}{int(minute):02}-{zone}"
            cron = CronSchedule(cron=f"{minute} {hour} {days}", timezone=self.zone)
            asked = {"schedule": cron, "slug": slug}
            ours = [each for each in kept if re.match(rf"{MAKER}-\d{{4}}-", each["slug"])]
            if kept and not ours and new.old and not is_stamped(new.old):
                was = kept[0]["schedule"]  # it does not say whether a flag or a person set it
                is_elsewhere = not self.at and was.get("timezone") != self.zone
                is_edited = was.get("cron") != declared["cron"] or is_elsewhere
                kept[0] |= asked if moves and not is_edited else {"slug": slug}
            for each in ours:
                if moves and each["slug"] != slug:
                    each |= asked
            kept = kept if new.old else [asked | {"active": True}]
        return [DeploymentScheduleCreate(**each) for each in kept]

    async def _start(
        self,
        client: PrefectClient,
        new: Wanted,
        id: UUID,
        schedules: list[DeploymentScheduleCreate],
        late: list[FlowRun],
    ) -> None:
        """Line up its runs, and say when they are."""
        who = f"{new.tag}: {new.entry['name']}" if new.target else "The digest"
        now = await client.read_deployment(id)
        for each in now.schedules:  # an update only adds to them
            if each.slug not in (wished.slug for wished in schedules):
                await client.delete_deployment_schedule(id, each.id)
        active = [_in_words(each.schedule) for each in schedules if each.active]
        if now.paused or not active:
            state = "is paused" if schedules else "has no schedule"
            self.say(f"{who} {state}, and will not run until that is changed in the UI.")
            return
        await client.request("POST", "/deployments/{id}/schedule", path_params={"id": id})
        self.say(f"{who} {' and '.join(active)}.")
        if late:
            first = datetime.fromisoformat(late[0]["expected_start_time"]).astimezone()
            due = f"{first:%Y-%m-%d %H:%M}"
            self.say(f"{who} has not run since it was due at {due}. One run catches up now.")
            if not await _late_runs(now):  # a change dropped them
                form = late[-1]["parameters"] | ({"target": new.target} if new.target else {})
                await client.create_flow_run_from_deployment(id, name=new.run_name, parameters=form)

    async def _retire(self, client: PrefectClient, old: DeploymentResponse) -> None:
        """It is only paused, so that a project which is left out by mistake keeps its edits."""
        await _pause(client, old.id)
        await client.update_deployment(old.id, DeploymentUpdate(tags=[*old.tags, RETIRED]))
        if old.schedules:
            name = project_at(target_of(old)).name
            self.say(f"{name} is no longer served, so its deployment {old.name} is paused.")


def _runner(deployment: DeploymentResponse) -> str:
    return "paused" if deployment.paused else keeper_of(deployment) or "another serve"


async def _set_aside(client: PrefectClient, old: DeploymentResponse) -> DeploymentResponse:
    """A copy under a name of its own, since Prefect cannot rename a deployment."""
    fields = old.model_dump(include=set(DeploymentCreate.model_fields), exclude_none=True)
    fields["name"] = f"{old.name}-{project_of(old)}"
    fields["schedules"] = [
        each.model_dump(include=set(DeploymentScheduleCreate.model_fields))
        for each in old.schedules
    ]
    fields["concurrency_limit"] = (
        old.global_concurrency_limit and old.global_concurrency_limit.limit
    )
    body = DeploymentCreate(**fields).model_dump(mode="json", exclude_unset=True)
    copy = await client.request("POST", "/deployments/", json=body)
    return DeploymentResponse.model_validate(copy.json())


async def _pause(client: PrefectClient, id: UUID) -> None:
    """The client's own method leaves the runs that are late, and a worker would take them."""
    await client.request("POST", "/deployments/{id}/pause_deployment", path_params={"id": id})


async def _late_runs(deployment: DeploymentResponse) -> list[FlowRun]:
    """The earliest first. The first release's deployment has those of other projects too."""
    if not deployment.schedules:
        return []
    late = {
        "deployment_id": {"any_": [str(deployment.id)]},
        "state": SCHEDULED,
        "expected_start_time": {"before_": datetime.now(UTC).isoformat()},
    }
    runs = await read_all("flow_runs", flow_runs=late, sort="EXPECTED_START_TIME_ASC")
    own = (run for run in runs if run["parameters"].get("target", "") == target_of(deployment))
    return [run for run in own if run["auto_scheduled"]]


def _in_words(schedule: object) -> str:
    if not isinstance(schedule, CronSchedule):
        return "on the schedule set in the UI"
    match schedule.cron.split():
        case [minute, hour, "*", "*", "*"] if (minute + hour).isdecimal():
            return f"at {int(hour):02}:{int(minute):02}, {schedule.timezone or 'UTC'}"
    return f"by the cron line {schedule.cron}, {schedule.timezone or 'UTC'}"
