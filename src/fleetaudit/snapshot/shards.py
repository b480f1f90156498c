"""Divide the audited lines into shards, and keep the division from one run to the next."""

import posixpath
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain, count

from pydantic import BaseModel

from fleetaudit.domain.text import digest, one_line
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.packing import Item, introduce, pack, position
from fleetaudit.snapshot.selection import END_TO_END, THIRD_PARTY, is_code
from fleetaudit.snapshot.spans import Lines

OVERFLOW = 1.25
_MAX_NAME = 40


@dataclass(frozen=True)
class Piece:
    """Lines are 1-based and inclusive."""

    path: str
    start: int
    end: int


@dataclass(frozen=True)
class Shard:
    id: str
    name: str
    pieces: tuple[Piece, ...]
    digest: str
    tokens: int
    lines: int


class Part(BaseModel):
    """A file's share of a shard. The parts of a long file are found again by fingerprint."""

    shard: str
    lines: int = 0
    fingerprint: int = 0


class Layout(BaseModel):
    """The name of every shard there has been, by id, and each file's parts in order."""

    names: dict[str, str] = {}
    files: dict[str, list[Part]] = {}
    has_supporting: bool = False
    """False for a layout of the first release, which audited no build files and the like."""


def cut(
    snapshot: Snapshot, previous: Layout | None, target_tokens: int
) -> tuple[list[Shard], Layout]:
    """The shards of this snapshot, and the layout to pass as `previous` next time."""
    previous = previous or Layout()
    cutter = _Cutter(previous, target_tokens)
    newcomers = []
    for source in snapshot.audited:
        file = Lines(snapshot, source.path)
        if parts := previous.files.get(source.path):
            cutter.restore(source.path, file, parts)
        else:
            newcomers.append(Item(source.path, file, file.whole))
    # What the first release left out, or took in, must not change a shard that has been paid for.
    late = [it for it in newcomers if not is_code(it.path, snapshot.text(it.path))]
    late = late if previous.files and not previous.has_supporting else []
    former = _Cutter(previous, target_tokens)
    for skip in snapshot.skips:
        if skip.reason in (THIRD_PARTY, END_TO_END) and skip.path in previous.files:
            former.restore(skip.path, Lines(snapshot, skip.path), previous.files[skip.path])
    cutter.split_overflowing()
    cutter.place([item for item in newcomers if item not in late], late)
    members = {id: sorted(items, key=position) for id, items in cutter.members.items()}
    shards = [
        _shard(id, cutter.names[id], items, former.members[id]) for id, items in members.items()
    ]
    shards.sort(key=lambda shard: (shard.pieces[0].path, shard.pieces[0].start))
    return shards, Layout(
        names=cutter.names, files=previous.files | _parts(members), has_supporting=True
    )


class _Cutter:
    def __init__(self, previous: Layout, target: int) -> None:
        self.names = dict(previous.names)
        self.members: dict[str, list[Item]] = defaultdict(list)
        self._taken = set(self.names.values())
        self._target = target
        self._limit = target * OVERFLOW

    def restore(self, path: str, file: Lines, parts: list[Part]) -> None:
        spans = [file.whole]
        if len(parts) > 1:
            spans = file.follow([(part.lines, part.fingerprint) for part in parts])
        for part, span in zip(parts, spans, strict=True):
            if span:
                self.members[part.shard].append(Item(path, file, span))

    def split_overflowing(self) -> None:
        """The largest part keeps the shard's id."""
        for id, items in list(self.members.items()):
            if _tokens(items) > self._limit:
                self.members[id], *rest = sorted(self._pack(items), key=_tokens, reverse=True)
                for group in rest:
                    self._open(group)

    def place(self, newcomers: list[Item], apart: list[Item]) -> None:
        """A new file joins a shard of its folder that has room, one that it mentions if it can.

        A template's folder is that of its view. The files `apart` go into new shards.
        """
        introduce(newcomers, chain(newcomers, *self.members.values()) if self.members else ())
        sizes = {id: _tokens(items) for id, items in self.members.items()}
        stems: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for id, items in self.members.items():
            for item in items:
                stems[item.folder][id].add(item.stem)
        homeless = list(apart)
        for item in newcomers:
            near = stems[item.folder]
            if roomy := [id for id in near if sizes[id] + item.tokens <= self._limit]:
                id = max(
                    roomy,
                    key=lambda id: (
                        item.host in self.members[id],
                        len(near[id] & item.mentions),
                        -sizes[id],
                    ),
                )
                self.members[id].append(item)
                sizes[id] += item.tokens
            else:
                homeless.append(item)
        for group in self._pack(homeless):
            self._open(group)

    def _pack(self, items: list[Item]) -> list[list[Item]]:
        divided = (
            Item(item.path, item.file, span)
            for item in items
            for span in item.file.divide(item.span, self._target, self._limit)
        )
        return pack(divided, self._target)

    def _open(self, items: list[Item]) -> None:
        id = f"s{len(self.names) + 1}"
        self.members[id] = items
        self.names[id] = self._name(items)
        self._taken.add(self.names[id])

    def _name(self, items: list[Item]) -> str:
        """The main folder, else the main file in it, else that with a number."""
        folders: Counter[str] = Counter()
        for item in items:
            folders[item.folder] += item.tokens
        folder = folders.most_common(1)[0][0]
        main = max((item for item in items if item.folder == folder), key=lambda item: item.tokens)
        file = _short(posixpath.splitext(main.path)[0])
        is_part = main.span != main.file.whole
        names = chain(["" if is_part else _short(folder), file], (f"{file}#{n}" for n in count(2)))
        return next(name for name in names if name and name not in self._taken)


def _short(path: str) -> str:
    while len(path) > _MAX_NAME and "/" in path:
        path = path.partition("/")[2]
    return one_line(path, _MAX_NAME) or ("_" if path else "")


def _tokens(items: list[Item]) -> int:
    return sum(item.tokens for item in items)


def _shard(id: str, name: str, items: list[Item], former: list[Item]) -> Shard:
    counted = sorted([*items, *former], key=position)
    return Shard(
        id=id,
        name=name,
        pieces=tuple(Piece(item.path, item.span.start + 1, item.span.stop) for item in items),
        digest=digest(*(digest(item.path, item.file.text(item.span)) for item in counted)),
        tokens=_tokens(items),
        lines=sum(len(item.span) for item in items),
    )


def _parts(members: dict[str, list[Item]]) -> dict[str, list[Part]]:
    homes = {item: id for id, items in members.items() for item in items}
    files = defaultdict(list)
    for item in sorted(homes, key=position):
        part = Part(shard=homes[item])
        if item.span != item.file.whole:
            part.lines, part.fingerprint = len(item.span), item.file.fingerprint(item.span)
        files[item.path].append(part)
    return files
