"""Settings, from the weakest source to the strongest: fleetaudit.toml, FLEETAUDIT_*, flags."""

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from fleetaudit.config.home import Home
from fleetaudit.config.model_settings import EffortChoices, FactsByModel, Tier
from fleetaudit.domain.terms import Policy, Severity
from fleetaudit.errors import UsageError

FILE_NAME = "fleetaudit.toml"
PREFIX = "FLEETAUDIT_"
_CREDENTIALS = re.compile(r"(?<=://)[^/]*:.*(?=@)|(?<=\?)\w+=[^']*")
UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
Shape = TypeVar("Shape", bound=BaseModel)


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.lower().replace(" ", "")
    part = r"(\d+(?:\.\d+)?)(?:([smhd])[a-z]*|$)"
    if "ms" in text or not re.fullmatch(f"(?:{part})+", text):
        raise ValueError("write a duration such as 90s, 20m or 1h30m")
    return sum(float(n) * UNIT_SECONDS[unit or "s"] for n, unit in re.findall(part, text))


def _listed(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


def _address(value: object) -> object:
    if not isinstance(value, str) or not (text := value.strip()):
        return value and str(value).strip()
    if (folder := Path(text).expanduser()).is_absolute():
        return folder.as_uri()
    if _CREDENTIALS.search(text) and not text.startswith("file:"):
        raise ValueError("leave out the credentials, and give them in the store's usual variables")
    if "::" in text or not re.match(r"file:///.|(?!file:)[a-z0-9]+://[^/]", text):
        raise ValueError("write an address such as file:///mnt/audits or s3://bucket/audits")
    return text


Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0)]
Names = Annotated[list[str], BeforeValidator(_listed)]
Variables = Annotated[list[Annotated[str, Field(pattern=r"^\w+=")]], BeforeValidator(_listed)]
Dollars = Annotated[
    float,
    BeforeValidator(lambda value: value.removeprefix("$") if isinstance(value, str) else value),
    Field(gt=0, allow_inf_nan=False),
]


class TreeSettings(BaseModel):
    """All that the audited tree's own, untrusted, fleetaudit.toml may set."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    include: Names = Field([], description="Audit only files that match these globs.")
    exclude: Names = Field([], description="Do not audit files that match these globs.")
    notes: str = Field("", max_length=8000, description="What every agent should know.")
    lenses: Names = Field([], description="Files or folders with more lenses.")
    language: str = Field(
        "", pattern=r"^[\w ()-]{0,30}$", description="The language that findings are written in."
    )


class Settings(TreeSettings):
    finder: str | None = Field(None, description="The model that reads, by its litellm name.")
    verifier: Names = Field([], description="The models that vote, one for each question in turn.")
    fallback: str | None = Field(None, description="The model that reads what another declines.")
    effort: EffortChoices = Field([], description="How hard models think: LEVEL, or ROLE=LEVEL.")
    tier: Tier = Field(Tier.STANDARD, description="flex is slower, at half the price.")
    models: FactsByModel = Field({}, description="Prices and abilities of unlisted models.")
    budget: Dollars = Field(5.0, description="The most that one run may spend, in US dollars.")
    monthly_budget: Dollars | None = Field(
        None, description="The most that one project's runs may spend in a calendar month."
    )
    ledger: Annotated[str, BeforeValidator(_address)] = Field(
        "", description="Where the team's shared ledger is, such as s3://bucket/audits."
    )
    shared_decisions: bool = Field(True, description="Apply the tree's .fleetaudit/decisions.")
    token_limit: int | None = Field(
        None, gt=0, description="The most tokens in one run for models with no known price."
    )
    concurrency: int = Field(10, ge=1, le=500, description="Model calls in flight at once.")
    max_rounds: int | None = Field(None, ge=1, description="Stop after this round.")
    max_time: Duration | None = Field(None, description="Start no call after this many seconds.")
    limit: int | None = Field(None, ge=1, description="Read at most this many shards.")
    fix: int | None = Field(None, ge=0, description="Write patches for this many bugs in each run.")
    policy: Policy = Field(Policy.ESCALATE, description="What happens when verifiers disagree.")
    fail_on: Severity = Field(Severity.LOW, description="The least severity that gives status 1.")
    refresh: bool = Field(False, description="Redo readings made with older prompts or notes.")
    interview: bool = Field(True, description="Test each verifier before its votes count.")
    timeout: Duration = Field(600, description="Seconds to wait for one model call.")
    max_output_tokens: int = Field(16_000, ge=256, description="The longest answer to one call.")
    shard_tokens: int = Field(16_000, ge=500, description="How much source one finder reads.")
    lenses_per_sitting: int = Field(
        4, ge=1, le=12, description="How many lenses a finder is given in one conversation."
    )
    skip_lenses: Names = Field([], description="Lenses that are not used.")
    runtimes: Names = Field([], description="Files or folders with more runtimes and test runners.")
    setup: str = Field("", description="A command that installs the project's dependencies.")
    services: Names = Field([], description="`postgres`, or commands that start what tests need.")
    test_env: Variables = Field([], description="Variables for tests, each as NAME=value.")


def load_settings(home: Home, **flags: object) -> Settings:
    """Flags that are None were not given. Paths come back absolute."""
    file = home.config / FILE_NAME
    stored = read_toml(file, str(file)) if file.is_file() else {}
    layers: list[tuple[Mapping[str, Any], Callable[[str], str], Path]] = [
        (stored, lambda key: f"{file}: {key}", home.config),
        (_from_environment(), lambda key: PREFIX + key.upper(), Path.cwd()),
        (flags, lambda key: "--" + key.replace("_", "-"), Path.cwd()),
    ]
    merged: dict[str, Any] = {}
    for values, name_of, base in layers:
        given = {key: value for key, value in values.items() if value is not None}
        layer = validated(Settings, given, name_of).model_dump(exclude_unset=True)
        for key in layer.keys() & {"lenses", "runtimes"}:
            layer[key] = [str(base / Path(path).expanduser()) for path in layer[key]]
        if "exclude" in layer:  # no source may drop what another keeps from the models
            earlier = [glob for glob in merged.get("exclude", ()) if glob not in layer["exclude"]]
            layer["exclude"] = earlier + layer["exclude"]
        merged |= layer
    return Settings(**merged)


def names_a_ledger(home: Home) -> bool:
    """A command that needs no other setting must not fail on one."""
    file = home.config / FILE_NAME
    in_file = file.is_file() and b"ledger" in file.read_bytes()
    return in_file or "ledger" in _from_environment()


def read_toml(path: Path, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UsageError(f"{name} is not UTF-8. Save it as UTF-8, as TOML requires.") from error
    except (tomllib.TOMLDecodeError, OSError) as error:
        raise UsageError(f"{name}: {error}") from error


def validated(
    shape: type[Shape], values: Mapping[str, Any], name_of: Callable[[str], str]
) -> Shape:
    try:
        return shape.model_validate({key.replace("-", "_"): v for key, v in values.items()})
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        if key == "models" and problem["loc"][1:]:
            reason = f"{': '.join(map(str, problem['loc'][1:]))}: {problem['msg']}"
        elif problem["type"] != "extra_forbidden":
            got = _CREDENTIALS.sub("…", repr(problem["input"]))
            reason = f"{problem['msg'].removeprefix('Value error, ')} (got {got})"
        elif close := difflib.get_close_matches(key, shape.model_fields, 1, 0.75):
            reason = f"no such setting. Did you mean {close[0]}?"
        else:
            reason = f"not a setting here. These are: {', '.join(shape.model_fields)}."
        raise UsageError(f"{name_of(key)}: {reason}") from error


def _from_environment() -> dict[str, str]:
    named = {
        name.removeprefix(PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(PREFIX) and value
    }
    # Near misses are kept so that they are refused; unrelated variables are not ours to judge.
    return {
        key: value
        for key, value in named.items()
        if difflib.get_close_matches(key, Settings.model_fields, 1, 0.8)
    }
