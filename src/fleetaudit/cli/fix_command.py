"""`fix`: write and prove patches."""

from typing import Annotated

import typer

from fleetaudit.cli.ledger_options import AsJson, Project, emit
from fleetaudit.cli.model_options import MODEL_FLAGS, Flags, with_flags
from fleetaudit.domain.terms import Subject
from fleetaudit.errors import UsageError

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
    project: Project = ".",
    as_json: AsJson = False,
) -> None:
    """Write a patch for each bug, with its test, and try to break it. Your files stay as they are.

    The status is 0 if each has a proven patch, 1 if one has not, and 3 if one was not finished.
    """
    from fleetaudit.app.fixing import exit_status
    from fleetaudit.app.request import RunRequest
    from fleetaudit.launch.audit import carry_out
    from fleetaudit.reports import json_report
    from fleetaudit.reports.fixing import print_outcome

    typed = tuple(id for word in ids or () for id in word.replace(",", " ").split())
    if context.obj is not Subject.CODE:
        raise UsageError("Only bugs in code get patches. Leave out --docs.")
    if bool(typed) == bool(top):
        raise UsageError("Say which bugs to fix: give either their ids, or --top N for the worst.")
    summary = carry_out(RunRequest.of(project, flags | {"fix": top}, "fix", findings=typed))
    if as_json:
        emit(json_report.json_text(json_report.as_json(summary)))
    else:
        print_outcome(summary)
    raise typer.Exit(exit_status(summary))
