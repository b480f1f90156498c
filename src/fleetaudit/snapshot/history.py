"""What git remembers: where the code changes, and who wrote it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cache
from pathlib import Path

from fleetaudit.domain.text import one_line
from fleetaudit.snapshot import git

_COMMITS = 200
_HALF_LIFE = 30  # in commits, so that the order does not drift with the clock
_AUTHORS = (
    "%an <%ae>%x1f%(trailers:key=Co-authored-by,key=Assisted-by,valueonly,unfold,separator=%x1f)"
)
# A line's commit, number and details. Its own text follows a tab, so it cannot pass for these.
_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ (\d+)(.*?\n)filename ", re.M | re.S)
# A bare first name is not enough: people are called Claude too.
_VENDORS = {
    "anthropic": r"noreply@anthropic\.com|\bclaude(\[bot|[ :-]+(code|opus|sonnet|haiku|fable|\d))",
    "openai": r"(noreply|codex)@openai\.com|\b(codex|chatgpt|gpt-\d)",
    "gemini": r"\bgemini\b|google-labs-jules",
    "deepseek": r"\bdeepseek\b",
}
_ANY_VENDOR = re.compile("|".join([*_VENDORS.values(), r"\b(copilot|cursoragent|aider)\b"]), re.I)


def recent_changes(root: Path) -> dict[str, float]:
    """A weight for each path: higher the more lately and often it changed, highest if unsaved."""
    if git.subfolder(root) is None:
        return {}
    names = ("--name-only", "--no-renames", "--relative", "-z")
    log = git.ask(
        root, "log", f"-{_COMMITS}", "--no-merges", "--format=%x00%x00", *names, "--", "."
    )
    weights: dict[str, float] = defaultdict(float)
    for age, commit in enumerate(log.split("\0\0\0\n")):
        paths = git.split(commit)
        for path in paths:  # a sweeping commit says little about any one file
            weights[path] += 0.5 ** (age / _HALF_LIFE) / math.sqrt(len(paths))
    edited = git.ask(root, "ls-files", "-z", "--modified", "--others", "--exclude-standard")
    staged = git.ask(root, "diff", "--cached", *names)
    bonus = max(weights.values(), default=0.0) + 1
    for path in {*git.split(edited), *git.split(staged)}:
        weights[path] += bonus
    return {git.spelled(path): weight for path, weight in weights.items()}


def authors_of(root: Path, path: str, lines: Collection[int]) -> dict[int, str | None]:
    """Who last changed each line, and with which AI. None if it is uncommitted or unknown."""
    spans = (f"-L{line},{line}" for line in lines)
    blame = git.ask(root, "blame", "--line-porcelain", *spans, "--", path)
    authors: dict[int, str | None] = dict.fromkeys(lines)
    for commit, line, details in _BLAMED.findall(blame):
        # A shallow clone puts every older line down to its oldest commit.
        if commit.strip("0") and not ("\nboundary\n" in details and _is_shallow(root)):
            authors[int(line)] = _author(root, commit)
    return authors


def _is_shallow(root: Path) -> bool:
    return git.ask(root, "rev-parse", "--is-shallow-repository") == "true"


@cache
def _author(root: Path, commit: str) -> str | None:
    author, *others = git.ask(root, "log", "-1", f"--format={_AUTHORS}", commit, "--").split("\x1f")
    signed = [author, *filter(_ANY_VENDOR.search, others)]
    names = dict.fromkeys(name.partition("<")[0].strip() for name in signed)
    return one_line(git.spelled(" with ".join(names)), 200) or None


def main_ai_vendor(root: Path) -> str | None:
    """The vendor behind more than half of the recent commits that credit an AI."""
    if git.subfolder(root) is None:
        return None
    log = git.ask(root, "log", f"-{_COMMITS}", "-z", f"--format={_AUTHORS}", "--", ".")
    credits = Counter(
        vendor
        for commit in git.split(log)
        for vendor, pattern in _VENDORS.items()
        if re.search(pattern, commit, re.I)
    )
    return next((vendor for vendor in credits if 2 * credits[vendor] > credits.total()), None)
