"""The commands that read the ledger or let people write to it. None calls a model."""

import typer

from fleetaudit.cli import decision_commands, finding_commands, report_commands

commands = typer.Typer()
for module in (finding_commands, decision_commands, report_commands):
    commands.add_typer(module.commands)
