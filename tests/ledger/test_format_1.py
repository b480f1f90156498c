"""What the first release stored opens whole, and is not paid for again.

The archive holds a home and an export file that commit 5239a25 wrote against the scripted
provider, the repository that it audited, and what it then showed on each branch.
"""

import json
import os
import subprocess
import tarfile
from pathlib import Path

import duckdb
import pytest

from fleetaudit.app.decisions import apply_decisions
from fleetaudit.interchange.export_file import import_file
from fleetaudit.ledger import store
from fleetaudit.reports.json_report import finding_as_json
from fleetaudit.sandbox.confine import sandbox_problem
from tests.audit.fleet import STANDS

ARCHIVE = Path(__file__).with_name("written-by-5239a25.tar.xz")
AS_THEN = {"verifier": ["gpt-6.2-sol"]}  # its interview has expired by now, or will


@pytest.fixture
def old(tmp_path, repository, monkeypatch):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder := tmp_path / "old", filter="data")
    subprocess.run(
        ["git", "clone", "-qb", "main", folder / "shop.bundle", repository.root], check=True
    )
    repository.git("branch", "topic", "origin/topic")
    repository.git("remote", "set-url", "origin", "https://example.invalid/team/shop.git")
    monkeypatch.setenv("FLEETAUDIT_HOME", str(folder / "home"))
    return folder


def seen(old, what):
    return json.loads((old / "seen.json").read_bytes())[what]


def as_then(findings, then):
    """Only the keys that the first release had."""
    if isinstance(then, dict) and isinstance(findings, dict):
        return {key: as_then(findings[key], then[key]) for key in then}
    if isinstance(then, list) and len(then) == len(findings):
        return list(map(as_then, findings, then))
    return findings


def assert_listed_as_then(repository, old):
    then = seen(old, "findings")["main"]
    assert as_then(list(map(finding_as_json, repository.listed())), then) == then


def test_a_home_opens_with_all_that_it_held(old, repository):
    assert_listed_as_then(repository, old)
    with duckdb.connect(repository.request().workspace.ledger.path, read_only=True) as client:
        then = seen(old, "rows")
        now = {view: client.execute(f"SELECT count(*) FROM {view}").fetchone()[0] for view in then}
        sql = "SELECT title, status FROM findings WHERE branch = 'main'"
        statuses = dict(client.execute(sql).fetchall())
        assert client.execute("SELECT count(DISTINCT id) FROM events").fetchone() == (
            now["events"],
        )
    assert statuses == {each["title"]: each["status"] for each in seen(old, "findings")["main"]}
    decided = now.pop("statuses") - then.pop("statuses")  # decisions now show among them
    assert now == then | {"events": then["events"] + decided}


def test_an_unchanged_project_makes_no_call_on_either_branch(old, repository):
    for branch, status in (("topic", "fixed"), ("main", "confirmed")):
        repository.git("checkout", "-q", branch)
        summary = repository.audit(**AS_THEN)
        assert (summary.outcome, repository.asked()) == ("dry", [])
        assert {f.claim.title: f.status for f in summary.findings}["Fixed on a branch"] == status
    assert_listed_as_then(repository, old)


def test_an_export_opens_on_another_machine_and_adds_nothing_at_home(old, repository, monkeypatch):
    assert import_file(repository.request().workspace, old / "export.json") == []

    monkeypatch.setenv("FLEETAUDIT_HOME", str(old / "elsewhere"))
    workspace = repository.request().workspace
    apply_decisions(workspace, import_file(workspace, old / "export.json"))
    assert_listed_as_then(repository, old)
    repository.audit("reverify", **AS_THEN)
    assert repository.asked("VerifierAnswer") == repository.asked("HunterAnswer") == []


def test_a_home_that_cannot_be_written_to_is_read_and_left_alone(old, repository, monkeypatch):
    files = {path: path.read_bytes() for path in (old / "home").rglob("*") if path.is_file()}
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # root may write anywhere
    monkeypatch.setattr(store, "FileLock", None)
    assert_listed_as_then(repository, old)
    assert {p: p.read_bytes() for p in (old / "home").rglob("*") if p.is_file()} == files


def test_an_upgrade_that_breaks_off_leaves_the_old_ledger(old, repository, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(store, "body_of", lambda event: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            repository.listed()
    assert_listed_as_then(repository, old)


def test_a_bug_that_was_confirmed_again_after_its_dismissal_stays_open(old, repository):
    """The first release ended a dismissal at any edit."""
    [path] = (old / "home").glob("projects/*/ledger.duckdb")
    open_bug = next(each for each in seen(old, "findings")["main"] if each["status"] == "confirmed")
    decision = {"action": "dismiss", "why": "false", "by": "Tester", "symbol_digest": "earlier"}
    with duckdb.connect(path) as client:
        client.execute(
            "INSERT INTO events SELECT max(seq) + 1, now(), 'r', 'main', 'Decided', ? FROM events",
            [json.dumps({"finding": open_bug["id"], "decision": decision})],
        )
    after = {each.id: each.status for each in repository.audit(**AS_THEN).findings}
    assert (after[open_bug["id"]], repository.asked()) == ("confirmed", [])


@pytest.mark.skipif(bool(sandbox_problem()), reason="needs the sandbox")
def test_a_reasoned_bug_gets_its_test_when_it_is_named(old, repository, fleet):
    head = "import unittest, stock\nclass Stock(unittest.TestCase):\n"
    repository.write({"tests/test_old.py": f"{head} def test_old(self): pass\n"})
    [bug] = [each for each in repository.listed() if each.claim.title == "Fixed on a branch"]
    test = f"{head} def test_{bug.id[-6:]}_control(self): stock.release({{1: 0}}, 1)\n"
    test += f" def test_{bug.id[-6:]}_trigger(self): stock.release({{}}, 1)\n"
    fleet.before = lambda asked: STANDS | {"test": test}
    assert repository.audit("reverify", **AS_THEN) and repository.asked() == []
    summary = repository.audit("reverify", findings=(bug.id,), **AS_THEN)
    [tested] = [each for each in summary.findings if each.id == bug.id]
    assert tested.reproduced and not bug.reproduced and tested.votes == bug.votes
