"""Check what a model quotes against the snapshot. No model is involved."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.dependencies import PREFIX
from fleetaudit.domain.facts import Citation, Claim, Place
from fleetaudit.domain.terms import Severity
from fleetaudit.domain.text import one_line, squeezed
from fleetaudit.ledger.worklog import Candidate
from fleetaudit.llm.answers import Cited
from fleetaudit.llm.conversation import BadAnswer
from fleetaudit.snapshot.history import authors_of
from fleetaudit.snapshot.masking import MASK
from fleetaudit.snapshot.project import Checkout

SHORTEST_MOVED_QUOTE = 4
FOREIGN = re.compile(
    r"(^|/)((site|dist)-packages|node_modules|\.?venv|\.tox|vendor|third_party|pkg/mod|\.cargo"
    r"|\.m2|\.gradle|\.nuget|gems|usr/(local/)?(lib|include|go)|lib/python[\d.]+)/"
)
"""Where toolchains and installed dependencies lie."""


@dataclass(frozen=True)
class Grounded:
    candidate: Candidate
    place: Place
    problem: str = ""
    """Why the claim is ungrounded, if it is."""
    author: str | None = None


def ground_all(
    code: Codebase, checkout: Checkout, candidates: Iterable[Candidate]
) -> list[Grounded]:
    placed = [(candidate, *ground(code, candidate.claim)) for candidate in candidates]
    lines: defaultdict[str, set[int]] = defaultdict(set)
    for candidate, place, problem in placed:
        if checkout.commit and not problem and candidate.claim.severity is not Severity.LOW:
            lines[place.file].add(place.line)
    authors = {path: authors_of(checkout.root, path, lines[path]) for path in lines}
    return [
        Grounded(candidate, place, problem, authors.get(place.file, {}).get(place.line))
        for candidate, place, problem in placed
    ]


def ground(code: Codebase, claim: Claim) -> tuple[Place, str]:
    """Where the claim's evidence is; or where the claim says it is, and why it is not."""
    path = code.snapshot.resolve(claim.file)

    def ungrounded(problem: str) -> tuple[Place, str]:
        place = Place(
            snapshot=code.snapshot.id,
            file=path or one_line(claim.file, 300),
            line=claim.line,
            text="",
            symbol_digest=code.snapshot.files[path].digest if path else "",
        )
        return place, problem

    if not path:
        foreign = FOREIGN.search(claim.file)
        return ungrounded(
            "its file is not the project's own" if foreign else "there is no such file"
        )
    if not re.search(r"\w", claim.description):
        return ungrounded("it does not say what goes wrong")
    quote = _bare(claim.evidence)
    if not re.search(r"[^\s\"'`]", quote.replace(MASK, "")):
        return ungrounded("it quotes no code")
    spans = _spans(code, path, quote)
    at_line = any(claim.line in span for span in spans)
    if at_line and code.snapshot.lines(path)[claim.line - 1].strip():
        return code.place(path, claim.line), ""
    places = [(path, span.start) for span in spans] or [
        (file.path, span.start)
        for file in code.snapshot.audited
        if max(quote.split(), key=len) in code.snapshot.text(file.path)
        for span in _spans(code, file.path, quote)
    ]
    if len(places) == 1 and len(squeezed(quote)) >= SHORTEST_MOVED_QUOTE:
        return code.place(*places[0]), ""
    elsewhere = f"not at that line, but at {len(places)} others" if places else "not in the code"
    return ungrounded(f"its quote is {elsewhere}")


def check_citations(code: Codebase, citations: Iterable[Cited]) -> tuple[Citation, ...]:
    """Each citation at the line that really holds its quote. Raises BadAnswer for a made-up one."""
    checked = []
    for cited in citations:
        if cited.file.startswith(PREFIX):  # a dependency's line, which no later run could check
            continue
        path = code.snapshot.resolve(cited.file)
        spans = _spans(code, path, _bare(cited.quote)) if path else []
        if not path or not spans:
            raise BadAnswer(
                f"{one_line(cited.file, 200)}:{cited.line} does not hold the line that you quote. "
                "Copy each cited line exactly, or leave it out."
            )
        span = min(spans, key=lambda span: abs(span.start - cited.line))
        line = cited.line if cited.line in span else span.start
        quote = code.snapshot.lines(path)[line - 1].strip()[:400]
        checked.append(Citation(file=path, line=line, quote=quote))
    return tuple(dict.fromkeys(checked))


def _bare(quote: str) -> str:
    """Without the line numbers or the Markdown that models leave on."""
    if fenced := re.fullmatch(r"\s*```\w*\n(.*)```\s*|\s*`([^`]*)`\s*", quote, re.S):
        quote = fenced[1] or fenced[2] or ""
    return re.sub(r"(?m)^\s*\d+\|", "", quote)


def _spans(code: Codebase, path: str, quote: str) -> list[range]:
    """The lines of each occurrence, white space aside. Some agents see comments blanked."""
    wanted = squeezed(quote)
    for blanked in (False, True) if wanted else ():
        if spans := code.view(blanked).occurrences(path, wanted):
            return spans
    return []
