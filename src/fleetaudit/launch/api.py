"""The audit as one call from Python."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

from fleetaudit.domain.terms import Outcome, Severity, Status
from fleetaudit.errors import UsageError


class _Open(BaseModel):
    """Every other key of `run --json` is an attribute too."""

    model_config = ConfigDict(extra="allow", frozen=True)


class AuditRound(_Open):
    number: int
    axis: str
    confirmed: int


class AuditFinding(_Open):
    id: str
    status: Status
    severity: Severity
    title: str
    file: str
    line: int


class Audit(_Open):
    outcome: Outcome
    exit_status: int
    rounds: list[AuditRound]
    findings: list[AuditFinding]
    usage: dict[str, Any]

    @property
    def open_bugs(self) -> list[AuditFinding]:
        return [finding for finding in self.findings if finding.status.is_open]


def audit(
    target: str | os.PathLike[str] = ".",
    *,
    since: str | None = None,
    new_only: bool = False,
    around: str | Sequence[str] = (),
    **settings: object,
) -> Audit:
    """Audit a folder or a git URL. Keywords are the settings; wrong ones raise UsageError.

    It runs in a child process, because Prefect must not be imported in the audited folder, and a
    library may not move its caller. Progress goes to standard error.
    """
    request: dict[str, object] = {
        "target": target,
        "since": since,
        "new_only": new_only,
        "settings": settings,
    }
    request["around"] = list(around) if isinstance(around, list | tuple) else [around]
    child = subprocess.run(
        [sys.executable, "-P", "-m", "fleetaudit.launch.child"],
        input=json.dumps(request, default=str),
        stdout=subprocess.PIPE,
        text=True,
    )
    if child.returncode:
        raise RuntimeError(f"The audit ended with status {child.returncode}; see standard error.")
    result = json.loads(child.stdout)
    if "error" in result:
        raise UsageError(result["error"])
    return Audit(**result)
