"""`--around`: the shards that hold the places which a person names."""

import os
import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from fleetaudit.domain.text import count, one_line
from fleetaudit.errors import UsageError
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.shards import Shard


def shards_around(
    places: Sequence[str], root: Path, snapshot: Snapshot, shards: Sequence[Shard]
) -> frozenset[str]:
    """Their ids. A file with no line stands for all of its lines."""
    located = [_located(place, root, snapshot) for place in places]
    return frozenset(
        shard.id
        for shard in shards
        for piece in shard.pieces
        for path, line in located
        if piece.path == path and (line is None or piece.start <= line <= piece.end)
    )


def _located(place: str, root: Path, snapshot: Snapshot) -> tuple[str, int | None]:
    def wrong(why: str) -> UsageError:
        return UsageError(f"--around {one_line(place, 200)}: {why}")

    numbered = None if place in snapshot.files else re.fullmatch(r"(.+?):(\d{1,9})(:\d+)?", place)
    name, line = (numbered[1], int(numbered[2])) if numbered else (place, None)
    path = _in_tree(name, root, snapshot)
    skips = (skip for skip in snapshot.skips if Path(path).is_relative_to(skip.path))
    if skip := next(skips, None):
        step = " Add --include with its path, if the default choice left it out." * skip.searchable
        raise wrong(f"that file is not audited ({skip.reason}).{step}")
    if any(each.startswith(f"{path}/") for each in snapshot.files) or path == ".":
        raise wrong("that is a folder. Name files, or audit a folder with --include.")
    if path not in snapshot.files:
        alike = [each for each in snapshot.files if each.endswith(f"/{path}")][:3]
        alike = alike or get_close_matches(path, snapshot.files, 1, 0.8)
        guess = f" Did you mean {one_line(' or '.join(alike), 400)}?" * bool(alike)
        raise wrong(f"{root} has no such file. Write FILE or FILE:LINE.{guess}")
    if line is not None and not 1 <= line <= (lines := snapshot.files[path].lines):
        raise wrong(f"that file has {count(lines, 'line')}, counted from 1.")
    return path, line


def _in_tree(name: str, root: Path, snapshot: Snapshot) -> str:
    """A path is taken from the audited folder, or else from the current one."""
    from_root, from_here = os.path.normpath(name), Path(os.path.realpath(name))
    if from_root not in snapshot.files and from_here.is_relative_to(root):
        return from_here.relative_to(root).as_posix()
    return snapshot.resolve(from_root) or from_root
