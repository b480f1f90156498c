"""A night and then a pull request's life, through each recipe and the real posters."""

import json
import shutil
import subprocess

import pytest

from fleetaudit.app.findings import findings_here
from fleetaudit.codeindex.hunks import diff_of
from fleetaudit.domain.patches import Patch
from fleetaudit.ledger import events as ev
from tests.audit.fleet import REFUTED, Bug
from tests.ci.hosts import GitHub, GitLab
from tests.ci.jobs import PASSPHRASE, Actions, Pipeline

MISSING = [each for each in ("reviewdog", "gh", "gpg", "jq", "curl") if not shutil.which(each)]
pytestmark = [pytest.mark.slow, pytest.mark.skipif(bool(MISSING), reason=f"needs {MISSING}")]

OLD = Bug("user or admin", "Anyone is let in")
NEW = Bug("/ len(prices)", "An empty cart crashes")
CART = "def count(cart):\n    return cart.size\n"
MEAN = "\n\ndef mean(prices):\n    total = sum(prices)\n    return total / len(prices)\n"
SAFE = "/ max(len(prices), 1)"


def record_a_patch(repository):
    workspace = repository.request().workspace
    here = findings_here(workspace)
    [bug] = (each for each in here.book if each.claim.title == NEW.title)
    diff = diff_of(here.snapshot, {"cart.py": CART + MEAN.replace(NEW.evidence, SAFE)})
    versions = [bug.place.symbol_digest]
    patch = Patch(state="proven", findings=[bug.id], versions=versions, title="Mend it", diff=diff)
    patched = bug.standing.model_copy(update={"patch": patch.id})
    workspace.record(
        ev.Patched(finding=bug.id, patch=patch), ev.StatusSet.of(bug.id, patched, bug.standing)
    )


@pytest.mark.parametrize(("api", "recipe"), [(GitHub, Actions), (GitLab, Pipeline)])
def test_a_public_pull_request_hears_of_its_own_bug_once(
    api, recipe, repository, fleet, tmp_path, monkeypatch
):
    for name, value in {"FINDER": "claude-sonnet-5-5", "INTERVIEW": "0"}.items():
        monkeypatch.setenv(f"FLEETAUDIT_{name}", value)
    fleet.bugs = [OLD, NEW]
    repository.write({"door.py": "def may(user):\n    return user or admin\n", "cart.py": CART})
    repository.commit()
    repository.git("remote", "add", "origin", str(repository.root))
    repository.git("fetch", "-q", "origin")
    with api(repository) as host:
        job = recipe(host, tmp_path, private=False)
        assert job.run(night=True) == 0
        assert recipe is Pipeline or job.outputs["whole"] == "true"

        monkeypatch.setenv("FLEETAUDIT_MAX_ROUNDS", "1")
        repository.git("checkout", "-qb", "topic")
        repository.write({"cart.py": CART + MEAN})
        repository.commit()
        assert job.run() == 1
        [(line, body)] = first = host.standing
        assert (line, NEW.title in body) == (7, True)
        if recipe is Pipeline:
            [issue] = json.loads(job.artifacts["code-quality.json"])
            assert issue["location"] == {"path": "cart.py", "lines": {"begin": 7}}

        host.writes.clear()
        assert job.run() == 1
        assert host.standing == first
        assert host.writes == [("PATCH", 200)] * (api is GitHub)

        job.after_audit = lambda: record_a_patch(repository)
        assert job.run() == 1
        [(line, body)] = host.standing
        assert line == 7 and "```suggestion" in body and f"\n    return total {SAFE}\n```" in body
        job.published += body.encode()

        job.after_audit = lambda: None
        fleet.hunter = lambda asked: REFUTED | {"extent": "whole"}
        repository.edit("cart.py", NEW.evidence, SAFE)
        repository.commit()
        assert job.run() == 0
        assert host.standing == []
        assert all(status < 300 for _, status in host.writes)

    if api is GitHub:
        other, ours = host.summaries.values()
        assert other["body"] == "Coverage is 80%." and "0 new bugs" in ours["body"]
        job.published += ours["body"].encode()
    assert not any(each.encode() in job.published for each in (OLD.title, OLD.evidence, "door.py"))
    for sealed in (job.cache, job.artifacts["report.tar.gpg"]):
        gpg = ["gpg", "--homedir", tmp_path, "--batch", "--no-autostart"]
        opened = subprocess.check_output([*gpg, "--passphrase", PASSPHRASE, "-d"], input=sealed)
        assert OLD.evidence.encode() in opened
