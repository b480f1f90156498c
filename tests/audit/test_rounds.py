"""The audit from the first round to dry, and from one night to the next."""

import json
import re

import pytest

from fleetaudit.domain.terms import Outcome, Severity
from fleetaudit.errors import UsageError
from fleetaudit.ledger.events import Waived
from tests.audit.fleet import REFUTED, Bug, lens_of, lenses_of, statuses
from tests.provider import Fail, Refuse, Text, Tools

CART = """\
def total(prices):
    return sum(prices[1:])


def mean(prices):
    return sum(prices) / len(prices)


def label(name):
    return name.strip()
"""
SKIPS_FIRST = Bug("prices[1:]", "The first price is left out")
EMPTY = Bug("/ len(prices)", "An empty cart divides by zero", lens="crash", severity="MED")


def shards(number, lines=60):
    """Files of which each fills a shard of 500 tokens."""
    body = "".join(f"def step_{n}(x):\n    return x + {n}\n" for n in range(lines // 2))
    return {f"part{n}/code.py": f"PART = {n}\n{body}" for n in range(number)}


def curve(summary):
    return [(each.axis, each.confirmed) for each in summary.rounds]


@pytest.mark.usefixtures("prefect_server")
def test_an_audit_goes_through_all_five_axes_and_a_quiet_night_is_free(repository, fleet):
    repository.write({"cart.py": CART})
    late = Bug("name.strip()", "A missing name crashes", lens="idea-2")
    false = Bug(
        "def label",
        "Labels vanish",
        votes=dict.fromkeys(["correctness", "reproducibility"], REFUTED),
    )
    fleet.bugs = [SKIPS_FIRST, EMPTY, late, false]

    summary = repository.audit()

    assert summary.outcome is Outcome.DRY
    assert [each.confirmed for each in summary.rounds if each.number != 4] == [1, 1, 0, 0, 1, 0]
    assert statuses(summary) == [
        ("A missing name crashes", "confirmed"),
        ("An empty cart divides by zero", "confirmed"),
        ("Labels vanish", "refuted"),
        ("The first price is left out", "confirmed"),
    ]
    assert summary.exit_status(Severity.LOW, False) == 1
    second_round = next(
        each for each in repository.asked("FinderAnswer") if "crash" in lenses_of(each)
    )
    assert "cart.py:2 The first price is left out" in second_round.task
    assert "Labels vanish" not in second_round.task  # refuted with no citation

    assert repository.audit().outcome is Outcome.DRY
    assert repository.asked() == []


def test_an_edit_is_paid_for_in_its_own_shard_alone(repository, fleet):
    repository.write(shards(3))
    repository.audit(shard_tokens=500, max_rounds=1)
    assert len(repository.asked("FinderAnswer")) == 3

    repository.edit("part1/code.py", "x + 7", "x + 70")
    repository.audit(shard_tokens=500, max_rounds=1)

    [asked] = repository.asked()
    assert "part1/code.py" in asked.shared


def test_an_answer_is_redone_when_what_its_tools_saw_changes(repository, fleet):
    repository.write(shards(2))
    looks = Tools(("read", {"path": "part1/code.py", "start": 1, "end": 1}))
    fleet.before = lambda a: looks if "=== part0" in a.shared and not a.tool_results else None
    repository.audit(shard_tokens=500, max_rounds=1)

    repository.edit("part1/code.py", "x + 7", "x + 70")
    repository.audit(shard_tokens=500, max_rounds=1)
    assert not any("=== part0" in each.shared for each in repository.asked())

    repository.edit("part1/code.py", "PART = 1", "PART = 2")
    repository.audit(shard_tokens=500, max_rounds=1)
    assert any("=== part0" in each.shared for each in repository.asked())


def test_new_notes_bring_no_bill_until_a_refresh(repository):
    repository.write({"cart.py": CART})
    repository.audit(max_rounds=1)
    repository.audit(max_rounds=1, notes="Prices are in cents.")
    assert repository.asked() == []
    repository.audit(max_rounds=1, notes="Prices are in cents.", refresh=True)
    [asked] = repository.asked()
    assert "Prices are in cents." in asked.shared


def test_a_confirmed_bug_is_hunted_only_in_the_shards_that_match(repository, fleet):
    repository.write(shards(3))
    repository.edit("part0/code.py", "x + 3\n", "x.days[0]\n")
    repository.edit("part2/code.py", "x + 5\n", "x.weeks[0]\n")
    fleet.bugs = [
        Bug("x.days[0]", "No days crashes", pattern=r"\[0\]"),
        Bug("x.weeks[0]", "No weeks crashes", lens="siblings"),
    ]

    summary = repository.audit(shard_tokens=500, max_rounds=2)

    [hunt] = [each for each in repository.asked("FinderAnswer") if "siblings" in lenses_of(each)]
    assert "part2/code.py" in hunt.shared
    assert [len(members) for members in summary.families.values()] == [2]
    assert curve(summary) == [("domain", 1), ("failure", 1)]


def test_a_finder_that_never_runs_dry_goes_to_a_person(repository, fleet):
    repository.write(shards(1))
    fleet.bugs = [Bug(f"def step_{n}(", f"Guess {n}", lens=f"idea-{n}") for n in range(1, 20)]

    summary = repository.audit()

    assert summary.outcome is Outcome.STOPPED
    assert (len(summary.restless), summary.rounds[-1].number) == (1, 8)
    repository.audit()
    assert repository.asked() == []


@pytest.mark.parametrize("reply", [Text('{"findings": [{"sev'), Text("", "length"), Refuse()])
def test_an_unusable_answer_is_failed_work_and_never_a_clean_shard(repository, fleet, reply):
    repository.write({"cart.py": CART})
    fleet.before = lambda asked: reply if asked.schema == "FinderAnswer" else None

    summary = repository.audit(max_rounds=1)

    assert (summary.outcome, summary.exit_status(Severity.LOW, False)) == (Outcome.INCOMPLETE, 3)
    assert [problem.work for problem in summary.problems] == ["find domain · cart"]
    assert len(summary.unread) == 1
    assert len(repository.asked("FinderAnswer")) > 1


def test_work_that_fails_in_three_runs_is_blocked_until_waived(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.before = lambda asked: Refuse() if asked.schema == "FinderAnswer" else None
    for _ in range(4):
        summary = repository.audit(max_rounds=1)
    assert repository.asked() == []
    assert summary.outcome is Outcome.INCOMPLETE

    [problem] = summary.blocked
    repository.request().workspace.record(Waived(key=problem.key, by="Tester"))
    assert repository.audit(max_rounds=1).outcome is Outcome.STOPPED


def test_blocked_work_is_tried_again_with_more_room_for_the_answer(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.before = lambda asked: Text("", "length") if asked.schema == "FinderAnswer" else None
    for _ in range(3):
        summary = repository.audit(max_rounds=1, max_output_tokens=4000)
    assert summary.blocked

    fleet.before = lambda asked: None
    assert not repository.audit(max_rounds=1, max_output_tokens=16_000).problems


def test_a_small_budget_goes_on_breadth_and_the_next_run_goes_on(repository, fleet):
    repository.write(shards(8, lines=400))
    fleet.bugs = [Bug("PART =", "The part is wrong")]
    flags = {"shard_tokens": 3000, "max_output_tokens": 1000}

    summary = repository.audit(budget=0.1, **flags)

    assert summary.outcome is Outcome.STOPPED
    assert summary.usage.latest.cost <= 0.1
    assert 0 < len(summary.unread) < 8
    assert "budget" in summary.reason
    assert {lens_of(each) for each in repository.asked("FinderAnswer")} == {"domain"}
    assert sum(status == "confirmed" for _, status in statuses(summary)) >= 7 - len(summary.unread)

    left = len(summary.unread)
    assert not repository.audit(max_rounds=1, **flags).unread
    assert len(repository.asked("FinderAnswer")) == left


def test_a_stop_for_money_with_code_unread_never_exits_0(repository):
    repository.write({"cart.py": CART})
    summary = repository.audit(budget=0.001)
    assert (summary.outcome, summary.exit_status(Severity.LOW, False)) == (Outcome.STOPPED, 3)
    assert "cannot pay for one call" in summary.reason


def test_the_monthly_cap_bounds_the_runs_together(repository):
    repository.write(shards(8, lines=400))
    flags = {"shard_tokens": 3000, "max_output_tokens": 1000, "monthly_budget": 0.1}
    for _ in range(3):
        summary = repository.audit(**flags)
    assert 0 < summary.usage.total.cost <= 0.1
    assert "monthly cap" in " ".join(summary.remarks)
    assert "the monthly cap of $0.10 was reached" in summary.reason


def test_a_limit_takes_the_shards_that_are_furthest_behind(repository):
    repository.write(shards(3))
    read = []
    for _ in range(2):
        summary = repository.audit(shard_tokens=500, limit=2, max_rounds=1)
        read.append(len(repository.asked("FinderAnswer")))
    assert (read, summary.unread) == ([2, 1], [])


@pytest.mark.usefixtures("prefect_server")
def test_a_refused_key_is_a_set_up_error_before_anything_is_paid(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.before = lambda asked: Fail(401, "invalid x-api-key")
    with pytest.raises(UsageError, match="HTTP 401"):
        repository.audit()
    assert len(repository.asked()) == 1


def test_a_shard_that_overflows_the_context_is_read_in_halves(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.bugs = [SKIPS_FIRST, Bug("name.strip()", "A missing name crashes")]
    whole = "def total", "def label"

    def overflow(asked):
        if asked.schema == "FinderAnswer" and all(each in asked.shared for each in whole):
            return Fail(400, "prompt is too long: 300000 tokens > 200000 maximum")
        return None

    fleet.before = overflow
    assert len(repository.audit(max_rounds=1).open_bugs) == 2


def test_since_reads_the_change_and_counts_only_what_it_brought_in(repository, fleet):
    repository.write({"cart.py": CART} | shards(2))
    repository.commit()
    repository.git("checkout", "-b", "topic")
    repository.edit("cart.py", "name.strip()", "name.strip()[0]")
    fleet.bugs = [Bug("prices[1:]", "The first price is left out")]
    flags = {"since": "main", "shard_tokens": 500, "max_rounds": 1}

    summary = repository.audit(**flags)

    sweep, _ = repository.asked("FinderAnswer")
    assert "+    return name.strip()[0]" in sweep.task
    assert [summary.exit_status(Severity.LOW, new_only) for new_only in (False, True)] == [1, 0]
    assert summary.open_bugs[0].author == "Tester"

    repository.edit("cart.py", "name.strip()[0]", "name.strip()[1]")
    fleet.bugs.append(Bug("strip()[1]", "A short name crashes"))
    assert repository.audit(**flags).exit_status(Severity.LOW, True) == 1


@pytest.mark.parametrize("saved_as", ["utf-16", "cp949", "notebook"])
def test_since_reads_the_base_as_the_snapshot_does(repository, saved_as):
    code = "# 장바구니에 담긴 상품의 가격을 모두 더합니다.\n" * 5 + "total = 1\n"

    def save(text):
        if saved_as == "notebook":
            cells = [{"cell_type": "code", "source": text.splitlines(keepends=True)}]
            repository.write({"cart.ipynb": json.dumps({"cells": cells}, indent=1)})
        else:
            (repository.root / "cart.py").write_bytes(text.encode(saved_as))

    save(code)
    repository.commit()
    save(code.replace("total = 1", "total = 2"))

    repository.audit(since="main", max_rounds=1)

    sweep, _ = repository.asked("FinderAnswer")
    assert re.findall(r"(?m)^[-+][^-+ ].*|^[-+] {3}.*", sweep.task) == ["-total = 1", "+total = 2"]


def test_the_trees_own_settings_cannot_choose_models_or_hide_what_they_change(repository):
    own = 'finder = "openai/theirs"\nbudget = 900\nexclude = ["part0/"]\nlenses = ["audit"]\n'
    lens = "id: tenants\naxis: domain\nquestion: Where do tenants mix?\n"
    repository.write({"fleetaudit.toml": own, "audit/tenants.yaml": lens} | shards(2))

    summary = repository.audit(max_rounds=1)

    assert {each.model for each in repository.asked()} == {"claude-sonnet-5-5"}
    assert {lens_of(each) for each in repository.asked("FinderAnswer")} == {"domain", "tenants"}
    assert summary.started.budget == 5
    assert "sets exclude to ['part0/']" in " ".join(summary.remarks)
