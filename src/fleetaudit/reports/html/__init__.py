"""The report as one HTML file that needs no network."""

import base64
import hashlib
import re
from collections import Counter
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from fleetaudit.app.summary import Summary
from fleetaudit.domain.facts import Vote
from fleetaudit.domain.findings import Finding, by_family
from fleetaudit.domain.rates import rate
from fleetaudit.domain.terms import Severity, Status
from fleetaudit.domain.text import count, one_line, printable
from fleetaudit.reports import patches, wording
from fleetaudit.reports.html import charts, highlight


def as_html(summary: Summary) -> str:
    style, script = _asset("report.css"), _asset("report.js")
    policy = (
        f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    template = _environment().get_template("page.html")
    return template.render(
        summary=summary,
        policy=Markup(policy),
        style=style,
        script=script,
        statuses=Counter(finding.status for finding in summary.findings),
        places=Counter((finding.family, finding.status) for finding in summary.findings),
        lenses=sorted({lens for finding in summary.findings for lens in finding.lenses}),
        news=_news(summary),
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": _prose, "one_line": one_line, "number": "{:,}".format}
    environment.globals |= {
        "Severity": Severity,
        "Status": Status,
        "by_family": by_family,
        "charts": charts,
        "count": count,
        "highlight": highlight,
        "set_aside": _set_aside,
        "patches": patches,
        "rate": rate,
        "wording": wording,
    }
    return environment


def _asset(name: str) -> Markup:
    return Markup(files(__name__).joinpath("templates", name).read_text(encoding="utf-8"))


def _allowed(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


def _visible(value: object) -> object:
    """Escaping leaves the marks that reorder text on screen, so they are spelled out."""
    return printable(value) if type(value) is str else value


def _prose(text: str) -> Markup:
    """Models put code between backticks. No other markup takes effect."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def _news(summary: Summary) -> dict[str, str]:
    new = [*(summary.brought_in or ()), *summary.changes.new]
    if len(new) == len(summary.open_bugs) and not summary.brought_in:
        new = []  # a mark on every bug says nothing
    return {bug.id: "new" for bug in new} | {bug.id: "reopened" for bug in summary.changes.reopened}


def _set_aside(finding: Finding) -> list[Vote]:
    return [vote for vote in finding.votes.values() if vote.id not in finding.standing.votes]
