"""The file that carries a project's findings, votes, statuses and decisions between machines."""

import json
import re
from datetime import UTC
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from fleetaudit.domain.terms import Subject
from fleetaudit.domain.text import one_line
from fleetaudit.errors import UsageError
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.findings import KINDS
from fleetaudit.ledger.format_1 import upgraded
from fleetaudit.ledger.merge import merge
from fleetaudit.ledger.parcels import MARK, Parcel, Row, require_known_format, rows_of
from fleetaudit.ledger.projects import Identity
from fleetaudit.ledger.store import FORMAT
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.snapshot import git

MAX_BYTES = 256_000_000
_ID = re.compile(r"F-[0-9a-z-]{1,64}")
_KINDS: dict[str, type[ev.Event]] = {kind.__name__: kind for kind in KINDS}


class _Row(BaseModel):
    id: str = ""
    at: AwareDatetime
    clock: int = Field(0, ge=0, lt=2**58)
    run: str
    branch: str
    kind: str
    body: dict[str, Any]


class _Export(BaseModel):
    project: str
    subfolder: str = ""
    commits: list[str] = []
    """The repository's first ones, by which a fork or a renamed one knows the file for its own."""
    events: list[_Row]


def import_file(workspace: Workspace, path: Path) -> list[ev.Entry]:
    """Gives the entries that were new here."""
    theirs = _read_export(path, workspace)
    workspace.prepare()
    with workspace.ledger.change() as ledger:
        added = merge(ledger, [Parcel(theirs)])
    return [
        ev.Entry(
            row.time, row.run, row.branch, _KINDS[row.kind].model_validate_json(row.body), row.id
        )
        for row in added
    ]


def exported(workspace: Workspace) -> dict[str, Any]:
    """Of every branch."""
    checkout, project = workspace.checkout, workspace.checkout.project.key + _suffix(workspace)
    if not workspace.ledger.exists():
        raise UsageError(f"{project} has nothing to export. Start with `fleetaudit run`.")
    parcel = Parcel(rows_of(workspace.ledger, "kind IN (SELECT unnest(?))", list(_KINDS)))
    first = git.ask(checkout.root, "rev-list", "--max-parents=0", "HEAD", "--")
    commits = first.split() if checkout.commit else []
    whose = {"project": project, "subfolder": checkout.subfolder, "commits": commits}
    return {MARK: FORMAT} | whose | parcel.written()


def _suffix(workspace: Workspace) -> str:
    return "" if workspace.subject is Subject.CODE else f" (--{workspace.subject})"


def _read_export(path: Path, workspace: Workspace) -> list[Row]:
    """The file's events, checked so that they add up to findings."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is over the limit of {MAX_BYTES // 1_000_000} MB")
        document = json.loads(content)
        json.dumps(document, ensure_ascii=False).encode()  # JSON can spell half a character
        return _rows(document, workspace)
    except UnicodeError:
        problem = "it is not valid text. Give a whole file"
    except json.JSONDecodeError as error:
        problem = f"it is not valid JSON ({error})" if error.doc.strip() else "it is empty"
        problem += ". Give a whole file"
    except OSError as error:
        problem = f"{error.strerror}. Give the path of a file"
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}. Give a whole file"
    except (LookupError, TypeError, AttributeError) as error:
        problem = f"an event is malformed ({error}). Give a whole file"
    except (ValueError, OverflowError, RecursionError) as error:
        problem = f"{error}. Give a whole file"
    raise UsageError(
        f"Cannot import {path}: {one_line(problem, 400)} that `fleetaudit export` wrote. "
        "Nothing was changed."
    )


def _rows(document: object, workspace: Workspace) -> list[Row]:
    if not isinstance(document, dict) or not isinstance(document.get(MARK), int):
        raise ValueError("it is not an export")
    require_known_format(document[MARK], "The file")
    export = _Export.model_validate(document)
    _require_same_project(export, workspace)
    for number, row in enumerate(export.events, 1):
        if row.kind not in _KINDS:
            raise ValueError(f"event {number} is of the unknown kind {row.kind}")
        row.at = row.at.astimezone(UTC)
    if document[MARK] < FORMAT:
        entries = list(upgraded(map(vars, export.events)))
    else:
        entries = [
            ev.Entry(row.at, row.run, row.branch, _KINDS[row.kind](**row.body), row.id)
            for row in export.events
        ]
    facts: dict[str, set[str]] = {}
    for number, entry in enumerate(entries, 1):
        if fault := _fault(entry, facts):
            raise ValueError(f"event {number} {fault}")
    clocks = {row.id: row.clock for row in export.events}
    return [Row.of(entry, clocks.get(entry.id, 0)) for entry in entries]


def _require_same_project(export: _Export, workspace: Workspace) -> None:
    checkout, key = workspace.checkout, re.sub(r" \(--\w+\)$", "", export.project)
    known = (
        Identity(key=key, subfolder=export.subfolder, commit=c) for c in [None, *export.commits]
    )
    if export.project != key + _suffix(workspace) or not any(each.fits(checkout) for each in known):
        raise UsageError(
            f"The file is of {one_line(export.project, 300)}, and this is "
            f"{checkout.project.key}{_suffix(workspace)}. Name the right project with --project. "
            "If this is a fork of it, add it as a git remote. Nothing was changed."
        )


def _fault(entry: ev.Entry, facts: dict[str, set[str]]) -> str | None:
    """`facts` has the ids of the votes and checks so far, for each finding that has been found."""
    event, finding = entry.event, vars(entry.event)["finding"]
    if not (_ID.fullmatch(finding) and entry.id):
        return "has a malformed id"
    if not isinstance(event, ev.Found) and finding not in facts:
        return f"is about {finding}, which no earlier event finds"
    known = facts.setdefault(finding, {""})
    match event:
        case ev.Voted():
            known.add(event.vote.id)
        case ev.FixChecked() if event.check.id in known or event.check.previous not in known:
            return "has a fix check that is out of order"
        case ev.FixChecked():
            known.add(event.check.id)
        case ev.StatusSet() if not known.issuperset(event.votes):
            return "counts a vote that was not cast"
    return None
