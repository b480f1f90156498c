"""The mapper names the feature areas, and what should hold in each."""

import logging
import posixpath
import re
from collections import Counter

from pydantic import BaseModel

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.view import spelled
from fleetaudit.config.lenses import Axis
from fleetaudit.domain.text import one_line
from fleetaudit.ledger import events as ev
from fleetaudit.llm.answers import Text
from fleetaudit.llm.calls import Label
from fleetaudit.llm.conversation import Job, prompt
from fleetaudit.snapshot.shards import Shard
from fleetaudit.stages.fleet import Fleet

AREAS_PER_SHARD = 3
LEAST_SHARE = 0.15
SYMBOLS_SHOWN = 12
_MIGRATIONS = re.compile(r"(.*?/)??(migrations|migrate|alembic/versions)/")
# Badges and other images, the links that were around them, HTML's tags and links' addresses.
_ORNAMENT = re.compile(
    r"\[?!\[[^\]\n]{0,200}\][(\[][^)\]\n]{0,500}[)\]](\][(\[][^)\]\n]{0,500}[)\]])?"
    r"|</?[a-z!][^<>]{0,500}>|(?<=\])\(http[^)\n]{0,500}\)|^\[[^\]\n]{1,80}\]: http.*"
    r"|^\.\. (\|[^|\n]+\| )?image::.*(\n[ \t]+:.*)*",
    re.M,
)
log = logging.getLogger(__name__)


class NamedArea(BaseModel):
    name: Text
    paths: list[str]
    invariants: list[Text]


class MapperAnswer(BaseModel):
    areas: list[NamedArea]


async def name_areas(fleet: Fleet, code: Codebase) -> ev.AreasNamed:
    job = Job(
        label=Label("map", "", "repository", 1, Axis.DOMAIN),
        model=fleet.roster.finder,
        system=prompt(__package__, "mapper"),
        shared=map_of(code),
        task="Name the feature areas.",
        answer=MapperAnswer,
    )
    areas = tuple(
        ev.Area(name=each.name, paths=tuple(each.paths), invariants=tuple(each.invariants[:8]))
        for each in (await fleet.ask(job)).areas
    )
    log.info("Areas: %s", one_line(", ".join(area.name for area in areas)))
    return ev.AreasNamed(areas=areas, files=len(code.snapshot.audited))


def areas_of(named: ev.AreasNamed | None, shard: Shard) -> list[ev.Area]:
    """The areas that hold most of the shard. One that the model left out is read all the same."""
    lines: Counter[ev.Area] = Counter()
    roots = [
        (posixpath.normpath(f"/{path.lstrip('/')}").rstrip("/") + "/", area)
        for area in (named.areas if named else ())
        for path in area.paths
    ]
    for piece in shard.pieces:
        holding = [(root, area) for root, area in roots if f"/{piece.path}/".startswith(root)]
        nearest = max((root for root, _ in holding), key=len, default="")
        for area in dict.fromkeys(area for root, area in holding if root == nearest):
            lines[area] += piece.end - piece.start + 1
    most = lines.most_common(AREAS_PER_SHARD)
    return [area for area, held in most if held >= min(shard.lines * LEAST_SHARE, most[0][1])]


def map_of(code: Codebase) -> str:
    """The README's opening and the files: with their symbols if those fit, or as folders."""
    snapshot = code.snapshot
    room = 3 * max(shard.tokens for shard in code.shards) + 4000
    readme = next((path for path in snapshot.files if path.lower().startswith("readme")), None)
    prose = _ORNAMENT.sub("", snapshot.text(readme)[:50_000]) if readme else ""
    prose = re.sub(r"\n\s*\n", "\n\n", prose).strip()
    opening = f"\n\n# README\n{prose[: min(6000, room // 3)]}" if prose else ""
    files = [file for file in snapshot.audited if not _MIGRATIONS.match(file.path)]
    found = filter(None, (_MIGRATIONS.match(file.path) for file in snapshot.audited))
    migrations = Counter(each[0] for each in found)
    rows = [f"{spelled(file.path)} ({file.lines} lines)" for file in files]
    if sum(map(len, rows)) > room:
        folders = Counter(posixpath.dirname(file.path) for file in files)
        rows = [f"{spelled(name)}/ ({size} files)" for name, size in sorted(folders.items())]
    elif sum(map(len, rows)) + 150 * len(rows) < room:
        for index, file in enumerate(files):
            names = [symbol.name for symbol in snapshot.symbols(file.path)]
            outer_first = sorted(names, key=lambda name: name.count("."))[:SYMBOLS_SHOWN]
            rows[index] += f": {one_line(', '.join(outer_first), 300)}" if names else ""
    rows += [f"{spelled(name)} ({size} files)" for name, size in migrations.items()]
    return f"{code.preamble}{opening}\n\n# Map\n" + "\n".join(rows)[:room]
