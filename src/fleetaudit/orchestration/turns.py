"""One run at a time for a project whose ledger is shared, on whichever host it is."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import GlobalConcurrencyLimitCreate
from prefect.exceptions import ObjectAlreadyExists, PrefectHTTPStatusError

from fleetaudit.app.opening import NoTurn
from fleetaudit.app.request import RunRequest
from fleetaudit.orchestration.limits import LEASE_SECONDS

POLL_SECONDS = 1
PATIENCE_SECONDS = 12 * 3600  # so that a night which waits in vain fails before the next
log = logging.getLogger(__name__)


@contextmanager
def turn_for(request: RunRequest) -> Iterator[None]:
    """Open the run inside this, so that it starts from all that the run before it has sent.

    Prefect's own `concurrency` is bound to a thread, and sleeps through a slot that comes free.
    """
    if not request.workspace.sharing:  # the lock on this machine is enough
        yield
        return
    with get_client(sync_client=True) as client:
        lease, ended = _acquire(client, request), threading.Event()

        def renew() -> None:
            while not ended.wait(LEASE_SECONDS / 4):
                with suppress(httpx.HTTPError):  # the next try may do better
                    client.renew_concurrency_lease(lease, LEASE_SECONDS)

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            ended.set()
            with suppress(httpx.HTTPError):  # it lapses by itself
                client.release_concurrency_slots_with_lease(lease)


def _acquire(client: SyncPrefectClient, request: RunRequest) -> UUID:
    project = request.workspace.checkout.project
    name = f"fleetaudit-project-{project.slug}"
    with suppress(ObjectAlreadyExists):
        client.create_global_concurrency_limit(GlobalConcurrencyLimitCreate(name=name, limit=1))
    deadline = time.monotonic() + (request.settings.max_time or PATIENCE_SECONDS)
    advice = f"If there is none, reset the concurrency limit {name} in Prefect's UI."
    if not (lease := _try(client, name)):
        log.warning("Waiting for another run on %s to end. %s", project.name, advice)
    while not lease:
        if time.monotonic() > deadline:
            raise NoTurn(
                f"Another run on {project.name} was still going when the time was up, so this one "
                f"did nothing. {advice}"
            )
        time.sleep(POLL_SECONDS)
        lease = _try(client, name)
    return lease


def _try(client: SyncPrefectClient, name: str) -> UUID | None:
    try:
        reply = client.increment_concurrency_slots_with_lease(
            [name], 1, "concurrency", LEASE_SECONDS
        )
    except PrefectHTTPStatusError as error:
        if error.response.status_code == httpx.codes.LOCKED:
            return None
        raise
    return UUID(reply.json()["lease_id"])
