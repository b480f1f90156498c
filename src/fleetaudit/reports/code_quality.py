"""The report in GitLab's Code Quality format."""

import posixpath
from typing import Any

from fleetaudit.app.summary import Summary
from fleetaudit.domain.terms import Severity
from fleetaudit.domain.text import digest, one_line

SEVERITIES = {Severity.HIGH: "critical", Severity.MED: "major", Severity.LOW: "minor"}


def as_code_quality(summary: Summary, subfolder: str = "") -> list[dict[str, Any]]:
    return [
        {
            "description": f"{one_line(finding.claim.title, 300)} ({finding.id})",
            "check_name": f"fleetaudit/{one_line(finding.lenses[0], 200)}",
            "fingerprint": digest(subfolder, finding.id),
            "severity": SEVERITIES[finding.claim.severity],
            "location": {
                "path": posixpath.join(subfolder, finding.place.file),
                "lines": {"begin": max(finding.place.line, 1)},
            },
        }
        for finding in summary.alerts
    ]
