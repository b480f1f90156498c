"""The small pieces of markup that a page holds by the thousand, which are too slow as macros."""

import re
from functools import cache
from html import escape

from markupsafe import Markup

from fleetaudit.domain.facts import FixCheck, Vote
from fleetaudit.domain.text import clipped

_BACKTICKED = re.compile(r"`([^`\n]+)`")


@cache
def tag(word: str) -> Markup:
    return Markup('<span class="tag" data-word="{0}">{0}</span>').format(str(word))


def prose(text: str) -> Markup:
    """Models put code between backticks. No other markup takes effect."""
    escaped = escape(text, quote=False)
    return Markup(_BACKTICKED.sub(lambda match: f"<code>{match[1]}</code>", escaped))


def votes(cast: list[Vote], impact: str = "") -> Markup:
    items = []
    for vote in cast:
        notes = [vote.model] if vote.calibrated else [vote.model, "uncalibrated"]
        if vote.id == impact and vote.harm:
            notes.append(f"harm: {vote.harm}, users who meet it: {vote.reach}")
        heading = _heading(vote.question, vote.objects, *notes)
        items.append(f"<li>{heading}{reasoning(vote)}</li>")
    return Markup(f'<ul class="votes">{"".join(items)}</ul>')


def reasoning(judgement: Vote | FixCheck) -> Markup:
    cited = [
        f'<p class="citation"><span class="path">{escape(each.where)}</span> '
        f"<code>{escape(clipped(each.quote, 300))}</code></p>"
        for each in judgement.citations
    ]
    return Markup(f'<p class="text">{prose(judgement.reason)}</p>{"".join(cited)}')


@cache
def _heading(question: str, objects: bool, *notes: str) -> str:
    spans = "".join(f" <span>{escape(note)}</span>" for note in notes)
    verdict = tag("objects" if objects else "stands")
    return f'<p class="meta"><b>{escape(question)}</b> {verdict}{spans}</p>'
