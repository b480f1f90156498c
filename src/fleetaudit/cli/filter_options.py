"""The options that choose findings. `app.filters.Filter.typed` takes them in this order."""

from typing import Annotated

import typer

Severities = Annotated[
    list[str] | None,
    typer.Option("--severity", metavar="S", help="Only HIGH, MED or LOW, repeated or with commas."),
]
Paths = Annotated[
    list[str] | None,
    typer.Option("--path", metavar="GLOB", help="Only in this file, folder or glob. Repeatable."),
]
OwnedBy = Annotated[
    list[str] | None,
    typer.Option("--owner", metavar="WHO", help="Only files of this CODEOWNERS owner, or of none."),
]
OnlyNew = Annotated[
    bool, typer.Option("--new", help="Only bugs confirmed or reopened in the last 24 hours.")
]
