import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from fleetaudit.app.summary import load_summary
from fleetaudit.domain.terms import Severity
from fleetaudit.interchange.outside_findings import read_claims
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.store import Ledger
from fleetaudit.reports.json_report import as_json, json_text
from fleetaudit.reports.markdown import as_markdown
from fleetaudit.reports.terminal import print_summary
from tests.ledger.story import Story, shard


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path / "shop", tmp_path / "home")


def test_a_dry_run(story, tmp_path):
    summary = load_summary(story.tell().workspace)
    assert summary.verdict == "Dry: every shard is dry. 3 open bugs, 1 disputed."
    report = as_json(summary)
    assert [tuple(each.values()) for each in report["rounds"]] == [
        (1, "domain", 2),
        (2, "failure", 0),
        (3, "family", 1),
    ]
    assert [(f["id"], f["status"], f["grade"]) for f in report["findings"]] == [
        ("F-aa01", "confirmed", "reproduced"),
        ("F-aa02", "confirmed", "reasoned"),
        ("F-bb01", "confirmed", "reasoned"),
        ("F-cc01", "disputed", None),
        ("F-ee01", "noted", None),
        ("F-dd01", "refuted", None),
    ]
    file = tmp_path / "report.json"
    file.write_text(json_text(report), encoding="utf-8")
    assert json.loads(file.read_bytes()) == report
    assert summary.findings[0].claim in read_claims(file)


def test_a_run_that_never_finished_is_not_clean(story):
    story.start()
    story.finish()
    story.start()
    story.save()
    summary = load_summary(story.workspace)
    assert summary.verdict.startswith("Not dry (incomplete): the run has not finished")
    assert summary.exit_status(Severity.LOW, False) == 3


def test_exit_status(story):
    story.start()
    story.find("F-01", severity="MED")
    story.find("F-02", "disputed")
    story.finish()
    summary = load_summary(story.workspace)

    def status(fail_on, new_only=False, **ending):
        finished = ev.RunFinished(**summary.finished.model_dump() | ending)
        return replace(summary, finished=finished).exit_status(Severity(fail_on), new_only)

    assert (status("LOW"), status("MED"), status("HIGH")) == (1, 1, 0)
    assert status("LOW", outcome="incomplete") == 3
    assert (status("LOW", cut_short=True), status("HIGH", cut_short=True)) == (1, 3)
    assert [status("LOW", True, new_bugs=new) for new in ([], ["F-02"], ["F-01"], None)] == [
        0,
        0,
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("start", "label"),
    [
        ({"replay": True}, "replay"),
        ({"calibrated": False}, "Uncalibrated"),
        ({"vendors": ["anthropic"]}, "One vendor"),
    ],
)
def test_the_verdict_says_what_limits_it(story, start, label):
    story.start(**start)
    story.finish()
    summary = load_summary(story.workspace)
    assert len(summary.labels) == 1
    assert label in summary.verdict
    assert "0 open bugs" in summary.verdict


def test_news_is_counted_over_a_period_whatever_runs_lay_in_it(story):
    story.ago = timedelta(hours=30)
    story.tell().start()
    story.status("F-aa01", "fixed")
    story.finish()
    story.ago = timedelta(hours=26)
    story.start()
    story.find("F-ff01")  # this run is killed
    story.ago = timedelta(hours=3)
    story.start(command="reverify")
    story.status("F-aa01", "confirmed")
    story.finish("stopped")
    story.ago = timedelta()
    story.start()
    story.status("F-aa02", "half-fixed")
    story.status("F-bb01", "fixed")
    story.finish()
    changes = as_json(load_summary(story.workspace))["changes"]
    assert changes | {"since": None} == {
        "since": None,
        "new": ["F-ff01"],
        "fixed": ["F-bb01"],
        "reopened": ["F-aa01"],
    }


def test_an_unpriced_model_costs_unknown(story, capsys):
    story.tell().start()
    story.call(None, model="ollama/small")
    story.finish()
    summary = load_summary(story.workspace)
    usage = as_json(summary)["usage"]
    assert (usage["cost"], usage["calls"], usage["all_runs"]["known_cost"]) == (None, 1, 1.5)
    print_summary(summary)
    assert "cost unknown. All runs: 4 calls, cost unknown ($1.50 for" in capsys.readouterr().out


def test_interviews_are_the_latest_of_this_runs_verifiers(story):
    ledger = Ledger(story.workspace.home.data / "interviews.duckdb")
    ledger.prepare()
    same = {"wording": "", "passed": True, "false_claims": 9, "upheld": 9, "true_claims": 9}
    results = [("openai/judge", 5), ("openai/judge", 8), ("other", 9)]
    held = [ev.Interviewed(model=model, caught=caught, **same) for model, caught in results]
    ledger.append([ev.Entry(datetime.now(UTC), "r", "", each) for each in held])
    assert load_summary(story.tell().workspace).interviews == [held[1]]


def test_no_excerpt_marks_the_wrong_line(story):
    summary = load_summary(story.tell().workspace)
    placed, misplaced = summary.findings[:2]
    assert summary.excerpt(placed, 0) == [(3, "    return total / len(prices)")]
    assert summary.excerpt(misplaced) == replace(summary, snapshot=None).excerpt(placed) == []


@pytest.mark.parametrize(("new_bugs", "said"), [([], "none"), (["F-bb01"], "1")])
def test_a_pull_request_is_told_which_bugs_are_its_own(story, capsys, new_bugs, said):
    story.tell().start(since="main")
    story.finish(new_bugs=new_bugs)
    summary = load_summary(story.workspace)
    print_summary(summary)
    for report in (capsys.readouterr().out, as_markdown(summary)):
        above_the_backlog = report.partition("Open bugs")[0]
        assert f"this change brought in {said}." in above_the_backlog
        own = above_the_backlog.partition("Brought in by this change")[2]
        assert re.findall(r"F-\w+", own)[:1] == new_bugs


def test_the_terminal_says_what_was_left_undone(story, capsys):
    story.tell().start()
    story.finish(
        "stopped",
        reason="the budget ran out",
        shards=[shard(), shard("cart", "unread", 50, ["domain"]), shard("auth", "restless")],
        skips=[("a.lock", "lock file")],
        problems=[ev.Problem(key="k1", work="find race", reason="HTTP 400", blocked=True)],
    )
    print_summary(load_summary(story.workspace))
    printed = capsys.readouterr().out
    for expected in [
        "Not dry (stopped): the budget ran out. 3 open bugs",
        "1 more place: F-aa02",
        "correctness objects: callers check first",
        "Left unread\n  cart",
        "do not dry\n  auth",
        "HTTP 400 (blocked: fleetaudit waive k1)",
        "Read 200 of 250 lines",
        "lock file: 1",
    ]:
        assert expected in printed
    assert "Title of F-aa02" not in printed
