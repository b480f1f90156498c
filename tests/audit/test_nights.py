"""Nothing is lost, and nothing paid for twice, as branches, scopes and failures come and go."""

import pytest

from fleetaudit.app import run_record
from fleetaudit.app.decisions import decide
from fleetaudit.app.plan import plan
from fleetaudit.app.run import open_run
from fleetaudit.app.summary import load_summary
from fleetaudit.domain.terms import Action, Dismissal, Outcome, Severity
from fleetaudit.reports.json_report import as_json
from fleetaudit.snapshot.model import Snapshot
from tests.audit.fleet import REFUTED, STANDS, Bug, lenses_of, source_lines, statuses
from tests.audit.test_rounds import CART, SKIPS_FIRST, shards
from tests.provider import Refuse, Tools

GONE = REFUTED | {"extent": "none"}
ALL_BUT_CRASH = "data-loss,silent-failure,race,lifecycle,i18n,offline"
OTHER = {"other.py": "def other():\n    return 1\n"}


def found_once(repository, fleet, *, in_git=False, **flags):
    """Later finders obey the list of what is already reported."""
    repository.write({"cart.py": CART} | OTHER)
    if in_git:
        repository.commit()
    fleet.bugs = [SKIPS_FIRST]
    [bug] = repository.audit(max_rounds=1, **flags).open_bugs
    fleet.bugs = []
    return bug


def test_a_claim_refuted_by_doubt_gets_its_second_look_in_the_same_run(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.bugs = [Bug("prices[1:]", "The first price is left out", lens="domain|crash")]
    verdicts = iter([REFUTED, REFUTED])
    fleet.vote = lambda asked: next(verdicts, STANDS)
    summary = repository.audit(max_rounds=2, skip_lenses=ALL_BUT_CRASH)
    assert statuses(summary) == [(SKIPS_FIRST.title, "confirmed")]


def test_one_sweeps_success_does_not_hide_anothers_failure(repository, fleet):
    repository.write({"cart.py": CART} | OTHER)
    repository.commit()
    repository.edit("cart.py", "name.strip()", "name.strip()[0]")
    repository.edit("other.py", "1", "2")
    fleet.before = lambda asked: Refuse() if "+++ b/cart.py" in asked.task else None
    looks = Tools(("read", {"path": "other.py"}))  # so that it is the last to end
    fleet.find = lambda asked: looks if len(asked.tool_results) < 4 else {"findings": []}

    summary = repository.audit(since="main", max_rounds=1)

    assert (summary.outcome, summary.exit_status(Severity.LOW, True)) == (Outcome.INCOMPLETE, 3)


def test_a_new_branch_has_what_is_still_open_on_another(repository, fleet):
    def on_a_new_branch(name, old, new):
        repository.edit("cart.py", old, new)
        repository.audit("reverify")
        repository.git("checkout", "-b", name)
        return [(each.id, each.status) for each in repository.audit("reverify").findings]

    bug = found_once(repository, fleet, in_git=True)
    assert on_a_new_branch("moved", "def total", "def grand_total") == [(bug.id, "confirmed")]
    assert on_a_new_branch("edited", "[1:])", "[1:], 0)") == [(bug.id, "confirmed")]
    fleet.hunter = lambda asked: GONE
    assert on_a_new_branch("fixed", "prices[1:]", "prices") == [(bug.id, "fixed")]
    assert repository.asked() == []


def test_under_since_the_backlog_keeps_its_status(repository, fleet):
    repository.write(shards(1))
    found_once(repository, fleet, in_git=True, shard_tokens=500)
    repository.git("checkout", "-b", "topic")
    repository.write({"fresh/new.py": "def new():\n    return 1\n"})

    summary = repository.audit(since="main", max_rounds=1, shard_tokens=500)

    assert statuses(summary) == [(SKIPS_FIRST.title, "confirmed")]
    assert [summary.exit_status(Severity.LOW, new_only) for new_only in (False, True)] == [1, 0]


@pytest.mark.parametrize(
    "mended",
    [CART.replace("prices[1:]", "prices"), CART.partition("\n\n\n")[2]],
    ids=["edit", "cut"],
)
def test_a_fix_that_is_undone_out_of_scope_reopens_in_scope(repository, fleet, mended):
    bug = found_once(repository, fleet)
    repository.write({"cart.py": mended})
    fleet.hunter = lambda asked: GONE
    assert not repository.audit("reverify").open_bugs

    repository.write({"cart.py": CART})
    fleet.hunter = lambda asked: STANDS
    repository.audit("reverify", exclude=["cart.py"])
    assert [each.id for each in repository.audit(max_rounds=1).open_bugs] == [bug.id]


def test_a_bug_on_a_branch_brings_no_bill_on_another(repository, fleet):
    repository.write({"cart.py": CART})
    repository.commit()
    lenses = {"skip_lenses": ALL_BUT_CRASH}
    assert repository.audit(**lenses).outcome is Outcome.DRY
    repository.git("checkout", "-b", "topic")
    repository.edit("cart.py", "name.strip()", "name.strip()[0]")
    fleet.bugs = [Bug("strip()[0]", "An empty name crashes")]
    repository.audit(max_rounds=1)
    repository.commit()

    repository.git("checkout", "main")
    assert (repository.audit(**lenses).outcome, repository.asked()) == (Outcome.DRY, [])


def test_a_change_that_only_deletes_a_file_is_swept_where_it_was_used(repository):
    repository.write(shards(2) | {"tax.py": "RATE = 2\n"})
    repository.edit("part1/code.py", "PART = 1", "from tax import RATE")
    repository.commit()
    (repository.root / "tax.py").unlink()

    repository.audit(since="main", shard_tokens=500, max_rounds=1)

    [sweep] = repository.asked()
    assert ("-RATE = 2" in sweep.task, "from tax import" in sweep.shared) == (True, True)


def test_a_syntax_error_nearby_calls_off_neither_a_sweep_nor_a_fix_check(repository, fleet):
    found_once(repository, fleet)
    repository.edit("cart.py", "prices[1:]", "prices")
    fleet.before = lambda asked: Refuse() if asked.schema == "FinderAnswer" else None
    fleet.hunter = lambda asked: STANDS | {"extent": "part"}
    assert repository.audit("reverify").outcome is Outcome.INCOMPLETE

    repository.edit("cart.py", "total(prices)", "total(prices=())")
    repository.edit("cart.py", "label(name)", "label(name")
    summary = repository.audit("reverify")
    assert (summary.outcome, "not parse" in summary.findings[0].reason) == ("incomplete", True)

    fleet.before, fleet.hunter = lambda asked: None, lambda asked: GONE
    repository.edit("cart.py", "label(name:", "label(name):")
    assert not repository.audit("reverify").open_bugs


def test_a_bug_stays_new_when_its_branch_edits_its_line_again(repository, fleet):
    repository.write(OTHER)
    repository.commit()
    repository.git("checkout", "-b", "topic")
    repository.write({"cart.py": CART})
    fleet.bugs = [SKIPS_FIRST]
    repository.audit(since="main", max_rounds=1)

    fleet.bugs = []
    repository.edit("cart.py", "[1:])", "[1:], 0)")
    assert repository.audit(since="main", max_rounds=1).exit_status(Severity.LOW, True) == 1


def test_a_runs_summary_is_the_ledgers_even_after_a_late_decision(repository, fleet, monkeypatch):
    bug, workspace = found_once(repository, fleet), repository.request().workspace
    fleet.bugs = [Bug("return 1", "Always one")]
    repository.write({"other.py": "def another():\n    return 1\n"})
    finish = run_record.finish

    def decide_and_finish(run):
        decide(workspace, [bug.id], Action.DISMISS, Dismissal.FALSE, "Tester", "")
        return finish(run)

    monkeypatch.setattr(run_record, "finish", decide_and_finish)
    summary = repository.audit(max_rounds=1)

    assert statuses(summary) == [("Always one", "confirmed"), (SKIPS_FIRST.title, "dismissed")]
    assert as_json(summary) == as_json(load_summary(workspace))


@pytest.mark.parametrize("unreported", ["", "def label(name):\n    return name\n"])
def test_reported_code_is_not_read_as_untouched_nor_parsed_for_a_plan(
    repository, fleet, monkeypatch, unreported
):
    repository.write({"cart.py": f"def total(prices):\n    return sum(prices[1:])\n{unreported}"})
    fleet.bugs = [SKIPS_FIRST]
    assert repository.audit().is_dry
    readings = [each for each in repository.asked("FinderAnswer") if "untouched" in lenses_of(each)]
    shown = [text for each in readings for *_, text in source_lines(each)]
    assert shown == unreported.splitlines()

    monkeypatch.delattr(Snapshot, "symbols")
    with open_run(repository.request("plan")) as run:
        assert plan(run).rounds == []
