"""Every project's news, as `fleetaudit digest` gives it."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from fleetaudit.app.digest import digest_of, remember_served
from fleetaudit.app.news import Period, is_new
from fleetaudit.cli.main import app
from fleetaudit.domain.patches import Patch, PatchState
from fleetaudit.errors import UsageError
from fleetaudit.launch.audit import carry_out
from fleetaudit.reports.digest import as_text, digest_page, headline
from fleetaudit.snapshot.project import project_at
from tests.audit.fleet import REFUTED, Bug
from tests.deploy import rig
from tests.provider import Refuse


def digest(*words):
    return CliRunner().invoke(app, ["digest", *words], catch_exceptions=False).stdout


@pytest.fixture
def shop(repository, fleet):
    fleet.bugs = [rig.SKIPS, Bug("round(paid", "Cents [go](http://x.example) @all", severity="MED")]
    repository.write({"src/cart.py": rig.CART})
    repository.commit()
    return repository


def test_it_has_the_news_of_all_runs_in_the_period_and_whatever_failed(shop, fleet, own_home):
    cost = shop.audit(max_rounds=1).usage.total.cost
    depot = rig.shop(shop.root.with_name("depot"), shop.provider)
    fleet.before = lambda asked: Refuse() if asked.schema == "FinderAnswer" else None
    cost += depot.audit(max_rounds=1).usage.total.cost
    told = json.loads(digest("--json"))
    assert told["headline"] == "2 new, 1 HIGH, 1 failed"
    assert [(p["project"], p["audit"]) for p in told["projects"]] == [
        ("depot", "failed"),
        ("shop", "stopped"),
    ]
    assert [bug["severity"] for bug in told["new"]] == ["HIGH", "MED"]
    assert told["cost"] == pytest.approx(cost)
    assert "declined to answer" in digest()
    page = digest_page(digest_of(own_home, datetime.fromisoformat(told["since"])), lambda _: None)
    assert "`[go](http://x.example)` `@all`" in page

    evening = datetime.now(UTC)
    fleet.before, fleet.hunter = lambda asked: None, lambda asked: REFUTED | {"extent": "none"}
    shop.edit("src/cart.py", "prices[1:]", "prices")
    shop.audit(max_rounds=1)
    later = digest_of(own_home, evening)
    assert headline(later) == "1 fixed, 1 did not run"
    assert "depot did not run: Its last audit was on" in as_text(later)
    assert 0 < later.usage.cost < cost

    shop.edit("src/cart.py", "sum(prices)", "sum(prices[1:])")
    shop.audit(max_rounds=1)
    remember_served(own_home, [shop.request().workspace.checkout.project])
    assert headline(digest_of(own_home, evening)) == "1 reopened, 1 HIGH"


@pytest.mark.slow
def test_a_night_that_could_not_do_its_work_is_not_a_quiet_one(shop, own_home):
    shop.audit(max_rounds=1)
    evening = datetime.now(UTC)
    carry_out(replace(shop.request(max_rounds=1), around=("src/cart.py",)))
    assert headline(digest_of(own_home, evening)) == "1 did not run"
    shop.audit(monthly_budget=0.0001)
    assert "did not run: the monthly cap" in as_text(digest_of(own_home, evening))


@pytest.mark.slow
def test_a_bug_is_news_once_and_alike_in_every_command(shop):
    shop.git("checkout", "-q", "--detach")
    high, med = (bug.id for bug in shop.audit(max_rounds=1).open_bugs)
    shop.git("checkout", "-q", "main")

    def news():
        summary, told = shop.audit(max_rounds=1), json.loads(digest("--json"))
        new, reopened = ([bug["id"] for bug in told[kind]] for kind in ("new", "reopened"))
        assert [bug.id for bug in summary.changes.new] == new
        assert [bug.id for bug in summary.changes.reopened] == reopened
        assert {bug.id for bug in shop.listed() if is_new(bug, "main")} == {*new, *reopened}
        return new, reopened, told["headline"]

    assert news() == ([high, med], [], "2 new, 1 HIGH")
    bugs = shop.listed()
    assert not Period(bugs[0].history[-1].at + timedelta(seconds=9)).tidings(bugs, "main").new
    assert not Period.of_a_run(shop.request().workspace.ledger, "b", "run").tidings(bugs, "b").new
    file = f".fleetaudit/decisions/{high}.toml"
    shop.write({file: f'finding = "{high}"\ndecision = "dismiss"\nwhy = "wont-fix"\nby = "Ada"'})
    assert news() == ([med], [], "1 new")
    (shop.root / file).unlink()
    assert news() == ([med], [high], "1 new, 1 reopened, 1 HIGH")


def test_a_round_counts_only_what_this_run_confirmed(shop, capsys):
    shop.audit(max_rounds=1)
    assert "1 reading, 2 confirmed, " in capsys.readouterr().err
    shop.git("checkout", "-qb", "other")
    shop.write({"src/tax.py": "RATE = 19\n"})
    carry_out(replace(shop.request(max_rounds=1), around=("src/tax.py",)))
    assert "1 reading, 0 confirmed, " in capsys.readouterr().err


def test_a_patch_for_a_family_counts_once_and_only_while_it_is_news(shop):
    bugs = shop.audit(max_rounds=1).open_bugs
    patch = Patch(state=PatchState.PROVEN, findings=tuple(bug.id for bug in bugs))
    for bug in bugs:
        bug.patches[patch.id] = patch
        bug.here = bug.here._replace(standing=bug.standing.model_copy(update={"patch": patch.id}))
    now = datetime.now(UTC)
    assert Period(now, frozenset()).tidings(bugs, "main").headline == "1 patch"
    assert not Period(now, frozenset([patch.id])).tidings(bugs, "main").headline


def test_a_project_that_never_ran_or_cannot_be_read_is_not_a_quiet_one(own_home):
    with pytest.raises(UsageError, match="No project has been audited yet"):
        digest()
    with pytest.raises(UsageError, match="--since: write a duration"):
        digest("--since", "lately")
    shop, depot = (project_at(f"git@host:acme/{name}.git") for name in ("shop", "depot"))
    remember_served(own_home, [shop, depot])
    (own_home.folder(own_home.project(depot.slug)) / "ledger.duckdb").write_text("damaged")
    said = digest()
    assert ": 1 failed, 1 did not run." in said
    assert "shop did not run: It has never been audited." in said
