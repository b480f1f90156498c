"""Code as escaped lines of HTML. The browser colours those that a reader opens."""

import html
from collections.abc import Iterable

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
    above = summary.snapshot.lines(place.file)[: numbered[0][0] - 1]
    return _listing(rows, place.file, _left_open("\n".join(above)))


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


def _left_open(above: str) -> str:
    """The mark that began a docstring or a comment which is still going on."""
    if above.count('"""') % 2:
        return "&quot;" * 3
    return "/*" if max(above.rfind("\n/*"), above.rfind(" /*")) > above.rfind("*/") else ""


def _listing(rows: Iterable[str], file: str = "", left_open: str = "") -> Markup:
    suffix = html.escape(file.rpartition("/")[2].rpartition(".")[2].lower())
    about = f'data-suffix="{suffix}" data-open="{left_open}"'
    return Markup(f'<pre class="code" tabindex="0"><code {about}>{"".join(rows)}</code></pre>')
