"""The report as one HTML file that needs no network."""

import base64
import hashlib
from collections import Counter
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fleetaudit.app.news import is_new
from fleetaudit.app.summary import Summary
from fleetaudit.domain.facts import Vote
from fleetaudit.domain.findings import Finding, by_family
from fleetaudit.domain.rates import rate
from fleetaudit.domain.terms import Severity, Status
from fleetaudit.domain.text import count, one_line, printable
from fleetaudit.reports import completion, patches, wording
from fleetaudit.reports.html import charts, fragments, listings


def as_html(summary: Summary) -> str:
    style, script = _asset("report.css"), _asset("colours.js") + _asset("report.js")
    policy = (
        f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    template = _environment().get_template("page.html")
    lenses = sorted({lens for finding in summary.findings for lens in finding.lenses})
    page = template.render(
        summary=summary,
        policy=Markup(policy),
        style=style,
        script=script,
        statuses=Counter(finding.status for finding in summary.findings),
        places=Counter((finding.family, finding.status) for finding in summary.findings),
        lenses={lens: number for number, lens in enumerate(lenses)},
        folders=_folders(summary.findings),
        owners=sorted({o for each in summary.findings for o in summary.owners.of(each.place.file)}),
        news=_news(summary),
    )
    return printable(page)  # escaping leaves the marks that reorder text on screen


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        optimized=False,  # it costs more than it saves in one rendering
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "excerpt": listings.excerpt,
        "grade": wording.grade,
        "is_new": is_new,
        "link": Summary.link,
        "listed": ", ".join,
        "moment": wording.moment,
        "number": "{:,}".format,
        "one_line": one_line,
        "owners_of": lambda summary, file: " ".join(summary.owners.of(file)),
        "program": listings.program,
        "prose": fragments.prose,
        "reasoning": fragments.reasoning,
        "set_aside": _set_aside,
        "status_change": wording.status_change,
        "status_reason": wording.status_reason,
        "tag": fragments.tag,
        "votes": fragments.votes,
    }
    environment.globals |= {
        "Severity": Severity,
        "Status": Status,
        "by_family": by_family,
        "charts": charts,
        "completion": completion,
        "count": count,
        "listings": listings,
        "patches": patches,
        "rate": rate,
        "tag": fragments.tag,
        "wording": wording,
    }
    return environment


def _asset(name: str) -> Markup:
    return Markup(files(__name__).joinpath("templates", name).read_text(encoding="utf-8"))


def _allowed(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


def _news(summary: Summary) -> dict[str, str]:
    new = [*(summary.brought_in or ()), *summary.changes.new]
    if len(new) == len(summary.open_bugs) and not summary.brought_in:
        new = []  # a mark on every bug says nothing
    return {bug.id: "new" for bug in new} | {bug.id: "reopened" for bug in summary.changes.reopened}


def _folders(findings: list[Finding]) -> list[tuple[str, int]]:
    """Each before those inside it, with its number of findings."""
    paths = (tuple(finding.place.file.split("/")) for finding in findings)
    numbers = Counter(path[:depth] for path in paths for depth in range(1, len(path)))
    return [("/".join(folder), number) for folder, number in sorted(numbers.items())]


def _set_aside(finding: Finding) -> list[Vote]:
    return [vote for vote in finding.votes.values() if vote.id not in finding.standing.votes]
