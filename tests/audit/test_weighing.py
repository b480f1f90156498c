"""Which questions are asked in which calls, and which bugs come first."""

import json
import re

import pytest

from fleetaudit.domain.facts import Vote
from fleetaudit.domain.ranking import urgency
from fleetaudit.domain.terms import Harm, Reach, Severity, Verdict
from fleetaudit.sandbox.confine import sandbox_problem
from tests.audit.fleet import REFUTED, STANDS, Bug, claim_of, question_of, statuses
from tests.audit.test_fixes import program
from tests.audit.test_rounds import CART, shards
from tests.audit.test_votes import MADE_UP, verify
from tests.provider import Refuse

needs_sandbox = pytest.mark.skipif(bool(sandbox_problem()), reason="needs the sandbox")
RARE = STANDS | {"caveat": "rare", "reach": "few", "reason": "Two carts must close at once."}
SHOWS = program("from cart import mean", "mean(value)", ([2, 4], 3), ([], 0))
PASSES = program("from cart import mean", "mean(value)", ([2, 4], 3), ([5], 5))


def questions(repository, title=None):
    votes = repository.asked("VerifierAnswer")
    return [question_of(each) for each in votes if title in (None, claim_of(each)["title"])]


def one_function_each(repository, fleet, weighed):
    """`weighed` gives each title its severity and its impact vote."""
    numbers = range(100, 100 + len(weighed))
    repository.write({"steps.py": "".join(f"def f{n}(x):\n    return x + {n}\n" for n in numbers)})
    fleet.bugs = [
        Bug(f"x + {n}", title, severity=severity, votes={"impact": vote})
        for n, (title, (severity, vote)) in zip(numbers, weighed.items(), strict=True)
    ]
    return repository.audit(max_rounds=1)


def test_a_remote_bug_is_noted_without_a_reproduction_unless_it_is_high_or_a_breach(
    repository, fleet
):
    weighed = {
        "rare": ("MED", RARE),
        "slight": ("MED", REFUTED | {"caveat": "slight"}),
        "toss-up": ("MED", STANDS | {"odds": 50}),
        "misuse": ("MED", REFUTED | {"caveat": "no-bug"}),
        "high": ("HIGH", REFUTED | {"caveat": "rare"}),
        "breach": ("MED", RARE | {"breach": True, "odds": 40}),
        "slight breach": ("MED", STANDS | {"breach": True, "caveat": "slight"}),
        "not in percent": ("MED", STANDS | {"odds": 1}),
    }
    found = {
        each.claim.title: each for each in one_function_each(repository, fleet, weighed).findings
    }

    noted = {title for title, each in found.items() if each.status == "noted"}
    assert noted == {"rare", "slight", "toss-up", "misuse"}
    assert {found[title].status for title in found.keys() - noted} == {"confirmed"}
    assert all(questions(repository, title) == ["correctness", "impact"] for title in noted)
    assert found["rare"].reason == (
        "true but remote, as it takes a rare coincidence: Two carts must close at once."
    )
    fleet.bugs[0].votes = {}
    assert verify(repository, found["rare"].id) == [("rare", "confirmed")]


def test_bugs_rank_by_what_they_cost_and_say_so(repository, fleet):
    weighed = {
        "remote": ("HIGH", RARE | {"harm": "critical"}),
        "loud": ("HIGH", STANDS | {"harm": "moderate", "odds": 90}),
        "doubtful": ("MED", STANDS | {"odds": 60}),
        "silent": ("MED", STANDS | {"silent": True, "odds": 90}),
        "breach": ("MED", STANDS | {"reach": "few", "breach": True}),
    }
    bugs = one_function_each(repository, fleet, weighed).open_bugs

    lower = "but ranks lower because"
    assert [(each.claim.title, each.why_ranked.removeprefix("It ")) for each in bugs] == [
        ("breach", "is a security hole that does serious harm."),
        ("silent", "does serious harm to some users without a sign."),
        ("loud", "does moderate harm to some users."),
        ("remote", f"does critical harm to few users, {lower} it takes a rare coincidence."),
        (
            "doubtful",
            f"does serious harm to some users, {lower} its maintainers might not take a fix.",
        ),
    ]


def test_a_bugs_text_is_the_verifiers_and_no_other_verifier_sees_it(repository, fleet):
    repository.write({"cart.py": CART})
    text = "total([9, 1]) gives 1, and should give 10."
    votes = {"correctness": STANDS | {"description": text}}
    fleet.bugs = [Bug("[1:]", "I did not read its callers", severity="MED", votes=votes)]

    [bug] = repository.audit(max_rounds=1).open_bugs

    assert bug.claim.description == repository.listed()[0].claim.description == text
    rows = repository.request().workspace.ledger.query("SELECT description FROM findings")
    assert rows == [{"description": text}]
    assert text not in json.dumps([each.body for each in repository.asked()])


def test_a_family_is_voted_on_in_one_call_and_each_member_has_its_own_verdict(repository, fleet):
    line = "    return everything.slice(1, everything.length)"
    repository.write({f"{name}.kt": f"fun {name}() {{\n{line}\n}}\n" for name in "abcd"})
    fleet.bugs = [Bug("slice(1", "Skips the first", severity="MED")]

    def vote(asked):
        others = re.findall(r'(?m)^(F-\w+): .*"file": "(\w)', asked.task)
        special = {"b": REFUTED, "c": MADE_UP} if question_of(asked) == "correctness" else {}
        return STANDS | {"others": [special.get(name, STANDS) | {"id": id} for id, name in others]}

    fleet.vote = vote
    findings = repository.audit(max_rounds=1).findings

    assert {each.place.file: each.status for each in findings} == {
        f"{name}.kt": "disputed" if name == "b" else "confirmed" for name in "abcd"
    }
    calls = [
        (question_of(each), "".join(re.findall(r'"file": "(\w)', each.task)))
        for each in repository.asked("VerifierAnswer")
    ]
    assert sorted(calls) == [
        ("correctness", "abcd"),
        ("correctness", "c"),  # alone, after its made-up citation
        ("impact", "ad"),
        ("impact", "c"),
        ("reproducibility", "ad"),
        ("reproducibility", "b"),
        ("reproducibility", "c"),
    ]
    assert repository.asked("MergerAnswer") == []
    repository.audit(max_rounds=1)
    assert repository.asked() == []


def test_a_later_rounds_mild_findings_share_calls_and_each_rests_on_its_own_callee(
    repository, fleet
):
    names = {"a": "MED", "b": "MED", "c": "HIGH"}
    steps = (f"def {n}(x):\n    return rate_{n}() + x\n" for n in names)
    repository.write({"steps.py": "from rates import *\n" + "".join(steps)})
    rates = "".join(f"def rate_{n}():\n    return '{n} rate'\n" for n in names)
    repository.write({"rates.py": rates})
    fleet.bugs = [Bug(f"rate_{n}() + x", n, "crash", severity) for n, severity in names.items()]
    fleet.vote = lambda asked: (
        REFUTED
        | {"others": [REFUTED | {"id": id} for id in re.findall(r"(?m)^(F-\w+): ", asked.task)]}
    )

    def correctness_calls(rounds):
        repository.audit(max_rounds=rounds)
        votes = (
            it for it in repository.asked("VerifierAnswer") if question_of(it) == "correctness"
        )
        return {"".join(re.findall(r'"title": "(\w)"', each.task)): each.shared for each in votes}

    calls = correctness_calls(2)
    assert calls.keys() == {"ab", "c"}
    assert "a rate" in calls["ab"] and "b rate" in calls["ab"]
    repository.write({"rates.py": rates.replace("b rate", "another")})
    assert correctness_calls(1).keys() == {"b"}


def test_a_refused_claim_holds_up_none_that_shares_its_call(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.bugs = [Bug("[1:]", title) for title in ("First", "Refused", "Third")]
    fleet.before = lambda asked: (
        Refuse() if asked.schema == "VerifierAnswer" and "Refused" in asked.task else None
    )

    summary = repository.audit(max_rounds=1)

    [refused] = [each for each in summary.findings if each.status != "confirmed"]
    assert refused.claim.title == "Refused"
    assert {each.work.split()[-1] for each in summary.problems} == {refused.id}


def test_a_low_finding_gets_one_second_look_for_no_call(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.bugs = [
        Bug("[1:]", "Skips a price"),
        Bug("/ len", "Hangs", severity="LOW"),
        Bug("strip", "Untidy", severity="LOW"),
    ]
    hangs = re.compile(r'"id": "(F-\w+)", "title": "Hangs"')
    fleet.vote = lambda asked: STANDS | {"raised": [*hangs.findall(asked.task), "F-000000"]}

    summary = repository.audit(max_rounds=1)

    assert {each.claim.title: (each.claim.severity, each.status) for each in summary.findings} == {
        "Skips a price": ("HIGH", "confirmed"),
        "Hangs": ("MED", "confirmed"),
        "Untidy": ("LOW", "noted"),
    }
    votes = repository.asked("VerifierAnswer")
    assert (len(votes), sum("Untidy" in each.task for each in votes)) == (6, 1)


def test_a_low_finding_alone_in_its_shard_gets_its_look_in_another_shards_vote(repository, fleet):
    repository.write(shards(2))
    repository.edit("part0/code.py", "PART =", "HANGS =")
    fleet.bugs = [Bug("HANGS", "Hangs", severity="LOW"), Bug("PART =", "Wrong", lens="crash")]
    fleet.vote = lambda asked: STANDS | {"raised": re.findall(r'"id": "(F-\w+)"', asked.task)}

    summary = repository.audit(shard_tokens=500, max_rounds=2)

    assert statuses(summary) == [("Hangs", "confirmed"), ("Wrong", "confirmed")]


@needs_sandbox
@pytest.mark.parametrize(
    ("tests", "calls", "reproduced"),
    [([SHOWS], 1, True), ([PASSES, SHOWS], 2, True), ([PASSES] * 9, 2, False)],
    ids=["at once", "mended", "insists"],
)
def test_a_verifier_hears_of_its_test_only_if_that_fails_to_show_the_bug(
    repository, fleet, tests, calls, reproduced
):
    repository.write({"cart.py": CART})
    fleet.bugs, written = [Bug("/ len", "An empty cart crashes")], iter(tests)
    fleet.vote = lambda asked: (
        STANDS | {"test": ("# Reproduction" in asked.task and next(written)) or ""}
    )

    [bug] = repository.audit(max_rounds=1).open_bugs

    assert (questions(repository).count("reproducibility"), bug.reproduced) == (calls, reproduced)


@needs_sandbox
def test_a_reproduced_bug_is_not_set_aside_by_a_vote_that_has_not_seen_it(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.bugs = [Bug("/ len", "An empty cart crashes", severity="MED", program=SHOWS)]
    fleet.before = lambda asked: (
        REFUTED | {"caveat": "unreal"}
        if question_of(asked) == "impact" and "ZeroDivisionError" not in asked.task
        else None
    )

    assert statuses(repository.audit(max_rounds=1)) == [("An empty cart crashes", "confirmed")]
    assert questions(repository) == ["correctness", "impact", "reproducibility", "impact"]


def test_a_remote_bug_is_listed_before_a_low_one_that_nobody_weighed():
    remote = Vote.model_construct(harm=Harm.MINOR, reach=Reach.FEW, odds=20, verdict=Verdict.STANDS)
    assert urgency(Severity.MED, remote) < urgency(Severity.LOW, None)
