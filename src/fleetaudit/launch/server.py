"""Prefect servers of our own: on loopback, behind a generated password, tied to this process."""

import json
import os
import secrets
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import httpx
from filelock import FileLock, Timeout

from fleetaudit.config.home import Home
from fleetaudit.errors import UsageError

USER = "fleetaudit"
START_SECONDS = 180
LEASE_STORAGES = "prefect.server.concurrency.lease_storage"
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
# One event at a time, the default, falls behind a busy audit and loses task runs.
BATCHED = {
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "200",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "200",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
}
# Prefect's database grows by 20 kB a task, and the ledger is the record.
PRUNED = {
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": str(30 * 86400),
}


@dataclass(frozen=True)
class Server:
    origin: str
    password: str = field(repr=False)

    @property
    def api_url(self) -> str:
        return f"{self.origin}/api"

    def client_environment(self) -> dict[str, str]:
        """The variables that lead Prefect's client here, and never through a proxy."""
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        return {
            "PREFECT_API_URL": self.api_url,
            "PREFECT_API_AUTH_STRING": f"{USER}:{self.password}",
            "no_proxy": direct if direct == "*" else ",".join(filter(None, [direct, "127.0.0.1"])),
        }


@contextmanager
def temporary_server(home: Home, meanwhile: Callable[[], object] = object) -> Iterator[Server]:
    """A server with no UI, whose database is its own and goes with it."""
    template = home.folder("prefect") / f"template-{version('prefect')}.db"
    with tempfile.TemporaryDirectory(prefix="fleetaudit-server-") as scratch:
        database = Path(scratch, "prefect.db")
        if migrated := template.exists():
            shutil.copyfile(template, database)
        settings = {
            "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": str(not migrated),
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        }
        with _running("temporary", database.parent, 0, settings, meanwhile) as server:
            if not migrated:
                _keep_template(database, template)
            yield server


@contextmanager
def lasting_server(home: Home, port: int) -> Iterator[Server]:
    """This home's one server with a UI and a history. While it is up, every run uses it."""
    folder = home.folder("prefect/server")
    try:
        held = _serving_lock(home).acquire(timeout=1)
    except Timeout:
        raise UsageError(
            f"`fleetaudit serve` is already running for {home.data}. Stop that one first."
        ) from None
    settings = PRUNED | {
        # In memory, the default, a slot that is held when the server dies is never freed.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": f"{LEASE_STORAGES}.filesystem",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder / "ui"),
        "PREFECT_SERVER_UI_API_URL": "/api",  # or the UI sends the password to port 4200
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    address = address_file(home)
    with held:
        address.unlink(missing_ok=True)
        with _running("lasting", folder, port, settings) as server:
            draft = address.with_suffix(".draft")
            draft.touch(mode=0o600)
            draft.write_text(json.dumps(asdict(server)), encoding="utf-8")
            draft.replace(address)
            try:
                yield server
            finally:
                address.unlink(missing_ok=True)


def find_lasting_server(home: Home) -> Server | None:
    try:
        address = address_file(home).read_text(encoding="utf-8")
        # A free lock means that the server was killed, and its port may be anyone's by now.
        with _serving_lock(home).acquire(timeout=0.1):
            address_file(home).unlink(missing_ok=True)
            return None
    except FileNotFoundError:
        return None
    except Timeout:
        return Server(**json.loads(address))


def address_file(home: Home) -> Path:
    return home.data / "prefect" / "server" / "address.json"


def _serving_lock(home: Home) -> FileLock:
    return FileLock(address_file(home).with_suffix(".lock"))


@contextmanager
def _running(
    kind: Literal["temporary", "lasting"],
    folder: Path,
    port: int,
    settings: dict[str, str],
    meanwhile: Callable[[], object] = object,
) -> Iterator[Server]:
    password = secrets.token_urlsafe(24)
    # The user's own Prefect settings could point this server at another database.
    inherited = {k: v for k, v in os.environ.items() if not k.upper().startswith("PREFECT_")}
    ours = {"PREFECT_HOME": str(folder), "PREFECT_SERVER_API_AUTH_STRING": f"{USER}:{password}"}
    log = folder / "server.log"
    with (
        log.open("wb") as errors,
        subprocess.Popen(  # leaving this block closes its input, which ends it
            [sys.executable, "-P", "-m", "fleetaudit.launch.server_process", str(port), kind],
            cwd=folder,
            env=inherited | NO_TELEMETRY | BATCHED | settings | ours,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,  # Ctrl-C must leave it up until the flow has said goodbye
        ) as process,
    ):
        assert process.stdout
        if not (bound := process.stdout.readline()):
            process.wait()
            raise _start_failure(log)
        server = Server(f"http://127.0.0.1:{int(bound)}", password)
        meanwhile()
        try:
            httpx.get(f"{server.api_url}/health", timeout=START_SECONDS, trust_env=False)
        except httpx.HTTPError as error:
            raise _start_failure(log) from error
        yield server


def _start_failure(log: Path) -> UsageError:
    said = log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    return UsageError(
        f"Prefect's server did not start: {said[-1] if said else 'it gave no answer'}\n"
        "Mend that, or set PREFECT_API_URL to a server that is already running."
    )


def _keep_template(database: Path, template: Path) -> None:
    """Migrating takes seconds, so it is done once for each version of Prefect."""
    for outdated in set(template.parent.glob("template-*.db")) - {template}:
        outdated.unlink(missing_ok=True)
    draft = template.with_suffix(f".{os.getpid()}")
    with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(draft)) as copy:
        source.backup(copy)
    draft.replace(template)
