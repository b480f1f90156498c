"""Commands that hand findings and patches to other programs."""

import signal
import sys
from typing import Annotated

import typer

from fleetaudit.cli.ledger_options import Project, find_workspace, tell
from fleetaudit.cli.model_options import MODEL_FLAGS, Flags, with_flags
from fleetaudit.domain.text import printable
from fleetaudit.process.signals import on_stop

commands = typer.Typer()


@commands.command()
def patch(
    context: typer.Context,
    ids: Annotated[list[str], typer.Argument(metavar="ID...")],
    project: Project = ".",
) -> None:
    """Print the patches of these bugs as one, for `git apply`. Calls no model."""
    from fleetaudit.app.findings import findings_here
    from fleetaudit.app.patch_export import export

    workspace = find_workspace(context, project)
    book = findings_here(workspace).book
    typed = [id for word in ids for id in word.replace(",", " ").split() or [word]]
    exported = export(workspace, [book.lookup(id) for id in typed])
    for notice in exported.notices:
        tell(notice)
    if sys.stdout.isatty():
        print(printable(exported.data.decode(errors="replace").replace("\r\n", "\n")), end="")
    else:
        sys.stdout.buffer.write(exported.data)


@commands.command()
@with_flags(
    {name: flag for name, flag in MODEL_FLAGS.items() if name != "fail_on"}
    | {"budget": ("USD", "The most that all calls to this server may spend.  [default: 5]")}
)
def mcp(
    context: typer.Context,
    flags: Flags,
    project: Annotated[
        str,
        typer.Option(metavar="PATH", envvar="CLAUDE_PROJECT_DIR", help="The audited folder."),
    ] = ".",
    wait: Annotated[
        float,
        typer.Option(min=0, metavar="SECONDS", help="How long a call waits for slow work."),
    ] = 45,
) -> None:
    """Serve the findings to a coding agent, over MCP on standard input and output."""
    from fleetaudit.launch.mcp.server import build

    # An orderly end would wait for the client's next line. Its jobs tidy up after themselves.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with on_stop(signal.SIG_DFL):
        build(project, context.obj, flags, wait).run()
