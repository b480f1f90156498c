"""When the merger is asked, and what becomes of a duplicate."""

import json
import re

import pytest

from tests.audit.fleet import REFUTED, STANDS, Bug, question_of, statuses
from tests.audit.test_rounds import CART, shards
from tests.audit.test_weighing import RARE
from tests.provider import Refuse

ENDS = {
    "part0/code.py": "def save_total(cart):\n    cart.total = None\n",
    "part1/code.py": "def show(cart):\n    return round(cart.total)\n",
}
CAUSE = Bug("total = None", "The total is cleared")
SYMPTOM = Bug("round(cart", "The page crashes after save_total")
CITED = {"file": "part1/code.py", "line": 2, "quote": "return round(cart.total)"}


def all_are_one(**flags):
    def merge(asked):
        rows = f"{asked.shared}\n{asked.task}".split("\n")
        first, *rest = dict.fromkeys(json.loads(row)["id"] for row in rows if row.startswith("{"))
        pairs = [{"id": each, "same_as": first} | flags for each in rest]
        return {"duplicates": pairs, "families": []}

    return merge


@pytest.fixture
def two_shards(repository):
    repository.write({path: ENDS[path] + text for path, text in shards(2).items()})
    return lambda **flags: repository.audit(shard_tokens=500, **{"max_rounds": 1} | flags)


def test_reports_with_nothing_in_common_need_no_merger(repository, fleet):
    repository.write({"cart.py": CART, "page.py": ENDS["part1/code.py"]})
    fleet.bugs = [Bug("[1:]", "Skips a price"), Bug("round(cart", "Loses the cents")]

    assert len(repository.audit(max_rounds=1).open_bugs) == 2
    assert repository.asked("MergerAnswer") == []


def test_a_defect_reported_from_both_ends_at_once_is_one_finding(repository, fleet, two_shards):
    fleet.bugs, fleet.merger = [CAUSE, SYMPTOM], all_are_one(other_end=True)

    [bug] = two_shards().findings

    assert {bug.where, *(each.where for each in bug.other_reports)} == {f"{p}:2" for p in ENDS}
    assert (len(repository.asked("MergerAnswer")), len(repository.asked("VerifierAnswer"))) == (
        1,
        3,
    )
    fleet.bugs = [Bug(each.evidence, each.title, lens=".*") for each in fleet.bugs]
    [bug] = two_shards(max_rounds=2).findings
    assert (len(bug.other_reports), repository.asked("MergerAnswer")) == (1, [])


def test_a_refuted_symptom_does_not_swallow_its_cause(fleet, two_shards):
    votes = {"correctness": REFUTED, "reproducibility": REFUTED}
    fleet.bugs = [
        Bug(SYMPTOM.evidence, SYMPTOM.title, votes=votes),
        Bug(CAUSE.evidence, CAUSE.title, lens="crash"),
    ]
    fleet.merger = all_are_one(other_end=True)

    assert statuses(two_shards(max_rounds=2)) == [
        (SYMPTOM.title, "refuted"),
        (CAUSE.title, "confirmed"),
    ]


def test_a_cause_can_be_reported_again_once_its_symptom_is_refuted(fleet, two_shards):
    votes = {"correctness": REFUTED | {"citations": [CITED]}, "reproducibility": REFUTED}
    fleet.bugs, fleet.merger = [CAUSE, SYMPTOM], all_are_one(other_end=True)
    fleet.vote = lambda asked: votes.get(question_of(asked), STANDS)
    [refuted] = two_shards().findings
    fleet.bugs = [Bug(each.evidence, each.title, lens="crash") for each in fleet.bugs]
    fleet.vote = lambda asked: STANDS

    [bug] = two_shards(max_rounds=2).open_bugs

    assert [bug.where] == [each.where for each in refuted.other_reports]


def test_a_refuted_report_does_not_swallow_its_other_end_through_a_duplicate(repository, fleet):
    repository.write(ENDS)
    votes = {"correctness": REFUTED | {"citations": [CITED]}, "reproducibility": REFUTED}
    fleet.bugs = [
        Bug(SYMPTOM.evidence, SYMPTOM.title, votes=votes),
        Bug(SYMPTOM.evidence, "It crashes again after save_total", lens="crash"),
        Bug(CAUSE.evidence, CAUSE.title, lens="crash"),
    ]

    def merge(asked):
        pairs = [{"id": "N2", "same_as": re.search(r"F-\w+", asked.shared)[0]}]
        pairs.append({"id": "N1", "same_as": "N2", "other_end": True})
        return {"duplicates": pairs, "families": []}

    fleet.merger = merge

    assert [each.claim.title for each in repository.audit(max_rounds=2).open_bugs] == [CAUSE.title]


def test_a_report_from_an_excluded_file_is_not_shown_to_a_verifier(repository, fleet, two_shards):
    fleet.bugs, fleet.merger = [CAUSE, SYMPTOM], all_are_one(other_end=True)
    fleet.before = lambda asked: Refuse() if asked.schema == "VerifierAnswer" else None
    [other] = two_shards().findings[0].other_reports
    fleet.before = lambda asked: None

    assert two_shards(exclude=[other.claim.file]).open_bugs
    assert not any(other.claim.title in each.task for each in repository.asked())


def test_a_worse_duplicate_has_a_remote_bug_weighed_again(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.bugs = [
        Bug("[1:]", "A preview is off", severity="MED"),
        Bug("[1:]", "Every order is undercharged", severity="MED", lens="crash"),
    ]
    fleet.merger = all_are_one(worse=True)
    fleet.vote = lambda asked: STANDS if "undercharged" in asked.task else RARE
    assert statuses(repository.audit(max_rounds=1)) == [("A preview is off", "noted")]

    [bug] = repository.audit(max_rounds=2).open_bugs

    assert [(each.claim.title, each.worse) for each in bug.other_reports] == [
        ("Every order is undercharged", True)
    ]
    asked = [question_of(each) for each in repository.asked("VerifierAnswer")]
    assert asked == ["impact", "reproducibility"]


def test_the_merger_takes_the_second_look_where_no_vote_will(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.bugs = [Bug("[1:]", "Hangs", severity="LOW"), Bug("strip", "Untidy", severity="LOW")]
    fleet.merger = lambda asked: {"duplicates": [], "families": [], "raised": ["N1"]}

    assert statuses(repository.audit(max_rounds=1)) == [("Hangs", "confirmed"), ("Untidy", "noted")]


def test_a_report_with_no_description_gets_no_vote(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.bugs, find = [Bug("[1:]", "Skips a price")], fleet.find
    fleet.find = lambda asked: {
        "findings": [each | {"description": " "} for each in find(asked)["findings"]]
    }

    [finding] = repository.audit(max_rounds=1).findings

    assert (finding.status, finding.reason) == ("ungrounded", "it does not say what goes wrong")
    assert repository.asked("VerifierAnswer") == []
