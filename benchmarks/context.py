"""What readings and votes are shown: its size, the CPU time to gather it, and how many of the
lines that real verifiers cited are in it.

    python -m benchmarks.context FOLDER [FINDINGS.json]

FINDINGS.json is what `fleetaudit findings --all --json` printed for the same code.
"""

import json
import re
import sys
import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from fleetaudit.codeindex.briefing import DEFINITIONS, for_reading
from fleetaudit.codeindex.codebase import USUAL_ROOM, Codebase
from fleetaudit.codeindex.dossier import Topic, dossier
from fleetaudit.snapshot.shards import cut
from fleetaudit.snapshot.store import SnapshotStore


def lines_in(prompt: str) -> set[tuple[str, int]]:
    files = re.findall(r"(?m)^=== (.+?)(?: \(lines .*\))?\n((?:(?:\d+\|.*|…)\n?)*)", prompt)
    return {(path, int(n)) for path, rows in files for n in re.findall(r"(?m)^(\d+)\|", rows)}


def readings(code: Codebase) -> None:
    seconds, sizes = [], []
    for shard in code.shards:
        began = time.process_time()
        sizes.append(len(for_reading(code, shard.pieces).partition(DEFINITIONS)[2]))
        seconds.append(time.process_time() - began)
    print(f"{len(sizes)} shards, with {fmean(sizes) / 1000:.1f} KB of definitions on average.")
    print(f"CPU: {max(seconds):.2f} s for the slowest, {sum(seconds):.1f} s for all.")


def votes(code: Codebase, file: Path) -> None:
    rows: dict[str, list[tuple[int, int, int]]] = {"dossier": [], "part of the file": []}
    for finding in json.loads(file.read_bytes()):
        place = code.place(finding["file"], finding["line"])
        said = f"{finding['title']}\n{finding['description']}"
        prompts = dossier(code, Topic([place], said)).text, code.shared(code.around(place))
        for row, prompt in zip(rows.values(), prompts, strict=True):
            shown = lines_in(prompt)
            for vote in finding["votes"]:
                cited = [(each["file"], each["line"]) in shown for each in vote["citations"]]
                row.append((len(prompt), sum(cited), len(cited)))
    for name, row in rows.items():
        sizes, had, cited_lines = zip(*row, strict=True)
        print(
            f"{name}: {fmean(sizes) / 1000:.0f} KB; {sum(had)} of {sum(cited_lines)} cited lines; "
            f"all those of {sum(one == other for _, one, other in row)} of {len(row)} votes."
        )


if __name__ == "__main__":
    with TemporaryDirectory() as store:
        snapshot = SnapshotStore(Path(store)).take(Path(sys.argv[1]), keep=False)
    codebase = Codebase(snapshot, cut(snapshot, None, USUAL_ROOM)[0])
    readings(codebase)
    for name in sys.argv[2:]:
        votes(codebase, Path(name))
