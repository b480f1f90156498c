"""What a person reads after a command."""

from dataclasses import replace

import pytest
from typer.testing import CliRunner

from fleetaudit.app.run import open_run
from fleetaudit.app.run_record import finish, summary_of
from fleetaudit.app.summary import load_summary
from fleetaudit.cli.main import app
from fleetaudit.llm.budget import exact_dollars
from fleetaudit.reports.terminal import print_checked
from tests.audit.fleet import Bug
from tests.audit.test_money import planned
from tests.audit.test_rounds import CART
from tests.ledger.story import Story


def test_reverify_parts_its_words_and_says_why_it_lists_a_new_bug(tmp_path, capsys):
    summary = load_summary(Story(tmp_path / "shop", tmp_path / "home").tell().workspace)
    summary = replace(summary, started=summary.started.model_copy(update={"findings": ["F-aa01"]}))
    found = {each.id: each for each in summary.findings}
    print_checked(summary, [found["F-aa01"], found["F-bb01"]])
    named, _, other = capsys.readouterr().out.partition("F-bb01")
    assert "F-aa01 is confirmed. prices.py:3: " in named
    assert ("brought it in" in named, "brought it in" in other) == (False, True)


def test_reverify_answers_for_the_named_bug_and_says_if_it_could_not(
    repository, fleet, monkeypatch
):
    monkeypatch.setenv("FLEETAUDIT_FINDER", "claude-sonnet-5-5")
    monkeypatch.setenv("FLEETAUDIT_INTERVIEW", "false")
    repository.write({f"{name}.py": f"def {name}():\n    return wrong_{name}\n" for name in "ab"})
    fleet.bugs = [Bug("wrong_a", "A is wrong"), Bug("wrong_b", "B is wrong")]
    named, other = repository.audit(max_rounds=1).findings
    repository.edit(named.place.file, "wrong", "still_wrong")
    words = ["reverify", named.id, "--project", str(repository.root)]
    unpaid = CliRunner().invoke(app, [*words, "--budget", "0.0001"])
    assert "budget" in unpaid.stdout.partition("Not finished: ")[2].splitlines()[0]
    done = CliRunner().invoke(app, words)
    assert done.stdout.startswith(f"{named.id} is confirmed.") and "2 open bugs" in done.stdout
    assert not any(noise in done.output for noise in (other.id, "Not finished", "dry"))


def test_the_next_command_keeps_the_gate(repository, monkeypatch, capsys):
    def without_reading(request, **_):
        with open_run(request) as run:
            finish(run, failure="it was stopped")
            return summary_of(run)

    repository.write({"cart.py": CART})
    repository.commit()
    repository.edit("cart.py", "[1:])", "[1:], 0)")
    monkeypatch.setattr("fleetaudit.launch.audit.carry_out", without_reading)
    gate = "--since main --new-only --fail-on HIGH"
    app(["run", str(repository.root), *gate.split()], standalone_mode=False)
    assert gate in capsys.readouterr().out.partition("Next")[2]


@pytest.mark.parametrize("text", ["$0.001", "$0.015", "$0.10", "$5.00", "$1,200.00"])
def test_a_sum_that_was_set_is_not_rounded(text):
    assert exact_dollars(float(text[1:].replace(",", ""))) == text


def test_a_tiny_budget_is_named_as_it_was_given(repository):
    repository.write({"cart.py": CART})
    assert "budget of $0.001 " in repository.audit(budget=0.001).reason


def test_plan_says_that_the_month_is_used_up(repository, capsys):
    repository.write({"cart.py": CART})
    spent = repository.audit(max_rounds=1).usage.latest.cost
    planned(repository, monthly_budget=spent / 2)
    said = capsys.readouterr().out
    assert "The monthly cap is used up. Raise monthly_budget" in said
    assert "At that rate" not in said
