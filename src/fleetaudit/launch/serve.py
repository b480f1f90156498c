"""Put projects on the schedule: on one machine with a server of its own, or in a work pool."""

import asyncio
import signal
import socket
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import time
from importlib.resources import files
from typing import TYPE_CHECKING, Any
from uuid import UUID

import httpx
from tzlocal import get_localzone_name

from fleetaudit.app import digest
from fleetaudit.config.home import Home
from fleetaudit.config.settings import PREFIX, Settings, load_settings
from fleetaudit.domain.text import digest as digest_of
from fleetaudit.domain.text import printable
from fleetaudit.errors import UsageError
from fleetaudit.launch.runtime import configured_server, environment, prefect_runtime
from fleetaudit.launch.server import USER, Server, address_file, lasting_server
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.llm.budget import exact_dollars
from fleetaudit.llm.models import choose
from fleetaudit.snapshot.project import Checkout, is_url
from fleetaudit.snapshot.targets import require_servable, without_credentials

if TYPE_CHECKING:
    from fleetaudit.launch.placement import Keeper

POLL_SECONDS = 1
NAMING_SECONDS = 10
# No setting of Prefect's keeps subflows, such as rounds, out of its list of runs.
NEWS = "/runs?hide-subflows=true"


def deployments_file() -> str:
    return files("fleetaudit").joinpath("prefect.yaml").read_text(encoding="utf-8")


def serve(
    targets: Sequence[str],
    flags: Mapping[str, object],
    port: int,
    at: time | None = None,
    move: bool = False,
) -> None:
    """Until a signal ends it. `at` takes the place of the time in prefect.yaml."""
    home = Home.find()
    settings = load_settings(home, **flags)
    choose(settings, keyless=True)
    projects, zone = _projects(targets), _time_zone()
    with ExitStack() as stack:
        stack.enter_context(environment(_for_runs(home, settings, flags)))
        if not configured_server(home):
            _say(_signing_in(stack.enter_context(lasting_server(home, port)), home))
        runtime = stack.enter_context(prefect_runtime(home))
        from fleetaudit.launch.placement import Keeper

        if is_shared := runtime.server == "configured":
            _say(f"Using the Prefect server at {runtime.api_url}. {_where_news_is()}")
        keeper = Keeper(_this_serve(home), move=move, has_own_server=not is_shared)
        asyncio.run(_serve(projects, settings, keeper, zone, at))
    _say("Stopped. No audit runs until `fleetaudit serve` does, which then catches up.")


def deploy(
    targets: Sequence[str],
    pool: str,
    at: time | None = None,
    only: bool = False,
    move: bool = False,
) -> None:
    """To a work pool of the user's own server. The runs take their settings from its workers."""
    home = Home.find()
    if not configured_server(home):
        raise UsageError(
            "Set PREFECT_API_URL to your Prefect server. Without one, use `fleetaudit serve`."
        )
    projects, zone = _projects(targets), _time_zone()
    with prefect_runtime(home):
        from fleetaudit.launch.placement import Keeper

        asyncio.run(_deploy(projects, Keeper(f"pool {pool}", pool, only, move), zone, at))
        _say(_where_news_is())
    digest.remember_served(home, [each.project for each in projects.values()], only=only)
    _say(f"Deployed. Start each worker in an empty folder: prefect worker start --pool {pool}")


def _this_serve(home: Home) -> str:
    return f"serve on {socket.gethostname()} {digest_of(str(home.data))[:6]}"


def _where_news_is() -> str:
    from prefect.settings import get_current_settings

    ui = without_credentials(str(get_current_settings().ui_url)).removesuffix("/")
    return f"Each night's news is at {ui}{NEWS}"


def _projects(targets: Sequence[str]) -> dict[str, Checkout]:
    """By target. A URL is fetched now, so that a mistake in it does not wait for the night."""
    found = {}
    for target in targets:
        if is_url(target):
            require_servable(target)
        checkout = Workspace.find(target, fetch=True).checkout
        found[checkout.project.slug] = target if is_url(target) else str(checkout.root), checkout
    return dict(found.values())


def _time_zone() -> str:
    try:
        return get_localzone_name() or "UTC"
    except (LookupError, ValueError) as error:
        raise UsageError(
            "This machine's time zone has no name that a schedule can use. "
            "Set TZ to one such as Europe/Paris."
        ) from error


def _for_runs(home: Home, settings: Settings, flags: Mapping[str, object]) -> dict[str, str]:
    """Runs start in another folder, and take the flags as settings from their environment."""
    variables = {"FLEETAUDIT_HOME": str(home.data)} if home.data == home.config else {}
    for name in [*flags, *(settings.model_fields_set & {"lenses", "runtimes"})]:
        if isinstance(value := getattr(settings, name), list):
            if any("," in item for item in value):
                raise UsageError(f"A value of {name} has a comma. Give it in fleetaudit.toml.")
            value = ",".join(value)
        variables[PREFIX + name.upper()] = str(value)
    return variables


def _signing_in(server: Server, home: Home) -> str:
    """Without a terminal, the words may end up in a log that others read."""
    how = f"Sign in as {USER}:PASSWORD, from {address_file(home)}."
    if sys.stderr.isatty():
        how = f"Its password is {USER}:{server.password}"
    return f"The UI, with each night's news, is at {server.origin}{NEWS}\n{how}"


async def _serve(
    projects: dict[str, Checkout], settings: Settings, keeper: "Keeper", zone: str, at: time | None
) -> None:
    from prefect.runner import Runner

    from fleetaudit.launch.deployments import Deployer
    from fleetaudit.launch.placement import place
    from fleetaudit.orchestration.keys import secret_keys
    from fleetaudit.orchestration.nights import our_deployments

    placed = place(projects, await our_deployments(), keeper)
    digest.remember_served(Home.find(), [each.project for each in projects.values()])
    with environment(await secret_keys()):
        try:
            choose(settings)
        except UsageError as error:
            _say(f"{error}\nAudits will fail until there is a key, or a Secret block with one.")
    # Pausing at the end would hide the nights that are missed, and what a person has paused.
    runner = Runner("fleetaudit", query_seconds=POLL_SECONDS, pause_on_shutdown=False)
    names = await Deployer(runner.aadd_flow, keeper, zone, at, _say).deploy(placed)
    for number in (signal.SIGINT, signal.SIGHUP):  # the runner sees to SIGTERM itself
        if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN):  # under nohup
            asyncio.get_running_loop().add_signal_handler(number, runner.handle_sigterm)
    _say(f"Serving. A run may spend {exact_dollars(settings.budget)}. Stop with Ctrl-C.")
    naming = asyncio.create_task(_keep_naming(names))
    try:
        await runner.start()
    finally:
        naming.cancel()


async def _keep_naming(names: Mapping[UUID, str]) -> None:
    """Prefect lines up new runs after each night, and after each edit of a schedule."""
    from fleetaudit.orchestration.naming import name_upcoming

    while True:
        await asyncio.sleep(NAMING_SECONDS)
        with suppress(httpx.HTTPError):  # the next try may do better
            await name_upcoming(names)


async def _deploy(
    projects: dict[str, Checkout], keeper: "Keeper", zone: str, at: time | None
) -> None:
    from prefect import Flow, get_client
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.exceptions import ObjectNotFound
    from prefect.workers.process import ProcessWorker

    from fleetaudit.launch.deployments import Deployer
    from fleetaudit.launch.placement import place
    from fleetaudit.orchestration.nights import our_deployments

    placed, pool = place(projects, await our_deployments(), keeper), keeper.pool
    async with get_client() as client:
        try:
            await client.read_work_pool(pool)
        except ObjectNotFound:
            template = ProcessWorker.get_default_base_job_template()
            await client.create_work_pool(
                WorkPoolCreate(name=pool, type="process", base_job_template=template)
            )
            _say(f"Created the work pool {pool}.")

    async def register(flow: Flow[..., Any], **options: Any) -> UUID:
        return await (await flow.ato_deployment(**options)).aapply()

    await Deployer(register, keeper, zone, at, _say).deploy(placed)


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
