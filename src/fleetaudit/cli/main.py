"""The `fleetaudit` command. Commands import what they need when they run, so that help is quick."""

import sys

import typer

from fleetaudit.cli import auditing, ledger_commands, machine_commands
from fleetaudit.domain.text import printable
from fleetaudit.errors import UsageError

app = typer.Typer(
    help="Audit a whole codebase with a fleet of language-model agents.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (auditing, ledger_commands, machine_commands):
    app.add_typer(module.commands)


def main() -> None:
    try:
        app()
    except UsageError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
