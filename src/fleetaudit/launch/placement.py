"""Which deployments a command wants, which on the server they grow from, and their names."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import filterfalse
from typing import Any

import yaml
from prefect.client.schemas.objects import DeploymentSchedule
from prefect.client.schemas.responses import DeploymentResponse

from fleetaudit.errors import UsageError
from fleetaudit.orchestration.naming import DIGEST, place_of, tag_of
from fleetaudit.orchestration.nights import RETIRED, STAMP, is_stamped, keeper_of, target_of
from fleetaudit.snapshot.project import Checkout, project_at, slug_of


@dataclass(frozen=True)
class Keeper:
    """Who runs a set of deployments: a work pool, or `serve` in one home on one machine."""

    name: str
    pool: str = ""
    only: bool = True
    """Its projects that are not named are paused."""
    move: bool = False
    """It may take a project from another keeper."""
    has_own_server: bool = False

    def keeps(self, deployment: DeploymentResponse) -> bool:
        is_served_here = self.has_own_server and not deployment.work_pool_name
        return is_served_here or keeper_of(deployment) == self.name


@dataclass(frozen=True)
class Wanted:
    """One entry of prefect.yaml, for one project. The digest is for all, and has no target."""

    entry: dict[str, Any]
    run_name: str
    tag: str
    """Or for the digest, its keeper."""
    target: str = ""
    slugs: tuple[str, ...] = ("all",)
    """The project's own first, and then those that its address gives."""
    name: str = ""
    old: DeploymentResponse | None = None

    def is_kind_of(self, old: DeploymentResponse) -> bool:
        """Its name changes when a second project is served."""
        kind, slug = self.entry["name"], project_of(old)
        ends = (self.tag, tag_of(keeper_of(old)), *old.tags)
        names = (kind, *(f"{kind}-{end}" for end in ends))
        is_named_so = old.name.removesuffix(f"-{slug}") in names
        return is_named_so and old.entrypoint == self.entry["entrypoint"]

    def is_project_of(self, old: DeploymentResponse) -> bool:
        return target_of(old) == self.target or project_of(old) in self.slugs


@dataclass(frozen=True)
class Placement:
    wanted: list[Wanted]
    left_out: list[DeploymentResponse]
    """The keeper's own, which are to be paused."""
    staying: list[DeploymentResponse]


def place(
    projects: dict[str, Checkout], before: Sequence[DeploymentResponse], keeper: Keeper
) -> Placement:
    """For the projects, by their targets. It changes nothing, so a refusal leaves all as it was."""
    rest = [part for each in before for part in _by_project(each)]
    rest.sort(key=lambda each: (not keeper.keeps(each), RETIRED in each.tags))
    wanted = []
    for new in _wanted(projects, keeper):
        origins = [each for each in rest if _grew_from(new, each, keeper, rest)]
        if old := max(origins, key=new.is_project_of, default=None):  # before a namesake
            _require_free(new, old, keeper)
            rest.remove(old)
        wanted.append(replace(new, old=old))

    def is_left_out(each: DeploymentResponse) -> bool:
        is_dropped = keeper.only and target_of(each) not in ("", *projects)
        return keeper.keeps(each) and (is_dropped or RETIRED in each.tags)

    left_out, staying = [*filter(is_left_out, rest)], [*filterfalse(is_left_out, rest)]
    return Placement(list(_named(wanted, staying, len(projects))), left_out, staying)


def project_of(deployment: DeploymentResponse) -> str:
    stamp = STAMP.fullmatch(deployment.version or "")
    return stamp["project"] if stamp else project_at(target_of(deployment)).slug


def _wanted(projects: dict[str, Checkout], keeper: Keeper) -> Iterator[Wanted]:
    text = files("fleetaudit").joinpath("prefect.yaml").read_text(encoding="utf-8")
    uses = Counter(tag_of(each.project.name) for each in projects.values())
    for entry in yaml.safe_load(text)["deployments"]:
        verb = entry["entrypoint"].rpartition(".")[2]
        if "target" not in entry["parameters"]:
            yield Wanted(entry, DIGEST, tag_of(keeper.name))
            continue
        for target, checkout in projects.items():
            project, tag = checkout.project, tag_of(checkout.project.name)
            slugs = (project.slug, slug_of(project.key), project_at(target).slug)
            tag = tag if uses[tag] == 1 else project.slug
            yield Wanted(entry, f"{verb} {place_of(checkout)}", tag, target, slugs)


def _by_project(deployment: DeploymentResponse) -> Iterator[DeploymentResponse]:
    """The first release had one deployment for all projects, with a schedule for each."""
    own = target_of(deployment)
    schedules: dict[str, list[DeploymentSchedule]] = {own: []}
    for each in deployment.schedules:
        target = each.parameters.get("target", own) if not is_stamped(deployment) else own
        schedules.setdefault(target, []).append(each)
    for target, theirs in schedules.items():
        parameters = deployment.parameters | ({"target": target} if target else {})
        yield deployment.model_copy(update={"schedules": theirs, "parameters": parameters})


def _grew_from(
    new: Wanted, old: DeploymentResponse, keeper: Keeper, rest: list[DeploymentResponse]
) -> bool:
    if not new.is_kind_of(old):
        return False
    if not new.target:  # another's digest is free once its last project has been moved
        theirs = (each for each in rest if keeper_of(each) == keeper_of(old) and target_of(each))
        return keeper.keeps(old) or (keeper.move and all(RETIRED in each.tags for each in theirs))
    # People add tags of their own, so a tag alone does not make a namesake.
    is_namesake = project_of(old).rpartition("-")[0] == new.slugs[0].rpartition("-")[0]
    has_moved = keeper.only and is_namesake and new.tag in old.tags
    is_known_here = keeper.keeps(old) and (target_of(old) == new.target or has_moved)
    return is_known_here or project_of(old) in new.slugs


def _require_free(new: Wanted, old: DeploymentResponse, keeper: Keeper) -> None:
    """A teammate's laptop must not take a project from the workers that audit it each night."""
    has_stopped = RETIRED in old.tags or (old.paused and not keeper_of(old))
    is_same = keeper.keeps(old) and (not keeper.pool or target_of(old) == new.target)
    if not (is_same or has_stopped or keeper.move):
        raise UsageError(
            f"{new.tag} is already set up on this server, as {target_of(old)}, for "
            f"{keeper_of(old) or 'another serve'}. Leave it out, or add --move to take it over "
            "with its schedule and its edits. Nothing was changed."
        )


def _named(
    wanted: list[Wanted], staying: list[DeploymentResponse], projects: int
) -> Iterator[Wanted]:
    """Where there are other projects, nothing is renamed: people have links and scripts."""
    taken = {each.name for each in staying}
    has_company = any(target_of(each) and RETIRED not in each.tags for each in staying)
    for new in wanted:
        kind = new.entry["name"]
        names = [new.old.name] if new.old and has_company else []
        names += [kind] * (not new.target or (projects == 1 and not has_company))
        names += [f"{kind}-{new.tag}", f"{kind}-{new.slugs[0]}"]
        last_resort = f"{kind}-{new.tag}-{new.slugs[0]}"
        taken.add(name := next((each for each in names if each not in taken), last_resort))
        yield replace(new, name=name)
