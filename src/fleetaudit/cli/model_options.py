"""The flags of every command that calls models. Their values are checked as settings."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

Flags = dict[str, Any]
Command = Callable[..., None]

MODEL_FLAGS = {
    "finder": ("MODEL", "The model that reads, by its litellm name."),
    "verifier": ("MODEL", "A model that votes. Repeat it to give each question its own."),
    "effort": ("[ROLE=]LEVEL", "How hard models think: low, medium, high, xhigh or max."),
    "tier": ("standard|flex", "flex is slower, at half the price, where a vendor has it."),
    "budget": ("USD", "The most that this run may spend.  [default: 5]"),
    "concurrency": ("N", "Model calls in flight at once.  [default: 10]"),
    "max_time": ("DURATION", "Start no call after this long, such as 20m or 1h30m."),
    "policy": ("escalate|majority", "What happens when verifiers disagree.  [default: escalate]"),
    "language": ("LANGUAGE", "The language that findings are written in, such as ko."),
    "include": ("GLOB", "Audit only files that match. Repeatable."),
    "exclude": ("GLOB", "Do not audit files that match. Repeatable; adds to your settings."),
    "fail_on": ("SEVERITY", "The least severity of an open bug that gives status 1."),
}
SCOPE_FLAGS = {
    "max_rounds": ("N", "Stop after this round."),
    "limit": ("SHARDS", "Read at most this many shards, the most pressing first."),
    "refresh": ("", "Redo readings that were made with older prompts or notes."),
}
FIX_FLAGS = {"fix": ("N", "Then write patches for the N worst open bugs that lack one.")}
REPEATABLE = ("verifier", "effort", "include", "exclude")


def with_flags(*tables: dict[str, tuple[str, str]]) -> Callable[[Command], Command]:
    """Add these options to a command, which gets the given ones as `flags`."""
    options = [_option(name, *rest) for table in tables for name, rest in table.items()]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**values: Any) -> None:
            flags = {option.name: values.pop(option.name) for option in options}
            command(flags={k: v for k, v in flags.items() if v not in (None, [], False)}, **values)

        own = [
            each for each in inspect.signature(command).parameters.values() if each.name != "flags"
        ]
        parameters = [*own, *options]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


def _option(name: str, metavar: str, help: str) -> inspect.Parameter:
    kind = list[str] | None if name in REPEATABLE else str | None if metavar else bool
    option = typer.Option("--" + name.replace("_", "-"), metavar=metavar or None, help=help)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if metavar else False,
        annotation=Annotated[kind, option],
    )
