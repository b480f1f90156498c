"""All that is settled about a run before it looks at the code."""

from dataclasses import dataclass, replace
from functools import cached_property

from pathspec import GitIgnoreSpec

from fleetaudit.app import inputs
from fleetaudit.app.request import RunRequest
from fleetaudit.config.lens_files import catalog_in
from fleetaudit.config.lenses import Catalog
from fleetaudit.config.settings import Settings, TreeSettings
from fleetaudit.domain.policy import VotingRules
from fleetaudit.domain.terms import Subject
from fleetaudit.errors import UsageError
from fleetaudit.ledger import events as ev
from fleetaudit.ledger import figures
from fleetaudit.ledger.journal import Journal
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.llm.budget import TOKENS_PER_DOLLAR
from fleetaudit.llm.models import Roster, choose
from fleetaudit.llm.monthly_cap import MonthlyCap
from fleetaudit.sandbox.runtimes import Definition
from fleetaudit.snapshot import selection
from fleetaudit.snapshot.history import main_ai_vendor
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.tracking.since import base_commit


@dataclass(frozen=True)
class RunConfig:
    settings: Settings
    """The user's, with what the audited tree may add."""
    tree: TreeSettings
    roster: Roster
    runtimes: list[Definition]
    base: str | None
    """The commit that --since leads to."""
    remarks: tuple[str, ...]

    @classmethod
    def of(cls, request: RunRequest) -> "RunConfig":
        workspace, root = request.workspace, request.workspace.checkout.root
        workspace.require_trusted_settings()
        base = base_commit(root, request.since) if request.since else None
        tree, remarks = inputs.tree_settings(root, base)
        if workspace.subject is not Subject.CODE:  # the tree's globs choose code
            tree = tree.model_copy(update={"include": []})
        settings, planning = inputs.combined(request.settings, tree), request.command == "plan"
        last = workspace.ledger.latest(ev.RunStarted)
        keyless = planning or request.replay is not None
        last_finder = last.event.finder if last else None
        roster = choose(settings, main_ai_vendor(root), last_finder, keyless=keyless)
        try:
            if planning:
                choose(settings)
        except UsageError as lacking:
            remarks.append(f"A run could not start yet. {str(lacking).splitlines()[0]}")
        return cls(settings, tree, roster, inputs.team_runtimes(settings), base, tuple(remarks))

    def catalogs(self, workspace: Workspace, snapshot: Snapshot) -> tuple[Catalog, Catalog]:
        """That of the subject, and that of code, by which verifiers are interviewed."""
        own = inputs.tree_lenses(self.tree, snapshot, workspace.checkout.root, self.base)
        of_code, subject = inputs.team_catalog(self.settings, own), workspace.subject
        return of_code if subject is Subject.CODE else catalog_in(subject.folder), of_code

    def voting_rules(self, workspace: Workspace, catalog: Catalog) -> VotingRules:
        """A verifier of this run is not barred: it is refused, or passes a new interview."""
        interviews = figures.interviews(workspace.home) if self.settings.interview else []
        failed = {each.model for each in interviews if not each.passed}
        barred = failed - {model.name for model in self.roster.verifiers}
        return catalog.voting_rules(self.settings.policy, barred)

    def why_left_out(self, path: str) -> str:
        included, excluded = self._globs
        if excluded.match_file(path):
            return selection.EXCLUDED
        outside = self.settings.include and not included.match_file(path)
        return selection.NOT_INCLUDED if outside and path not in self.settings.include else ""

    @cached_property
    def _globs(self) -> tuple[GitIgnoreSpec, GitIgnoreSpec]:
        return selection.user_globs(self.settings.include), selection.user_globs(
            self.settings.exclude
        )


def monthly_cap(workspace: Workspace, dollars: float, journal: Journal) -> MonthlyCap:
    def in_ledgers(day: str) -> dict[str, float]:
        ledgers = (replace(workspace, subject=subject).ledger for subject in Subject)
        spent = (figures.spent_since(each, day, TOKENS_PER_DOLLAR) for each in ledgers)
        return {run: amount for each in spent for run, amount in each.items()}

    folder = workspace.home.project(workspace.checkout.project.slug) / "spending"
    return MonthlyCap(dollars, folder, in_ledgers, lambda: journal.run)
