"""The stored patches of some findings as one patch for the working tree's own bytes."""

from collections.abc import Iterable
from typing import NamedTuple

from fleetaudit.codeindex.hunks import DoesNotApply
from fleetaudit.delivery.patch_file import file_patch
from fleetaudit.delivery.repository import Repository
from fleetaudit.delivery.stack import Conflict, Stack
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.patches import Patch, PatchState
from fleetaudit.domain.text import one_line
from fleetaudit.errors import UsageError
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.snapshot.git import GitError


class Exported(NamedTuple):
    data: bytes
    notices: list[str]
    is_readable: bool


def export(workspace: Workspace, findings: Iterable[Finding]) -> Exported:
    """All or nothing: a script that pipes it to git must not lose one fix unnoticed."""
    repository, notices = Repository(workspace.checkout.root), []
    stack, taken = Stack(repository.read), dict[str, str]()
    for finding in findings:
        if (patch := _usable(finding)).id in taken:
            continue
        try:
            stack = stack.with_diff(patch.diff)
        except Conflict as error:
            raise UsageError(
                f"The patch of {finding.id} conflicts with that of {' or '.join(taken.values())}: "
                f"{error}. Apply the others first, and then run `fleetaudit fix {finding.id}`."
            ) from None
        except DoesNotApply as error:
            raise UsageError(
                f"The patch of {finding.id} cannot be applied: {error}. "
                f"`fleetaudit show {finding.id}` prints it for you to make by hand."
            ) from None
        taken[patch.id] = finding.id
        if patch.state is PatchState.REASONED:
            notices.append(
                f"The patch of {finding.id} is reasoned, not proven. {one_line(patch.reason)}"
            )
    try:
        parts = {change.path: file_patch(repository, change) for change in stack.changes()}
    except GitError as error:
        raise UsageError(f"git cannot convert a patched file: {one_line(str(error))}") from None
    binary = [
        f"{path} {part.why_binary}, so its change is in git's binary form. "
        "`git diff` shows it once it is applied."
        for path, part in parts.items()
        if part.why_binary
    ]
    return Exported(b"".join(part.data for part in parts.values()), notices + binary, not binary)


def _usable(finding: Finding) -> Patch:
    patch, id = finding.patch, finding.id
    if not finding.status.is_open:
        raise UsageError(f"{id} is {finding.status}, and only an open bug has a patch.")
    if not patch:
        raise UsageError(f"{id} has no patch yet. `fleetaudit fix {id}` writes one.")
    if patch.state.is_usable:
        return patch
    remedy = f"`fleetaudit brief {id}` says what is known, for you to fix it by hand."
    if patch.state is PatchState.STALE:
        remedy = f"`fleetaudit fix {id}` writes a new one."
    raise UsageError(
        f"{id} has no patch to apply ({patch.state}). {one_line(patch.reason)} {remedy}"
    )
