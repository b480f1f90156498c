import pytest

from fleetaudit.app.change import without_backlog
from fleetaudit.app.summary import load_summary
from fleetaudit.codeindex.hunks import diff_of
from fleetaudit.errors import UsageError
from fleetaudit.ledger import events as ev
from fleetaudit.reports.code_quality import as_code_quality
from fleetaudit.reports.html import as_html
from fleetaudit.reports.json_report import as_json, json_text
from fleetaudit.reports.line_comments import as_reviewdog
from fleetaudit.reports.markdown import as_markdown
from fleetaudit.reports.sarif import as_sarif
from fleetaudit.snapshot.masking import MASK, mask
from tests.audit.fleet import Repository
from tests.ledger.story import PRICES, Story

KEYED = PRICES + "\n\n" + 'PASSWORD = "hunter2-Xk29fjQ8zLp0"\nRETRIES = 1\n'
GUARD = "    if not prices:\n        return 0\n"


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path / "shop", tmp_path / "home")


def comment(story, texts, real=KEYED, since=None, **patch):
    (story.root / "prices.py").write_bytes(real.encode())
    snapshot = story.workspace.snapshots.take(story.root)
    story.start(snapshot=snapshot.id, since=since)
    story.find("F-1")
    story.patch("F-1", diff=diff_of(snapshot, texts), **patch)
    story.finish(new_bugs=["F-1"])
    [found] = as_reviewdog(load_summary(story.workspace), story.workspace.checkout)["diagnostics"]
    return found


def edited(old, new):
    return {"prices.py": mask(KEYED).replace(old, new), "test_prices.py": "assert 1\n"}


@pytest.mark.parametrize(
    ("old", "new", "lines", "text"),
    [
        ("    total =", GUARD + "    total =", (1, 1), "def mean(prices):\n" + GUARD[:-1]),
        ("def mean", "import math\ndef mean", (1, 1), "import math\ndef mean(prices):"),
        ("    total = sum(prices)\n", "", (2, 2), ""),
        ("(prices):", "(costs):", (1, 1), "def mean(costs):"),
        ("total", "all", (2, 3), "    all = sum(prices)\n    return all / len(prices)"),
    ],
)
def test_a_proven_patch_becomes_one_suggestion(story, old, new, lines, text):
    found = comment(story, edited(old, new))
    span = {"start": {"line": lines[0]}, "end": {"line": lines[1]}}
    assert found["suggestions"] == [{"range": span, "text": text}]
    assert found["location"]["range"] == span


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        (edited("total", "all"), {"state": "reasoned"}),
        (edited("total", "all") | {"other.py": "X = 1\n"}, {}),
        (edited("total", "all"), {"real": KEYED.replace("\n", "\r\n")}),
        (edited("RETRIES", "TRIES = 0\nRETRIES"), {}),
        (edited("total", MASK), {}),
    ],
    ids=["not proven", "two files", "CRLF", "over a secret", "with a mask"],
)
def test_any_other_patch_is_only_shown(story, texts, options):
    found = comment(story, texts, **options)
    assert found["suggestions"] == []
    assert "```diff" in found["message"] and "hunter2" not in found["message"]


@pytest.mark.parametrize(("word", "fits"), [("RETRIES = 1", True), ("(prices):", False)])
def test_a_suggestion_stays_inside_the_pull_requests_diff(tmp_path, word, fits):
    repository = Repository(tmp_path / "shop", None)
    repository.write({"old name.py": KEYED})
    repository.commit()
    repository.git("mv", "old name.py", "prices.py")
    story, last = Story(repository.root, tmp_path / "home"), "LAST = 1\n"
    texts = {"prices.py": mask(KEYED).replace(word, f"{word}  # mended") + last}
    assert bool(comment(story, texts, KEYED + last, "main")["suggestions"]) == fits


def test_the_backlog_stays_out(story):
    with pytest.raises(UsageError, match="run --since REF"):
        without_backlog(load_summary(story.tell().workspace))
    story.start(since="main")
    story.find("F-ff01", family="F-bb01", title="Its own")
    story.patch("F-ff01", findings=["F-ff01", "F-bb01"], title="Mend F-bb01 too")
    story.status("F-aa02", "fixed")
    failed = ev.Problem(key="F-bb01", work="vote on F-bb01", reason="It said: Title of F-bb01")
    story.finish("incomplete", reason=failed.reason, problems=[failed], new_bugs=["F-ff01"])
    whole = load_summary(story.workspace)
    assert "Its own" in as_markdown(whole) and "F-aa01" not in as_markdown(whole)
    summary = without_backlog(whole)
    documents = [as_json(summary), as_sarif(summary), as_code_quality(summary)]
    documents.append(as_reviewdog(summary, story.workspace.checkout))
    for report in (as_markdown(summary), as_html(summary), *map(json_text, documents)):
        assert "Its own" in report
        assert not any(each in report for each in ("Title of", "Mend", "F-aa", "F-cc", "open bugs"))
    assert "1 new bug" in as_markdown(summary)


def test_code_quality_has_each_open_bug_once(story):
    issues = as_code_quality(load_summary(story.tell().workspace), "web")
    assert [each["severity"] for each in issues] == ["critical", "critical", "major"]
    assert len({each["fingerprint"] for each in issues}) == 3
    assert issues[2]["description"] == "Title of F-bb01 (F-bb01)"
    assert issues[2]["location"] == {"path": "web/prices.py", "lines": {"begin": 3}}
