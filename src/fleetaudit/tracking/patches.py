"""Which of a bug's patches is the one for the code at hand."""

from fleetaudit.codeindex.hunks import fits
from fleetaudit.domain.facts import Place
from fleetaudit.domain.findings import Finding, Standing
from fleetaudit.snapshot.model import Snapshot


def with_patch(standing: Standing, finding: Finding, place: Place, snapshot: Snapshot) -> Standing:
    """The latest that fits; or else the latest, which is stale."""
    if not (standing.status.is_open and finding.patches):
        return standing
    latest_first = list(reversed(finding.patches.values()))
    for patch in latest_first:
        versions = dict(zip(patch.findings, patch.versions, strict=False))
        if versions.get(finding.id) == place.symbol_digest and fits(snapshot, patch.diff):
            return standing.model_copy(update={"patch": patch.id})
    return standing.model_copy(update={"patch": latest_first[0].id, "patch_is_stale": True})
