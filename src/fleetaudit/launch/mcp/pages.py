"""Results in pieces that clients pass on whole. Claude Code warns at 10,000 tokens."""

import json
from itertools import accumulate
from typing import Any

from fleetaudit.domain.findings import Finding
from fleetaudit.domain.text import one_line
from fleetaudit.errors import UsageError

PAGE = 16_000
"""In characters."""


def as_row(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.id,
        "status": finding.status,
        "severity": finding.claim.severity,
        "title": one_line(finding.claim.title, 200),
        "file": finding.place.file,
        "line": finding.place.line,
        "family": finding.family,
        "reproduced": finding.reproduced,
        "patch": finding.patch and finding.patch.state,
    }


def rows_that_fit(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    sizes = accumulate(len(json.dumps(row, indent=6)) for row in rows)
    return rows[: max(1, sum(size <= PAGE for size in sizes))]


def part_of(text: str, offset: int) -> dict[str, Any]:
    """It ends with a whole line where it can."""
    if offset and offset >= len(text):
        raise UsageError(f"The text ends before offset {offset}. Begin again at 0.")
    end = offset + PAGE
    if end >= len(text):
        return {"text": text[offset:], "next_offset": None}
    end = text.rfind("\n", offset, end) + 1 or end
    return {"text": text[offset:end], "next_offset": end}
