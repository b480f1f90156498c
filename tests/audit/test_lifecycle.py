"""Any history of edits, branches and runs leaves a live bug open, and buys no answer twice."""

import json
import os
import re
import subprocess
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from fleetaudit.app.decisions import decide
from fleetaudit.domain.terms import Action, Dismissal, Severity, Status
from fleetaudit.ledger.journal import Journal
from tests.audit.fleet import REFUTED, STANDS, Bug, Repository, claim_of, source_lines

NAMES = ("apples", "pears", "plums")
SPOT = st.sampled_from(NAMES)
BRANCH = st.sampled_from(["main", "one", "two"])
FLAGS = {"max_rounds": 1, "shard_tokens": 500}
EXAMPLES = int(os.environ.get("LIFECYCLE_EXAMPLES", "5"))


def source(name):
    body = f"    note('{name}')\n    return weigh_{name}(items, 'kg') / len(items)\n"
    return f"def mean_{name}(items):\n{body}"


def is_broken(name, text):
    return bool(re.search(rf"weigh_{name}\([^/]*/ len\(items\)", text))


def hunt(asked):
    """A verifier that is never wrong."""
    text = "\n".join(line for _, _, line in source_lines(asked))
    return STANDS if is_broken(claim_of(asked)["title"], text) else REFUTED


class History(RuleBasedStateMachine):
    def __init__(self, folder, provider, monkeypatch):
        super().__init__()
        monkeypatch.setenv("FLEETAUDIT_HOME", str(folder / "home"))
        self.repository = Repository(folder / "shop", provider)
        self.repository.write({f"{name}/{name}.py": source(name) for name in NAMES})
        self.repository.write({"kept.py": "KEPT = 1\n"})
        self.repository.commit()
        self.steps, self.dismissed, self.bought = 0, set(), Counter()
        self.dismissed_for_good = set()
        self.ids = {each.claim.title: each.id for each in self.audit("run").open_bugs}
        assert sorted(self.ids) == sorted(NAMES)

    def try_git(self, *words):
        try:
            self.repository.git(*words)
        except subprocess.CalledProcessError:  # a conflict, or nothing to do
            for undo in ("rebase --abort", "reset -q --hard"):
                subprocess.run(
                    ["git", *undo.split()], cwd=self.repository.root, capture_output=True
                )

    def change(self, name, edit):
        for file in self.repository.root.glob(f"*/{name}*.py"):
            self.steps += 1
            file.write_text(edit(file.read_text()))
        self.repository.git("add", "-A")
        self.try_git("commit", "-qm", "Work")

    def live(self):
        """By git, which also knows what is not checked out."""
        paths = self.repository.git("ls-files").split()
        text = "\n".join(self.repository.git("show", f"HEAD:{path}") for path in paths)
        return {name for name in NAMES if is_broken(name, text)} - self.dismissed

    def audit(self, command, **flags):
        summary = self.repository.audit(command, **FLAGS | flags)
        tree = self.repository.git("rev-parse", "HEAD^{tree}"), summary.started.snapshot
        self.bought.update(json.dumps([tree, each.body]) for each in self.repository.asked())
        assert max(self.bought.values()) == 1
        return summary

    @rule(name=SPOT, how=st.sampled_from(["nearby", "its line", "fix", "break"]))
    def edit(self, name, how):
        old, new = {
            "nearby": ("    note(", f"    step_{self.steps}()\n    note("),
            "its line": ("return ", f"return {self.steps} + "),
            "fix": ("/ len(items)", "/ max(len(items), 1)"),
            "break": ("/ max(len(items), 1)", "/ len(items)"),
        }[how]
        self.change(name, lambda text: text.replace(old, new))

    @rule(name=SPOT)
    def reformat(self, name):
        self.change(name, lambda text: text.translate({34: "'", 39: '"'}).replace("s, '", "s,'"))

    @rule(name=SPOT, rename=st.booleans())
    def move(self, name, rename):
        for file in list(self.repository.root.glob(f"*/{name}*.py")):
            file.rename(file.with_name(f"{name}_{self.steps}.py"))
        self.change(name, lambda text: text.replace("def mean", "def a_mean") if rename else text)

    @rule()
    def revert(self):
        if int(self.repository.git("rev-list", "--count", "HEAD")) > 1:
            self.try_git("revert", "--no-edit", "HEAD")

    @rule(branch=BRANCH)
    def branch(self, branch):
        exists = self.repository.git("branch", "--list", branch)
        self.repository.git("checkout", "-q", *["-b"] * (not exists), branch)

    @rule(branch=BRANCH, how=st.sampled_from(["merge", "rebase", "merge --squash"]))
    def join(self, branch, how):
        self.try_git(*how.split(), "-q", branch)
        self.try_git("commit", "-qm", "Squash")

    @rule(back=st.booleans())
    def detach(self, back):
        self.try_git("checkout", "-q", "--detach", "HEAD~" if back else "HEAD")

    @rule(name=SPOT, by_git=st.booleans())
    def narrow(self, name, by_git):
        if by_git:
            self.repository.git("sparse-checkout", "set", *(set(NAMES) - {name}))
        summary = self.audit("reverify", exclude=[] if by_git else [f"{name}/"])
        self.check(summary.findings)
        assert not self.live() - (set() if by_git else {name}) or summary.exit_status(
            Severity.LOW, False
        )
        self.repository.git("sparse-checkout", "disable")

    @rule(name=SPOT, why=st.sampled_from([None, *Dismissal]))
    def decide(self, name, why):
        action, workspace = (
            Action.DISMISS if why else Action.CONFIRM,
            self.repository.request().workspace,
        )
        if name in self.live():
            decide(workspace, [self.ids[name]], action, why, "Tester")
            self.dismissed |= {name} if why else set()
            self.dismissed_for_good |= {name} if why and not why.is_about_the_code else set()

    @rule(writes=st.integers(0, 4))
    def kill(self, writes):
        """Only the first few of a run's writes reach the disk."""
        keep, left = Journal.keep, iter(range(writes))

        def dying(journal, entries):
            keep(journal, entries if not entries or next(left, None) is not None else [])

        def killed(run):
            raise InterruptedError

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Journal, "keep", dying)
            # A run that was killed reports nothing, and its start may not be in the ledger.
            patch.setattr("fleetaudit.app.run_record.summary_of", killed)
            patch.setattr("fleetaudit.launch.audit.summary_of", killed)
            with pytest.raises(InterruptedError):
                self.repository.audit("run", **FLAGS)

    @rule(command=st.sampled_from(["run", "reverify"]))
    def run_and_rerun(self, command):
        summary = self.audit(command)
        assert self.live() == {each.claim.title for each in summary.open_bugs} - self.dismissed
        assert summary.exit_status(Severity.LOW, False) or not self.live()
        assert Status.UNVERIFIED not in [each.status for each in summary.findings]
        self.audit(command)
        assert self.repository.asked() == []

    @invariant()
    def a_live_bug_never_reads_as_fixed(self):
        self.check(self.repository.listed())

    def check(self, findings):
        assert {each.id for each in findings} <= set(self.ids.values())
        status = {each.claim.title: each.status for each in findings}
        for name in self.live():
            assert status[name].is_open or status[name] is Status.UNVERIFIED
        assert {status[name] for name in self.dismissed_for_good} <= {Status.DISMISSED}


@pytest.mark.slow
def test_any_history(repository, fleet, tmp_path_factory, monkeypatch):
    fleet.bugs = [Bug(f"weigh_{name}(", name, lens=".*") for name in NAMES]
    fleet.hunter, find = hunt, fleet.find
    fleet.find = lambda asked: {
        "passes": find(asked)["passes"],
        "findings": [f for f in find(asked)["findings"] if is_broken(f["title"], f["evidence"])],
    }
    run_state_machine_as_test(
        lambda: History(tmp_path_factory.mktemp("history"), repository.provider, monkeypatch),
        settings=settings(
            derandomize=True,
            max_examples=EXAMPLES,
            stateful_step_count=25,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
