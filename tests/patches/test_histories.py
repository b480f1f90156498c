"""Which bugs get a patch, and what a patch is called, after things have gone otherwise."""

import subprocess

import pytest

from fleetaudit.app.delivery import Delivery
from fleetaudit.app.fixing import exit_status
from fleetaudit.errors import UsageError
from fleetaudit.reports.fixing import print_outcome, state_name
from tests.audit.fleet import Bug
from tests.patches.shop import BOXES, BUGGY, RIGHT, edit, patch
from tests.patches.test_branch import TRUNCATES, command

pytestmark = pytest.mark.slow


def two_copies(shop):
    shop.repository.write({"crates.py": BOXES})
    shop.fleet.merger = lambda asked: {"duplicates": [], "families": [{"members": [1, 2]}]}
    shop.attempts = [patch(edit(RIGHT), edit(RIGHT, file="crates.py"))]


def in_file(findings, name):
    return next(each for each in findings if each.place.file == name)


def test_a_change_gets_patches_only_for_the_bugs_that_it_brought_in(shop):
    repository = shop.repository
    repository.commit()
    [old] = shop.audit().findings
    repository.write({"packing.py": f"{BOXES}\n\ndef crates(items, per_box):\n    {TRUNCATES}\n"})
    shop.fleet.bugs.append(Bug(TRUNCATES, "A crate is lost"))
    shop.attempts = [patch(declined="It is the owners' choice.")]
    summary = shop.audit(fix=5, since="HEAD")
    assert {each.id == old.id: bool(each.patch) for each in summary.open_bugs} == {
        True: False,
        False: True,
    }


def test_with_no_open_bug_nothing_else_is_paid_for(shop):
    shop.audit()
    shop.repository.write({"packing.py": BOXES.replace(BUGGY, RIGHT)})
    shop.repository.audit("reverify")
    shop.repository.write({"packing.py": BOXES.replace(BUGGY, TRUNCATES)})
    shop.fix()
    assert (shop.repository.asked(), exit_status(shop.summary)) == ([], 0)
    assert state_name(shop.summary) == "Nothing to patch"


def test_a_run_that_patches_one_defect_of_two_is_partly_patched(shop):
    shop.repository.write({"crates.py": BOXES.replace(BUGGY, TRUNCATES)})
    shop.fleet.bugs.append(Bug(TRUNCATES, "A crate is lost"))
    shop.audit()
    shop.first = lambda asked: (
        patch(declined="It is the owners' choice.")
        if asked.schema == "WriterAnswer" and "A crate is lost" in asked.task
        else None
    )
    shop.fix(fix=2)
    assert {each.patch.state for each in shop.summary.findings} == {"proven", "declined"}
    assert (exit_status(shop.summary), state_name(shop.summary)) == (1, "Partly patched")


def test_a_place_that_cannot_be_read_holds_up_no_other(shop):
    two_copies(shop)
    hidden = in_file(shop.audit().findings, "crates.py")
    shop.attempts = [patch(edit(RIGHT))]
    with pytest.raises(UsageError, match=f"{hidden.id} can get no patch.*crates.py"):
        shop.repository.audit("fix", findings=(hidden.id,), exclude=["crates.py"])
    shop.fix(exclude=["crates.py"])
    assert in_file(shop.summary.findings, "packing.py").patch.state == "proven"
    assert exit_status(shop.summary) == 0


def test_a_patch_does_not_outlive_a_place_that_was_dismissed(shop):
    two_copies(shop)
    meant = in_file(shop.audit(fix=1).findings, "crates.py")
    assert meant.patch.state == "proven"
    assert command(shop, "decide", meant.id, "confirm").exit_code == 0
    assert [each.patch for each in shop.repository.listed()] == [meant.patch] * 2
    assert command(shop, "decide", meant.id, "dismiss", "--why", "intended").exit_code == 0
    assert in_file(shop.repository.listed(), "packing.py").patch.state == "stale"
    shop.attempts = [patch(edit(RIGHT))]
    made = shop.fix().patch
    assert made.state == "proven" and "crates.py" not in made.diff


def test_a_hunters_test_that_no_longer_tells_proves_nothing(shop):
    special = f"if items == 7:\n        return 2\n    {BUGGY}"
    quits = f"if items == 13:\n        __import__('os')._exit(0)\n    {RIGHT}"
    shop.attempts = [patch(edit(special)), patch(edit(quits))]
    shop.audit()

    def second_hunter_tries_nothing(asked):
        if asked.schema == "WriterAnswer" and "# An earlier attempt" in asked.task:
            shop.hunted_with = ""

    shop.first = second_hunter_tries_nothing
    made = shop.fix().patch
    assert made.state == "reasoned" and made.reason.startswith("Not run: half-fix hunt.")


def test_a_writer_who_never_gives_a_usable_answer_is_not_paid_every_night(shop):
    shop.attempts = [patch(edit(RIGHT, old="no such line"))]
    patches = [shop.audit(fix=1).findings[0].patch for _ in range(4)]
    assert [each and each.state for each in patches] == [None, None, "declined", "declined"]
    assert shop.repository.asked() == []


def test_a_patch_that_empties_its_file_fails(shop):
    shop.attempts = [patch(edit("", old=BOXES))]
    assert "It empties packing.py" in shop.audit(fix=1).findings[0].patch.reason


def apply(shop, bug):
    printed = command(shop, "patch", bug.id).stdout_bytes
    subprocess.run(["git", "apply"], input=printed, cwd=shop.repository.root, check=True)


def test_a_patch_outlives_a_restore_that_leaves_its_test_behind(shop):
    shop.repository.commit()
    [bug] = shop.audit(fix=1).findings
    apply(shop, bug)
    shop.repository.git("restore", ".")
    assert shop.fix().patch == bug.patch and shop.repository.asked() == []
    apply(shop, bug)
    assert RIGHT in (shop.repository.root / "packing.py").read_text()


def test_a_failure_on_other_code_does_not_hide_a_proven_patch(shop):
    [bug] = shop.audit(fix=1).findings
    shop.repository.edit("packing.py", "def is_empty", "def is_void")
    shop.attempts = [patch(declined="It is the owners' choice.")]
    assert shop.fix().patch.state == "declined"
    shop.repository.write({"packing.py": BOXES})
    assert shop.repository.listed()[0].patch == bug.patch


def test_after_half_a_fix_the_new_test_joins_the_first(shop):
    repository, half = shop.repository, "return items // per_box + (items % per_box == 1)"
    [bug] = shop.audit().findings
    first = {bug.reproduction.path: bug.reproduction.program}
    repository.write(first | {"packing.py": BOXES.replace(BUGGY, half)})
    repository.commit()
    shop.hunted_with = "self.assertEqual(boxes(8, 6), 2)"
    assert repository.audit("reverify").findings[0].status == "half-fixed"
    shop.attempts = [patch(edit(RIGHT, half))]
    bug = shop.fix()
    assert bug.patch.state == "proven" and not first.keys() & bug.patch.tests
    repository.write({"notes.txt": "So that the branch is proved afresh.\n"})
    delivery = Delivery(repository.request().workspace, known=[bug])
    assert delivery.to_branch("fixes", [bug])[0].where
    assert "boxes(8, 6)" in repository.git("show", f"fixes:{bug.patch.tests[0]}")
    assert repository.git("diff", "main", "fixes", "--", *first) == ""


@pytest.mark.parametrize("rounds", [1, None])
def test_fix_says_that_the_money_ran_out_whether_or_not_the_audit_is_dry(shop, capsys, rounds):
    shop.repository.audit(max_rounds=rounds)
    shop.repository.write({"unread.py": "x = 1\n"} if rounds else {})
    shop.fix(budget=0.0001)
    print_outcome(shop.summary)
    said = capsys.readouterr().out
    assert "raise --budget" in said and "unread" not in said
    assert (exit_status(shop.summary), state_name(shop.summary)) == (3, "Stopped")
