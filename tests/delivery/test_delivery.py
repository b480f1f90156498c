"""Branches and drafts, with the real git, gh and glab. Only the proof is scripted here."""

import os
import shutil
from types import SimpleNamespace

import pytest

from fleetaudit.app.delivery import Delivery
from fleetaudit.delivery.forges import forge_of
from fleetaudit.delivery.wording import commit_message
from fleetaudit.domain.facts import Place
from fleetaudit.domain.patches import Evidence, Patch, PatchState
from fleetaudit.errors import UsageError
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.reports.delivery import describe
from tests.delivery.forge import Forge
from tests.delivery.test_patch_file import bug, git, setting

LINES = [f"v{n} = {n}" for n in range(20)]
PROVE = "fleetaudit.app.delivery.prove_together"
HELD = Evidence(step="suite", result="held", detail="")


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A subfolder of a repository whose configuration names a program wherever it can."""
    for name in [name for name in os.environ if name.startswith(("GH_", "GIT", "GLAB_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    (root := tmp_path / "work" / "app").mkdir(parents=True)
    (root / "m.py").write_bytes("".join(f"{line}\r\n" for line in LINES).encode())
    (root / "m.py").chmod(0o755)
    git(root.parent, "init", "-qb", "main")
    git(root, "add", "-A")
    git(root, "commit", "-m", "Start")
    (trap := tmp_path / "trap").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    trap.chmod(0o755)
    monkeypatch.setattr(PROVE, lambda reproducer, patches, findings: HELD)
    yield root
    assert not (tmp_path / "ran").exists()


def set_traps(root):
    trap = root.parents[1] / "trap"
    (root.parent / ".git/hooks").mkdir(exist_ok=True)
    for hook in ("pre-commit", "pre-push", "reference-transaction", "post-index-change"):
        (root.parent / ".git/hooks" / hook).symlink_to(trap)
        git(root, "config", "--add", "hook.own.event", hook)
    git(root, "config", "hook.own.command", str(trap))
    git(root, "config", "commit.gpgSign", "true")
    for key in ("gpg.program", "core.fsmonitor", "credential.helper", "core.askPass"):
        git(root, "config", key, str(trap))


def defect(root, line, text="fixed = 1", id="", **fields):
    id = id or f"F-{line}"
    found = bug(root, {"m.py": setting(line, text), f"test_{line}.py": lambda _: ["pass"]}, id)
    found.patch = found.patch.model_copy(
        update={"title": f"Mend v{line}", "summary": "S."} | fields
    )
    found.place = found.origin = Place(snapshot="", file="m.py", line=line + 1, text=LINES[line])
    found.where = f"m.py:{line + 1}"
    return found


def delivery(root):
    return Delivery(Workspace.find(str(root)))


def test_a_branch_has_a_commit_for_each_defect_and_nothing_else_is_touched(root):
    file = root / "m.py"
    file.write_bytes(file.read_bytes().replace(b"v19 = 19", b"mine = 1"))
    git(root, "add", "m.py")
    (root / "untracked.py").write_text("x = 1\n")
    first, on_my_work = defect(root, 1), defect(root, 18)
    bugs = [first, first, defect(root, 2), defect(root, 1, "other = 1", "F-x"), on_my_work]
    bugs.append(defect(root, 9, state=PatchState.REASONED))
    set_traps(root)
    watched = [file, root.parent / ".git/index", root.parent / ".git/HEAD"]
    before = [(each.read_bytes(), each.stat().st_mtime_ns) for each in watched]

    made = delivery(root).to_branch("fixes", bugs)

    assert [(each.read_bytes(), each.stat().st_mtime_ns) for each in watched] == before
    assert git(root, "log", "--format=%s", "fixes") == b"Mend v2\nMend v1\nStart\n"
    wanted = ["v0 = 0", "fixed = 1", "fixed = 1", *LINES[3:]]
    assert git(root, "show", "fixes:app/m.py") == "".join(f"{x}\r\n" for x in wanted).encode()
    listed = git(root, "ls-tree", "-r", "--format=%(objectmode) %(path)", "fixes").decode()
    assert listed.splitlines() == ["100755 m.py", "100644 test_1.py", "100644 test_2.py"]
    left_out = {each.finding: each.remark for each in made if not each.where}
    assert list(left_out) == ["F-x", "F-18", "F-9"]
    assert "conflicts" in left_out["F-x"]
    assert "uncommitted" in left_out["F-18"]
    assert "reasoned" in left_out["F-9"]


def test_a_patch_whose_test_is_only_in_the_working_tree_is_left_out(root):
    (root / "test_copied.py").write_text("pass\n")
    bugs = defect(root, 2, tests=("test_2.py",)), defect(root, 9, tests=("test_copied.py",))
    made, left_out = delivery(root).to_branch("fixes", bugs)
    assert made.where and not left_out.where
    assert "test_copied.py" in left_out.remark


def test_a_patch_that_fails_with_the_others_is_left_out_and_the_rest_proved_again(
    root, monkeypatch
):
    bugs, proved = [defect(root, line) for line in (1, 2, 3)], []

    def prove(reproducer, patches, findings):
        proved.append([each.findings[0] for each in patches])
        failed = Evidence(step="suite", result="failed", detail="A test fails.")
        return failed if {"F-1", "F-2"} <= {*proved[-1]} else HELD

    monkeypatch.setattr(PROVE, prove)
    made = delivery(root).to_branch("fixes", bugs)
    assert proved[-1] == ["F-1", "F-3"]
    assert made[-1] == ("F-2", "", "It is not proven beside the earlier commits. A test fails.")
    assert git(root, "log", "--format=%s", "fixes") == b"Mend v3\nMend v1\nStart\n"


@pytest.mark.parametrize("name", ["main", "main/x", "", "a b", "-x", "HEAD", "@{-1}", "a..b"])
def test_a_name_that_is_taken_or_wrong_is_refused_beforehand(root, name):
    with pytest.raises(UsageError, match="Choose another"):
        delivery(root).check(name, False, named=True)


def test_nothing_that_a_model_wrote_makes_a_forge_act():
    text = "Fixes #12, `closes a/b#3` GH-4 !5 https://x.test/issues/6 @ann resolves OPS-7 [skip ci]"
    text += "\n/merge\nCo-authored-by: x\n<!-- fleetaudit: abc -->"
    ran = [Evidence(step="suite", result="held", detail=text)]
    patch = Patch(state="proven", findings=("F-1",), title=text, summary=text, evidence=ran)
    finding = SimpleNamespace(id="F-1", where="@team/a.py:1")
    for written in (commit_message(patch), describe(patch, [finding])):
        active = ["#12", "#3", "GH-4", "!5", "://", "@ann", "@team", "OPS-7", "[skip"]
        assert [each for each in active if each in written] == []
    assert "\n/merge" not in written


@pytest.mark.parametrize(
    ("url", "wanted"),
    [
        ("https://x:y@GitHub.com/Acme/shop.git", ("gh", "github.com", "Acme/shop")),
        ("git@github.com:acme/shop.js", ("gh", "github.com", "acme/shop.js")),
        ("ssh://git@gitlab.com:22/a/b/c.git/", ("glab", "gitlab.com", "a/b/c")),
        ("/srv/git/shop.git", None),
        ("https://github.com/../user", None),
    ],
)
def test_a_remote_names_its_forge(url, wanted):
    forge = forge_of(url)
    assert (forge and (forge.program, forge.host, forge.path)) == wanted


@pytest.fixture(params=["gh", "glab"])
def forge(request, root, tmp_path, monkeypatch):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    git(tmp_path, "clone", "-q", "--bare", root.parent, "acme/shop.git")
    with Forge(tmp_path) as forge:
        for name, value in forge.environment(request.param).items():
            monkeypatch.setenv(name, value)
        git(root, "remote", "add", "origin", forge.url)
        forge.git = lambda *words: git(tmp_path / "acme/shop.git", *words).decode()
        yield forge
        forge.shutdown()


def drafts(root, *bugs, named=False):
    return list(delivery(root).to_drafts(bugs, describe, named=named))


@pytest.mark.slow
def test_drafts_are_few_and_never_twice_even_after_an_interruption(root, forge):
    bugs = [defect(root, line) for line in (1, 5, 9)]
    set_traps(root)
    forge.add("fleetaudit/older")
    forge.add("fleetaudit/a-strangers", fork=True)
    forge.refuses = True
    with pytest.raises(UsageError, match="Not allowed"):
        drafts(root, *bugs)
    assert len(forge.git("branch").split()) == 3  # *, main, and the one that was pushed
    forge.refuses = False

    made = drafts(root, *bugs)

    first, second = forge.pulls[2:]
    assert [each.where for each in made] == [first["html_url"], second["html_url"], ""]
    assert "3 of fleetaudit's pull requests are open" in made[2].remark
    assert (first["draft"], first["base"], "Mend v1" in first["title"]) == (True, "main", True)
    assert forge.git("log", "--format=%s", second["source_branch"]) == "Mend v5\nStart\n"
    first["state"] = "closed"
    forge.git("branch", "-D", first["source_branch"])
    elsewhere = [defect(root, line, id=f"F-other{line}") for line in (1, 5)]
    assert [each.where for each in drafts(root, *elsewhere)] == [each.where for each in made[:2]]
    assert len(forge.pulls) == 4


@pytest.mark.slow
def test_nothing_is_published_unasked(root, forge, monkeypatch):
    forge.visibility = "internal"
    with pytest.raises(UsageError, match="not known to be private"):
        drafts(root, defect(root, 1))
    git(root, "commit", "--allow-empty", "-m", "Not pushed")
    with pytest.raises(UsageError, match="more than its patch"):
        drafts(root, defect(root, 1), named=True)
    assert (forge.pulls, forge.git("branch")) == ([], "* main\n")
    git(root, "reset", "--soft", "HEAD^")
    assert drafts(root, defect(root, 1), named=True)[0].where == forge.pulls[0]["html_url"]

    for name in ("GH_HOST", "GITLAB_HOST"):  # now only the repository names the host
        monkeypatch.delenv(name, raising=False)
    forge.requests = 0
    with pytest.raises(UsageError, match="signed in to"):
        drafts(root, defect(root, 5), named=True)
    assert forge.requests == 0
