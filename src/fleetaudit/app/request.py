"""What a run was asked to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from fleetaudit.config.home import Home
from fleetaudit.config.settings import Settings, load_settings
from fleetaudit.domain.terms import Subject
from fleetaudit.errors import UsageError
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.llm.calls import Transport
from fleetaudit.snapshot.project import is_url

Verb = Literal["run", "verify", "reverify", "fix", "plan"]
REPEATED = (
    *("finder", "verifier", "include", "exclude", "budget", "max_time", "concurrency", "limit"),
    *("policy", "language", "fail_on", "effort", "tier", "fix"),
)


@dataclass(frozen=True)
class RunRequest:
    workspace: Workspace
    settings: Settings
    command: Verb = "run"
    since: str | None = None
    findings: tuple[str, ...] = ()
    """For `reverify` and `fix`, the ids as they were typed."""
    flags: tuple[str, ...] = ()
    """The settings that were given for this run alone."""
    replay: Transport | None = None
    url: str = field(default="", repr=False)
    """Where the checkout was fetched from, with any credentials."""
    new_only: bool = False
    around: tuple[str, ...] = ()
    """FILE or FILE:LINE, as they were typed. Only the shards that hold them are read."""

    def __post_init__(self) -> None:
        if self.since and self.around:
            raise UsageError("--since and --around each choose what is read. Give only one.")

    @classmethod
    def of(
        cls,
        target: str,
        flags: Mapping[str, object],
        command: Verb = "run",
        since: str | None = None,
        subject: Subject = Subject.CODE,
        findings: tuple[str, ...] = (),
    ) -> "RunRequest":
        settings = load_settings(Home.find(), **flags)
        workspace = Workspace.find(target, subject, fetch=True, settings=settings)
        if since:  # a pull request is not trusted, and only reads the shared ledger
            workspace = workspace.sending_nothing()
        given = tuple(name for name, value in flags.items() if value is not None)
        return cls(
            workspace, settings, command, since, findings, given, url=target * is_url(target)
        )

    @property
    def arguments(self) -> tuple[str, ...]:
        """The words that give `run` the same scope, models and gate. --max-rounds is left out."""
        words = ["--since", self.since, *["--new-only"] * self.new_only] if self.since else []
        words += [word for place in self.around for word in ("--around", place)]
        for name in (name for name in self.flags if name in REPEATED):
            value = getattr(self.settings, name)
            for each in value if isinstance(value, list) else [value]:
                words += [f"--{name.replace('_', '-')}", str(each).removesuffix(".0")]
        return tuple(words)
