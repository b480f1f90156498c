"""The report for scripts. `fleetaudit verify FILE` reads its findings back."""

from dataclasses import asdict
from typing import Any

from pydantic_core import to_json

from fleetaudit.app.summary import Summary
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.text import CONTROLS
from fleetaudit.ledger.figures import Usage
from fleetaudit.reports import completion, wording
from fleetaudit.snapshot.owners import Owners

BOOKKEEPING = {"remarks", "rules", "fingerprint", "layout"}


def json_text(document: object) -> str:
    """Readable in any language, with nothing in it that a terminal obeys."""
    text = to_json(document, indent=2).decode()
    return CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def as_json(summary: Summary) -> dict[str, Any]:
    finished, changes = summary.finished, summary.changes
    return {
        "outcome": summary.outcome.value,
        "verdict": summary.verdict,
        "reason": summary.reason,
        "completion": completion.first_line(summary),
        "open_bugs": len(summary.open_bugs),
        "cut_short": finished is None or finished.cut_short,
        "project": summary.project,
        "branch": summary.branch,
        "run": {
            "id": summary.run,
            "started_at": summary.started_at.isoformat(),
            "finished_at": summary.finished_at.isoformat() if summary.finished_at else None,
            **summary.started.model_dump(mode="json", exclude=BOOKKEEPING),
            "one_vendor": summary.one_vendor,
            "calibrated": summary.calibrated,
        },
        "rounds": [asdict(each) for each in summary.rounds],
        "findings": [finding_as_json(finding, summary.owners) for finding in summary.findings],
        "changes": {
            "since": changes.since.isoformat(),
            "new": [finding.id for finding in changes.new],
            "fixed": [finding.id for finding in changes.fixed],
            "reopened": [finding.id for finding in changes.reopened],
        },
        "new_bugs": None if not finished or finished.new_bugs is None else [*finished.new_bugs],
        "shards": [shard.model_dump(mode="json") for shard in summary.shards],
        "skips": [{"path": path, "reason": reason} for path, reason in summary.skips],
        "problems": [problem.model_dump(mode="json") for problem in summary.problems],
        "remarks": summary.remarks,
        "waived": [*summary.waived],
        "numbers": [
            {"verdict": "PASS" if each.source else "UNVERIFIABLE", **each.model_dump(mode="json")}
            for each in (finished.numbers if finished else ())
        ],
        "usage": {**_usage(summary.usage.latest), "all_runs": _usage(summary.usage.total)},
        "lenses": [asdict(each) for each in summary.lens_yields],
        "interviews": [each.model_dump(mode="json") for each in summary.interviews],
        "signoffs": [
            {"at": each.at.isoformat(), **each.record.model_dump(mode="json")}
            for each in summary.signoffs
        ],
    }


def finding_as_json(finding: Finding, owners: Owners | None = None) -> dict[str, Any]:
    claim, reproduction, patch = finding.claim, finding.reproduction, finding.patch
    return {
        "id": finding.id,
        "status": finding.status.value,
        "severity": claim.severity.value,
        "title": claim.title,
        "file": finding.place.file,
        "line": finding.place.line,
        "symbol": finding.place.symbol,
        "description": claim.description,
        "evidence": claim.evidence,
        "reason": wording.status_reason(finding),
        "due": finding.standing.due.value,
        "grade": wording.grade(finding),
        "harm": finding.impact and finding.impact.harm,
        "reach": finding.impact and finding.impact.reach,
        "why_ranked": finding.why_ranked,
        "also_reported": [
            {"where": each.where, "title": each.claim.title, "description": each.claim.description}
            for each in finding.other_reports
        ],
        "family": finding.family,
        "round": finding.round,
        "lenses": finding.lenses,
        "finder": finding.finder,
        "author": finding.author,
        "owners": [*owners.of(finding.place.file)] if owners else [],
        "votes": [
            vote.model_dump(mode="json", exclude={"basis", "reproduction"})
            for vote in finding.counted
        ],
        "reproduction": reproduction.model_dump(mode="json") if reproduction else None,
        "patch": patch.model_dump(mode="json", exclude={"versions"}) if patch else None,
    }


def _usage(usage: Usage) -> dict[str, Any]:
    return {"cost": usage.cost, **asdict(usage)}
