"""The surroundings in which Prefect may be imported and flows may be called."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import httpx

from fleetaudit.config.home import Home
from fleetaudit.domain.text import one_line
from fleetaudit.errors import UsageError
from fleetaudit.launch.server import NO_TELEMETRY, find_lasting_server, temporary_server
from fleetaudit.process.memory import no_collections

ANSWER_SECONDS = 15
LOGS_TO_API_ONLY = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_HANDLERS_DEBUG_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_EXTRA_LOGGERS": "fleetaudit",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
}
FEW_RETRIES = {"PREFECT_CLIENT_MAX_RETRIES": "2"}  # a temporary server that died stays dead
REMEDIES = {
    "configured": "Start it, or check PREFECT_API_URL (in the environment or your Prefect "
    "profile), which usually ends in /api. Without it, fleetaudit starts a server of its own.",
    "served": "Start `fleetaudit serve` again, or stop it.",
    "temporary": "Something ended it, perhaps for lack of memory. Run the command again.",
}


@dataclass(frozen=True)
class PrefectRuntime:
    server: Literal["configured", "served", "temporary"]
    api_url: str  # fit to show: without any password in it


@contextmanager
def prefect_runtime(
    home: Home, *, meanwhile: Callable[[], object] = object
) -> Iterator[PrefectRuntime]:
    """Import Prefect and call flows only inside this, with paths made absolute beforehand.

    Prefect reads settings and imports code from the current folder, so that is an empty one here.
    The server is the user's own, else that of `fleetaudit serve`, else a temporary one;
    `meanwhile` is called while it starts.
    """
    with ExitStack() as stack:
        stack.enter_context(_surroundings(home))

        def prepare() -> None:
            from prefect import flow  # noqa: F401 (the slow part of Prefect's import)

            meanwhile()

        if configured := _read_settings():
            runtime = PrefectRuntime("configured", configured)
        elif served := find_lasting_server(home):
            stack.enter_context(environment(served.client_environment()))
            runtime = PrefectRuntime("served", served.api_url)
        else:
            temporary = stack.enter_context(temporary_server(home, prepare))
            stack.enter_context(environment(temporary.client_environment() | FEW_RETRIES))
            runtime = PrefectRuntime("temporary", temporary.api_url)
        _read_settings()
        if runtime.server != "temporary":
            _check_server(runtime)
            prepare()
        stack.enter_context(_reporting())
        try:
            yield runtime
        except httpx.TransportError:
            _check_server(runtime)  # says so plainly if it is Prefect's server that went away
            raise


def configured_server(home: Home) -> str | None:
    """The address of the user's own server, if their Prefect settings name one."""
    with _surroundings(home):
        return _read_settings()


@contextmanager
def _surroundings(home: Home) -> Iterator[None]:
    with (
        environment(NO_TELEMETRY | LOGS_TO_API_ONLY | _prefect_paths(home)),
        tempfile.TemporaryDirectory(prefix="fleetaudit-") as empty,
        chdir(empty),
    ):
        yield


def _prefect_paths(home: Home) -> dict[str, str]:
    """Prefect's state goes under our home, but the user's profiles still count."""
    theirs = Path(os.environ.get("PREFECT_HOME") or "~/.prefect")
    profiles = Path(os.environ.get("PREFECT_PROFILES_PATH") or theirs / "profiles.toml")
    return {
        "PREFECT_HOME": str(home.folder("prefect")),
        "PREFECT_PROFILES_PATH": str(profiles.expanduser().resolve()),
    }


def _read_settings() -> str | None:
    """Make Prefect read its settings anew. Returns the address of the server that they name."""
    try:
        with no_collections():
            from prefect.context import refresh_global_settings_context
            from prefect.settings import get_current_settings

        refresh_global_settings_context()
        url = get_current_settings().api.url
        return str(httpx.URL(url).copy_with(userinfo=b"")) if url else None
    except (ValueError, httpx.InvalidURL) as error:
        raise UsageError(
            f"Prefect's settings are not valid: {one_line(str(error))}\n"
            "Check the PREFECT_* variables and your Prefect profile."
        ) from error


def _check_server(runtime: PrefectRuntime) -> None:
    from prefect.client.orchestration import get_client
    from prefect.settings import temporary_settings

    impatient = temporary_settings(
        {
            "client.max_retries": 0,
            "client.server_version_check_enabled": False,
            "api.request_timeout": ANSWER_SECONDS,
        }
    )
    try:
        with impatient, get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except (httpx.HTTPError, ValueError) as error:
        status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
        if status in (401, 403):
            raise UsageError(
                f"The Prefect server at {runtime.api_url} refuses the password (HTTP {status}). "
                "Set PREFECT_API_AUTH_STRING to its user:password, or PREFECT_API_KEY for Cloud."
            ) from error
        reason = f"HTTP {status}" if status else one_line(str(error))
        raise UsageError(
            f"No Prefect server answers at {runtime.api_url} ({reason}). {REMEDIES[runtime.server]}"
        ) from error


@contextmanager
def _reporting() -> Iterator[None]:
    """Task runs and logs are sent in the background; the last must go before the server does."""
    from prefect.events.clients import PrefectEventsClient
    from prefect.events.worker import EventsWorker, emit_events_to_cloud
    from prefect.logging.handlers import APILogWorker

    logging.raiseExceptions = False  # or each log that cannot be sent prints a traceback
    if not emit_events_to_cloud():
        # By default each queued event waits seconds for a dead server, so exit takes hours.
        # An event that fails is kept either way, and sent with the next.
        EventsWorker.set_client_override(PrefectEventsClient, reconnection_attempts=2)
    try:
        yield
    finally:
        EventsWorker.drain_all()
        APILogWorker.drain_all()
        EventsWorker.set_client_override(None)


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)
