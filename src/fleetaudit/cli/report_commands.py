"""Commands that report on the whole project."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fleetaudit.cli.ledger_options import Output, Project, emit, find_workspace
from fleetaudit.domain.terms import Term

if TYPE_CHECKING:
    from fleetaudit.app.summary import Summary
    from fleetaudit.snapshot.project import Checkout

commands = typer.Typer()


class Format(Term):
    HTML = "html"
    SARIF = "sarif"
    MARKDOWN = "markdown"
    JSON = "json"
    GITLAB = "gitlab"
    REVIEWDOG = "reviewdog"


@commands.command()
def report(
    context: typer.Context,
    format: Annotated[
        Format | None,
        typer.Option(case_sensitive=False, help="By default, the file's suffix or markdown."),
    ] = None,
    new_only: Annotated[
        bool,
        typer.Option("--new-only", help="After run --since: say nothing of the older findings."),
    ] = False,
    output: Output = None,
    project: Project = ".",
) -> None:
    """Write the report of the latest run."""
    from fleetaudit.app.change import without_backlog
    from fleetaudit.app.summary import load_summary

    workspace = find_workspace(context, project)
    summary = load_summary(workspace)
    summary = without_backlog(summary) if new_only else summary
    emit(_rendered(summary, format or _format_of(output), workspace.checkout), output)


def _format_of(output: Path | None) -> Format:
    suffixes = [suffix.lower() for suffix in output.suffixes] if output else []
    return next((each for each in Format if f".{each}" in suffixes), Format.MARKDOWN)


def _rendered(summary: "Summary", format: Format, checkout: "Checkout") -> str:
    from fleetaudit.reports.json_report import as_json, json_text

    match format:
        case Format.HTML:
            from fleetaudit.reports.html import as_html

            return as_html(summary)
        case Format.SARIF:
            from fleetaudit.reports.sarif import as_sarif

            return json_text(as_sarif(summary, checkout.subfolder))
        case Format.GITLAB:
            from fleetaudit.reports.code_quality import as_code_quality

            return json_text(as_code_quality(summary, checkout.subfolder))
        case Format.REVIEWDOG:
            from fleetaudit.reports.line_comments import as_reviewdog

            return json_text(as_reviewdog(summary, checkout))
        case Format.MARKDOWN:
            from fleetaudit.reports.markdown import as_markdown

            return as_markdown(summary)
        case Format.JSON:
            return json_text(as_json(summary))


@commands.command()
def export(context: typer.Context, output: Output = None, project: Project = ".") -> None:
    """Write the findings, votes and decisions, for `import` on another machine."""
    from fleetaudit.interchange.export_file import exported
    from fleetaudit.reports.json_report import json_text

    emit(json_text(exported(find_workspace(context, project))), output)


@commands.command()
def lenses(
    context: typer.Context,
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Print it as YAML.")] = None,
    project: Project = ".",
) -> None:
    """List the lenses with what each has yielded, or print one."""
    from fleetaudit.app.inputs import team_catalog
    from fleetaudit.config.settings import load_settings
    from fleetaudit.reports.yields import known_lenses, lens_as_yaml, print_lenses

    workspace = find_workspace(context, project)
    known = known_lenses(team_catalog(load_settings(workspace.home)), workspace.ledger)
    if id is None:
        print_lenses(known, workspace.ledger)
    else:
        emit(lens_as_yaml(known, id))


@commands.command()
def verifiers(context: typer.Context, project: Project = ".") -> None:
    """Show each verifier's record against people's decisions, and its interview."""
    from fleetaudit.reports.yields import print_verifiers

    print_verifiers(find_workspace(context, project))
