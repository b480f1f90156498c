"""The `fleetaudit` command. Commands import what they need when they run, so that help is quick."""

import sys
import traceback
from typing import Annotated

import typer

from fleetaudit.cli import (
    auditing,
    claims_commands,
    decision_commands,
    delivery_commands,
    finding_commands,
    fix_command,
    machine_commands,
    report_commands,
    serving,
)
from fleetaudit.domain.terms import Subject
from fleetaudit.domain.text import printable
from fleetaudit.errors import UsageError
from fleetaudit.process.memory import collect_seldom
from fleetaudit.process.signals import on_stop

collect_seldom()  # here, since each run that `serve` starts imports this module, and no more

app = typer.Typer(
    help="Audit a whole codebase with a fleet of language-model agents.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (
    auditing,
    claims_commands,
    finding_commands,
    decision_commands,
    fix_command,
    delivery_commands,
    report_commands,
    machine_commands,
    serving,
):
    app.add_typer(module.commands)


@app.callback()
def choose_subject(
    context: typer.Context,
    docs: Annotated[
        bool, typer.Option("--docs", help="Work on the audit of documents, as in: --docs show ID.")
    ] = False,
) -> None:
    context.obj = Subject.DOCS if docs else Subject.CODE


def main() -> None:
    try:
        with on_stop():
            app()
    except UsageError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(error.exit_status)
    except Exception:  # Python's own status, 1, would say that a bug is open
        traceback.print_exc()
        sys.exit(3)
