"""`fleetaudit mcp` in a process of its own, used by the SDK's client and by real coding agents."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from fleetaudit.domain.terms import Subject
from fleetaudit.launch.mcp import jobs, pages
from fleetaudit.launch.mcp.server import build
from fleetaudit.sandbox.confine import sandbox_problem
from tests.audit.fleet import Bug
from tests.audit.test_fixes import EMPTY_CART, GUARDED, PRICES, VIEW, confirmed
from tests.provider import Provider, Text, Tools

PROGRAM = str(Path(sys.executable).with_name("fleetaudit"))
MODELS = {"FLEETAUDIT_FINDER": "claude-sonnet-5-5", "FLEETAUDIT_INTERVIEW": "false"}


def session(server, talk):
    """`talk` gets a function that calls a tool, and gives its result or the text of its error."""

    async def run():
        async with Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            call.client = client
            return await talk(call)

    return asyncio.run(run())


def in_process(repository, patience=5, **flags):
    return build(str(repository.root), Subject.CODE, flags, patience)


@pytest.fixture
def bugs(repository, fleet):
    repository.write({f"m{n}.py": f"def f{n}(xs):\n    return xs[{n}]\n" for n in range(3)})
    fleet.bugs = [Bug(f"xs[{n}]", f"Crash {n}", severity="MED" if n else "HIGH") for n in range(3)]
    return repository.audit(max_rounds=1).findings


def test_an_agent_pages_filters_and_reads_but_cannot_dismiss(repository, bugs, monkeypatch):
    async def talk(call):
        tools = {
            t.name: t.annotations.read_only_hint for t in (await call.client.list_tools()).tools
        }
        assert [name for name, only_reads in tools.items() if not only_reads] == ["reverify"]
        first = await call("list_findings", limit=2)
        rest = await call("list_findings", offset=first["next_offset"])
        listed = [row["id"] for row in first["findings"] + rest["findings"]]
        assert (listed, first["total"], rest["next_offset"]) == ([b.id for b in bugs], 3, None)
        chosen = await call("list_findings", severity=["MED"], path=["m1.py"])
        assert [row["title"] for row in chosen["findings"]] == ["Crash 1"]
        whole = (await call("get_brief", id=bugs[0].id))["text"]
        monkeypatch.setattr(pages, "PAGE", 100)
        text, offset = "", 0
        while offset is not None:
            part = await call("get_brief", id=bugs[0].id, offset=offset)
            text, offset = text + part["text"], part["next_offset"]
        assert text == whole
        assert "Crash 0" in whole
        assert "No finding has the id F-nothing" in await call("get_brief", id="F-nothing")
        assert "has no patch yet" in await call("get_patch", id=bugs[0].id)
        assert "no job 7" in await call("wait_for_job", job=7)

    session(in_process(repository), talk)


def test_a_project_that_was_never_audited_is_not_one_without_bugs(repository):
    said = session(in_process(repository), lambda call: call("list_findings"))
    assert "has not been audited yet" in said


def test_calls_share_one_budget_and_a_lost_receipt_uses_it_up(repository, monkeypatch):
    given, receipts = [], [jobs.Receipt(result={"outcome": "fixed"}, spent=0.75), None]

    async def carry_out(order):
        given.append((order.flags["budget"], order.flags["token_limit"]))
        await asyncio.sleep(0.05)
        return receipts.pop(0)

    async def talk(call):
        return await asyncio.gather(*(call("reverify", ids=["F-1"]) for _ in range(3)))

    monkeypatch.setattr(jobs, "_carry_out", carry_out)
    first, second, third = session(in_process(repository, budget=1, token_limit=1000), talk)
    assert given == [(1, 1000), (0.25, 250)]
    assert (first["budget_left"], "broke off" in second) == (0.25, True)
    assert "Nothing was checked" in third


@pytest.mark.slow
@pytest.mark.skipif(bool(sandbox_problem()), reason="needs the sandbox")
def test_an_agent_sees_the_bug_fixes_it_and_has_that_checked(
    repository, fleet, prefect_server, monkeypatch
):
    crash = Bug("/ len(prices)", "An empty cart crashes", program=EMPTY_CART)
    bug = confirmed(repository, fleet, {"prices.py": PRICES, "view.py": VIEW}, crash)
    words = ["mcp", "--wait", "0.2", "--budget", "2"]
    server = StdioServerParameters(
        command=PROGRAM, args=words, cwd=repository.root, env=os.environ | MODELS
    )

    async def talk(call):
        async def finished(tool, **arguments):
            result = await call(tool, **arguments)
            assert not result["done"]
            while not result["done"]:
                result = await call("wait_for_job", job=result["job"])
            return result

        assert (await finished("run_reproduction", id=bug.id))["state"] == "reproduced"
        repository.edit("prices.py", "return sum(prices) / len(prices)", GUARDED)
        checked = await finished("reverify", ids=[bug.id])
        assert (checked["outcome"], checked["findings"][0]["status"]) == ("fixed", "fixed")
        assert 0 < checked["spent"] == pytest.approx(2 - checked["budget_left"], abs=0.001)
        assert (await call("list_findings"))["total"] == 0

    session(server, talk)


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_real_coding_agent_calls_a_tool(repository, bugs, tmp_path, agent):
    path = f"{os.environ.get('TEST_NODE_MODULES', tmp_path)}/.bin{os.pathsep}{os.environ['PATH']}"
    if not shutil.which(agent, path=path):
        pytest.skip(f"{agent} is not installed")
    tool, arguments = "mcp__fleetaudit__list_findings", {"severity": ["HIGH"]}
    in_code = f"text(await tools.{tool}({json.dumps(arguments)}))"
    call = Tools((tool, arguments) if agent == "claude" else ("exec", in_code))
    with Provider(lambda asked: Text("Done.") if asked.tool_results else call) as model:
        (home := tmp_path / "user").mkdir()
        own = {"PATH": path, "HOME": home, "CODEX_API_KEY": "dummy", **model.environment}
        own |= {"HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
        state = f"FLEETAUDIT_HOME={os.environ['FLEETAUDIT_HOME']}"
        ask = ["-p", "List the bugs.", "--allowedTools", "mcp__fleetaudit"]
        if agent == "codex":
            ask = ["exec", "--skip-git-repo-check", "-c", f'openai_base_url="{model.url}/v1"']
            ask += ["-c", "mcp_servers.fleetaudit.required=true", "List the bugs."]
        for words in (["mcp", "add", "fleetaudit", "--env", state, "--", PROGRAM, "mcp"], ask):
            subprocess.run([agent, *words], cwd=repository.root, env=own, input=b"", check=True)
    told = "".join(model.requests[-1].tool_results)
    assert [bug.id in told for bug in bugs] == [True, False, False]
