"""Code as escaped lines of HTML. The browser colours those that a reader opens."""

import html
from collections.abc import Iterable
from functools import lru_cache

from markupsafe import Markup

from fleetaudit.app.summary import Summary
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.text import clipped

WIDEST = 400
SUFFIXES = {"python": ".py", "javascript": ".js"}
DIFF_HEADINGS = ("--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null", "@@")


def excerpt(summary: Summary, finding: Finding) -> Markup:
    """The lines around a finding, or nothing if its code is no longer at hand."""
    place, numbered = finding.place, summary.excerpt(finding)
    if not (numbered and summary.snapshot):
        return Markup()
    margin = min([len(t) - len(t.lstrip()) for _, t in numbered if t.strip()], default=0)
    lines = _lines("\n".join([clipped(text[margin:], WIDEST) for _, text in numbered]))
    rows = [
        f'<span data-line="{n}"{" class=cited" * (n == place.line)}>{line}\n</span>'
        for (n, _), line in zip(numbered, lines, strict=True)
    ]
    left_open = _left_open(summary.snapshot.text(place.file))
    return _listing(rows, place.file, left_open[numbered[0][0] - 1])


def quoted(text: str, file: str) -> Markup:
    return _listing([html.escape(text.rstrip(), quote=False), "\n"], file)


def program(text: str, runtime: str, path: str = "") -> Markup:
    return quoted(text, path or SUFFIXES.get(runtime, "."))


def diff(text: str) -> Markup:
    def kind(line: str) -> str:
        return (
            "c"
            if line.startswith(DIFF_HEADINGS)
            else {"+": "added", "-": "removed"}.get(line[:1], "")
        )

    return _listing(f'<span class="{kind(line)}">{line}\n</span>' for line in _lines(text.rstrip()))


def _lines(text: str) -> list[str]:
    return html.escape(text, quote=False).split("\n")


@lru_cache(maxsize=256)
def _left_open(text: str) -> list[str]:
    """For each line, the mark that began a docstring or a comment which is still going on."""
    marks, quotes, comment = [], 0, ""
    for line in text.split("\n"):
        marks.append("&quot;&quot;&quot;" if quotes % 2 else comment)
        quotes += line.count('"""')
        if "*" in line:
            opened, closed = f" {line}".rfind(" /*"), line.rfind("*/")
            comment = "/*" if opened > closed else "" if closed >= 0 else comment
    return marks


def _listing(rows: Iterable[str], file: str = "", left_open: str = "") -> Markup:
    suffix = html.escape(file.rpartition("/")[2].rpartition(".")[2].lower())
    about = f'data-suffix="{suffix}" data-open="{left_open}"'
    return Markup(f'<pre class="code" tabindex="0"><code {about}>{"".join(rows)}</code></pre>')
