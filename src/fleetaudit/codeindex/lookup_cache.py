"""Whether a tool call would give the same result now. A search is not repeated over all files.

The results of the last run's searches are kept beside its snapshot. One that finds the same in the
changed files, before and after, stands. While nothing changes, every verdict stands.
"""

from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from fleetaudit.codeindex.lookups import replayed, still_true
from fleetaudit.codeindex.view import View
from fleetaudit.domain.facts import Trace
from fleetaudit.domain.text import digest
from fleetaudit.snapshot import syntax
from fleetaudit.snapshot.store import SnapshotStore


class _Searches(BaseModel):
    snapshot: str = ""
    results: dict[str, str] = {}
    verdicts: dict[str, bool] = {}


class LookupCache:
    def __init__(self, views: dict[bool, View]) -> None:
        self._views, self._snapshot = views, views[False].snapshot
        self._now, self._before = _Searches(snapshot=self._snapshot.id), _Searches()
        self._changed: dict[bool, list[View]] = {}

    def recall(self, file: Path, store: SnapshotStore) -> None:
        try:
            before = _Searches.model_validate_json(file.read_bytes())
        except (OSError, ValidationError):  # it only saves time
            return
        if before.snapshot == self._snapshot.id:
            self._now = before
        elif old := store.load(before.snapshot):
            self._before = before
            sides = old.unlike(self._snapshot), self._snapshot.unlike(old)
            self._changed = {b: [View(side, blanked=b) for side in sides] for b in self._views}

    def keep(self, file: Path) -> None:
        file.write_text(self._now.model_dump_json(), encoding="utf-8")

    def once(self, judge: Callable[[], bool], *question: object) -> bool:
        """`judge` must depend on the question, the snapshot and the parsers alone."""
        if (key := digest(syntax.edition(), *question)) not in self._now.verdicts:
            self._now.verdicts[key] = judge()
        return self._now.verdicts[key]

    def still_true(self, trace: Trace, made_in: str, blanked: bool) -> bool:
        if trace.tool == "read":
            view = self._views[blanked]
            return self.once(lambda: still_true(view, trace), trace.model_dump_json(), blanked)
        key = digest(trace.tool, trace.arguments, blanked)
        if key not in self._now.results:
            own = trace.result if made_in == self._before.snapshot else None
            result = self._before.results.get(key, own)
            if not result or len({replayed(v, trace) for v in self._changed[blanked]}) > 1:
                result = replayed(self._views[blanked], trace)
            self._now.results[key] = result
        return self._now.results[key] == trace.result
