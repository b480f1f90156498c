"""A patch with its evidence, for a terminal and as Markdown."""

from collections.abc import Iterator

from fleetaudit.domain.patches import Evidence, Patch, PatchState, Result
from fleetaudit.domain.text import count, one_line
from fleetaudit.reports.inert import block, code, prose
from fleetaudit.reports.screen import Screen

MEANINGS = {
    PatchState.PROVEN: "Every check ran and held.",
    PatchState.REASONED: "The hunt and the review held, but not every test could be run.",
    PatchState.DECLINED: "The writer left this to a person.",
    PatchState.FAILED: "No attempt passed the checks.",
    PatchState.STALE: "It was written for other code.",
}
RESULT_STYLES = {Result.HELD: "green", Result.FAILED: "red", Result.NOT_RUN: "yellow"}
DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def standing(patch: Patch) -> str:
    """Why it has its state."""
    return patch.reason or MEANINGS[patch.state]


def apply_command(finding_id: str, command: str = "fleetaudit") -> str:
    """The diff that is shown is masked, so it is not the one to apply."""
    return f"{command} patch {finding_id} | git apply"


def patch_as_markdown(patch: Patch, finding_id: str, longest_diff: int = 20_000) -> str:
    """A diff that is too long is left out whole, since a part of one would mislead."""
    return "\n\n".join(filter(None, _markdown(patch, finding_id, longest_diff)))


def _markdown(patch: Patch, finding_id: str, longest_diff: int) -> Iterator[str]:
    def diff(text: str) -> str:
        if len(text) <= longest_diff:
            return text and block(text, "diff")
        lines = count(len(text.splitlines()), "line")
        return f"Its diff has {lines}, which {code(f'fleetaudit show {finding_id}')} prints."

    def line(check: Evidence) -> str:
        return f"- {check.step}, **{check.result}**: {prose(check.detail, 400)}"

    yield f"**Patch: {patch.state}.** {prose(standing(patch), 600)}"
    yield ". ".join(prose(each, 900) for each in (patch.title.rstrip("."), patch.summary) if each)
    yield "\n".join(map(line, patch.evidence))
    yield diff(patch.diff)
    if patch.state.is_usable:
        yield f"To apply it: {code(apply_command(finding_id))}"
    for attempt in patch.rejected:
        yield f"**An attempt was rejected** ({attempt.by.step}): {prose(attempt.by.detail, 400)}"
        if len(attempt.diff) <= longest_diff // 4:
            yield diff(attempt.diff)


def print_patch(screen: Screen, patch: Patch, finding_id: str) -> None:
    screen.heading(f"Patch: {patch.state}")
    screen.paragraph(standing(patch))
    for words in filter(None, [patch.title, patch.summary]):
        screen.paragraph(words, indent=2)
    for check in patch.evidence:
        result = (f"{check.result:8}", RESULT_STYLES[check.result])
        screen.line(f"  {check.step:17}", result, one_line(check.detail))
    _print_diff(screen, patch.diff)
    if patch.state.is_usable:
        screen.line(f"To apply it: {apply_command(finding_id)}")
    for attempt in patch.rejected:
        screen.heading(f"An attempt was rejected ({attempt.by.step})")
        screen.paragraph(attempt.by.detail)
        _print_diff(screen, attempt.diff)


def _print_diff(screen: Screen, diff: str) -> None:
    if diff:
        screen.line()
        for row in diff.rstrip("\n").split("\n"):
            screen.line((f"  {row}", DIFF_STYLES.get(row[:1], "")))
