import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from fleetaudit.cli.main import main
from fleetaudit.config.lens_files import load_catalog
from fleetaudit.domain.facts import Basis, FixCheck
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.store import Ledger
from fleetaudit.sandbox.confine import sandbox_problem
from tests.ledger.story import PRICES, SHOWN, Story, vote

FIXED = PRICES.replace("/ len(prices)", "/ len(prices) if prices else 0")


@pytest.fixture
def story(tmp_path, own_home, monkeypatch):
    story = Story(tmp_path / "shop", own_home.data).tell()
    monkeypatch.chdir(story.root)
    return story


@pytest.fixture
def cli(monkeypatch, capsys):
    """Gives standard output, or standard error if the command is refused."""
    monkeypatch.setenv("COLUMNS", "120")

    def run(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["fleetaudit", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        out, run.remarks = capsys.readouterr()
        assert ending.value.code == status, out + run.remarks
        return run.remarks if status == 2 else out

    return run


def listed(text):
    return re.findall(r"(?m)^(?:# )?(F-\w+)", text)


def test_findings(story, cli):
    assert listed(cli("findings")) == ["F-aa01", "F-bb01", "F-cc01"]
    assert cli.remarks == ""
    assert len(listed(cli("findings", "--all"))) == 6
    assert listed(cli("findings", "--status", "Refuted,noted")) == ["F-ee01", "F-dd01"]
    rows = json.loads(cli("findings", "--json", "--status", "confirmed"))["findings"]
    assert [row["id"] for row in rows] == ["F-aa01", "F-aa02", "F-bb01"]
    assert "must be one of half-fixed" in cli("findings", "--status", "bad", status=2)
    story.start()
    story.save()
    cli("findings")
    assert "has not finished" in cli.remarks


def test_findings_by_filter(story, cli):
    def chosen(*words):
        return [row["id"] for row in json.loads(cli("findings", "--json", *words))["findings"]]

    assert "no CODEOWNERS" in cli("findings", "--owner", "ann", status=2)
    (story.root / "CODEOWNERS").write_text("/app/ @Shop/web\n")
    story.start()
    story.ago = timedelta(hours=25)
    story.find("F-ff01", file="app/[id]/page.py", severity="MED")
    story.find("F-ff02", file="app/old.py", severity="MED")
    story.status("F-ff02", "fixed")
    story.ago = timedelta()
    story.status("F-ff02", "confirmed")
    story.finish()
    assert chosen("--severity", "medium") == ["F-bb01", "F-ff01", "F-ff02"]
    assert chosen("--severity", "low,med", "--all", "--path", "prices.py") == ["F-bb01", "F-ee01"]
    assert chosen("--path", "./app") == chosen("--owner", "shop/WEB") == ["F-ff01", "F-ff02"]
    assert chosen("--path", "app/[id]") == chosen("--path", "**/pa*.py") == ["F-ff01"]
    assert chosen("--new", "--severity", "MED") == ["F-bb01", "F-ff02"]
    assert chosen("--owner", "none", "--limit", "2") == ["F-aa01", "F-aa02"]
    printed = cli("findings", "--owner", "@shop/web", "--limit", "1")
    assert listed(printed) == ["F-ff01"]
    for expected in ("@Shop/web", "and 1 more", "The filters leave out 4 more."):
        assert expected in printed
    assert "one of @Shop/web" in cli("findings", "--owner", "ann", status=2)
    assert "one of HIGH, MED, LOW" in cli("findings", "--severity", "big", status=2)
    assert "is empty" in cli("findings", "--path", "", status=2)


def test_a_patch_is_shown_with_its_evidence_and_what_was_rejected(story, cli):
    story.start()
    story.patch("F-aa01")
    story.patch("F-bb01", stale=True)
    story.finish()
    assert re.findall(r"patch: (\w+)", cli("findings")) == ["proven", "stale"]
    rows = json.loads(cli("findings", "--json"))["findings"]
    states = [row["patch"] and row["patch"]["state"] for row in rows]
    assert states == ["proven", None, "stale", None]
    for command in ("show aa01", "brief aa01", "report", "report --format html"):
        shown = cli(*command.split())
        for expected in ("if prices else 0", "All 12 tests pass.", "A tuple still fails."):
            assert expected in shown, command
        assert "patch F-aa01 | git apply" in shown and "patch F-bb01" not in shown


def test_show(story, cli):
    shown = cli("show", "AA01")
    for expected in [
        "빈 장바구니",
        "confirmed, reproduced",
        "> 3 |     return total / len(prices)",
        "correctness was weighed",
        "prices.py:2: total = sum(prices)",
        "def observe(value):",
        "got: ZeroDivisionError",
        "fleetaudit reproduce F-aa01",
        "F-aa02  prices.py:2",
        "Written by Ada",
    ]:
        assert expected in shown
    assert "F-aa01, F-aa02" in cli("show", "aa", status=2)
    assert "No finding" in cli("show", "zz", status=2)


def test_model_text_stays_text_in_a_terminal(story, cli):
    text = "[red]x[/] :smile: \x1b]0;t\x07 \x9b2J \u202e"
    proof = SHOWN.model_copy(update=dict.fromkeys(["program", "output", "reason"], text))
    claim = dict.fromkeys(["title", "file", "description", "evidence", "author", "lens"], text)
    story.find("F-ff01", "disputed", [vote(model=text, reason=text, reproduction=proof)], **claim)
    story.read(lens=text)
    story.save()
    commands = "findings|findings --json|show ff|brief ff|decide ff confirm|verifiers|lenses|export"
    for command in commands.split("|"):
        printed = cli(*command.split())
        assert "[red]x[/]" in printed, command
        assert not set(printed) & set("\x1b\x07\x9b\u202e"), command


def test_a_brief_holds_a_test_that_fails_until_the_fix(story, cli, tmp_path):
    briefs = cli("brief", "--top", "5")
    assert listed(briefs) == ["F-aa01", "F-bb01"]
    assert "- F-aa02, confirmed" in briefs
    test = tmp_path / "regression.py"
    test.write_text(re.search(r"outside the sandbox\.\*\*\n\n```\n(.*?)```", briefs, re.S)[1])
    command = [sys.executable, "-B", test]
    assert b"ZeroDivisionError" in subprocess.run(command, capture_output=True).stderr
    (story.root / "prices.py").write_text(FIXED)
    assert subprocess.run(command).returncode == 0
    assert "--top N" in cli("brief", status=2)


@pytest.mark.skipif(sandbox_problem() is not None, reason="no sandbox")
def test_reproduce_follows_the_code_as_it_is_now(story, cli):
    (story.root / "prices.py").write_text("def unused():\n    a = 1\n    return a\n" + PRICES)
    assert "ZeroDivisionError" in cli("reproduce", "aa01", status=1)
    (story.root / "prices.py").write_text(FIXED)
    assert cli("reproduce", "aa01").startswith("passes")
    (story.root / "prices.py").write_text("")
    cli("reproduce", "aa01", status=3)
    assert "has no reproduction" in cli("reproduce", "bb01", status=2)


def test_decide_in_bulk(story, cli, monkeypatch, tmp_path):
    (tmp_path / "gitconfig").write_text("[user]\nname = 김민지\n", encoding="utf-8")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    printed = cli("decide", "bb,", "CC", "cc01", "Dismiss", "--why", "Won't fix", "--note", "later")
    assert listed(printed) == ["F-bb01", "F-cc01"]
    assert "dismissed as wont-fix by 김민지: later" in cli("show", "bb")
    cli("decide", "cc", "confirm", "--by", "Bo")
    assert listed(cli("findings")) == ["F-aa01", "F-cc01"]


def test_a_bad_decision_changes_nothing(story, cli):
    story.find("F-ff01", "ungrounded", [])
    story.save()
    for words, message in {
        "bb zz confirm": "No finding has the id zz",
        "bb ff confirm": "not there",
        "bb dismiss": "--why false|intended",
        "bb dismiss --why boring": "--why must be one of",
        "bb confirm --why false": "for a dismissal",
        "bb": "confirm, dismiss",
        "confirm": "at least one",
        f"bb confirm --note {'x' * 4001}": "Shorten",
    }.items():
        assert message in cli("decide", *words.split(), status=2)
    assert story.ledger.query("FROM decisions") == []


def test_waive(story, cli):
    assert "No work is blocked" in cli("waive", "k", status=2)
    story.start()
    keys = {"ab12": True, "ab34": True, "cd56": False}
    problems = [ev.Problem(key=k, work="find", reason="", blocked=b) for k, b in keys.items()]
    story.finish("incomplete", problems=problems)
    for key in ("ab", "cd56", ""):
        assert "ab12  find" in cli("waive", key, status=2)
    cli("waive", "AB3", "--by", "Bo")
    assert [e.event for e in story.ledger.read([ev.Waived])] == [ev.Waived(key="ab34", by="Bo")]


def test_signoff(story, cli):
    story.start()
    passes = SHOWN.model_copy(update={"state": type(SHOWN.state).passes})
    basis = Basis(snapshot="s", symbol_digest="d2")
    check = FixCheck(status="fixed", reason="whole", reproduction=passes, basis=basis)
    story.add(ev.FixChecked(finding="F-aa01", check=check))
    story.status("F-aa01", "fixed", check=check.id)
    story.status("F-aa02", "fixed")
    story.finish("stopped", reason="the budget ran out")
    assert "--not-dry" in cli("signoff", status=2)
    assert f"Bo signed off snapshot {story.snapshot}" in cli("signoff", "--not-dry", "--by", "Bo")
    [signed] = json.loads(cli("report", "--format", "json"))["signoffs"]
    assert (signed["outcome"], signed["disputed"]) == ("stopped", ["F-cc01"])
    assert signed["needs_a_real_run"] == ["F-bb01", "F-aa02"]


def test_lenses(story, cli, own_home, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    (own_home.config / "tenants.yaml").write_text("id: tenants\nquestion: Do they mix?\n")
    (own_home.config / "fleetaudit.toml").write_text('lenses = ["tenants.yaml"]\n')
    invented = {"id": "odd-carts", "question": "Odd?", "axis": "free", "retire_after_reads": 1}
    story.add(ev.LensesInvented(round=5, lenses=[invented]))
    story.read(5, "odd-carts")
    story.save()
    table = cli("lenses")
    assert re.search(r"domain +domain +1 +0 +2 +\$0.50 +\$0.25", table)
    assert re.search(r"(?s)reentrancy-cancellation +specialist.*Your team's.*tenants", table)
    assert re.findall(r"(\S+): no confirmed bug", table) == ["odd-carts"]
    promoted = load_catalog({"odd.yaml": cli("lenses", "odd-carts").encode()})
    assert promoted.lenses["odd-carts"].question == "Odd?"
    assert "No lens" in cli("lenses", "nothing", status=2)


def test_verifiers(story, cli, own_home):
    cli("decide", "bb", "cc", "dismiss", "--why", "false")
    cli("decide", "dd", "confirm")
    cli("decide", "aa01", "dismiss", "--why", "wont-fix")
    interviews = Ledger(own_home.data / "interviews.duckdb")
    interviews.prepare()
    counts = {"caught": 2, "false_claims": 9, "upheld": 8, "true_claims": 9}
    result = ev.Interviewed(model="small", wording="", passed=False, **counts)
    interviews.append([ev.Entry(datetime.now(UTC), "r", "", result)])
    printed = re.sub(" +", " ", cli("verifiers"))
    assert "openai/judge correctness 3 1 1" in printed
    assert "openai/judge reproducibility 2 2 0" in printed
    assert "(reproducibility) 2 2 1" in printed
    assert "small failed 2 of 9 (95% interval 6% to 55%) 8 of 9" in printed


def test_report(story, cli, tmp_path):
    assert cli("report").startswith("## fleetaudit")
    assert json.loads(cli("report", "--format", "SARIF"))["version"] == "2.1.0"
    page = tmp_path / "new" / "report.html"
    assert cli("report", "--output", page) == ""
    assert page.read_text(encoding="utf-8").lower().startswith("<!doctype html")
    assert "Cannot write" in cli("report", "--output", tmp_path, status=2)


def test_imported_findings_can_be_worked_on_without_a_run(story, cli, tmp_path, monkeypatch):
    cli("export", "--output", tmp_path / "out.json")
    monkeypatch.setenv("FLEETAUDIT_HOME", str(tmp_path / "elsewhere"))
    assert "Added 6 findings, 9 votes" in cli("import", tmp_path / "out.json")
    monkeypatch.setenv("FLEETAUDIT_POLICY", "majority")  # the story has two votes for each
    assert listed(cli("findings", "--status", "confirmed")) == ["F-aa01", "F-bb01"]
    assert "return total / len(prices)" in cli("show", "aa01")
    assert "def observe" in cli("brief", "aa01")


def test_in_a_subfolder_the_audited_folder_above_is_named(cli, story):
    subprocess.run(["git", "init", "-q"], check=True)
    (inner := story.root / "a" / "b").mkdir(parents=True)
    assert f"--project {story.root}" in cli("findings", "--project", inner, status=2)


def test_before_any_audit(cli, tmp_path, own_home):
    commands = "findings|show a|brief a|reproduce a|decide a confirm|signoff|report"
    for command in commands.split("|"):
        assert "has not been audited" in cli(*command.split(), "--project", tmp_path, status=2)
    assert "nothing to export" in cli("export", "--project", tmp_path, status=2)
    assert "time-zones" in cli("lenses", "--project", tmp_path)
    assert "None yet" in cli("verifiers", "--project", tmp_path)
    assert not list(own_home.data.iterdir())


def test_commands_need_neither_prefect_nor_litellm_nor_a_unicode_terminal(story):
    program = """
import sys
from fleetaudit.cli.main import app
assert "duckdb" not in sys.modules
for words in sys.argv[1:]:
    app(words.split(), standalone_mode=False)
import fleetaudit.app.reproduce
assert not {"prefect", "litellm"} & sys.modules.keys()
"""
    commands = "findings|show aa01|brief aa01|decide cc confirm|signoff|lenses|verifiers|export"
    words = [sys.executable, "-c", program, *commands.split("|"), "report --format html"]
    done = subprocess.run(
        words, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert done.returncode == 0, done.stderr.decode()
    assert "빈 장바구니".encode() in done.stdout
