"""An audit of a project with a test runner. The models are scripted, and the runner is real."""

import sys

import pytest

from fleetaudit.app.reproduce import rerun
from fleetaudit.reports.brief import as_brief
from fleetaudit.sandbox.confine import sandbox_problem
from tests.audit.fleet import REFUTED, STANDS, Bug, question_of

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason="needs the sandbox")

FILES = {
    "prices.py": "def mean(prices):\n    return sum(prices) / len(prices)\n",
    "tests/test_prices.py": "import unittest\nclass Old(unittest.TestCase):\n"
    "    def test_old(self): pass\n",
}
TEST = """import unittest
from prices import mean
class Mean(unittest.TestCase):
    def test_TAG_control(self):
        self.assertEqual(mean([2, 4]), 3)
    def test_TAG_trigger(self):
        self.assertEqual(mean([]), 0)
"""


@pytest.fixture(autouse=True)
def verifier_writes_tests(repository, fleet):
    def write(asked):
        if "_trigger" in asked.task and asked.schema == "VerifierAnswer":
            tag = asked.task.partition("_trigger")[0][-6:]
            return STANDS | {"test": TEST.replace("TAG", tag)}
        return None

    repository.write(FILES)
    fleet.bugs, fleet.before = [Bug("/ len(prices)", "An empty cart crashes")], write


def test_a_bug_is_shown_by_a_test_and_closed_by_it(repository, fleet):
    summary = repository.audit(max_rounds=1)
    [bug] = summary.findings
    path = f"tests/test_prices_{bug.id[-6:]}.py"
    assert (bug.reproduced, bug.reproduction.path) == (True, path)
    assert any("|class Old(unittest.TestCase):" in each.task for each in repository.asked())
    brief = as_brief(summary, bug)
    assert f"Save it as `{path}`" in brief and f"python -m unittest {path}" in brief

    repository.edit("prices.py", "len(prices)", "(len(prices) or 1)")
    assert rerun(repository.request().workspace, bug).state == "passes"
    fleet.bugs, fleet.hunter = [], lambda asked: REFUTED | {"extent": "none"}
    assert [each.status for each in repository.audit("reverify").findings] == ["fixed"]


def test_a_reasoned_bug_gets_its_test_once_the_runner_works(repository, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    repository.write({"requirements.txt": "duckdb\nprefect\nlitellm\n"})
    summary = repository.audit(max_rounds=1)
    [bug] = summary.findings
    assert (bug.status, bug.reproduced) == ("confirmed", False)
    assert any("0% of the code" in each and "pip install -r" in each for each in summary.remarks)
    repository.audit(max_rounds=1)
    assert repository.asked() == []

    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    [tested] = repository.audit(max_rounds=1).findings
    assert tested.reproduced and tested.votes == bug.votes
    assert [question_of(each) for each in repository.asked()] == ["reproducibility"]
    assert repository.audit(max_rounds=1).findings[0].reproduced and repository.asked() == []


def test_a_verifier_who_writes_no_late_test_is_not_asked_again(repository, fleet, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    repository.write({"requirements.txt": "duckdb\nprefect\nlitellm\n"})
    repository.audit(max_rounds=1)
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    fleet.before = lambda asked: None
    for calls in (1, 0):
        [bug] = repository.audit(max_rounds=1).findings
        assert (bug.status, bug.reproduced, len(repository.asked())) == ("confirmed", False, calls)
