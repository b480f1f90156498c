"""What `fix` prints last."""

from collections import Counter
from collections.abc import Sequence

from fleetaudit.app.fixing import defects_asked_for
from fleetaudit.app.summary import Summary
from fleetaudit.domain.patches import PatchState
from fleetaudit.domain.terms import Outcome
from fleetaudit.domain.text import count, one_line, sentence
from fleetaudit.reports import wording
from fleetaudit.reports.screen import Screen
from fleetaudit.schedule.defects import Defect

UNFINISHED = "not finished"
STYLES = {PatchState.PROVEN: "bold green", PatchState.FAILED: "bold red"}


def tally(defects: Sequence[Defect]) -> str:
    """Such as "2 proven, 1 declined"."""
    states = Counter(each.state or UNFINISHED for each in defects)
    return ", ".join(f"{number} {state}" for state, number in states.most_common())


def state_name(summary: Summary) -> str:
    """For Prefect's list of runs."""
    states = {each.state for each in defects_asked_for(summary)}
    if None in states:
        return "Stopped"
    usable = {state.is_usable for state in states if state}
    if not usable:
        return "Nothing to patch"
    return "Patched" if all(usable) else "Partly patched" if any(usable) else "Not patched"


def headline(summary: Summary) -> str:
    defects = defects_asked_for(summary)
    told = tally(defects)
    line = f"Patches for {count(len(defects), 'defect')}: {told}." if told else "No bug to patch."
    was_cut_short = summary.finished and summary.finished.cut_short
    if (
        was_cut_short and not all(each.state for each in defects)
    ) or summary.outcome is Outcome.INCOMPLETE:
        line += f" Stopped: {sentence(one_line(summary.reason, 400))}"
    return line


def print_outcome(summary: Summary) -> None:
    screen, defects = Screen(), defects_asked_for(summary)
    screen.line((headline(summary), "bold"))
    print_defects(screen, defects)
    for finding in summary.findings:
        if finding.id in summary.started.findings and not finding.status.is_open:
            screen.line((finding.id, "cyan"), f" is {finding.status} now, and needs no patch.")
    screen.line()
    for remark in [*summary.remarks, wording.spending(summary)]:
        screen.line(one_line(remark))


def print_defects(screen: Screen, defects: Sequence[Defect]) -> None:
    for defect in defects:
        lead, state = defect.members[0], defect.state
        others = " ".join(each.id for each in defect.members[1:])
        screen.line()
        screen.line(
            (lead.id, "cyan"),
            (f"  {state or UNFINISHED}  ", STYLES.get(state, "yellow") if state else "yellow"),
            one_line(f"{lead.where}: {lead.claim.title}", 300) + (others and f" (also {others})"),
        )
        if not (state and (patch := lead.patch)):
            screen.paragraph("Run the command again to go on.", indent=2)
            continue
        screen.paragraph(one_line(patch.reason or patch.title, 500), indent=2)
        for attempt in patch.rejected[: -1 if state is PatchState.FAILED else None]:
            stopped = f"A first attempt failed this check: {attempt.by.step}. {attempt.by.detail}"
            screen.paragraph(one_line(stopped, 300), indent=2)
