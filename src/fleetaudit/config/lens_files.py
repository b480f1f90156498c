"""Load lenses and questions from YAML: the built-in ones, a team's, and the audited tree's."""

from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from importlib.resources import files
from pathlib import PurePath
from typing import Any, TypeVar

import yaml
from pydantic import (
    BaseModel,
    ValidationError,
)

from fleetaudit.config.lenses import BUILT_IN, MAX_PATTERNS, Catalog, Lens, Question, Triggers
from fleetaudit.errors import UsageError

MAX_TREE_LENSES = 20
MAX_TREE_LENS_BYTES = 16_000
_ROLE_FIELDS = {
    Lens: {"axis", "scheduled", "occasion", "blank_comments", "skips_reported_code"},
    Question: {"judges_intent", "judges_harm"},
}
_Entry = TypeVar("_Entry", Lens, Question)


def load_catalog(
    team_files: Mapping[str, bytes] = {},
    tree_files: Mapping[str, bytes] = {},
    without: Collection[str] = (),
) -> Catalog:
    """The built-in library with further files, each keyed by the name to show in errors.

    A team's file adds or replaces a lens or, in a folder named `questions`, a question. A file
    from the audited tree is untrusted and may only add a lens. `without` drops lenses by id.
    """
    lenses: dict[str, Lens] = {}
    questions: dict[str, Question] = {}
    claimed: dict[tuple[bool, str], str] = {}
    for built_in, sources in ((True, dict(_built_in_files())), (False, team_files)):
        claimed.clear()
        for name, content in sorted(sources.items()):
            entry: Lens | Question
            if _holds_question(name):
                entry = _load(Question, name, content)
                questions[entry.id] = _keeping_role(questions.get(entry.id), entry)
            else:
                entry = _load(Lens, name, content, origin=BUILT_IN if built_in else name)
                lenses[entry.id] = entry if built_in else _in_place_of(lenses.get(entry.id), entry)
            first = claimed.setdefault((_holds_question(name), entry.id), name)
            if first != name:
                raise UsageError(f"{name}: id: {first} also defines {entry.id}. Rename one.")

    if len(tree_files) > MAX_TREE_LENSES:
        raise UsageError(
            f"The audited tree has {len(tree_files)} lens files and may have {MAX_TREE_LENSES}. "
            "Move the rest to your own lenses."
        )
    for name, content in sorted(tree_files.items()):
        lens = _load_untrusted(name, content)
        if lens.id in lenses:
            raise UsageError(
                f"{name}: id: {lens.id} is taken, and the audited tree may not replace a lens. "
                "Choose another id."
            )
        lenses[lens.id] = _in_place_of(None, lens)

    if unknown := sorted(set(without) - lenses.keys()):
        raise UsageError(
            f"No lens is named {', '.join(unknown)}. Choose from: {', '.join(sorted(lenses))}."
        )
    return Catalog(
        lenses={name: lens for name, lens in lenses.items() if name not in without},
        questions=sorted(questions.values(), key=lambda question: question.order),
    )


def catalog_in(folder: str) -> Catalog:
    """The built-in lenses and questions of another audit than that of code."""
    sources = sorted(_built_in_files(folder))
    questions = [_load(Question, *each) for each in sources if _holds_question(each[0])]
    lenses = [
        _load(Lens, *each, origin=BUILT_IN) for each in sources if not _holds_question(each[0])
    ]
    return Catalog(
        lenses={lens.id: lens for lens in lenses},
        questions=sorted(questions, key=lambda question: question.order),
    )


def _built_in_files(*inside: str) -> Iterator[tuple[str, bytes]]:
    for folder in files("fleetaudit.lenses").joinpath(*inside).iterdir():
        for file in folder.iterdir() if folder.is_dir() else ():
            if file.name.endswith(".yaml"):
                yield f"{folder.name}/{file.name}", file.read_bytes()


def _holds_question(name: str) -> bool:
    return PurePath(name).parent.name == "questions"


def _in_place_of(replaced: Lens | None, lens: Lens) -> Lens:
    """A replacement keeps the place in the audit of the lens it replaces, unless it names one."""
    if (lens.scheduled or lens.occasion) and not (replaced and replaced.scheduled):
        raise UsageError(
            f"{lens.origin}: scheduled: nothing schedules {lens.id}, so it would never run. "
            "Remove this field."
        )
    return _keeping_role(replaced, lens)


def _keeping_role(replaced: _Entry | None, entry: _Entry) -> _Entry:
    role = _ROLE_FIELDS[type(entry)] - entry.model_fields_set
    return entry.model_copy(update=replaced.model_dump(include=role)) if replaced else entry


def _load_untrusted(name: str, content: bytes) -> Lens:
    if _holds_question(name):
        raise UsageError(
            f"{name}: the audited tree may not set the verifiers' questions. "
            "Move the file to your own lenses."
        )
    if len(content) > MAX_TREE_LENS_BYTES:
        raise UsageError(
            f"{name}: a lens in the audited tree may have {MAX_TREE_LENS_BYTES:,} bytes, "
            f"and this has {len(content):,}. Shorten it."
        )
    return _load(Lens, name, content, origin=name)


def _load(kind: type[_Entry], name: str, content: bytes, **set_by_loader: str) -> _Entry:
    fields = _parse(name, content)
    if forged := set_by_loader.keys() & fields.keys():
        raise UsageError(f"{name}: {forged.pop()}: a file cannot set this field. Remove it.")
    try:
        return kind.model_validate(fields | set_by_loader)
    except ValidationError as error:
        raise UsageError(
            "\n".join(f"{name}: {_explain(kind, problem)}" for problem in error.errors())
        ) from None


class _Loader(yaml.CSafeLoader):
    """Refuses a repeated field, of which PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        fields = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value} is given twice; merge the two",
                    problem_mark=key.start_mark,
                )
            seen.add(key.value)
        return fields


@lru_cache(maxsize=256)  # a run loads the built-in files twice
def _parse(name: str, content: bytes) -> dict[Any, Any]:
    try:
        for event in yaml.parse(content, yaml.CSafeLoader):
            # An alias lets a small file expand without bound.
            if isinstance(event, yaml.AliasEvent):
                raise yaml.MarkedYAMLError(
                    problem="aliases are not allowed; quote text that starts with *",
                    problem_mark=event.start_mark,  # type: ignore[arg-type]  # same fields in C
                )
        fields = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise UsageError(f"{name}: {line}not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise UsageError(f"{name}: not readable as text. Save it as UTF-8.") from None
    except (ValueError, LookupError, AttributeError) as error:  # PyYAML's, for a bad date or tag
        raise UsageError(f"{name}: a value is not valid YAML ({error}). Quote it.") from None
    if not isinstance(fields, dict):
        raise UsageError(f"{name}: expected fields, at least `id:` and `question:`.")
    return fields


def _explain(kind: type[BaseModel], problem: Mapping[str, Any]) -> str:
    path = problem["loc"]
    field = "".join(f", item {p + 1}" if isinstance(p, int) else f".{p}" for p in path).lstrip(".")
    if problem["type"] == "extra_forbidden":
        known = (Triggers if len(path) > 1 else kind).model_fields
        return f"{field}: unknown field. Use: {', '.join(f for f in known if f != 'origin')}."
    if problem["type"] == "string_type":
        return f"{field}: expected text. Put it in quotes if it holds a colon or is a number."
    if problem["type"] == "tuple_type":
        return f"{field}: expected a list. Start each item on its own line with `- `."
    if problem["type"] == "model_type":
        return f"{field}: expected one or more of: {', '.join(Triggers.model_fields)}."
    if problem["type"] == "too_long":
        return f"{field}: a lens may have {MAX_PATTERNS}. Join some with |."
    return f"{field}: {problem['msg'].removeprefix('Value error, ')}."
