"""A patch's life. The models are scripted; the tests, the suite and the sandbox are real."""

import subprocess
import sys

import pytest

from fleetaudit.app.fixing import exit_status
from fleetaudit.app.patch_export import export
from fleetaudit.domain.patches import Step
from fleetaudit.errors import UsageError
from fleetaudit.reports.fixing import print_outcome, state_name
from tests.audit.fleet import Bug
from tests.patches.shop import BOXES, BUGGY, RIGHT, SUITE, edit, patch
from tests.provider import Fail, Miscounted


def schemas(shop):
    return [each.schema for each in shop.repository.asked()]


def test_a_proven_patch_applies_and_only_then_is_the_bug_fixed(shop, capsys):
    repository = shop.repository
    secret = 'DB_PASSWORD = "hunter2-Zq81xk"\n'
    (repository.root / "packing.py").write_bytes((BOXES + secret).replace("\n", "\r\n").encode())
    repository.commit()
    shop.audit()
    bug = shop.fix()
    assert (bug.status, bug.patch.state, exit_status(shop.summary)) == ("confirmed", "proven", 0)
    assert [each.step for each in bug.patch.evidence] == list(Step)
    assert "5 passed" in bug.patch.evidence[4].detail
    assert repository.git("status", "--porcelain") == ""
    judges = [each for each in repository.asked() if each.schema != "WriterAnswer"]
    assert len(judges) == 3 and not any("REASONS" in each.task for each in judges)
    print_outcome(shop.summary)
    assert "Patches for 1 defect: 1 proven." in capsys.readouterr().out
    assert state_name(shop.summary) == "Patched"

    assert shop.fix(bug.id).patch == bug.patch and schemas(shop) == []
    data = export(repository.request().workspace, [bug]).data
    subprocess.run(["git", "apply"], input=data, cwd=repository.root, check=True)
    wanted = (BOXES + secret).replace(BUGGY, RIGHT).replace("\n", "\r\n")
    assert (repository.root / "packing.py").read_bytes() == wanted.encode()
    assert (repository.root / bug.patch.tests[0]).is_file()
    assert repository.listed()[0].status == "confirmed"
    [fixed] = repository.audit("reverify").findings
    assert (fixed.status, fixed.patch) == ("fixed", None)
    with pytest.raises(UsageError, match="is fixed, and only an open bug"):
        shop.fix(bug.id)


def test_a_patch_is_stale_only_while_the_code_under_it_differs(shop):
    shop.audit(fix=1)
    states = []
    for text in (f"import os\n\n\n\n{BOXES}", BOXES.replace("is_empty", "lacks"), BOXES):
        shop.repository.write({"packing.py": text})
        states.append(shop.repository.listed()[0].patch.state)
    assert states == ["proven", "stale", "proven"]


def test_the_second_attempt_is_not_shown_the_hunters_input(shop):
    shop.attempts = [patch(edit(f"return 2 if items == 7 else {BUGGY[7:]}")), patch(edit(RIGHT))]
    shop.audit()
    made = shop.fix().patch
    assert (made.state, [each.by.step for each in made.rejected]) == ("proven", ["half-fix hunt"])
    assert "3 != 4" in made.rejected[0].by.detail
    second = shop.repository.asked("WriterAnswer")[1].task
    assert "items == 7" in second and "13, 4" not in second and "3 != 4" not in second
    assert schemas(shop).count("HunterAnswer") == 3


def test_a_declined_bug_is_tried_again_only_when_it_is_named(shop):
    shop.attempts = [patch(declined="Whether to round is the owners' choice.")]
    [bug] = shop.audit(fix=3).findings
    assert (bug.patch.state, bug.patch.reason[:7]) == ("declined", "Whether")
    shop.attempts = [patch(edit(RIGHT))]
    assert shop.audit(fix=3).findings[0].patch.state == "declined" and schemas(shop) == []
    assert shop.fix().patch.state == "declined" and exit_status(shop.summary) == 1
    assert shop.fix(bug.id).patch.state == "proven"


def test_a_run_that_breaks_off_pays_for_no_step_twice(shop):
    shop.audit()
    shop.first = lambda asked: Fail(400) if asked.schema == "PatchReview" else None
    assert shop.fix().patch is None and exit_status(shop.summary) == 3
    shop.first = lambda asked: None
    assert shop.fix().patch.state == "proven"
    assert schemas(shop) == ["PatchReview", "FinderAnswer"]


def test_with_no_suite_a_patch_is_only_reasoned(shop):
    (shop.repository.root / "tests/test_packing.py").unlink()
    made = shop.audit(fix=1).findings[0].patch
    assert (made.state, made.tests) == ("reasoned", ())
    assert made.reason.startswith("Not run: test fails, test passes, suite.")
    assert made.reason.endswith("No test runner was found for this code.")
    assert shop.fix().patch == made and schemas(shop) == []


def test_tests_that_failed_before_count_against_no_patch(shop):
    old = "    def test_broken(self):\n        self.fail()\n"
    shop.repository.write({"tests/test_packing.py": SUITE + old})
    made = shop.audit(fix=1).findings[0].patch
    assert made.state == "proven" and "1 fail without the patch too" in made.evidence[4].detail


@pytest.mark.slow
def test_an_audit_that_would_use_all_of_the_money_leaves_some_for_patches(shop):
    shop.repository.write({f"part{n}/code.py": f"x = {n}\n" * 400 for n in range(12)})
    shop.audit(include=["packing.py"])

    def dear(asked):
        is_reading = asked.schema == "FinderAnswer" and "# Its fix" not in asked.task
        return (
            Miscounted({"passes": [], "findings": []}, {"output": 15_000}) if is_reading else None
        )

    shop.first = dear
    summary = shop.repository.audit(fix=1, budget=1.5, shard_tokens=500)
    assert summary.findings[0].patch.state == "proven"
    assert summary.finished.cut_short and 1.2 < summary.usage.latest.cost <= 1.5


def test_the_projects_formatter_tidies_only_the_patchs_own_lines(shop, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    untidy = BOXES + "\n\n\n\n\nUNTIDY = [1,2]\n"
    shop.repository.write({"packing.py": untidy, "ruff.toml": "line-length = 80\n"})
    shop.attempts = [patch(edit("return -(-items//per_box)"))]
    made = shop.audit(fix=1).findings[0].patch
    assert "Formatted with ruff" in made.evidence[1].detail
    assert f"+    {RIGHT}\n" in made.diff and "UNTIDY" not in made.diff


def test_a_bug_in_a_frozen_file_is_declined_with_no_call(shop):
    shop.repository.write({"noxfile.py": "def lint(session):\n    session.run('nothing')\n"})
    shop.fleet.bugs = [Bug("'nothing'", "It runs nothing")]
    shop.audit(include=["noxfile.py"])
    assert shop.fix().patch.state == "declined" and "WriterAnswer" not in schemas(shop)
