"""The finder: one conversation reads a shard through one lens or several."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from fleetaudit.codeindex.briefing import for_reading
from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.view import spelled
from fleetaudit.config.lenses import Axis, Lens, Occasion, compile_pattern
from fleetaudit.domain.facts import CitedNumber, Claim
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.lifecycle import covers_both_ends
from fleetaudit.domain.terms import Status, Subject
from fleetaudit.domain.text import digest, one_line
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.attempts import Work
from fleetaudit.ledger.findings import FindingBook
from fleetaudit.llm.calls import Label, PromptTooLong, Reuse
from fleetaudit.llm.conversation import Job, prompt
from fleetaudit.llm.tools import Toolbox
from fleetaudit.snapshot.shards import Piece, Shard
from fleetaudit.stages.find import documents
from fleetaudit.stages.find.answer import FinderAnswer, Reported
from fleetaudit.stages.fleet import Fleet

MOST_KNOWN = 80
MOST_LEADS = 8
MOST_HALVINGS = 3
MOST_CALLER_LINES = 400
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Reading(Work):
    round: int
    shard: Shard
    lens: Lens
    pieces: tuple[Piece, ...]
    wording: str
    """A digest of what may change without a new bill, unless --refresh is given."""
    particulars: str = ""
    """For a sweep, the diffs to show."""
    sibling_of: str = ""
    pattern: str = ""
    """For a sibling hunt, what its leads match."""
    angle: str = ""
    """Tells apart the readings of one shard through one scheduled lens."""
    change: str = ""
    """For a sweep, the diff. It is swept once, whatever becomes of the shard."""


@dataclass(frozen=True, eq=False)
class Sitting(Work):
    """Readings of the same text, done in one conversation. The ledger keeps each on its own."""

    readings: tuple[Reading, ...]

    @classmethod
    def of(cls, readings: Sequence[Reading]) -> "Sitting":
        first, *others = readings
        if not others:
            return cls(first.key, first.name, (first,))
        name = f"find {', '.join(_lens_ids(readings))} · {first.shard.name}"
        return cls(digest(*(each.key for each in readings)), name, tuple(readings))

    @property
    def first(self) -> Reading:
        return self.readings[0]


def system_text(subject: Subject) -> str:
    return prompt(__package__, "finder", subject)


async def read(
    fleet: Fleet,
    code: Codebase,
    sitting: Sitting,
    book: FindingBook,
    areas: Sequence[ev.Area],
    unsorted: Sequence[Claim] = (),
) -> list[ev.Read]:
    """A lens that the finder passed over is left out. `unsorted` claims are not findings yet."""
    first, ids = sitting.first, _lens_ids(sitting.readings)
    lens, tools = first.lens, Toolbox(code.view(first.lens.blank_comments))
    # No other lens is shown a shard with its reported code left out.
    reuse = Reuse.SYSTEM if lens.skips_reported_code else Reuse.SYSTEM | Reuse.SHARED
    angle = f"{lens.id} {first.angle}".strip() if len(sitting.readings) == 1 else ", ".join(ids)
    claims: defaultdict[Reading | None, list[Claim]] = defaultdict(list)
    numbers: list[CitedNumber] = []
    passed_over: set[str] = set()

    async def ask(pieces: Sequence[Piece]) -> None:
        parts = [*_task(code, sitting, book, areas), _already_reported(book, unsorted, pieces)]
        job = Job(
            label=Label("find", angle, first.shard.name, first.round, "+".join(ids), reuse),
            model=fleet.roster.finder,
            system=system_text(fleet.subject),
            shared=for_reading(code, pieces, lens.blank_comments),
            task="\n\n".join(filter(None, [*parts, _passes(ids)])) + fleet.language_note,
            answer=FinderAnswer,
            tools=tools,
        )
        if fleet.subject is Subject.DOCS:
            found = await documents.read(fleet, code, job)
            claims[first] += [each for each in found if isinstance(each, Claim)]
            numbers.extend(each for each in found if isinstance(each, CitedNumber))
            return
        answer = await fleet.ask(job)
        passed_over.update(answer.passed_over(ids))
        for each in answer.findings:
            claim = Claim(**each.model_dump(exclude={"lens", "copy_of"}))
            claims[_credited(sitting, each)].append(claim)

    async def ask_or_halve(pieces: Sequence[Piece], halvings: int) -> None:
        try:
            await ask(pieces)
        except PromptTooLong:
            if not halvings:
                raise
            log.warning("The shard does not fit the model's context; reading it in halves.")
            for half in filter(None, _halves(pieces)):
                await ask_or_halve(half, halvings - 1)

    def event(reading: Reading, found: list[Claim], sibling_of: str) -> ev.Read:
        return ev.Read(
            key=reading.key,
            snapshot=code.snapshot.id,
            shard=reading.shard.id,
            shard_digest=reading.shard.digest,
            round=reading.round,
            lens=reading.lens.id,
            scheduled=reading.lens.scheduled,
            model=fleet.roster.finder.name,
            wording=reading.wording,
            traces=tuple(dict.fromkeys(tools.traces)),
            claims=tuple(found),
            sibling_of=sibling_of,
            change=reading.change if found and lens.occasion is Occasion.CHANGE else "",
            numbers=tuple(numbers),
        )

    await ask_or_halve(first.pieces, MOST_HALVINGS)
    done = [each for each in sitting.readings if each.lens.id not in passed_over]
    reads = [event(each, claims.pop(each, []), each.sibling_of) for each in done]
    strays = [claim for found in claims.values() for claim in found]
    return reads + [event(done[-1] if done else first, strays, "")] * bool(strays)


def _lens_ids(readings: Iterable[Reading]) -> list[str]:
    return list(dict.fromkeys(each.lens.id for each in readings))


def _credited(sitting: Sitting, found: Reported) -> Reading | None:
    """None where only hunts are left to credit: a guess would put it in the wrong family."""
    for each in sitting.readings:
        if each.sibling_of and each.sibling_of in found.copy_of:
            return each
    named = [each for each in sitting.readings if each.lens.id == found.lens] or sitting.readings
    return next((each for each in named if len(named) == 1 or not each.sibling_of), None)


def _task(
    code: Codebase, sitting: Sitting, book: FindingBook, areas: Sequence[ev.Area]
) -> list[str]:
    parts = []
    for reading in sitting.readings:
        if (brief := f"# Lens: {reading.lens.id}\n{reading.lens.brief()}") not in parts:
            parts.append(brief)
        parts.append(_hunted(code, reading, book) if reading.sibling_of else reading.particulars)
    first = sitting.first
    for area in areas if first.lens.axis is Axis.DOMAIN else ():
        heading = f"# What should hold in this area: {one_line(area.name)}"
        parts.append("\n- ".join([heading, *map(one_line, area.invariants)]))
    if first.change and (callers := _callers(code, first)):
        parts.append(f"# Callers elsewhere\n{code.view().source(callers)}")
    return parts


def _hunted(code: Codebase, reading: Reading, book: FindingBook) -> str:
    bug, paths = book[reading.sibling_of], dict.fromkeys(piece.path for piece in reading.pieces)
    leads = (
        f"{spelled(path)}:{line}"
        for path, line in code.view().search(compile_pattern(reading.pattern), paths)
        if code.shard_at(path, line) is reading.shard
        and (path, line) != (bug.place.file, bug.place.line)
    )
    return (
        f"## Confirmed bug {bug.id}, at {spelled(bug.place.file)}:{bug.place.line}\n"
        f"{one_line(bug.claim.title, 200)}: {one_line(bug.claim.description, 900)}\n"
        f"Its line: {one_line(bug.place.text, 300)}\n"
        f"Lines here that look like it: {', '.join(islice(leads, MOST_LEADS)) or 'none'}"
    )


def _passes(ids: Sequence[str]) -> str:
    if len(ids) == 1:
        return ""
    return (
        f"# Your {len(ids)} passes\n"
        f"Go through the source once for each lens, in this order: {', '.join(ids)}. "
        "The last gets as much care as the first, however much the others found."
    )


def _already_reported(book: FindingBook, unsorted: Sequence[Claim], pieces: Sequence[Piece]) -> str:
    """In the whole of each file, since a defect can be reported from either of its parts."""

    def is_not_shown(finding: Finding) -> bool:
        at = finding.place
        return not any(p.path == at.file and p.start <= at.line <= p.end for p in pieces)

    paths = dict.fromkeys(piece.path for piece in pieces)
    known = [finding for path in paths for finding in book.in_file(path) if _is_known(finding)]
    if len(known) > MOST_KNOWN:
        known = sorted(known, key=lambda each: (is_not_shown(each), each.rank()))[:MOST_KNOWN]
    reports = [(each.place.file, each.place.line, each.claim.title) for each in known]
    other_ends = (it.claim for each in book for it in each.other_reports if covers_both_ends(each))
    claims = [each for each in (*other_ends, *unsorted) if each.file in paths]
    reports += [(each.file, each.line, each.title) for each in claims[-MOST_KNOWN:]]
    rows = [f"{spelled(file)}:{line} {one_line(title, 160)}" for file, line, title in reports]
    heading = (
        "# Already reported\n"
        "Do not report one of these again, unless it does worse harm than its title says; then "
        "say so. The code around them may well hold other defects."
    )
    return "\n- ".join([heading, *rows]) if rows else ""


def _is_known(finding: Finding) -> bool:
    return finding.standing.settled is not Status.FIXED and not finding.refuted_by_doubt


def _callers(code: Codebase, reading: Reading) -> list[Piece]:
    """Code outside the shard that calls what a diff touches."""
    path = ""
    symbols: dict[tuple[str, str], None] = {}
    for found in re.finditer(r"(?m)^\+\+\+ b/(.+)|^@@ \S+ \+(\d+),?(\d*)", reading.change):
        path = found[1] or path
        if found[2] and path in code.snapshot.files:
            for line in range(int(found[2]), int(found[2]) + int(found[3] or 1)):
                symbols[path, code.symbol_at(path, line)] = None
    callers, room = [], MOST_CALLER_LINES
    for piece in dict.fromkeys(piece for symbol in symbols for piece in code.callers(*symbol)):
        size = piece.end - piece.start + 1
        if size <= room and code.shard_at(piece.path, piece.start) is not reading.shard:
            callers.append(piece)
            room -= size
    return callers


def _halves(pieces: Sequence[Piece]) -> tuple[list[Piece], list[Piece]]:
    first, second = [], []
    left = sum(piece.end - piece.start + 1 for piece in pieces) // 2
    for piece in pieces:
        taken = min(left, piece.end - piece.start + 1)
        left -= taken
        if taken:
            first.append(Piece(piece.path, piece.start, piece.start + taken - 1))
        if piece.start + taken <= piece.end:
            second.append(Piece(piece.path, piece.start + taken, piece.end))
    return first, second
