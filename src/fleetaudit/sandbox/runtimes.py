"""Loads the runtimes of stand-alone programs, and the test runners, from YAML."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from fleetaudit.errors import UsageError
from fleetaudit.sandbox.runners import Runner

_FileName = Annotated[str, StringConstraints(pattern=r"^\.?[\w-][\w.-]*$")]


class Runtime(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    id: Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9-]*$")]
    suffixes: tuple[Annotated[str, StringConstraints(pattern=r"^\.\w+$")], ...]
    instructions: str  # tells the model how to write the program
    executable: str = Field(min_length=1)  # a name on the PATH, or an absolute path
    arguments: tuple[str, ...]  # {files} and {harness} stand for folders
    check: tuple[str, ...] = ()  # arguments that fail, saying why, where the runtime cannot work
    program_file: _FileName = "reproduction"
    files: dict[_FileName, str] = {}  # written into {files}, beside the program
    dependencies: tuple[_FileName, ...] = ()  # folders of installed packages in the project
    manifest: _FileName | None = None  # marks other folders whose dependencies are needed too
    mounts: tuple[Annotated[str, StringConstraints(pattern="^/")], ...] = ()
    environment: dict[str, str] = {}
    regression_test: str = "{program}"


Definition = Runtime | Runner


def load_runtimes(team_files: Mapping[str, bytes] = {}) -> list[Definition]:
    """The team's entries, keyed by the name to show in errors, and then the built-in ones.

    The first with a file's suffix is used. A file with a built-in id changes only its own fields.
    """
    built_in = _built_in()
    team: dict[str, Definition] = {}
    for name, content in sorted(team_files.items()):
        for runtime in _load(name, content, built_in):
            if team.setdefault(runtime.id, runtime) is not runtime:
                raise UsageError(f"{name}: id: {runtime.id} is defined twice. Rename one.")
    return [*team.values(), *(runtime for runtime in built_in.values() if runtime.id not in team)]


@cache
def _built_in() -> Mapping[str, Definition]:
    paths = sorted(Path(__file__).with_name("builtin").glob("*.yaml"))
    return {each.id: each for path in paths for each in _load(path.name, path.read_bytes(), {})}


def _load(name: str, content: bytes, built_in: Mapping[str, Definition]) -> list[Definition]:
    try:
        document = yaml.load(content, yaml.CSafeLoader)
    except (yaml.YAMLError, ValueError) as error:
        raise UsageError(f"{name}: not valid YAML: {error}") from None
    runtimes: list[Definition] = []
    for fields in document if isinstance(document, list) else [document]:
        if not isinstance(fields, dict):
            raise UsageError(f"{name}: expected a runtime's fields. See docs/reproductions.md.")
        base = built_in.get(str(fields.get("id")))
        if "arguments" in fields and isinstance(base, Runner):  # a runtime that shares its name
            base = None
        fields = (base.model_dump() if base else {}) | fields
        shape = Runner if "report" in fields else Runtime
        try:
            runtimes.append(shape.model_validate(fields))
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, p['loc']))}: {p['msg']}." for p in error.errors())
            raise UsageError(
                f"{name}: {' '.join(problems)} The fields are: {', '.join(shape.model_fields)}."
            ) from None
    return runtimes
