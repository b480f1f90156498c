"""Commands by which people write to the ledger."""

import sys
from collections import Counter
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fleetaudit.cli.filter_options import OnlyNew, OwnedBy, Paths, Severities
from fleetaudit.cli.ledger_options import (
    AsJson,
    By,
    Note,
    Project,
    emit,
    find_workspace,
    tell,
    term,
)
from fleetaudit.domain.terms import Action, Dismissal, Status
from fleetaudit.domain.text import count, one_line
from fleetaudit.errors import UsageError

if TYPE_CHECKING:
    from fleetaudit.app.filters import Filter
    from fleetaudit.ledger.workspace import Workspace

commands = typer.Typer()


@commands.command()
def decide(
    context: typer.Context,
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[ID...] confirm|dismiss",
            help="The findings, unless filters choose them, then your decision.",
        ),
    ],
    why: Annotated[
        str | None,
        typer.Option(
            metavar="|".join(Dismissal),
            help="Needed to dismiss.",
            autocompletion=lambda: list(Dismissal),
        ),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="The dismissal's last day, as YYYY-MM-DD.")
    ] = None,
    share: Annotated[
        bool, typer.Option("--share", help="Write it to .fleetaudit/decisions/, to be committed.")
    ] = False,
    by: By = None,
    note: Note = "",
    status: Annotated[
        list[str] | None,
        typer.Option(metavar="STATUS", help="Only these. By default, those that `findings` lists."),
    ] = None,
    severity: Severities = None,
    path: Paths = None,
    owner: OwnedBy = None,
    new: OnlyNew = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Decide what the filters choose, without asking.")
    ] = False,
    project: Project = ".",
) -> None:
    """Confirm or dismiss findings, by id or by filter. Your word outranks the votes."""
    from fleetaudit.app import decisions
    from fleetaudit.app.filters import Filter

    action = term(Action, words[-1], "The word after the ids")
    dismissal = None if why is None else term(Dismissal, why, "--why")
    ids = [id for word in words[:-1] for id in word.replace(",", " ").split()]
    statuses = [term(Status, word, "--status") for each in status or () for word in each.split(",")]
    wanted, last_day = Filter.typed(severity, path, owner, new), _date(until)
    workspace = find_workspace(context, project)
    if wanted or statuses:
        if ids:
            raise UsageError("Give ids or filters, not both. Nothing was decided.")
        decisions.require_sound(workspace, action, dismissal, last_day, share=share)
        ids = _previewed(workspace, wanted, statuses, action, yes=yes)
    for finding in decisions.decide(
        workspace, ids, action, dismissal, by, note, last_day, share=share
    ):
        typer.echo(f"{finding.id}  {finding.status}  {one_line(finding.claim.title, 200)}")
    if share:
        _tell_of_files(workspace)


def _date(typed: str | None) -> date | None:
    try:
        return None if typed is None else date.fromisoformat(typed.strip())
    except ValueError:
        raise UsageError(f"--until must be a date written YYYY-MM-DD, not {typed!r}.") from None


def _previewed(
    workspace: "Workspace", wanted: "Filter", statuses: list[Status], action: Action, *, yes: bool
) -> list[str]:
    from fleetaudit.app.decisions import chosen_by
    from fleetaudit.reports.listing import PRESSING

    if not (chosen := chosen_by(workspace, wanted, statuses or PRESSING)):
        raise UsageError("No finding meets the filters. Try them with `fleetaudit findings`.")
    if not yes:
        for each in chosen:
            about = one_line(f"{each.where}  {each.claim.title}", 300)
            typer.echo(f"{each.id}  {each.claim.severity:4}  {each.status}  {about}")
        what = f"{action} {count(len(chosen), 'finding')}"
        if not (sys.stdin.isatty() and typer.confirm(f"{what.capitalize()}?", err=True)):
            raise UsageError(f"Nothing was decided. To {what}, repeat the command with --yes.")
    return [each.id for each in chosen]


def _tell_of_files(workspace: "Workspace") -> None:
    from fleetaudit.app.findings import findings_here
    from fleetaudit.snapshot import git
    from fleetaudit.tracking.decision_files import folder_for

    folder, shared = folder_for(workspace.subject), findings_here(workspace).shared
    tell(f"Written to {folder}. Commit that folder to share it.")
    if git.ask(workspace.checkout.root, "check-ignore", "--", f"{folder}/F-0.toml"):
        tell(f"Git ignores {folder}. Take it out of .gitignore, or nobody else will see it.")
    for remark in shared.remarks() if shared else ():
        tell(remark)


@commands.command("decisions")
def list_decisions(context: typer.Context, json: AsJson = False, project: Project = ".") -> None:
    """List the files in .fleetaudit/decisions, and whether each applies."""
    from fleetaudit.app.findings import findings_here, shared_decisions
    from fleetaudit.reports.json_report import json_text

    workspace = find_workspace(context, project)
    audited = findings_here(workspace).shared if workspace.ledger.exists() else None
    shared = audited or shared_decisions(workspace, None)
    verdicts = shared.verdicts()
    if json:
        emit(json_text({"decisions": list(map(vars, verdicts))}))
    elif not verdicts:
        typer.echo(f"{shared.folder} has no decisions. `decide --share` writes them.")
    for each in [] if json else verdicts:
        typer.echo(f"{each.state:10}  {one_line(each.path)}  {one_line(each.reason, 400)}".rstrip())
    if verdicts and not audited:
        tell("This project has not been audited here yet, so no file can have its finding.")
    if faults := sum(each.state == "unreadable" for each in verdicts):
        raise UsageError(f"{count(faults, 'file')} cannot be applied. Mend or delete each.")


@commands.command()
def waive(
    context: typer.Context,
    key: Annotated[str, typer.Argument(metavar="KEY", help="As the run's summary prints it.")],
    by: By = None,
    note: Note = "",
    project: Project = ".",
) -> None:
    """Let the audit go on without work that has failed in three runs."""
    from fleetaudit.app import decisions

    problem = decisions.waive(find_workspace(context, project), key, by, note)
    typer.echo(f"Waived {one_line(problem.work)}. The next run will not wait for it.")


@commands.command()
def signoff(
    context: typer.Context,
    by: By = None,
    note: Note = "",
    not_dry: Annotated[
        bool, typer.Option("--not-dry", help="Sign although the audit is not dry.")
    ] = False,
    project: Project = ".",
) -> None:
    """Record that you accept the latest run, with what it leaves open."""
    from fleetaudit.app import decisions
    from fleetaudit.app.summary import load_summary
    from fleetaudit.reports.terminal import print_signoff

    workspace = find_workspace(context, project)
    summary = load_summary(workspace)
    print_signoff(summary, decisions.sign_off(workspace, summary, by, note, not_dry=not_dry))


@commands.command("import")
def import_(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `export` wrote.")],
    project: Project = ".",
) -> None:
    """Add another machine's findings, votes and decisions. The later decision wins."""
    from fleetaudit.app.decisions import apply_decisions
    from fleetaudit.interchange.export_file import import_file

    workspace = find_workspace(context, project)
    apply_decisions(workspace, entries := import_file(workspace, file.expanduser()))
    kinds = Counter(type(entry.event).__name__ for entry in entries)
    nouns = {"Found": "finding", "Voted": "vote", "StatusSet": "status change"}
    added = [count(kinds[kind], noun) for kind, noun in nouns.items()]
    typer.echo(f"Added {', '.join(added)} and {count(kinds['Decided'], 'decision')}.")
