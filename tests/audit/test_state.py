"""What is left after a run is killed, or the disk fills up."""

import multiprocessing
import os
import random
import resource
import time
from collections import Counter

import pytest

from fleetaudit.app.request import RunRequest
from fleetaudit.domain.terms import Outcome
from fleetaudit.errors import UsageError
from fleetaudit.launch.audit import carry_out
from fleetaudit.ledger import events as ev
from tests.audit.fleet import Bug
from tests.audit.test_rounds import shards
from tests.audit.unorchestrated import bypass_prefect

FLAGS = {"finder": "claude-sonnet-5-5", "interview": False, "shard_tokens": 500, "concurrency": 2}


def audit_elsewhere(root, environment, said, most_bytes):
    os.environ.update(environment)
    bypass_prefect(pytest.MonkeyPatch())
    if most_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    try:
        said.send(carry_out(RunRequest.of(root, FLAGS)).verdict)
    except UsageError as error:
        said.send(str(error))


@pytest.fixture
def start(repository, fleet, monkeypatch):
    """Starts an audit in a process that has its imports done already."""
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    monkeypatch.setenv("LITELLM_MODE", "PRODUCTION")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["litellm", "fleetaudit.flows.claims", __name__])
    repository.write(shards(4))
    fleet.bugs = [Bug("PART =", "The part is wrong"), Bug("x + 9", "Nine is wrong", lens="crash")]

    def begin(most_bytes=0):
        heard, said = context.Pipe(duplex=False)
        arguments = (str(repository.root), dict(os.environ), said, most_bytes)
        process = context.Process(target=audit_elsewhere, args=arguments)
        process.start()
        return process, heard

    return begin


def finish(repository):
    summary = repository.audit(**FLAGS)
    assert (summary.outcome, len(summary.open_bugs)) == (Outcome.DRY, 8)
    ledger = repository.request().workspace.ledger
    readings = Counter(entry.event.key for entry in ledger.read([ev.Read]))
    votes = Counter((e.event.finding, e.event.vote.question) for e in ledger.read([ev.Voted]))
    assert {*readings.values(), *votes.values()} == {1}


@pytest.mark.slow
def test_twenty_kills_leave_a_ledger_that_opens_and_buy_no_stored_answer_twice(repository, start):
    chance, provider, stored = random.Random(8), repository.provider, []
    provider.latency = 0.03
    ledger = repository.request().workspace.ledger
    for _ in range(20):
        enough = provider.count + chance.randint(0, 5)
        process, _ = start()
        while provider.count < enough and process.is_alive():
            time.sleep(0.002)
        time.sleep(chance.uniform(0, 0.1))
        process.kill()
        process.join()
        now = ledger.query("SELECT seq, kind FROM events ORDER BY seq")
        assert now[: len(stored)] == stored
        stored = now
    assert "Read" in {row["kind"] for row in stored}
    finish(repository)


@pytest.mark.slow
def test_a_full_disk_stops_the_calls_names_the_ledger_and_loses_nothing(repository, start):
    repository.audit(max_rounds=1, **FLAGS)
    repository.provider.latency = 0.1
    ledger = repository.request().workspace.ledger

    process, heard = start(most_bytes=4000)
    process.join()

    assert str(ledger.path) in heard.recv()
    unstored = repository.provider.count - len(ledger.read([ev.Called]))
    assert unstored <= 4 * FLAGS["concurrency"]  # of the 36 readings that were left
    repository.provider.latency = 0
    finish(repository)
