"""Which of a bug's patches is the one for the code at hand."""

from collections.abc import Callable

from fleetaudit.codeindex.hunks import fits
from fleetaudit.domain.findings import Finding, Sighting, Standing
from fleetaudit.domain.patches import PatchState
from fleetaudit.domain.terms import Status
from fleetaudit.snapshot.model import Snapshot


def with_patch(
    finding: Finding, own: Sighting, others: Callable[[str], Sighting | None], snapshot: Snapshot
) -> Standing:
    """One that fits; or else the latest, which is stale. `others` finds its family by id."""

    def is_as_it_was(id: str, version: str) -> bool:
        if not (seen := own if id == finding.id else others(id)):
            return True
        is_no_bug = seen.standing.status in (Status.DISMISSED, Status.REFUTED)
        return seen.place.symbol_digest == version and not is_no_bug

    if not (own.standing.status.is_open and finding.patches):
        return own.standing
    latest_first = list(reversed(finding.patches.values()))
    fitting = [
        each
        for each in latest_first
        if each.versions and all(map(is_as_it_was, each.findings, each.versions))
        if fits(snapshot, each.diff)
    ]
    if not fitting:
        return own.standing.model_copy(update={"patch": latest_first[0].id, "patch_is_stale": True})
    # What came to nothing on another branch has no diff, and so fits here too.
    rivals = (each for each in fitting if {*each.findings} == {*fitting[0].findings})
    best = next((each for each in rivals if each.state is PatchState.PROVEN), fitting[0])
    return own.standing.model_copy(update={"patch": best.id})
