"""What a commit or a pull request says. Nothing that a model wrote there makes a forge act."""

import re
import textwrap
from collections.abc import Iterable

from fleetaudit.domain.patches import Patch
from fleetaudit.domain.text import one_line

TRAILER = "Fleetaudit-Findings:"
# A commit has no code spans, and a pull request's text becomes a commit's when it is squashed.
_ACTIVE = (
    (r"(?<=[#!&])(?=\d)|(?<=@)(?=[\w\"])", " "),  # mentions, and issues by number
    (r"(?i)\b(gh)-(?=\d)", r"\1 "),
    (r"(?<=:)(?=//)", " "),  # and by address
    (r"(?i)\b((?:clos|fix|resolv|implement)\w*:? +(?:issues? +)?[a-z]\w*)-(?=\d)", r"\1 "),  # Jira
    (r"(?i)\[([^\[\]]*(?:skip|no ci)[^\[\]]*)\]", r"(\1)"),  # these would switch CI off
)


def harmless(text: str, limit: int = 1200) -> str:
    line = one_line(text, limit)
    for pattern, replacement in _ACTIVE:
        line = re.sub(pattern, replacement, line)
    return line


def subject(patch: Patch) -> str:
    return harmless(patch.title.strip() or f"Mend {patch.findings[0]}", 100)


def commit_message(patch: Patch) -> str:
    tests = patch.tests and f"Regression test: {harmless(', '.join(patch.tests))}"
    paragraphs = (
        textwrap.fill(each, 72, break_long_words=False, break_on_hyphens=False)
        for each in (harmless(patch.summary), tests)
        if each
    )
    trailer = f"{TRAILER} {harmless(', '.join(patch.findings))}"
    return "\n\n".join([subject(patch), *paragraphs, trailer]) + "\n"


def marker(keys: Iterable[str]) -> str:
    return f"<!-- fleetaudit: {' '.join(keys)} -->"


def keys_in(text: str) -> list[str]:
    return " ".join(re.findall(r"(?m)^<!-- fleetaudit: ([\w ]+) -->", text)).split()
