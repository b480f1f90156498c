"""The commands that put audits on a schedule."""

from datetime import datetime
from typing import Annotated

import typer

from fleetaudit.cli.model_options import MODEL_FLAGS, SCOPE_FLAGS, Flags, with_flags

commands = typer.Typer()


@commands.command()
@with_flags(MODEL_FLAGS, SCOPE_FLAGS)
def serve(
    flags: Flags,
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH|URL]...", help="Folders or git URLs.  [default: .]"),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The UI's port on 127.0.0.1; 0 takes a free one.")
    ] = 4200,
    at: Annotated[
        datetime | None,
        typer.Option(
            formats=["%H:%M"],
            metavar="HH:MM",
            help="When the nightly audit starts.  [default: 02:00]",
        ),
    ] = None,
) -> None:
    """Audit every night, with Prefect's UI to start, watch and settle audits.

    Uses the server that PREFECT_API_URL names, or else starts one with a generated password.
    """
    from fleetaudit.launch import serve as serving

    serving.serve(targets or ["."], flags, port, at.time() if at else None)


@commands.command()
def deployments() -> None:
    """Print the prefect.yaml from which `prefect deploy --all` deploys to a work pool."""
    from fleetaudit.launch.serve import deployments_file

    print(deployments_file(), end="")
