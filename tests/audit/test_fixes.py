"""Fix-reverify. The hunter is scripted; the gate, the programs and the rules around it are real."""

import pytest

from fleetaudit.sandbox.confine import sandbox_problem
from tests.audit.fleet import REFUTED, STANDS, Bug, lens_of

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason="needs the sandbox")

GONE = REFUTED | {"extent": "none"}
PRICES = """\
def mean(prices):
    return sum(prices) / len(prices)


def top(prices):
    return max(prices, default=0)
"""
VIEW = "from prices import mean\n\n\ndef average(cart):\n    return mean(cart)\n"
GUARDED = "return sum(prices) / max(len(prices), 1)"


def program(imports, call, control, trigger):
    sides = (
        f"{name} = {{'input': {value!r}, 'expected': {expected!r}}}"
        for name, (value, expected) in (("CONTROL", control), ("TRIGGER", trigger))
    )
    return "\n".join([imports, f"def observe(value):\n    return {call}", *sides])


EMPTY_CART = program("from view import average", "average(value)", ([2, 4], 3), ([], 0))


def confirmed(repository, fleet, files, bug):
    repository.write(files)
    fleet.bugs = [bug]
    findings = repository.audit(max_rounds=1).findings
    assert {each.status for each in findings} == {"confirmed"}
    assert all(each.reproduced for each in findings) == bool(bug.program)
    fleet.bugs, fleet.hunter = [], lambda asked: GONE  # a hunter that believes in every fix
    return findings[0]


@pytest.fixture
def bug(repository, fleet):
    crash = Bug("/ len(prices)", "An empty cart crashes", program=EMPTY_CART)
    return confirmed(repository, fleet, {"prices.py": PRICES, "view.py": VIEW}, crash)


def rechecked(repository, bug):
    return next(each for each in repository.audit("reverify").findings if each.id == bug.id)


def test_a_whole_fix_is_fixed_and_swept_and_reopens_if_it_is_undone(repository, bug):
    repository.edit("prices.py", "return sum(prices) / len(prices)", GUARDED)
    assert rechecked(repository, bug).status == "fixed"
    [sweep] = repository.asked("FinderAnswer")
    assert (lens_of(sweep), f"+    {GUARDED}" in sweep.task) == ("regression", True)
    assert (rechecked(repository, bug).status, repository.asked()) == ("fixed", [])

    repository.write({"prices.py": PRICES})
    assert [each.id for each in repository.audit("reverify").changes.reopened] == [bug.id]

    repository.edit("prices.py", "return sum(prices) / len(prices)", GUARDED)
    assert (rechecked(repository, bug).status, repository.asked()) == ("fixed", [])


def test_a_fix_in_a_caller_counts(repository, bug):
    repository.edit("view.py", "return mean(cart)", "return mean(cart) if cart else 0")
    assert rechecked(repository, bug).status == "fixed"
    assert "+    return mean(cart) if cart else 0" in repository.asked("HunterAnswer")[0].task


def test_moving_renaming_or_breaking_the_reproduction_is_no_fix(repository, bug):
    body, rest = PRICES.split("\n\n\n")
    repository.write({"prices.py": rest, "maths.py": f"{body}\n"})
    repository.edit("view.py", "from prices", "from maths")
    moved = rechecked(repository, bug)
    assert (moved.status, moved.where) == ("confirmed", "maths.py:2")

    repository.write({"maths.py": "def middle(values):\n    return sum(values) / len(values)\n"})
    repository.write({"view.py": VIEW.replace("mean", "middle").replace("prices", "maths")})
    renamed = rechecked(repository, bug)
    assert (renamed.status, renamed.place.symbol) == ("confirmed", "middle")

    repository.edit("view.py", "def average", "def typical")
    broken = rechecked(repository, bug)
    assert (broken.status, "does not pass" in broken.reason) == ("confirmed", True)


def test_a_reproduction_that_cannot_run_closes_nothing_until_it_can(repository, bug):
    repository.edit("prices.py", "return sum(prices) / len(prices)", GUARDED)
    repository.edit("prices.py", "def mean", "import statistcs\ndef mean")
    broken = rechecked(repository, bug)
    assert (broken.status, "not run" in broken.reason) == ("confirmed", True)

    repository.edit("prices.py", "import statistcs\n", "")
    assert rechecked(repository, bug).status == "fixed"
    assert repository.asked("HunterAnswer") == []


def test_code_that_is_really_gone_closes_with_that_reason(repository, bug):
    repository.write({"prices.py": PRICES.split("\n\n\n")[1]})
    (repository.root / "view.py").unlink()
    gone = rechecked(repository, bug)
    assert (gone.status, gone.reason) == ("fixed", "its code was deleted")


def test_a_fix_that_does_not_parse_costs_no_call(repository, bug):
    repository.edit("prices.py", "/ len(prices)", "/ max(len(prices), 1")
    broken = rechecked(repository, bug)
    assert (broken.status, "does not parse" in broken.reason) == ("confirmed", True)
    assert repository.asked() == []


def test_a_fix_on_a_branch_or_a_narrower_scope_closes_nothing(repository, fleet):
    repository.write({"view.py": VIEW})
    repository.commit()
    bug = confirmed(repository, fleet, {"prices.py": PRICES}, Bug("/ len", "An empty cart crashes"))
    repository.commit()
    assert repository.audit("reverify", exclude=["prices.py"]).open_bugs[0].id == bug.id

    repository.git("checkout", "-b", "topic")
    assert (rechecked(repository, bug).status, repository.asked()) == ("confirmed", [])
    repository.edit("prices.py", "return sum(prices) / len(prices)", GUARDED)
    assert rechecked(repository, bug).status == "fixed"

    repository.commit()
    repository.git("checkout", "main")
    assert (rechecked(repository, bug).status, repository.asked()) == ("confirmed", [])


DAYS = """\
from datetime import date, datetime, time, timedelta, timezone


def shown(day, hours):
    zone = timezone(timedelta(hours=hours))
    local = datetime.combine(date.fromisoformat(day), time(), zone)
    stored = local.astimezone(timezone.utc).date()
    return datetime.combine(stored, time(), timezone.utc).astimezone(zone).date().isoformat()
"""
PAYING = """\
def charge(form):
    try:
        raise ValueError("Card declined")
    except ValueError:
        form["error"] = "Error"
        raise


def submit(form):
    try:
        charge(form)
    except ValueError:
        form["error"] = "Error"
    return form["error"]
"""
RENAMING = """\
def rename(user, name):
    user["name"] = name
    if len(name) > 5:
        return user["name"]
    return name
"""


def days(trigger):
    day = "2024-03-10"
    return program("from days import shown", f"shown({day!r}, value)", (0, day), (trigger, day))


def test_a_date_mended_in_the_east_and_still_wrong_in_the_west_is_half_fixed(repository, fleet):
    off = Bug("stored = local", "The date slips by a day", program=days(9))
    bug = confirmed(repository, fleet, {"days.py": DAYS}, off)
    repository.edit("days.py", "local.astimezone(timezone.utc).date()", "local.date()")
    fleet.hunter = lambda asked: STANDS | {"extent": "whole", "test": days(-8)}

    half = rechecked(repository, bug)

    assert half.status == "half-fixed"
    assert (half.reproduction.program, half.reproduction.observed) == (days(-8), "'2024-03-09'")


@pytest.mark.parametrize(
    ("source", "evidence", "old", "new", "check"),
    [
        pytest.param(
            PAYING.replace('"Error"\n        raise', '"Unknown"\n        raise').replace(
                "        charge(form)", "        form.get('card') or charge(form)"
            ),
            '"Unknown"',
            'except ValueError:\n        form["error"] = "Unknown"',
            'except ValueError as error:\n        form["error"] = str(error)',
            ("submit(value)", ({"card": 1, "error": ""}, ""), ({}, "Card declined")),
            id="an outer handler overwrites the message",
        ),
        pytest.param(
            RENAMING,
            'return user["name"]',
            '        return user["name"]',
            '        before = user["name"]\n        user["name"] = before\n        return before',
            ("rename({'name': 'Ann'}, value)", ("Bo", "Bo"), ("Too long", "Ann")),
            id="the fallback is polluted before the rollback",
        ),
    ],
)
def test_a_fix_that_only_looks_right_stays_open(
    repository, fleet, source, evidence, old, new, check
):
    wrong = Bug(
        evidence, "The user is told the wrong thing", program=program("from app import *", *check)
    )
    bug = confirmed(repository, fleet, {"app.py": source}, wrong)
    repository.edit("app.py", old, new)
    still = rechecked(repository, bug)
    assert (still.status, "still shows it" in still.reason) == ("confirmed", True)


@pytest.mark.usefixtures("prefect_server")
def test_a_fix_that_drops_an_else_branch_brings_a_new_finding(repository, fleet):
    source = "def fee(total):\n    if total > 50:\n        return 0\n    else:\n        return 5\n"
    bug = confirmed(repository, fleet, {"fees.py": source}, Bug("> 50", "Exactly 50 pays a fee"))
    repository.write({"fees.py": "def fee(total):\n    if total >= 50:\n        return 0\n"})
    fleet.bugs = [Bug(">= 50", "Small orders get no fee at all", lens="regression")]

    summary = repository.audit("reverify")

    assert "-        return 5" in repository.asked("FinderAnswer")[0].task
    assert [each.claim.title for each in summary.open_bugs] == ["Small orders get no fee at all"]
    assert [each.id for each in summary.changes.fixed] == [bug.id]


def test_ten_of_eleven_copies_mended_leaves_the_eleventh_open(repository, fleet):
    wrong, right = "    cache[key] = reply.get('name')\n", "    cache[key] = reply['name']\n"

    def source(bodies):
        return "\n\n".join(f"def load_{n}(cache, key, reply):\n{b}" for n, b in enumerate(bodies))

    confirmed(repository, fleet, {"app.py": source([wrong] * 11)}, Bug(".get(", "Caches nothing"))
    repository.write({"app.py": source([right] * 6 + [wrong] + [right] * 4)})

    summary = repository.audit("reverify")

    assert [each.place.symbol for each in summary.open_bugs] == ["load_6"]
    assert (len(summary.changes.fixed), len(summary.families)) == (10, 1)
    assert len(repository.asked("FinderAnswer")) == 1
