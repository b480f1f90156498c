"""`fix`: write and prove patches."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from fleetaudit.cli.ledger_options import AsJson, Project, emit, tell
from fleetaudit.cli.model_options import MODEL_FLAGS, Flags, with_flags
from fleetaudit.domain.terms import Subject
from fleetaudit.errors import UsageError

if TYPE_CHECKING:
    from fleetaudit.app.delivery import Delivered
    from fleetaudit.app.request import RunRequest
    from fleetaudit.app.summary import Summary

commands = typer.Typer()
VOTING_FLAGS = ("policy", "fail_on")


@commands.command()
@with_flags({name: flag for name, flag in MODEL_FLAGS.items() if name not in VOTING_FLAGS})
def fix(
    context: typer.Context,
    flags: Flags,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="The bugs to fix.")
    ] = None,
    top: Annotated[int | None, typer.Option(metavar="N", min=1, help="The N worst bugs.")] = None,
    branch: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Make this new branch, with a commit for each defect."),
    ] = None,
    pr: Annotated[
        bool, typer.Option("--pr", help="Open a draft pull request for each, through gh or glab.")
    ] = False,
    project: Project = ".",
    as_json: AsJson = False,
) -> None:
    """Write a patch for each bug, with its test, and try to break it. Your files stay as they are.

    The status is 0 if each has a proven patch, 1 if one has not or was left out of the branch or
    the pull requests, and 3 if one was not finished.
    """
    from fleetaudit.app.delivery import Delivery
    from fleetaudit.app.fixing import exit_status
    from fleetaudit.app.request import RunRequest
    from fleetaudit.launch.audit import carry_out
    from fleetaudit.reports import json_report
    from fleetaudit.reports.delivery import print_next
    from fleetaudit.reports.fixing import print_outcome

    typed = tuple(id for word in ids or () for id in word.replace(",", " ").split())
    if context.obj is not Subject.CODE:
        raise UsageError("Only bugs in code get patches. Leave out --docs.")
    if bool(typed) == bool(top):
        raise UsageError("Say which bugs to fix: give either their ids, or --top N for the worst.")
    request = RunRequest.of(project, flags | {"fix": top}, "fix", findings=typed)
    Delivery(request.workspace, request.url).check(branch, pr, named=bool(typed))
    summary = carry_out(request)
    if not as_json:
        print_outcome(summary)
    told: dict[str, list[Delivered]] = {}
    try:
        for kind, delivered in _deliver(request, summary, branch, pr, quiet=as_json):
            told.setdefault(kind, []).append(delivered)
    finally:  # a script must learn of the drafts that were opened before an error
        if as_json:
            lists = {kind: [each._asdict() for each in rows] for kind, rows in told.items()}
            emit(json_report.json_text(json_report.as_json(summary) | lists))
    if not as_json:
        print_next(summary, branch, told)
    left_out = any(not each.where for rows in told.values() for each in rows)
    raise typer.Exit(max(exit_status(summary), int(left_out)))


def _deliver(
    request: "RunRequest", summary: "Summary", branch: str | None, pr: bool, *, quiet: bool
) -> Iterator[tuple[str, "Delivered"]]:
    from fleetaudit.app.delivery import Delivery
    from fleetaudit.app.fixing import defects_asked_for
    from fleetaudit.app.run_record import INTERRUPTED
    from fleetaudit.domain.patches import PatchState
    from fleetaudit.reports.delivery import describe, print_delivered
    from fleetaudit.reports.screen import Screen

    leads = [each.members[0] for each in defects_asked_for(summary) if each.state]
    if not (leads and (branch or pr)) or summary.reason == INTERRUPTED:
        return
    delivery = Delivery(request.workspace, request.url, summary.findings)

    def shown(
        kind: str, heading: str, rows: Iterable["Delivered"]
    ) -> Iterator[tuple[str, "Delivered"]]:
        if not quiet:
            Screen().heading(heading)
        for each in rows:
            if not quiet:
                print_delivered(each)
            yield kind, each

    if branch:
        if any(each.patch and each.patch.state is PatchState.PROVEN for each in leads):
            tell("Proving the commits together.")
        commits = delivery.to_branch(branch, leads)
        is_made = any(each.where for each in commits)
        yield from shown(
            "commits", f"Branch {branch}" if is_made else "No branch was made", commits
        )
    if pr:
        drafts = delivery.to_drafts(leads, describe, named=bool(request.findings))
        yield from shown("pull_requests", "Draft pull requests", drafts)
