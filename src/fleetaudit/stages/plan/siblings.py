"""Where to hunt for more copies of a confirmed bug. No model is involved."""

import re
from collections import Counter
from collections.abc import Collection

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.config.lenses import MAX_PATTERN_INSTRUCTIONS, compile_pattern
from fleetaudit.domain.findings import Finding, by_family
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.findings import FindingBook

SHARDS_PER_HUNT = 8


def schedule_hunts(
    code: Codebase, book: FindingBook, hunted: Collection[str], number: int
) -> list[ev.Event]:
    """Give each newly confirmed family a hunt, the worst first, in the shards that match it."""
    fresh = {
        members[0].family: members
        for members in by_family(each for each in book.ranked() if not code.hides(each.place.file))
        if members[0].status.is_open and members[0].family not in hunted
    }
    if number < 2 or not fresh:
        return []
    hunts = filter(None, (_hunt(code, members) for members in fresh.values()))
    return [ev.SiblingsScheduled(round=number, hunts=tuple(hunts), families=tuple(fresh))]


def _hunt(code: Codebase, members: list[Finding]) -> ev.SiblingHunt | None:
    worst = members[0]
    known = {(each.place.file, each.place.line) for each in members}
    verbatim = r"\s*".join(map(re.escape, worst.place.text.split()))
    for pattern in filter(None, (worst.claim.pattern, verbatim)):
        try:
            compiled = compile_pattern(pattern)
        except ValueError:
            continue
        if compiled.programsize > MAX_PATTERN_INSTRUCTIONS:
            continue
        matches = code.view().search(compiled, (file.path for file in code.snapshot.audited))
        holders = (code.shard_at(*match) for match in matches if match not in known)
        shards = Counter(shard.id for shard in holders if shard).most_common(SHARDS_PER_HUNT)
        if shards:
            ids = tuple(shard_id for shard_id, _ in shards)
            return ev.SiblingHunt(finding=worst.id, pattern=pattern, shards=ids)
    return None
