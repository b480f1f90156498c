"""The command line and the Python call, each in a process of its own."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import fleetaudit
from fleetaudit.cli import main as cli
from tests.audit.test_rounds import CART, SKIPS_FIRST


def command(*words, cwd=None):
    program = Path(sys.executable).with_name("fleetaudit")
    return subprocess.run([program, *words], cwd=cwd, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("files", "words", "said"),
    [
        ({}, ["missing"], "does not exist"),
        ({}, [], "has no files"),
        ({"tests/test_a.py": "x = 1\n"}, [], "--include 'tests/**'"),
        ({"a.py": CART}, ["--finder", "claude-sonet-5-5"], "Did you mean claude-sonnet-5-5?"),
        ({"a.py": CART}, ["--budget", "lots"], "--budget"),
        ({"a.py": CART}, ["--since", "nowhere"], "nowhere is not a commit"),
        ({"a.py": CART, "fleetaudit.toml": "nots = 1"}, [], "nots: no such setting"),
        (
            {"a.py": CART, "fleetaudit.toml": 'lenses = ["l.yaml"]', "l.yaml": "id: x"},
            [],
            "l.yaml: question",
        ),
    ],
)
def test_bad_input_is_named_with_status_2(tmp_path, monkeypatch, files, words, said):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    done = command("run", *words, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


def test_a_crash_of_our_own_is_incomplete_and_not_an_open_bug(monkeypatch, capsys):
    monkeypatch.setattr(cli, "app", lambda: 1 / 0)
    with pytest.raises(SystemExit) as ending:
        cli.main()
    assert (ending.value.code, "ZeroDivisionError" in capsys.readouterr().err) == (3, True)


def test_no_key_is_three_lines_before_any_work(tmp_path, own_home):
    (tmp_path / "a.py").write_text(CART)
    done = command("run", cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 3)
    assert list(own_home.data.iterdir()) == []


@pytest.mark.usefixtures("prefect_server")
def test_run_prints_json_and_nothing_in_the_tree_is_imported(repository, fleet, tmp_path):
    trap = f"open({str(tmp_path / 'sprung')!r}, 'w')\n"
    repository.write({"cart.py": CART, ".env": "PREFECT_API_URL=nonsense\n"})
    repository.write({f"{name}.py": trap for name in ("duckdb", "uvicorn", "flows", "prefect")})
    fleet.bugs = [SKIPS_FIRST]
    flags = ["--max-rounds", "1", "--json"]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FLEETAUDIT_INTERVIEW", "off")
        done = command("run", *flags, cwd=repository.root)

    result = json.loads(done.stdout)
    assert (done.returncode, result["outcome"]) == (1, "stopped")
    assert [(f["file"], f["line"], f["status"]) for f in result["findings"]] == [
        ("cart.py", 2, "confirmed")
    ]
    assert "Finder: claude-sonnet-5-5" in done.stderr
    assert "Verifiers: gpt-" in done.stderr
    assert not (tmp_path / "sprung").exists()


@pytest.mark.usefixtures("prefect_server")
def test_the_audit_is_one_call_from_python(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.bugs = [SKIPS_FIRST]

    result = fleetaudit.audit(repository.root, max_rounds=1, interview=False)

    assert (result.outcome, result.exit_status) == ("stopped", 1)
    assert [bug.title for bug in result.open_bugs] == [SKIPS_FIRST.title]
    with pytest.raises(fleetaudit.UsageError, match="no such setting"):
        fleetaudit.audit(repository.root, max_round=1)


def test_plan_calls_no_model_and_foretells_the_reading(repository):
    repository.write({"main.swift": "let a = 1\n", "wrap.py": Path(textwrap.__file__).read_text()})
    flags = ["--finder", "claude-sonnet-5-5", "--max-rounds", "2", "--json"]

    plan = json.loads(command("plan", *flags, cwd=repository.root).stdout)

    assert (repository.asked(), plan["vendors"]) == ([], ["anthropic"])
    assert any(".swift" in reason for reason in plan["not_reproducible"])
    repository.audit(max_rounds=2)
    read = repository.asked("FinderAnswer")
    assert plan["finder_calls"] == len(read)
    assert plan["finder_input_tokens"] == pytest.approx(sum(a.usage.input for a in read), rel=0.2)
    assert json.loads(command("plan", *flags, cwd=repository.root).stdout)["finder_calls"] == 0
