"""Runs a finding's stored reproduction on the tree as it is now, and records nothing."""

from pathlib import Path
from tempfile import TemporaryDirectory

from fleetaudit.domain.findings import Finding
from fleetaudit.engine.changes import Changes
from fleetaudit.engine.codebase import Codebase
from fleetaudit.engine.inputs import team_runtimes
from fleetaudit.engine.tracking import follow
from fleetaudit.errors import UsageError
from fleetaudit.reports.summary import latest_snapshot
from fleetaudit.sandbox.reproduce import Reproducer
from fleetaudit.sandbox.result import Reproduction
from fleetaudit.settings import load_settings
from fleetaudit.snapshot.store import SnapshotStore
from fleetaudit.workspace import Workspace


def rerun(workspace: Workspace, finding: Finding) -> Reproduction:
    stored = finding.reproduction
    if stored is None:
        raise UsageError(
            f"{finding.id} has no reproduction. `fleetaudit verify {finding.id}` asks for one, "
            "and `fleetaudit doctor` says which languages can be run here."
        )
    settings, root = load_settings(workspace.home), workspace.checkout.root
    with TemporaryDirectory(prefix="fleetaudit-") as scratch:
        # Not the project's store, where taking a snapshot again would replace its scope.
        store, tree = SnapshotStore(Path(scratch, "store")), Path(scratch, "tree")
        snapshot = store.take(root, exclude=settings.exclude)
        tree.mkdir()
        snapshot.write_to(tree)
        before = latest_snapshot(workspace)
        changes = Changes(before, snapshot) if before else None
        place = follow(Codebase(snapshot), finding.place, changes)
        reproducer = Reproducer(team_runtimes(settings), tree, root)
        return reproducer.run(stored.program, place.file, place.line)
