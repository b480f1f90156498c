"""What has been read, scheduled and tried, as the events add up to it. Shared by all branches."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from fleetaudit.domain.facts import Claim
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.store import Ledger

STRIKES = 3
KINDS = (
    ev.AreasNamed,
    ev.LensesInvented,
    ev.SiblingsScheduled,
    ev.Read,
    ev.Deepened,
    ev.WorkFailed,
    ev.Waived,
    ev.Found,
    ev.Merged,
)


@dataclass(frozen=True)
class Candidate:
    """A claim that has been paid for and is not yet part of a finding."""

    id: str
    claim: Claim
    reading: ev.Read
    branch: str


def candidates_in(entry: ev.Entry, reading: ev.Read) -> list[Candidate]:
    claims = enumerate(reading.claims)
    return [Candidate(f"{entry.id}.{n}", claim, reading, entry.branch) for n, claim in claims]


@dataclass
class Depth:
    """How far one text of a shard has been read, and how far it must be."""

    deepest: int = 0
    inherited: int = 0
    """The deepest round that had been read when the shard last changed."""
    owed: int = 0


class Worklog:
    def __init__(self, ledger: Ledger) -> None:
        self.areas: ev.AreasNamed | None = None
        self.invented: dict[int, tuple[dict[str, Any], ...]] = {}
        self.hunts: defaultdict[int, list[ev.SiblingHunt]] = defaultdict(list)
        self.hunted_families: set[str] = set()
        self.readings: defaultdict[str, list[ev.Read]] = defaultdict(list)
        self._depths: defaultdict[str, dict[str, Depth]] = defaultdict(dict)
        self.candidates: dict[str, Candidate] = {}
        self.became: dict[str, str] = {}
        """The finding that each candidate went into."""
        self.waived: set[str] = set()
        self._strikes: defaultdict[str, dict[str, ev.WorkFailed]] = defaultdict(dict)
        for entry in ledger.read(KINDS):
            self.apply(entry)

    def blocked(self, key: str, max_output_tokens: int, manner: str) -> ev.WorkFailed | None:
        """The last failure, once the work has failed in three runs in this manner and this room."""
        strikes = (each for each in self._strikes.get(key, {}).values() if each.manner == manner)
        failures = [each for each in strikes if each.max_output_tokens >= max_output_tokens]
        return failures[-1] if len(failures) >= STRIKES else None

    def has_strike(self, key: str) -> bool:
        """The model's answer to this work has been at fault."""
        return key in self._strikes

    def depth(self, shard: str, digest: str) -> Depth:
        """Kept for each text, so that a branch's bugs bring no rounds to the code that it left."""
        texts = self._depths[shard]
        if digest in texts:
            return texts[digest]
        deepest = max((each.deepest for each in texts.values()), default=0)
        owed = max((each.owed for each in texts.values()), default=0)
        return Depth(deepest=deepest, inherited=deepest, owed=owed)

    def has_changed(self, shard: str, digest: str) -> bool:
        """It has been read, but never as it is now."""
        return bool(self._depths[shard]) and digest not in self._depths[shard]

    def apply(self, entry: ev.Entry) -> None:
        match event := entry.event:
            case ev.AreasNamed():
                self.areas = event
            case ev.LensesInvented():
                self.invented[event.round] = event.lenses
            case ev.SiblingsScheduled():
                self.hunts[event.round] += event.hunts
                self.hunted_families.update(event.families)
            case ev.Read():
                self._read(entry, event)
            case ev.Deepened():
                depth = self._kept_depth(event.shard, event.shard_digest)
                depth.owed = max(depth.owed, event.through)
            case ev.WorkFailed() if event.lasting:
                self._strikes[event.key][entry.run] = event
            case ev.Waived():
                self.waived.add(event.key)
            case ev.Found() | ev.Merged():
                self.candidates.pop(event.candidate, None)
                self.became[event.candidate] = event.finding

    def _read(self, entry: ev.Entry, reading: ev.Read) -> None:
        self.readings[reading.key].append(reading)
        self.candidates |= {each.id: each for each in candidates_in(entry, reading)}
        if not reading.scheduled:
            depth = self._kept_depth(reading.shard, reading.shard_digest)
            depth.deepest = max(depth.deepest, reading.round)

    def _kept_depth(self, shard: str, digest: str) -> Depth:
        return self._depths[shard].setdefault(digest, self.depth(shard, digest))
