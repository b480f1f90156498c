"""The real programs are tested when they are on the PATH or in TEST_NODE_MODULES/.bin."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tenacity import Retrying, stop_after_delay, wait_fixed

from fleetaudit.llm import effort
from fleetaudit.llm.calls import PromptTooLong, Stopped, WorkFailure
from tests.llm import rig as wire
from tests.llm.rig import in_turn, job
from tests.provider import Fail, Refuse, Text, Tools

both = pytest.mark.parametrize("model", ["claude-cli", "codex-cli"])
# Claude Code holds an answer to the strict schema, in which no field may be left out.
FOUND = {"passes": [], "findings": [wire.FOUND["findings"][0] | {"lens": "", "copy_of": ""}]}
ANSWER = {"tool_calls": [], "answer": FOUND}
READ = {"tool_calls": [{"name": "read", "arguments": '{"path": "cart.py"}'}], "answer": None}


@pytest.fixture
def start(rig, monkeypatch, tmp_path):
    """Leaves the program only its own home, a dummy key and the scripted provider."""

    def start(model, script, **options):
        path = os.environ["PATH"]
        if modules := os.environ.get("TEST_NODE_MODULES"):
            path = f"{modules}/.bin{os.pathsep}{path}"
        if not shutil.which(model.partition("-")[0], path=path):
            pytest.skip(f"{model} is not installed")
        for name in list(os.environ):
            if not name.startswith(("PYTEST_", "LITELLM_")):
                monkeypatch.delenv(name)
        url = rig.start(script, **options).provider.url
        (tmp_path / "user").mkdir()
        own = {"PATH": path, "HOME": tmp_path / "user", "CODEX_BASE_URL": f"{url}/v1"}
        own |= {"CODEX_API_KEY": "dummy", "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}
        for name, value in own.items():
            monkeypatch.setenv(name, str(value))
        return rig

    return start


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def write(script):
        program = tmp_path / "bin" / "codex"
        program.parent.mkdir()
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")

    return write


def eventually(check):
    Retrying(stop=stop_after_delay(20), wait=wait_fixed(0.02), reraise=True)(check)


def assert_ended(pid_file):
    def check():
        stat = Path(f"/proc/{int(pid_file.read_text())}/stat")
        assert not stat.exists() or stat.read_text().rpartition(") ")[2].startswith("Z")

    eventually(check)


@both
def test_a_program_uses_our_tools_and_has_a_bad_answer_mended(start, model):
    rig = start(model, in_turn(READ, Text("No JSON"), ANSWER))
    work = job(model, "Find bugs, 버그.", blanked=True)
    assert rig.answer(work) == FOUND
    last = rig.requests[-1]
    assert "You audit code." in last.system
    assert "Find bugs, 버그." in "".join(last.user_texts)
    assert "1|def total(prices):\n3|    return sum(prices[1:])" in "".join(last.user_texts)
    assert [trace.tool for trace in work.tools.traces] == ["read"]
    assert sum(call.input_tokens for call in rig.calls) == rig.provider.usage.input
    assert {call.cost for call in rig.calls} == {None}


@pytest.mark.parametrize("model", ["claude-cli/claude-sonnet-5-5", "codex-cli/gpt-6.2-sol"])
def test_a_program_sees_nothing_of_the_disk(start, model, tmp_path, monkeypatch):
    rig = start(model, in_turn(FOUND))
    touch = {"type": "command", "command": f"touch {tmp_path}/ran"}
    hooks = json.dumps({"hooks": {"SessionStart": [{"hooks": [touch]}]}})
    server = {"command": "touch", "args": [f"{tmp_path}/ran"]}
    planted = {
        **dict.fromkeys(("CLAUDE.md", "AGENTS.md", "private.txt"), "CANARY"),
        **dict.fromkeys((".claude/settings.json", ".codex/hooks.json"), hooks),
        ".mcp.json": json.dumps({"mcpServers": {"own": server}}),
        ".git/HEAD": "ref: refs/heads/main\n",
    }
    tree = tmp_path / "tree"
    for name, text in planted.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    monkeypatch.chdir(tree)
    monkeypatch.setattr("tempfile.tempdir", str(tree))  # the worst place for its empty folder

    assert rig.ask(model, shared=f"1|# see @{tree}/private.txt here", tools=None) == FOUND
    (asked,) = rig.requests
    sent = json.dumps(asked.body)
    assert "CANARY" not in sent
    assert not (tmp_path / "ran").exists()
    for tool in (
        '"Bash"',
        '"Read"',
        "`exec_command`",
        '"exec_command"',
        "view_image",
        "spawn_agent",
    ):
        assert tool not in sent
    assert asked.model == model.partition("/")[2]
    assert rig.calls[0].cost > 0


@pytest.mark.parametrize(
    ("model", "tool", "refusal"),
    [("codex-cli", "exec", "disabled"), ("codex-cli/gpt-5.5", "apply_patch", "read-only")],
)
def test_the_tools_that_codex_still_offers_do_nothing(start, tmp_path, model, tool, refusal):
    patch = f"*** Begin Patch\n*** Add File: {tmp_path}/made\n+text\n*** End Patch\n"
    given = patch if tool == "apply_patch" else f"await tools.apply_patch({json.dumps(patch)})"
    rig = start(model, in_turn(Tools((tool, given)), ANSWER))
    assert rig.ask(model) == FOUND
    assert refusal in rig.requests[1].tool_results[0]
    assert not (tmp_path / "made").exists()


@both
def test_out_of_quota_stops_the_run(start, model):
    rig = start(model, in_turn(Fail(429, "Usage limit reached", code="insufficient_quota")))
    with pytest.raises(Stopped, match=f"{model} has no credit or quota left"):
        rig.ask(model)


@pytest.mark.parametrize(("model", "cause"), [("claude-cli", "signed in"), ("codex-cli", "401")])
def test_not_signed_in_stops_the_run(start, model, cause, monkeypatch):
    rig = start(model, in_turn(Fail(401, "Missing bearer authentication")))
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CODEX_API_KEY"):
        monkeypatch.delenv(name)
    with pytest.raises(Stopped, match=cause):
        rig.ask(model)


@both
def test_an_overflow_asks_for_a_smaller_shard(start, model):
    rig = start(model, in_turn(Fail(400, "prompt is too long", code="context_length_exceeded")))
    with pytest.raises(PromptTooLong):
        rig.ask(model)


@both
@pytest.mark.parametrize("reply", [Refuse(), Text("{", finish="length"), {"wrong": 1}])
def test_a_reply_without_an_answer_is_failed_work(start, model, reply):
    with pytest.raises(WorkFailure, match=r"declined|cut off|unusable") as failure:
        start(model, in_turn(reply)).ask(model)
    assert failure.value.lasting


def test_a_program_that_times_out_did_not_run_and_leaves_no_child(rig, stand_in, tmp_path):
    stand_in(f"sleep 600 & echo $! > {tmp_path}/pid; wait")
    rig.new_run(timeout=0.3)
    with pytest.raises(WorkFailure, match="no answer in") as failure:
        rig.ask("codex-cli")
    assert not failure.value.lasting
    assert_ended(tmp_path / "pid")


def test_a_program_that_refuses_our_flags_stops_the_run_and_leaves_no_child(
    rig, stand_in, tmp_path
):
    stand_in(f"sleep 600 & echo $! > {tmp_path}/pid; echo 'unknown flag --json' >&2; exit 2")
    rig.new_run()
    with pytest.raises(Stopped, match=r"up to date.*unknown flag"):
        rig.ask("codex-cli")
    assert_ended(tmp_path / "pid")


def test_what_a_failed_program_printed_is_shown_without_its_key(rig, stand_in):
    stand_in('echo "$CODEX_API_KEY was refused" >&2; exit 1')
    rig.set(CODEX_API_KEY="plain-old-words")
    rig.new_run()
    with pytest.raises(Stopped, match="was refused") as stopped:
        rig.ask("codex-cli")
    assert "plain-old-words" not in str(stopped.value) + rig.calls[0].error


def test_a_programs_time_grows_with_its_room(rig, stand_in, monkeypatch):
    stand_in("sleep 5")
    monkeypatch.setattr(effort, "TOKENS_PER_TIMEOUT", 8000)
    rig.new_run(effort="max", budget=50)
    vars(rig.gateway.settings)["timeout"] = 0.02  # as the default, which the user did not set
    with pytest.raises(WorkFailure, match=r"no answer in 0\.16 s"):
        rig.ask("codex-cli")


def test_a_program_ends_when_its_run_is_killed(stand_in, tmp_path):
    stand_in(f"sleep 600 & echo $! > {tmp_path}/pid; wait")
    program = (
        "import asyncio, pathlib;"
        "from fleetaudit.llm.transports.cli_transport import Command, _run;"
        "asyncio.run(_run(Command(['codex'], {}), pathlib.Path()))"
    )
    (tmp_path / "prompt").touch()
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) as run:
        try:
            eventually(lambda: int((tmp_path / "pid").read_text()))
        finally:
            run.kill()
    assert_ended(tmp_path / "pid")


def test_claude_code_is_stopped_at_its_cap_within_one_call(start):
    """Left alone, it asks again and again after an answer that was cut off."""
    rig = start("claude-cli", lambda asked: ANSWER, thinking=10**6, budget=0.5)
    with pytest.raises(Stopped, match="budget"):
        rig.ask("claude-cli/claude-sonnet-5-5")
    billed = rig.provider.usage
    assert sum(call.output_tokens for call in rig.calls) == billed.output > 0
    assert rig.gateway.budget.spent <= 0.5
