"""Comments for the lines of a pull request, in the format that reviewdog calls rdjson."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fleetaudit.app.summary import Summary
from fleetaudit.codeindex.hunks import DoesNotApply, Replacement, placed, replaced
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.patches import PatchState
from fleetaudit.domain.terms import Severity, Status
from fleetaudit.reports.inert import code, paragraphs, prose
from fleetaudit.reports.patches import patch_as_markdown
from fleetaudit.snapshot import git
from fleetaudit.snapshot.masking import MASK
from fleetaudit.snapshot.project import Checkout

LEVELS = {Severity.HIGH: "ERROR", Severity.MED: "WARNING", Severity.LOW: "INFO"}
MOST_SUGGESTED_LINES = 40


def as_reviewdog(summary: Summary, checkout: Checkout) -> dict[str, Any]:
    since = summary.started.since
    diagnostics, suggested = [], set()
    for bug in summary.alerts:
        if since and bug.id not in summary.new_ids:
            continue
        edit = None if bug.family in suggested else _suggestion(summary, bug, checkout.root)
        first, last = (edit.start + 1, edit.end) if edit else (max(bug.place.line, 1),) * 2
        lines = {"start": {"line": first}, "end": {"line": last}}
        path = posixpath.join(checkout.subfolder, bug.place.file)
        diagnostics.append(
            {
                "message": "\n\n".join(filter(None, _message(bug, suggests=bool(edit)))),
                "location": {"path": path, "range": lines},
                "severity": LEVELS[bug.claim.severity],
                "suggestions": [{"range": lines, "text": "\n".join(edit.lines)}] if edit else [],
                "original_output": bug.id,  # or reviewdog makes one up that differs between builds
            }
        )
        if edit:
            suggested.add(bug.family)
    return {"source": {"name": "fleetaudit"}, "diagnostics": diagnostics}


def _message(bug: Finding, *, suggests: bool) -> Iterator[str]:
    """It holds no time and no line number, so that it is the same until the finding changes."""
    yield f"**{bug.claim.severity}:** {prose(bug.claim.title, 300)}"
    yield paragraphs(bug.claim.description, 3000)
    if bug.status is Status.HALF_FIXED:
        yield f"Still wrong: {prose(bug.reason, 600)}"
    if (patch := bug.patch) and suggests:
        yield (
            f"The suggestion is a proven patch: {prose(patch.title, 200)}. "
            f"{code(f'fleetaudit patch {bug.id}')} has it with its regression test."
        )
    elif patch and patch.state.is_usable:
        yield patch_as_markdown(patch.model_copy(update={"rejected": ()}), bug.id, 6000)
    proof = "A test reproduced it" if bug.reproduced else "No test has shown it"
    yield f"{proof}. {code(f'fleetaudit show {bug.id}')} has the evidence."


def _suggestion(summary: Summary, bug: Finding, root: Path) -> Replacement | None:
    """The whole fix as one edit. A part of a patch has not been proven."""
    patch, snapshot, file = bug.patch, summary.snapshot, bug.place.file
    if not (patch and snapshot and patch.state is PatchState.PROVEN):
        return None
    try:
        edits = placed(snapshot, patch.diff)
        real = (root / file).read_bytes().decode().split("\n")
    except (DoesNotApply, OSError, UnicodeError):
        return None
    if edits.keys() - {*patch.tests} != {file} or not edits[file]:
        return None
    old, start, end = snapshot.lines(file), edits[file][0].start, edits[file][-1].end
    new = replaced(old, edits[file])
    if start == end or new[start : end + len(new) - len(old)] == [""]:
        # A suggestion replaces one line at least, and an empty one means deletion.
        start, end = (start - 1, end) if start else (start, end + 1)
    edit = Replacement(start, end, new[start : end + len(new) - len(old)])
    fits = (
        end - start <= MOST_SUGGESTED_LINES
        and real[start:end] == list(old[start:end])  # so no secret, CRLF or other encoding
        and MASK not in "\n".join(edit.lines)
    )
    since = summary.started.since
    return edit if fits and (not since or _is_in_diff(root, since, file, edit)) else None


def _is_in_diff(root: Path, since: str, file: str, edit: Replacement) -> bool:
    """A host takes a suggestion only for lines that one hunk of the pull request shows."""
    options = ("--relative", "--find-renames", "--merge-base", "--end-of-options", since, "--")
    changes = git.ask(root, "diff", "--name-status", "-z", *options)
    earlier = re.findall(rf"R\d+\0([^\0]+)\0{re.escape(file)}\0", changes)
    paths = (f":(literal){each}" for each in (file, *earlier))
    diff = git.ask(root, "diff", "-U3", "--inter-hunk-context=0", "--no-color", *options, *paths)
    return any(
        int(first) <= edit.start + 1 and edit.end < int(first) + int(length or 1)
        for first, length in re.findall(r"(?m)^@@ \S+ \+(\d+),?(\d*) @@", diff)
    )
