"""`fix --branch` and `patch` as a user runs them, with real proofs in the sandbox."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fleetaudit.cli.main import app
from tests.audit.fleet import Bug
from tests.patches.shop import BOXES, BUGGY, RIGHT, SUITE, edit, patch

TRUNCATES = "return int(items / per_box)"
# It holds for as long as one of the two modules has its bug.
EITHER = """import unittest, packing, crates
class Either(unittest.TestCase):
    def test_either(self):
        self.assertLess(packing.boxes(7, 6) + crates.boxes(7, 6), 4)
"""


def command(shop, *words):
    return CliRunner().invoke(app, [*words, "--project", str(shop.repository.root)])


@pytest.mark.slow
def test_a_branch_is_proved_on_what_it_holds_and_not_on_uncommitted_work(shop, monkeypatch):
    monkeypatch.setenv("FLEETAUDIT_FINDER", "claude-sonnet-5-5")
    monkeypatch.setenv("FLEETAUDIT_INTERVIEW", "false")
    repository = shop.repository
    shop.fleet.bugs.append(Bug(TRUNCATES, "A crate is lost"))
    repository.write({"crates.py": BOXES.replace(BUGGY, TRUNCATES), "tests/test_either.py": EITHER})
    repository.commit()

    def write(asked):
        if asked.schema == "WriterAnswer" and "A crate is lost" in asked.task:
            return patch(edit(RIGHT, TRUNCATES, "crates.py"))
        return None

    shop.first = write
    first, second = shop.audit(fix=2).findings
    assert (first.patch.state, second.patch.state) == ("proven", "proven"), first.patch.reason
    # Uncommitted work hides the clash, adds a test that needs the bug, and moves the lines.
    (repository.root / "tests/test_either.py").unlink()
    mine = SUITE.replace("boxes(12, 6), 2", "boxes(7, 6), 1").replace(
        "packing", first.place.file[:-3]
    )
    moved = "import os\n" * 30 + (repository.root / first.place.file).read_text()
    repository.write({"tests/test_mine.py": mine, first.place.file: moved})
    before = repository.git("status", "--porcelain")

    done = command(shop, "fix", "--top", "2", "--branch", "fixes", "--json")

    made, left_out = json.loads(done.stdout)["commits"]
    assert (done.exit_code, made["where"]) == (1, repository.git("rev-parse", "fixes"))
    assert (left_out["finding"], left_out["where"]) == (second.id, "")
    assert "test_either" in left_out["remark"]
    assert repository.git("status", "--porcelain") == before
    assert (
        repository.git("show", f"fixes:{first.place.file}") == BOXES.replace(BUGGY, RIGHT).strip()
    )

    printed = command(shop, "patch", first.id, second.id).stdout_bytes
    subprocess.run(["git", "apply"], input=printed, cwd=repository.root, check=True)
    assert all(
        RIGHT in (repository.root / name).read_text() for name in ("crates.py", "packing.py")
    )


@pytest.mark.slow
@pytest.mark.parametrize(("options", "absent"), [([], "merge"), (["--branch", "fixes"], "apply")])
def test_the_next_steps_fix_the_bug_from_any_folder(shop, monkeypatch, options, absent):
    monkeypatch.setenv("FLEETAUDIT_FINDER", "claude-sonnet-5-5")
    monkeypatch.setenv("FLEETAUDIT_INTERVIEW", "false")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.chdir(shop.repository.root.parent)
    shop.repository.commit()
    shop.audit(fix=1)
    steps = command(shop, "fix", "--top", "1", *options).stdout.partition("\nNext\n")[2]
    assert absent not in steps
    subprocess.run(steps.splitlines()[-2], shell=True, check=True)
    assert RIGHT in (shop.repository.root / "packing.py").read_text()
