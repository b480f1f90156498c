"""How a run of `fix` came out."""

from fleetaudit.app.summary import Summary
from fleetaudit.domain.patches import PatchState
from fleetaudit.domain.terms import Outcome
from fleetaudit.schedule.defects import Defect, defects_among


def defects_asked_for(summary: Summary) -> list[Defect]:
    """Those that are still open."""
    return defects_among(each for each in summary.findings if each.id in summary.started.findings)


def exit_status(summary: Summary) -> int:
    states = {each.state for each in defects_asked_for(summary)}
    if summary.outcome is Outcome.INCOMPLETE or None in states:
        return 3
    return 0 if states <= {PatchState.PROVEN} else 1
