"""The flows, called with a form's values and no open run, as a worker calls them."""

import asyncio
import contextvars
import importlib
import re
import time

import pytest

from fleetaudit.app.run import open_run
from fleetaudit.errors import UsageError
from fleetaudit.launch.runtime import prefect_runtime
from fleetaudit.snapshot.targets import without_credentials
from tests.deploy import rig
from tests.deploy.rig import Api, until
from tests.patches.shop import patch
from tests.provider import Refuse


@pytest.fixture
def submit(shop, own_home, monkeypatch):
    monkeypatch.setenv("FLEETAUDIT_FINDER", rig.MODEL)
    monkeypatch.setenv("FLEETAUDIT_INTERVIEW", "off")

    def submit(entrypoint, **form):
        module, name = entrypoint.split(".")
        flow = getattr(importlib.import_module(f"fleetaudit.flows.{module}"), name)
        target = {} if name == "digest" else {"target": str(shop.root)}
        return flow(**target | form, return_state=True)

    with prefect_runtime(own_home):
        yield submit


@pytest.mark.parametrize(
    ("entrypoint", "form", "message"),
    [
        ("audit.audit", {"target": "shop"}, "a git URL or an absolute path, not 'shop'"),
        ("audit.audit", {"max_time": "soon"}, "`max_time`: write a duration such as 90s"),
        ("audit.reverify", {}, "has not been audited yet"),
        (
            "decide.decide",
            {"findings": "F-1", "decision": "confirm", "why": "", "by": " "},
            "who you are",
        ),
        (
            "decide.decide",
            {"findings": "F-1", "decision": "dismiss", "why": "", "by": "Me"},
            "wont-fix, duplicate in the field `why`",
        ),
        ("digest.digest", {"since": "lately"}, "`since`: write a duration"),
        ("interview.interview", {"model": "claude-sonet-5-5"}, "Did you mean"),
    ],
)
def test_a_mistake_fails_the_run_with_its_message(submit, shop, entrypoint, form, message):
    state = asyncio.run(submit(entrypoint, **form))
    assert state.is_failed()
    assert message in state.message
    assert "exception" not in state.message
    assert not shop.asked()


def test_a_spent_budget_completes_and_failed_work_fails(
    submit, shop, fleet, prefect_server, monkeypatch
):
    stopped = asyncio.run(submit("audit.audit", budget=0.0001))
    assert (stopped.is_completed(), stopped.name) == (True, "Stopped")
    assert "raise `budget`" in stopped.message

    monkeypatch.setattr("fleetaudit.orchestration.progress.SILENCE_SECONDS", 0.1)
    fleet.before = lambda asked: (
        time.sleep(0.5) or Refuse() if asked.schema == "FinderAnswer" else None
    )
    failed = asyncio.run(submit("audit.audit", max_rounds=1))
    assert failed.is_failed()
    assert "declined to answer" in failed.message
    api = Api(prefect_server)
    [first] = api.subflows(str(failed.state_details.flow_run_id))
    until(lambda: "Finished in state Failed" in api.logs(first["id"]))
    assert "Traceback" not in api.logs(first["id"])
    audit = str(failed.state_details.flow_run_id)
    until(lambda: re.search(r"^find .*declined to answer.*Retry 1/1", api.logs(audit), re.M))
    assert "No model has answered" in api.logs(audit)
    name, tags = shop.root.name, [shop.root.name]
    assert (first["name"], first["tags"]) == (f"round 1 · domain · {name}", tags)
    run = api("GET", f"/flow_runs/{audit}")
    assert (run["name"], run["tags"]) == (f"audit {name}: incomplete", tags)


def test_a_fix_run_tells_what_became_of_its_patches(submit, fleet, prefect_server):
    def listed(**form):
        state = asyncio.run(submit("audit.fix", **form))
        run = Api(prefect_server)("GET", f"/flow_runs/{state.state_details.flow_run_id}")
        return run["state_name"], run["name"].partition(": ")[2]

    asyncio.run(submit("audit.audit", max_rounds=1))
    assert listed(fix=1, budget=0.0001) == ("Stopped", "1 not finished")
    fleet.before = lambda asked: patch(declined="No.") if asked.schema == "WriterAnswer" else None
    assert listed(fix=1) == ("Not patched", "1 declined")


def test_an_interview_without_usable_answers_fails(submit, fleet):
    fleet.before = lambda asked: Refuse()
    state = asyncio.run(submit("interview.interview", model=rig.MODEL))
    assert (state.is_failed(), state.name) == (True, "Refused")
    assert "Caught false claims: 0 of" in state.message


def test_the_event_loop_turns_while_a_run_waits_for_the_project(submit, shop, caplog):
    async def beside_another_run():
        other = open_run(shop.request())
        elsewhere = contextvars.copy_context()
        elsewhere.run(other.__enter__)
        run = asyncio.ensure_future(submit("audit.audit", max_rounds=1))
        deadline = time.monotonic() + rig.PATIENCE_SECONDS
        while "Waiting for another run" not in caplog.text:
            assert time.monotonic() < deadline
            await asyncio.sleep(0.05)
        assert not shop.asked()
        elsewhere.run(other.__exit__, None, None, None)
        return await run

    assert asyncio.run(beside_another_run()).is_completed()


@pytest.mark.parametrize(
    ("typed", "public"),
    [
        ("https://token@host/a.git", "https://host/a.git"),
        ("HTTPS://me:p@ss@host/a.git?token=1", "HTTPS://host/a.git"),
        ("ssh://me:password@host/a.git", "ssh://host/a.git"),
        ("ssh://git@host:22/a.git", "ssh://git@host:22/a.git"),
        ("git@host:team/a.git", "git@host:team/a.git"),
        ("/code/why?/a@b", "/code/why?/a@b"),
    ],
)
def test_credentials_are_told_from_names(typed, public):
    assert without_credentials(typed) == public


def test_a_run_is_named_before_its_work_starts_and_not_beside_it(submit, monkeypatch):
    order = []

    async def name_for(checkout, news=""):
        order.append("named")

    async def run_audit(run, pause_for_fixes):
        order.append("began")
        await asyncio.sleep(0.05)
        order.append("ended")
        raise UsageError("Enough.")

    monkeypatch.setattr("fleetaudit.orchestration.progress.name_for", name_for)
    monkeypatch.setattr("fleetaudit.flows.audit.run_audit", run_audit)
    asyncio.run(submit("audit.audit"))
    assert order == ["named", "began", "ended"]
