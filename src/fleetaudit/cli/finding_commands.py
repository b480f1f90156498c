"""Commands that show findings."""

from typing import Annotated

import typer

from fleetaudit.cli.filter_options import OnlyNew, OwnedBy, Paths, Severities
from fleetaudit.cli.ledger_options import (
    AsJson,
    FindingId,
    Project,
    emit,
    find_workspace,
    tell,
    term,
)
from fleetaudit.domain.terms import Status
from fleetaudit.errors import UsageError

commands = typer.Typer()


@commands.command()
def findings(
    context: typer.Context,
    status: Annotated[
        list[str] | None,
        typer.Option(
            metavar="STATUS",
            help=f"Only these, repeated or with commas: {', '.join(Status)}.",
            autocompletion=lambda: list(Status),
        ),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every status, and each member of a family.")
    ] = False,
    severity: Severities = None,
    path: Paths = None,
    owner: OwnedBy = None,
    new: OnlyNew = False,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first N.")] = None,
    json: AsJson = False,
    project: Project = ".",
) -> None:
    """List the open, disputed and unverified findings, worst first."""
    from fleetaudit.app.filters import Filter
    from fleetaudit.app.findings import findings_here
    from fleetaudit.reports import json_report, listing
    from fleetaudit.snapshot.owners import Owners

    named = [term(Status, word, "--status") for each in status or () for word in each.split(",")]
    statuses = named or (list(Status) if everything else listing.PRESSING)
    wanted = Filter.typed(severity, path, owner, new)
    workspace = find_workspace(context, project)
    here, owners = findings_here(workspace), Owners.read(workspace.checkout)
    ranked = here.book.ranked()
    chosen = wanted.select(ranked, workspace.checkout)
    if json:
        listed = [each for each in chosen if each.status in statuses]
        rows = [json_report.finding_as_json(each, owners) for each in listed[:limit]]
        emit(json_report.json_text({"findings": rows, "total": len(listed)}))
    else:
        listing.print_listing(chosen, statuses, owners, fold=not everything, limit=limit)
        listing.print_left_out(ranked, chosen, statuses)
    for remark in [*(here.shared.remarks() if here.shared else ()), *owners.remarks]:
        tell(remark)
    if caveat := listing.caveat(workspace, here):
        tell(caveat)


@commands.command()
def show(
    context: typer.Context, id: FindingId, json: AsJson = False, project: Project = "."
) -> None:
    """Show a finding with its code, votes, reproduction and history."""
    from fleetaudit.app.findings import findings_here
    from fleetaudit.reports.detail import cases_of, print_case
    from fleetaudit.reports.json_report import finding_as_json, json_text
    from fleetaudit.snapshot.owners import Owners

    workspace = find_workspace(context, project)
    here = findings_here(workspace)
    finding = here.book.lookup(id)
    if json:
        emit(json_text(finding_as_json(finding, Owners.read(workspace.checkout))))
    else:
        print_case(*cases_of(workspace, here, [finding]))


@commands.command()
def brief(
    context: typer.Context,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The N worst open bugs, a family once.")
    ] = None,
    project: Project = ".",
) -> None:
    """Write a hand-off for the person or coding agent who will fix a bug."""
    if bool(ids) == bool(top):
        raise UsageError("Give a finding's id or --top N, but not both.")
    from fleetaudit.app.findings import findings_here
    from fleetaudit.app.inputs import team_runtimes
    from fleetaudit.config.settings import load_settings
    from fleetaudit.domain.findings import by_family
    from fleetaudit.reports.brief import hand_off
    from fleetaudit.reports.detail import cases_of
    from fleetaudit.reports.listing import caveat

    workspace = find_workspace(context, project)
    here = findings_here(workspace)
    book = here.book
    families = by_family(finding for finding in book.ranked() if finding.status.is_open)
    chosen = [book.lookup(id) for id in ids] if ids else [lead for lead, *_ in families[:top]]
    if not chosen:
        tell(f"No bug is open. {caveat(workspace, here) or ''}".strip())
    runtimes = team_runtimes(load_settings(workspace.home))
    emit("\n".join(hand_off(case, runtimes) for case in cases_of(workspace, here, chosen)))


@commands.command()
def reproduce(context: typer.Context, id: FindingId, project: Project = ".") -> None:
    """Run a finding's reproduction in the sandbox, on the code as it is now.

    The exit status is 1 if the bug shows, 0 if the program passes, and 3 if it proves nothing.
    """
    from fleetaudit.app.findings import findings_here
    from fleetaudit.app.reproduce import rerun
    from fleetaudit.domain.reproduction import ReproState
    from fleetaudit.reports.detail import print_outcome
    from fleetaudit.reports.screen import Screen

    workspace = find_workspace(context, project)
    result = rerun(workspace, findings_here(workspace).book.lookup(id))
    print_outcome(Screen(), result)
    raise typer.Exit({ReproState.passes: 0, ReproState.reproduced: 1}.get(result.state, 3))
