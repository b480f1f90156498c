"""One project's state on this machine: its checkout, its ledger and its snapshots."""

import shlex
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from fleetaudit.config.home import Home
from fleetaudit.config.settings import Settings
from fleetaudit.domain.terms import Subject
from fleetaudit.errors import UsageError
from fleetaudit.ledger import projects
from fleetaudit.ledger.events import Entry, Event
from fleetaudit.ledger.replica import Sender
from fleetaudit.ledger.sharing import Sharing, sharing_settings
from fleetaudit.ledger.store import FILE_NAME, Ledger
from fleetaudit.snapshot.project import Checkout, is_url, locate
from fleetaudit.snapshot.store import SnapshotStore
from fleetaudit.snapshot.targets import without_credentials


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"


@dataclass(frozen=True)
class Workspace:
    home: Home
    checkout: Checkout
    subject: Subject = Subject.CODE
    target: str = "."
    """As the user named it, without credentials."""
    sharing: Sharing | None = None

    @classmethod
    def find(
        cls,
        target: str,
        subject: Subject = Subject.CODE,
        *,
        fetch: bool = False,
        home: Home | None = None,
        settings: Settings | None = None,
        alone: bool = False,
    ) -> "Workspace":
        """Brought up to date with the shared ledger, if one is set and it is not `alone`."""
        home = home or Home.find()
        settings = None if alone else sharing_settings(home, settings)
        fetch = fetch or (is_url(target) and settings is not None)
        checkout = projects.with_its_ledger(locate(target, home.clones, fetch=fetch), home)
        workspace = cls(home, checkout, subject, without_credentials(target))
        if not settings:
            return workspace
        workspace.require_trusted_settings()
        sharing = Sharing.of(home, settings)
        checkout = projects.under(sharing.slug_for(checkout), checkout)
        sharing.pull(checkout.project.slug)
        return replace(workspace, checkout=checkout, sharing=sharing)

    def require_trusted_settings(self) -> None:
        if self.home.config.is_relative_to(self.checkout.root):
            raise UsageError(
                f"{self.home.config} holds fleetaudit's trusted settings and lies inside "
                "the audited folder. Set FLEETAUDIT_HOME to a folder outside it."
            )

    def sending_nothing(self) -> "Workspace":
        return replace(self, sharing=self.sharing and replace(self.sharing, read_only=True))

    def pull(self) -> None:
        if self.sharing:
            self.sharing.pull(self.checkout.project.slug)

    def sender(self) -> Sender | None:
        return self.sharing.sender(self.checkout, self.subject) if self.sharing else None

    def send(self) -> None:
        if sender := self.sender():
            sender.finish()

    @property
    def folder(self) -> Path:
        return self.home.project(self.checkout.project.slug) / self.subject.folder

    @property
    def command(self) -> str:
        """How the commands that work on this ledger begin."""
        return "fleetaudit --docs" if self.subject is Subject.DOCS else "fleetaudit"

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.folder / FILE_NAME)

    @property
    def run_lock(self) -> Path:
        return self.folder / "run.lock"

    @property
    def lookups_file(self) -> Path:
        return self.folder / "searches.json"

    @property
    def snapshots(self) -> SnapshotStore:
        if self.sharing:
            return self.sharing.snapshots(self.checkout.project.slug, self.subject)
        return SnapshotStore(self.folder / "snapshots")

    def prepare(self) -> None:
        self.home.folder(self.folder)
        self.ledger.prepare()
        identity = projects.Identity.of(self.checkout)
        projects.remember(identity, self.home.project(self.checkout.project.slug))

    def require_ledger(self) -> None:
        if not self.ledger.exists():
            raise self.not_audited()

    def not_audited(self) -> UsageError:
        root = self.checkout.root
        for above in root.parents[: len(Path(self.checkout.subfolder).parts)]:
            if Workspace.find(str(above), self.subject, home=self.home, alone=True).ledger.exists():
                return UsageError(
                    f"{self.checkout.project.name} has not been audited on its own, but a folder "
                    f"above it has. Give --project {shlex.quote(str(above))}"
                )
        return UsageError(
            f"{self.checkout.project.name} has not been audited yet. "
            f"Start with `{self.command} run`, or name another project with --project."
        )

    def record(self, *events: Event) -> list[Entry]:
        """Store what a person did, outside any run."""
        now, run = datetime.now(UTC), new_run_id()
        entries = [Entry(now, run, self.checkout.branch, event) for event in events]
        self.keep(entries)
        return entries

    def keep(self, entries: Sequence[Entry]) -> None:
        self.ledger.append(entries)
        self.send()
