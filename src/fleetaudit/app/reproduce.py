"""Opens the sandbox for a project, and runs a finding's stored reproduction in it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from fleetaudit.app.inputs import team_runtimes
from fleetaudit.config.settings import Settings, load_settings
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.reproduction import Reproduction
from fleetaudit.errors import UsageError
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.sandbox.drafts import folder_for_copies
from fleetaudit.sandbox.provisions import Provisions
from fleetaudit.sandbox.reproduce import Reproducer
from fleetaudit.sandbox.work_tree import Source
from fleetaudit.sandbox.workshop import Workshop
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.selection import user_globs


@contextmanager
def open_reproducer(
    workspace: Workspace,
    settings: Settings,
    snapshot: Snapshot | None = None,
    instead: Mapping[str, bytes | None] | None = None,
) -> Iterator[Reproducer]:
    """`settings` are the user's own. With no snapshot, it is for the code as it is now."""
    root = workspace.checkout.root
    snapshot = snapshot or workspace.snapshots.take(
        root, settings.include, settings.exclude, keep=False
    )
    source = Source(root, snapshot, user_globs(settings.exclude).match_file, instead or {})
    provisions = Provisions(settings.setup, settings.services, settings.test_env)
    with folder_for_copies() as scratch:
        builds = workspace.home.data / "builds"
        workshop = Workshop(team_runtimes(settings), source, Path(scratch), builds, provisions)
        try:
            yield Reproducer(workshop)
        finally:
            workshop.closed.set()


def rerun(workspace: Workspace, finding: Finding) -> Reproduction:
    stored = finding.reproduction
    if not stored or not stored.program:
        raise UsageError(
            f"{finding.id} has no reproduction. `fleetaudit reverify {finding.id}` asks for one, "
            "and `fleetaudit doctor` says what can be run here."
        )
    with open_reproducer(workspace, load_settings(workspace.home)) as reproducer:
        return reproducer.rerun(stored, finding.place.file, finding.place.line)
