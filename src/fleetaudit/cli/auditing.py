"""The commands that take a snapshot and call models, and `plan`, which says what they would do."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

from fleetaudit.cli.ledger_options import AsJson, Project, emit
from fleetaudit.cli.model_options import FIX_FLAGS, MODEL_FLAGS, SCOPE_FLAGS, Flags, with_flags
from fleetaudit.errors import UsageError

if TYPE_CHECKING:
    from fleetaudit.app.request import RunRequest
    from fleetaudit.app.summary import Summary
    from fleetaudit.domain.findings import Finding

commands = typer.Typer()

Target = Annotated[str, typer.Argument(metavar="PATH|URL", help="A folder or a git URL.")]
Since = Annotated[
    str | None,
    typer.Option(
        metavar="REF", help="Audit only what changed since this commit, with its callers."
    ),
]
Around = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE[:LINE]...", help="Read only the shards that hold these places."),
]


class TakesPlaces(TyperCommand):
    """--around takes every word up to the next option, folder or URL."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words: list[str] = []
        for word in args:
            is_place = not (word.startswith("-") or "://" in word or Path(word).is_dir())
            if is_place and words[-2:-1] == ["--around"]:
                words.append("--around")
            words.append(word)
        return super().parse_args(ctx, words)


@commands.command(cls=TakesPlaces)
@with_flags(MODEL_FLAGS, SCOPE_FLAGS, FIX_FLAGS)
def run(
    context: typer.Context,
    flags: Flags,
    target: Target = ".",
    since: Since = None,
    around: Around = None,
    new_only: Annotated[
        bool,
        typer.Option("--new-only", help="Give status 1 only for bugs that --since brought in."),
    ] = False,
    pause_for_fixes: Annotated[
        bool,
        typer.Option(
            "--pause-for-fixes",
            help="Pause after each round that confirms bugs; check the fixes on resuming.",
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Audit a codebase until it is dry, or a cap is reached.

    The status is 0 if no bug is open, 1 if one is, 2 for wrong usage or set-up, and 3 if the audit
    is incomplete.
    """
    from fleetaudit.app.request import RunRequest
    from fleetaudit.launch.audit import carry_out

    if new_only and not since:
        raise UsageError("--new-only needs --since REF, to know which bugs are new.")
    request = RunRequest.of(target, flags, since=since, subject=context.obj)
    request = replace(request, around=tuple(around or ()), new_only=new_only)
    conclude(request, carry_out(request, pause_for_fixes=pause_for_fixes), as_json, new_only)


@commands.command(cls=TakesPlaces)
@with_flags(MODEL_FLAGS, SCOPE_FLAGS)
def plan(
    context: typer.Context,
    flags: Flags,
    target: Target = ".",
    since: Since = None,
    around: Around = None,
    as_json: AsJson = False,
) -> None:
    """Say what a run would read, send and cost. Calls no model."""
    from fleetaudit.app.plan import plan as forecast
    from fleetaudit.app.request import RunRequest
    from fleetaudit.app.run import open_run
    from fleetaudit.reports import forecast as report
    from fleetaudit.reports.json_report import json_text

    request = RunRequest.of(target, flags, "plan", since, context.obj)
    with open_run(replace(request, around=tuple(around or ()))) as opened:
        if as_json:
            emit(json_text(report.as_json(opened, forecast(opened))))
        else:
            report.print_forecast(opened, forecast(opened))


@commands.command()
@with_flags(MODEL_FLAGS)
def verify(
    context: typer.Context,
    flags: Flags,
    what: Annotated[
        str, typer.Argument(metavar="ID|FILE", help="A finding, a SARIF file, or run's JSON.")
    ],
    project: Project = ".",
    as_json: AsJson = False,
) -> None:
    """Put a noted finding, or findings from elsewhere, through votes and reproduction."""
    from fleetaudit.app.request import RunRequest
    from fleetaudit.app.verify import understand
    from fleetaudit.launch.audit import carry_out

    request = RunRequest.of(project, flags, "verify", subject=context.obj)
    verification = understand(request.workspace, what)
    summary = carry_out(request, verification.submit)
    conclude(request, summary, as_json, about=verification.findings())


@commands.command()
@with_flags(MODEL_FLAGS)
def reverify(
    context: typer.Context,
    flags: Flags,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Check only these findings.")
    ] = None,
    project: Project = ".",
    as_json: AsJson = False,
) -> None:
    """Check the fixes of open bugs, and sweep them for regressions.

    Given ids, the status is 1 only if one of those is still open, or a fix has broken something.
    """
    from fleetaudit.app.request import RunRequest
    from fleetaudit.launch.audit import carry_out

    typed = tuple(id for word in ids or () for id in word.replace(",", " ").split())
    request = RunRequest.of(project, flags, "reverify", subject=context.obj, findings=typed)
    summary = carry_out(request)
    conclude(request, summary, as_json, about=summary.asked_about)


@commands.command()
@with_flags({name: MODEL_FLAGS[name] for name in ("budget", "concurrency", "max_time")})
def interview(
    flags: Flags,
    model: Annotated[str, typer.Argument(help="The model, by its litellm name.")],
    project: Project = ".",
) -> None:
    """Test a model as a verifier, on true and subtly false claims. The status is 1 if it fails."""
    import asyncio

    from fleetaudit.app.interview import sit_alone
    from fleetaudit.ledger.workspace import Workspace
    from fleetaudit.llm.calls import Stopped, WorkFailure
    from fleetaudit.reports.live import error_console
    from fleetaudit.stages.interview.exam import rates

    try:
        with error_console():
            result = asyncio.run(sit_alone(Workspace.find(project), model, flags))
    except (Stopped, WorkFailure) as error:
        typer.echo(f"The interview is incomplete: {error}. Run it again to go on.", err=True)
        raise typer.Exit(3) from None
    print(f"{result.model} {'passes' if result.passed else 'fails'}.\n{rates(result)}")
    raise typer.Exit(0 if result.passed else 1)


@commands.command()
def demo() -> None:
    """Audit a sample app from recorded answers, check two fixes and prove a patch. Needs no key."""
    from fleetaudit.launch.demo import show_demo

    raise typer.Exit(show_demo())


def conclude(
    request: "RunRequest",
    summary: "Summary",
    as_json: bool,
    new_only: bool = False,
    about: Sequence["Finding"] = (),
) -> NoReturn:
    """`about` are the findings that the user asked about, if any."""
    from fleetaudit.reports import json_report, terminal

    if as_json:
        emit(json_report.json_text(json_report.as_json(summary)))
    elif about:
        terminal.print_checked(summary, about)
    else:
        terminal.print_summary(summary)
    raise typer.Exit(summary.exit_status(request.settings.fail_on, new_only))
