"""The commands that put audits on a schedule, and tell of them in the morning."""

import json
from datetime import datetime
from typing import Annotated

import typer

from fleetaudit.cli.ledger_options import AsJson, emit
from fleetaudit.cli.model_options import FIX_FLAGS, MODEL_FLAGS, SCOPE_FLAGS, Flags, with_flags

commands = typer.Typer()

Targets = Annotated[
    list[str] | None,
    typer.Argument(metavar="[PATH|URL]...", help="Folders or git URLs.  [default: .]"),
]
At = Annotated[
    datetime | None,
    typer.Option(
        formats=["%H:%M"], metavar="HH:MM", help="When the nightly audit starts.  [default: 02:00]"
    ),
]
Move = Annotated[
    bool,
    typer.Option("--move", help="Take over projects that another pool or `serve` has set up."),
]


@commands.command()
@with_flags(MODEL_FLAGS, SCOPE_FLAGS, FIX_FLAGS)
def serve(
    flags: Flags,
    targets: Targets = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The UI's port on 127.0.0.1; 0 takes a free one.")
    ] = 4200,
    at: At = None,
    move: Move = False,
) -> None:
    """Audit every night, with Prefect's UI to start, watch and settle audits.

    Uses the server that PREFECT_API_URL names, or else starts one with a generated password.
    """
    from fleetaudit.launch import serve as serving

    serving.serve(targets or ["."], flags, port, at.time() if at else None, move)


@commands.command()
def deploy(
    targets: Annotated[
        list[str], typer.Argument(metavar="PATH|URL...", help="Folders or git URLs.")
    ],
    pool: Annotated[str, typer.Option(metavar="NAME", help="The work pool.")] = "fleetaudit",
    at: At = None,
    only: Annotated[
        bool, typer.Option("--only", help="Pause the pool's other projects, whoever deployed them.")
    ] = False,
    move: Move = False,
) -> None:
    """Have the workers of your own Prefect server audit these projects every night.

    Projects that were deployed before, and are not named now, stay as they are.
    """
    from fleetaudit.launch import serve as serving

    serving.deploy(targets, pool, at.time() if at else None, only, move)


@commands.command()
def digest(
    since: Annotated[
        str, typer.Option(metavar="DURATION", help="How far to look back, such as 12h or 7d.")
    ] = "24h",
    as_json: AsJson = False,
) -> None:
    """Show every project's news: what is new, fixed, reopened and patched, and what did not run."""
    from fleetaudit.app.digest import digest_of, start_of
    from fleetaudit.config.home import Home
    from fleetaudit.reports import digest as rendered

    found = digest_of(Home.find(), start_of(since))
    if as_json:
        emit(json.dumps(rendered.as_json(found), indent=2, ensure_ascii=False) + "\n")
    else:
        rendered.print_digest(found)


@commands.command()
def deployments() -> None:
    """Print the prefect.yaml from which `prefect deploy --all` deploys to a work pool."""
    from fleetaudit.launch.serve import deployments_file

    print(deployments_file(), end="")
