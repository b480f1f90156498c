import dataclasses
import gzip
import json
import random
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetaudit.app.summary import load_summary
from fleetaudit.domain.facts import Decision
from fleetaudit.interchange.outside_findings import read_claims
from fleetaudit.ledger import events as ev
from fleetaudit.reports import sarif
from fleetaudit.reports.sarif import as_sarif
from tests.ledger.story import Story, shard

ODD_PATH = "données/(admin)/[id] 결제 #1%20.py"


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path / "shop", tmp_path / "home").tell()


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sarif")
    return load_summary(Story(folder / "shop", folder / "home").tell().workspace)


def run_of(story):
    return as_sarif(load_summary(story.workspace))["runs"][0]


def by_id(run):
    return {result["properties"]["id"]: result for result in run["results"]}


def variant(summary, id="F-0", file="prices.py", **claimed):
    first = summary.findings[0]
    claim = first.claim.model_copy(update=claimed)
    here = first.here._replace(place=first.place.model_copy(update={"file": file}))
    return dataclasses.replace(first, id=id, claim=claim, here=here)


def read_back(log, folder):
    (folder / "report.sarif").write_text(json.dumps(log))
    return read_claims(folder / "report.sarif")


def test_each_open_bug_is_a_result_with_all_that_github_requires(summary):
    log = as_sarif(summary)
    [run] = log["runs"]
    results = by_id(run)
    assert (log["version"], log["$schema"]) == ("2.1.0", sarif.SCHEMA)
    assert {id: (r["ruleId"], r["level"]) for id, r in results.items()} == {
        "F-aa01": ("domain/F-aa01", "error"),
        "F-aa02": ("siblings/F-aa02", "error"),
        "F-bb01": ("domain/F-bb01", "warning"),
    }
    assert results["F-aa01"]["locations"][0]["physicalLocation"]["region"] == {
        "startLine": 3,
        "startColumn": 1,
        "endLine": 3,
        "endColumn": 31,
        "snippet": {"text": "    return total / len(prices)"},
    }
    hashes = {r["partialFingerprints"]["primaryLocationLineHash"] for r in results.values()}
    assert len(hashes) == 3  # two of them share a line
    rules = run["tool"]["driver"]["rules"]
    assert [rule["id"] for rule in rules] == [result["ruleId"] for result in run["results"]]
    assert rules[0]["shortDescription"]["text"] == "빈 장바구니 crashes checkout"
    for rule in rules:
        for member in ("shortDescription", "fullDescription", "help"):
            assert 0 < len(rule[member]["text"]) <= 1024
    assert run["invocations"][0]["executionSuccessful"] is True


def test_an_alert_keeps_its_identity_when_it_moves_and_is_reported_again(story):
    before = by_id(run_of(story))["F-bb01"]
    story.start()
    story.add(
        ev.Placed(
            finding="F-bb01", place=story.book()["F-bb01"].place.model_copy(update={"line": 40})
        ),
        ev.Merged(finding="F-bb01", candidate="c", severity="HIGH", lens="another"),
    )
    story.finish()
    after = by_id(run_of(story))["F-bb01"]
    assert after["locations"][0]["physicalLocation"]["region"]["startLine"] == 40
    assert after["ruleId"] == before["ruleId"]
    assert after["partialFingerprints"] == before["partialFingerprints"]


def test_an_alert_closes_when_fixed_or_dismissed_but_not_while_it_awaits_a_vote(story):
    story.start()
    story.status("F-aa01", "unverified", "Its code changed.")
    story.status("F-aa02", "fixed")
    dismissal = Decision(action="dismiss", by="Ada", symbol_digest="d1")
    story.add(ev.Decided(finding="F-bb01", decision=dismissal))
    story.find("F-ff01", "unverified", [])
    story.finish("stopped")
    [result] = run_of(story)["results"]
    assert "Now unverified. Its code changed." in result["message"]["text"]


def test_a_run_that_failed_or_was_killed_is_not_successful(story):
    story.start()
    story.save()
    assert run_of(story)["invocations"][0]["executionSuccessful"] is False
    story.finish("incomplete", problems=[ev.Problem(key="k", work="shop", reason="HTTP 503")])
    [invocation] = run_of(story)["invocations"]
    assert invocation["executionSuccessful"] is False
    verdict, _, problem = invocation["toolExecutionNotifications"]
    assert (verdict["level"], problem["message"]["text"]) == ("error", "shop: HTTP 503")


def test_a_partial_run_cannot_close_alerts(story):
    def is_whole(started, **finished):
        story.start(**started)
        story.finish("stopped", **finished)
        return run_of(story)["invocations"][0]["executionSuccessful"]

    assert is_whole({}, shards=[shard(state="restless")])
    assert not is_whole({}, shards=[shard(state="wet")])
    assert not is_whole({}, shards=[shard(state="unread")])
    assert not is_whole({}, cut_short=True)
    for started in ({"since": "main"}, {"around": ["prices.py"]}, {"command": "reverify"}):
        assert not is_whole(started)
    once_dry = ev.DryRun(at="2026-01-01T00:00:00Z", snapshot="s")
    assert is_whole({}, cut_short=True, last_dry=once_dry)
    assert "automationDetails" not in run_of(story)
    assert is_whole({"arguments": ["--include", "api/"]})
    assert run_of(story)["automationDetails"]["id"].startswith("fleetaudit-")


def test_paths_are_encoded_and_start_at_the_repository(summary):
    odd = dataclasses.replace(summary, findings=[variant(summary, file=ODD_PATH)])
    [result] = as_sarif(odd, "apps/web")["runs"][0]["results"]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert uri.isascii() and not set(uri) & set(" #[]")
    assert unquote(uri) == f"apps/web/{ODD_PATH}"


def test_a_model_cannot_plant_a_link_or_a_placeholder(summary):
    planted = variant(summary, title=r"[here\](x) {0}")
    [result] = as_sarif(dataclasses.replace(summary, findings=[planted]))["runs"][0]["results"]
    assert result["message"]["text"].startswith(r"\[here\\\](x) {{0}}")


TEXT = st.text("a결0(){}[]\\<`", min_size=1, max_size=12)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(title=TEXT, description=TEXT, severity=st.sampled_from(list(sarif.LEVELS)))
def test_it_reads_back(summary, tmp_path_factory, title, description, severity):
    finding = variant(
        summary, file=ODD_PATH, title=title, description=description, severity=severity
    )
    log = as_sarif(dataclasses.replace(summary, findings=[finding]))
    [claim] = read_back(log, tmp_path_factory.getbasetemp())
    assert claim == finding.claim.model_copy(
        update={"file": ODD_PATH, "description": f"{description}\n\nMore in: fleetaudit show F-0"}
    )


@pytest.mark.parametrize(("many", "length"), [(5010, 10), (1500, 4000)])
def test_the_least_pressing_are_left_out_past_githubs_limits(summary, many, length):
    syllables = "".join(map(chr, random.Random(1).choices(range(0xAC00, 0xD7A4), k=100_000)))
    starts = (number * 7919 % 96_000 for number in range(many))
    findings = [
        variant(summary, f"F-{number}", description=syllables[start : start + length])
        for number, start in enumerate(starts)
    ]
    log = as_sarif(dataclasses.replace(summary, findings=findings))
    [run] = log["runs"]
    kept = len(run["results"])
    assert 500 < kept <= min(5000, many - 1)
    assert list(by_id(run)) == [finding.id for finding in findings[:kept]]
    assert len(gzip.compress(json.dumps(log).encode(), 6)) < 10_000_000
    assert f"{many - kept:,} lesser findings" in str(run["invocations"])
