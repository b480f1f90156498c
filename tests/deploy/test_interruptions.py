"""The real command, stopped in every way, and run beside itself."""

import json
import os
import pty
import signal
import subprocess
import threading
from contextlib import ExitStack

import pytest

from fleetaudit.errors import UsageError
from fleetaudit.launch.audit import carry_out
from tests.audit.fleet import REFUTED, question_of
from tests.deploy import rig
from tests.deploy.rig import Api, until
from tests.provider import Hang


@pytest.fixture
def start(tmp_path, own_home, prefect_server):
    """Starts `fleetaudit run`, and returns the process with its output as `log`."""
    with ExitStack() as stack:

        def start(shop, *words, **options):
            log = tmp_path / f"{len(list(tmp_path.glob('*.log')))}.log"
            variables = rig.clean_environment(own_home.data) | shop.provider.environment
            options = {"env": variables | prefect_server, "log": log} | options
            words = ["run", shop.root, "--max-rounds", "1", *words]
            process = stack.enter_context(rig.started("fleetaudit", *words, **options))
            process.log = log
            return process

        yield start


@pytest.mark.slow
def test_each_way_of_stopping_loses_only_the_calls_in_flight(
    shop, fleet, start, own_home, prefect_server
):
    api, hung = Api(prefect_server), []

    def hang_on_impact(asked):
        if asked.schema == "VerifierAnswer" and question_of(asked) == "impact":
            hung.append(asked)
            return Hang()
        return None

    def cancel(process):
        [run] = api(
            "POST",
            "/flow_runs/filter",
            flow_runs={"name": {"like_": f"audit {shop.root.name}"}},
            sort="START_TIME_DESC",
            limit=1,
        )
        api.cancel(run["id"])
        assert api.ended(run["id"])["type"] == "CANCELLED"

    fleet.bugs, fleet.before = [rig.SKIPS], hang_on_impact
    for stop in (signal.SIGINT, signal.SIGTERM, cancel, signal.SIGKILL):
        hung.clear()
        process = start(shop)
        until(lambda: hung)
        # The ledger can be read while the audit runs.
        until(lambda: len(rig.summary_of(shop, own_home.data).findings[0].votes) == 2)
        cancel(process) if stop is cancel else process.send_signal(stop)
        assert process.wait(rig.PATIENCE_SECONDS) == (-9 if stop is signal.SIGKILL else 3)
        verdict = rig.summary_of(shop, own_home.data).verdict
        assert ("was killed" if stop is signal.SIGKILL else "was interrupted") in verdict
        assert "Traceback" not in process.log.read_text()

    assert len(shop.asked("FinderAnswer")) == 1
    assert len(shop.asked("VerifierAnswer")) == 2 + 4
    fleet.before = lambda asked: None
    assert len(shop.audit(max_rounds=1).open_bugs) == 1
    assert [question_of(each) for each in shop.asked()] == ["impact"]


@pytest.mark.slow
def test_one_project_is_paid_for_once_and_another_runs_beside_it(shop, fleet, start, tmp_path):
    release, depot = threading.Event(), rig.shop(tmp_path / "depot", shop.provider)
    held = threading.Event()

    def hold_the_shop(asked):
        if asked.schema == "VerifierAnswer" and not held.is_set():
            held.set()
            release.wait(rig.PATIENCE_SECONDS)

    def command(*words):
        return subprocess.check_output([rig.PROGRAMS / "fleetaudit", *words], cwd=shop.root)

    fleet.before = hold_the_shop
    first = start(shop)
    until(held.is_set)
    second = start(shop)
    until(lambda: "Waiting for another run" in second.log.read_text())
    assert len(depot.audit(max_rounds=1).open_bugs) == 1

    findings = json.loads(command("report", "--format", "json"))["findings"]
    [rounding] = [each["id"] for each in findings if each["title"] == rig.ROUNDS.title]
    command("decide", rounding, "dismiss", "--why", "intended", "--by", "Tester")
    assert rig.SKIPS.title.encode() in command("findings", "--all")
    assert first.poll() is None
    release.set()
    assert [each.wait(rig.PATIENCE_SECONDS) for each in (first, second)] == [1, 1]
    assert "This run: 0 calls" in second.log.read_text()


def test_enter_resumes_a_run_that_paused_for_fixes(shop, fleet, start, own_home):
    keyboard, terminal = pty.openpty()
    process = start(shop, "--pause-for-fixes", stdin=terminal)
    until(lambda: "press Enter" in process.log.read_text())
    fleet.hunter = lambda asked: REFUTED | {"extent": "none"}
    shop.edit("src/cart.py", "prices[1:]", "prices")
    os.write(keyboard, b"\n")
    assert process.wait(rig.PATIENCE_SECONDS) == 0
    assert len(rig.summary_of(shop, own_home.data).changes.fixed) == 1


def test_a_pause_that_nobody_could_end_is_refused(shop, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL")
    order = shop.request()
    with pytest.raises(UsageError, match="needs a terminal, or a Prefect UI"):
        carry_out(order, pause_for_fixes=True)
    assert not order.workspace.ledger.exists()
