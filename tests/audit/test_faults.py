"""Whole audits under failing providers, planted secrets and odd repositories."""

import json
import os
import random
import threading

import duckdb
import httpx
import pytest

from fleetaudit.domain.terms import Outcome
from fleetaudit.llm import gateway as client
from fleetaudit.reports.html import as_html
from fleetaudit.reports.json_report import as_json
from fleetaudit.reports.sarif import as_sarif
from fleetaudit.stages.vote import verifier
from tests.audit.fleet import STANDS, Bug, lenses_of, statuses
from tests.audit.test_rounds import CART, EMPTY, SKIPS_FIRST
from tests.provider import Drop, Fail, Refuse, Text, Tools

OUTAGES = [Fail(429), Fail(500), Fail(503), Fail(529), Drop()]
BAD_ANSWERS = [Text(""), Text('{"findings": ['), Text('["a bug"]'), Refuse(), Fail(400)]


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(client, "LONGEST_WAIT_S", 0)


def failing(share, faults, seed):
    """Each request's fate depends on its own tries alone, not on the order of arrival."""
    tries, guard = {}, threading.Lock()

    def before(asked):
        key = (asked.schema, asked.task.partition("# Already")[0][-300:], len(asked.blocks))
        with guard:
            tries[key] = tries.get(key, 0) + 1
            chance = random.Random(f"{seed} {key} {tries[key]}")
        return chance.choice(faults) if chance.random() < share else None

    return before


@pytest.mark.usefixtures("prefect_server")
def test_with_three_calls_in_ten_failing_the_findings_are_those_of_a_clean_run(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.bugs, fleet.before = [SKIPS_FIRST, EMPTY], failing(0.3, OUTAGES, seed=1)

    summary = repository.audit(max_rounds=2)

    assert statuses(summary) == sorted((bug.title, "confirmed") for bug in fleet.bugs)
    assert not summary.problems
    assert any(each.usage is None for each in repository.asked())


@pytest.mark.parametrize("seed", [1, 2])
def test_no_run_is_dry_until_every_reading_and_vote_has_been_answered(repository, fleet, seed):
    repository.write({"cart.py": CART})
    fleet.bugs, fleet.before = [SKIPS_FIRST, EMPTY], failing(0.6, BAD_ANSWERS, seed)
    read, find = [], fleet.find
    fleet.find = lambda asked: read.extend(lenses_of(asked)) or find(asked)

    assert repository.audit().outcome is Outcome.INCOMPLETE

    fleet.before = lambda asked: None
    summary = repository.audit()
    assert summary.outcome is Outcome.DRY
    assert statuses(summary) == sorted((bug.title, "confirmed") for bug in fleet.bugs)
    assert sorted(read) == sorted(summary.shards[0].lenses_read)  # each once, and no more


@pytest.mark.usefixtures("prefect_server")
def test_a_crash_in_one_vote_leaves_every_finding_with_one_status(repository, fleet, monkeypatch):
    repository.write({"cart.py": CART})
    fleet.bugs, hear = [Bug("[1:]", f"Claim {number}") for number in range(5)], verifier.hear

    async def crashing(models, code, ballot, motion, sandbox):
        if "Claim 3" in motion.text:
            raise RuntimeError("A fault of our own")
        return await hear(models, code, ballot, motion, sandbox)

    monkeypatch.setattr(verifier, "hear", crashing)
    summary = repository.audit(max_rounds=1)

    assert [status for _, status in statuses(summary)].count("confirmed") == 4
    assert (statuses(summary)[3][1], summary.outcome) == ("unverified", Outcome.INCOMPLETE)


def test_one_damaged_finding_is_accounted_for_and_sinks_no_other(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.bugs, find = (
        [Bug("[1:]", title) for title in ("Sound", "No line", "No quote")],
        fleet.find,
    )

    def damaged(asked):
        sound, no_line, no_quote = find(asked)["findings"]
        return {"findings": [sound, no_line | {"line": "two"}, no_quote | {"evidence": None}]}

    fleet.find = damaged
    assert statuses(repository.audit(max_rounds=1)) == [
        ("No line", "confirmed"),
        ("No quote", "ungrounded"),
        ("Sound", "confirmed"),
    ]


def prefect_records(server):
    login = tuple(server["PREFECT_API_AUTH_STRING"].split(":", 1))
    with httpx.Client(base_url=server["PREFECT_API_URL"], auth=login, trust_env=False) as api:
        newest = {
            "logs": "TIMESTAMP_DESC",
            "artifacts": "CREATED_DESC",
            "flow_runs": "START_TIME_DESC",
        }
        pages = [api.post(f"/{kind}/filter", json={"sort": by}) for kind, by in newest.items()]
        return "".join(page.raise_for_status().text for page in pages)


def test_a_planted_secret_leaves_by_no_route(repository, fleet, prefect_server, own_home, capfd):
    secret = "ghp_" + "Zx81Qw7Lm2Rt9Vb4Nc6Hj3Kd5Fs0Pa1Ye8Uo"
    source = f'TOKEN = "{secret}"\n\n\ndef header(user):\n    return user + "{secret}"[1:0]\n'
    repository.write({"auth.py": source, ".env": f"KEY={secret}", "README.md": f"Use {secret}."})
    repository.write({"fleetaudit.toml": f'notes = "Our token is {secret}"'})
    repository.commit()
    repository.git("checkout", "-b", "topic")
    repository.edit("auth.py", "[1:0]", "[1:]")
    program = (
        f"from auth import header\nprint(open('auth.py').read(), {secret[:9]!r} + {secret[9:]!r})\n"
        "def observe(user):\n    return header(user)[:1]\n"
        "CONTROL = {'input': 'a', 'expected': 'a'}\nTRIGGER = {'input': '', 'expected': ''}\n"
    )
    fleet.bugs = [Bug("return user", "The header is wrong", program=program)]
    looks = Tools(("grep", {"pattern": "ghp_|Use", "glob": ""}), ("read", {"path": ".env"}))
    fleet.before = lambda a: looks if a.schema == "FinderAnswer" and not a.tool_results else None

    summary = repository.audit(since="main", max_rounds=1)
    sent = [each.body for each in repository.asked()]
    repository.edit("auth.py", "return user +", "return user and user +")
    fleet.hunter = lambda asked: STANDS | {"reason": f"It sends {secret}."}
    summary = repository.audit("reverify")

    sent += [each.body for each in repository.asked()]
    with duckdb.connect(repository.request().workspace.ledger.path, read_only=True) as ledger:
        rows = ledger.sql("SELECT body FROM events").fetchall()
    stored = [path.read_text() for path in own_home.data.glob("projects/*/snapshots/*/*")]
    routes = {
        "requests": sent,
        "ledger": rows,
        "snapshots": stored,
        "reports": [as_json(summary), as_sarif(summary), as_html(summary)],
        "prefect": prefect_records(prefect_server),
        "terminal": capfd.readouterr(),
    }
    assert repository.asked("HunterAnswer")
    assert "The header is wrong" in routes["prefect"]
    assert [name for name, text in routes.items() if secret in json.dumps(text)] == []


def test_odd_names_and_encodings_keep_the_editors_line_numbers(repository, fleet, capfd):
    comment = "# 합계를 구하는 함수입니다. 가격 목록을 받습니다."
    text = comment + "\n\x0c\ndef f(prices):\n    return prices[1:]\n"
    files = {
        "données/(admin)/[id] 账单.py": text.encode(),
        'it\'s "quoted" {x}.py': text.replace("\n", "\r\n").encode("utf-8-sig"),
        "wide.py": text.encode("utf-16"),
        "한글.py": text.encode("cp949"),
        "two\nlines.py": text.encode(),
    }
    for name, content in files.items():
        (repository.root / name).parent.mkdir(parents=True, exist_ok=True)
        (repository.root / name).write_bytes(content)
    os.mkfifo(repository.root / "pipe.py")
    (repository.root / "loop.py").symlink_to("loop.py")
    fleet.bugs = [Bug("prices[1:]", "첫 가격이 빠집니다 \x1b[31m")]

    summary = repository.audit(max_rounds=1)

    assert {(each.place.file, each.place.line) for each in summary.open_bugs} == {
        (name, 4) for name in files
    }
    assert {path for path, _ in summary.skips} == {"pipe.py", "loop.py"}
    assert "한글.py as " in " ".join(summary.remarks)
    assert "\x1b" not in capfd.readouterr().err
