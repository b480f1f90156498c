"""What a budget buys, and what `plan` says that it will."""

import re
from dataclasses import replace
from random import Random

import pytest

from fleetaudit.app.plan import plan
from fleetaudit.app.run import open_run
from fleetaudit.domain.terms import Status, Subject
from fleetaudit.launch import audit as launch
from fleetaudit.llm.budget import LEAST_BYTES_PER_TOKEN, LEAST_ROOM
from fleetaudit.llm.models import Tokens, lookup
from fleetaudit.reports.forecast import as_json, print_forecast
from tests.audit.fleet import Bug, claim_of
from tests.audit.test_rounds import CART
from tests.provider import Refuse


def tree(files, lines, bugs, width=30):
    def line(file, number):
        is_bug = number % 10 == 0 and number < 10 * bugs
        return f"wrong_{file}_{number} = 0\n" if is_bug else f"x={'1' * width}\n"

    return {f"p{f}/m.py": "".join(line(f, n) for n in range(lines)) for f in range(files)}


def planned(repository, **flags):
    with open_run(repository.request("plan", **flags)) as run:
        print_forecast(run, forecast := plan(run))
        return as_json(run, forecast)


@pytest.fixture(autouse=True)
def wrong_lines_are_bugs(fleet):
    fleet.bugs = [Bug("wrong_", "The value is wrong")]


@pytest.mark.parametrize("seed", range(4))
def test_a_run_stops_for_money_only_when_it_has_spent_it(repository, seed):
    chance = Random(seed)
    bugs, thinking = (0, 1, 8)[seed % 3], chance.choice([1000, 4000]) if seed % 2 else 0
    budget, width = chance.uniform(0.2, 0.4) * (1 + thinking / 1000), (1, 60)[seed // 2]
    repository.write(tree(40, 8000 // (width + 6), bugs, width))
    repository.provider.thinking = thinking

    summary = repository.audit(budget=budget, shard_tokens=4000)

    spent = summary.usage.latest.cost
    sent = max(each.usage.input for each in repository.asked()) * 4 // LEAST_BYTES_PER_TOKEN
    one_call = lookup("claude-sonnet-5-5").cost(Tokens(sent, LEAST_ROOM, written=sent))
    assert "budget" in summary.reason
    assert budget - max(0.15 * budget, one_call) <= spent <= budget
    voted = [each for each in summary.findings if each.status is not Status.UNVERIFIED]
    unvoted = {each.shard for each in summary.findings if each.status is Status.UNVERIFIED}
    assert len(unvoted) <= 1
    assert bool(voted) == bool(bugs)


@pytest.mark.parametrize("thinking", [0, 4000])
def test_after_one_run_plan_foretells_the_next(repository, thinking):
    repository.write(tree(4, 600, bugs=3, width=70))
    repository.provider.thinking, flags = thinking, {"budget": 50}
    assert planned(repository, **flags)["guessed_models"] == ["claude-sonnet-5-5"]
    repository.audit(max_rounds=1, limit=2, **flags)
    repository.provider.empty_cache()

    foretold = planned(repository, max_rounds=1, **flags)

    bill = repository.audit(max_rounds=1, **flags).usage.latest.cost
    assert foretold["next_run"]["dollars"] == foretold["dollars"] == pytest.approx(bill, rel=0.3)
    assert foretold["guessed_models"] == []


def test_plan_says_which_shards_the_budget_buys(repository, capsys):
    repository.write(tree(6, 300, bugs=0))
    whole = planned(repository, shard_tokens=4000, budget=100)
    assert "pays for all of it" in capsys.readouterr().out
    budget = whole["rounds"][0]["dollars"] * 0.6

    bought = planned(repository, shard_tokens=4000, budget=budget)["next_run"]

    first = [shard["name"] for shard in whole["shards"][:3]]
    assert bought.pop("findings") > 0
    assert bought == {"dollars": budget, "whole_rounds": [], "last_round": 1, "shards": first}
    assert "3 of 6 shards in round 1" in capsys.readouterr().out


def test_an_unpriced_model_uses_up_the_month_for_every_command(repository):
    repository.write({"cart.py": CART, "README.md": "It adds up.\n"})
    used = repository.audit(finder="openai/unlisted", max_rounds=1).usage.latest
    request = repository.request("plan", monthly_budget=1)
    workspace = replace(request.workspace, subject=Subject.DOCS)
    with open_run(replace(request, workspace=workspace)) as run:
        left = run.fleet.gateway.budget.left
    assert left == pytest.approx(1 - (used.input_tokens + used.output_tokens) / 400_000)


@pytest.mark.parametrize("change", [{"effort": "low"}, {"fallback": "gpt-6.2-sol"}])
def test_another_effort_or_fallback_frees_blocked_work(repository, fleet, change):
    repository.write({"cart.py": CART})
    fleet.before = lambda asked: Refuse() if asked.schema == "FinderAnswer" else None
    for _ in range(3):
        repository.audit(max_rounds=1)
    fleet.before = lambda asked: None
    assert [each.blocked for each in repository.audit(max_rounds=1).problems] == [True]
    assert not repository.audit(max_rounds=1, **change).problems


def test_a_token_in_the_address_is_not_printed(repository, monkeypatch, capsys):
    repository.write({"cart.py": CART})
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{repository.provider.url}?token=words")
    planned(repository)
    assert "words" not in capsys.readouterr().out


def test_a_run_that_has_spent_its_money_says_what_more_would_add(repository):
    repository.write(tree(14, 200, bugs=2))

    summary = repository.audit(budget=0.15, shard_tokens=2500)

    [outlook] = [each for each in summary.remarks if "more money" in each]
    rounds = planned(repository, shard_tokens=2500)["rounds"]
    first = sum(each["dollars"] for each in rounds if each["number"] <= 1)
    words = f"the {len(summary.unread)} shards still unread would take about \\$(\\S+) and confirm"
    assert re.search(words, outlook), outlook
    assert float(re.search(words, outlook)[1]) == pytest.approx(first, rel=0.1)
    assert "more money" not in " ".join(repository.audit(max_rounds=1).remarks)


def test_waiting_findings_are_voted_on_worst_first_whatever_their_shard(repository, fleet):
    repository.write(tree(4, 200, bugs=2))
    fleet.bugs = [Bug("wrong_3_10", "The worst"), Bug("_0 = 0", "A mild one", severity="MED")]
    fleet.before = lambda asked: Refuse() if asked.schema == "VerifierAnswer" else None
    repository.audit(shard_tokens=2500, max_rounds=1)
    fleet.before = lambda asked: None

    repository.audit(max_rounds=1, shard_tokens=2500, concurrency=1, budget=0.06)

    assert claim_of(repository.asked("VerifierAnswer")[0])["title"] == "The worst"


def test_logic_is_read_before_data_and_then_the_yield_decides(repository, fleet):
    logic = "def f{0}(x):\n    if x:\n        return x.save({0})\n"
    files = {f"{name}/m.py": "".join(map(logic.format, range(150))) for name in ("b", "c")}
    repository.write({"a/m.py": "x = 1234567890\n" * 450} | files)
    repository.edit("c/m.py", "save(7)", "save(7, wrong_one)")

    def order():
        return [each["name"][0] for each in planned(repository, shard_tokens=3000)["shards"]]

    assert order()[-1] == "a"
    repository.audit(shard_tokens=3000, max_rounds=1)
    assert order() == ["c", "b", "a"]


def test_plan_sets_money_aside_for_patches(repository, capsys):
    repository.write(tree(6, 300, bugs=0))
    assert planned(repository, budget=0.4, fix=2)["next_run"]["dollars"] == 0.2
    assert "Patches for up to 2 bugs" in capsys.readouterr().out


def test_a_night_with_nothing_to_do_starts_no_server(repository, monkeypatch):
    repository.write({"cart.py": CART})
    before = repository.audit(max_rounds=1)
    monkeypatch.setattr(launch, "configured_server", lambda home: None)
    monkeypatch.setattr(launch, "prefect_runtime", None)
    after = repository.audit(max_rounds=1)
    assert (after.verdict, after.run != before.run) == (before.verdict, True)
