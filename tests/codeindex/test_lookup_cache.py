"""What is kept from night to night only saves time: it never changes a verdict."""

import asyncio
import json
from random import Random

import pytest

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.lookups import still_true
from fleetaudit.llm.tools import Toolbox
from fleetaudit.snapshot import syntax
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.store import SnapshotStore

LINES = ["apple = 1", "pear = 2", "plum = 3  # apple", "def fig(): pass"]
ASKED = [
    ("grep", {"pattern": "apple"}),
    ("grep", {"pattern": "pear|plum", "glob": "a*"}),
    ("grep", {"pattern": "fig"}),
    ("find_symbol", {"name": "fig"}),
    ("read", {"path": "b.py", "start": 2, "end": 3}),
]


async def traces_of(view):
    tools = Toolbox(view)
    for name, arguments in ASKED:
        await tools.call(name, json.dumps(arguments))
    assert len(tools.traces) == len(ASKED)
    return tools.traces


@pytest.mark.parametrize("seed", range(5))
def test_a_kept_verdict_agrees_with_asking_the_tool_again(seed, tmp_path):
    chance, store, kept = Random(seed), SnapshotStore(tmp_path / "store"), tmp_path / "kept.json"
    root, traces, verdicts = tmp_path / "tree", [], set()
    root.mkdir()
    for _night in range(12):
        for name in chance.sample(["a.py", "b.py", "c.py"], chance.randint(0, 2)):
            lines = chance.choices(LINES, k=chance.choice([0, 2, 4, 60]))
            (root / name).unlink(missing_ok=True)
            if lines:
                (root / name).write_text("\n".join(lines) + "\n")
        code = Codebase(store.take(root))
        code.lookups.recall(kept, store)
        for trace, made_in, blanked in chance.sample(traces, len(traces) // 2):
            verdicts.add(truth := still_true(code.view(blanked), trace))
            assert code.lookups.still_true(trace, made_in, blanked) == truth
        for blanked in (False, True):
            made = asyncio.run(traces_of(code.view(blanked)))
            traces += [(trace, code.snapshot.id, blanked) for trace in made]
        code.lookups.keep(kept)
    assert verdicts == {False, True}


def test_a_verdict_is_reached_again_with_new_parsers(monkeypatch):
    lookups = Codebase(Snapshot.of({"a.py": "x = 1\n"})).lookups
    assert lookups.once(lambda: True, "question") and lookups.once(lambda: False, "question")
    monkeypatch.setattr(syntax, "edition", lambda: "newer")
    assert not lookups.once(lambda: False, "question")
