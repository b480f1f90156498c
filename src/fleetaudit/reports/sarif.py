"""The report as SARIF 2.1.0, in the shape that GitHub code scanning takes."""

import json
import posixpath
import re
import zlib
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from itertools import pairwise
from typing import Any
from urllib.parse import quote

from fleetaudit.app.summary import Summary
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.terms import Outcome, Severity, Status
from fleetaudit.domain.text import count, digest, one_line, printable
from fleetaudit.reports import wording

SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
LEVELS = {Severity.HIGH: "error", Severity.MED: "warning", Severity.LOW: "note"}
MOST_RESULTS = 5000  # all that GitHub keeps
MOST_PACKED_BYTES = 8_000_000  # it takes 10 MB, gzipped
MOST_PROBLEMS = 100

Json = dict[str, Any]


def as_sarif(summary: Summary, subfolder: str = "") -> Json:
    """GitHub's paths start at the repository; `subfolder` leads from there to the audited root."""
    alerts = summary.alerts
    kept = list(_within_limits((_rule(each), _result(summary, each, subfolder)) for each in alerts))
    results = [result for _, result in kept]
    driver = {
        "name": "fleetaudit",
        "version": version("fleetaudit"),
        "rules": [rule for rule, _ in kept],
    }
    invocation = {
        "executionSuccessful": summary.knows_every_alert,
        "startTimeUtc": f"{summary.started_at:%Y-%m-%dT%H:%M:%SZ}",
        "toolExecutionNotifications": [
            {"level": level, "message": _message(text)}
            for level, text in _notifications(summary, len(alerts) - len(results))
        ],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": results,
        "properties": {"outcome": summary.outcome.value, "snapshot": summary.started.snapshot},
    }
    words = summary.started.arguments
    if scope := [pair for pair in pairwise(words) if pair[0] in ("--include", "--exclude")]:
        # A category of its own, or it would close the alerts in the rest of the code.
        run["automationDetails"] = {"id": f"fleetaudit-{digest(subfolder, *sorted(scope))}/"}
    return {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}


def _within_limits(alerts: Iterable[tuple[Json, Json]]) -> Iterator[tuple[Json, Json]]:
    room = MOST_PACKED_BYTES
    for number, alert in enumerate(alerts):
        room -= len(zlib.compress(json.dumps(alert).encode()))
        if number == MOST_RESULTS or room < 0:
            return
        yield alert


def _result(summary: Summary, finding: Finding, subfolder: str) -> Json:
    claim, place = finding.claim, finding.place
    line = max(place.line, 1)
    text = dict(summary.excerpt(finding, 0)).get(line, place.text)
    location = {
        "artifactLocation": {
            "uri": quote(posixpath.join(subfolder, place.file)),
            "uriBaseId": "%SRCROOT%",
        },
        "region": {
            "startLine": line,
            "startColumn": 1,
            "endLine": line,
            "endColumn": len(text) + 1,
            "snippet": {"text": text[:1000]},
        },
    }
    paragraphs = [one_line(claim.title, 200) or finding.id, claim.description]
    if finding.status is not Status.CONFIRMED:
        paragraphs.append(f"Now {finding.status}. {finding.reason}")
    paragraphs.append(f"More in: fleetaudit show {finding.id}")
    return {
        "ruleId": _rule_id(finding),
        "level": LEVELS[claim.severity],
        "message": _message("\n\n".join(filter(None, map(str.strip, paragraphs)))),
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"primaryLocationLineHash": f"{digest(finding.id)}:1"},
        "properties": {
            "id": finding.id,
            "status": finding.status.value,
            "grade": wording.grade(finding),
            "family": finding.family,
        },
    }


def _rule_id(finding: Finding) -> str:
    """The first lens to see a finding never changes, whichever others report it later."""
    return f"{one_line(finding.lenses[0], 200) or 'unknown'}/{finding.id}"


def _rule(finding: Finding) -> Json:
    """GitHub titles an alert after its rule, so each bug has a rule of its own."""
    lens = one_line(finding.lenses[0], 200)
    return {
        "id": _rule_id(finding),
        "name": _rule_id(finding),
        "shortDescription": {"text": one_line(finding.claim.title, 200) or finding.id},
        "fullDescription": _text(
            f"A model reported this under the {lens} lens, and it was confirmed by verifiers "
            "that tried to refute it, or by a person."
        ),
        "help": _text(
            f"`fleetaudit show {finding.id}` prints the votes and the reproduction. "
            f"If it is no bug: `fleetaudit decide {finding.id} dismiss --why false`."
        ),
        "properties": {"tags": ["security"] if lens == "security" else ["correctness", lens]},
    }


def _notifications(summary: Summary, left_out: int) -> Iterator[tuple[str, str]]:
    levels = {Outcome.DRY: "note", Outcome.STOPPED: "warning", Outcome.INCOMPLETE: "error"}
    yield levels[summary.outcome], f"{summary.verdict} {wording.coverage(summary)}"
    if not summary.knows_every_alert:
        yield "warning", "This run was partial, so a bug that is missing here may still be open."
    if left_out:
        yield "warning", f"Left out to fit GitHub's limits: {count(left_out, 'lesser finding')}."
    for problem in summary.problems[:MOST_PROBLEMS]:
        yield "warning", one_line(f"{problem.work}: {problem.reason}", 500)


def _text(text: str) -> Json:
    """SARIF reads braces as placeholders and brackets as links, unless they are escaped."""
    unlinked = re.sub(r"(?<!\\)(\\*+)([\[\]])", r"\1\1\\\2", printable(text))
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", unlinked)}


def _message(text: str) -> Json:
    """Some readers undo the doubling of braces only where there is a list of arguments."""
    return _text(text) | {"arguments": []}
