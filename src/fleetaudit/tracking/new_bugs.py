"""Which bugs a change brought in. A bug counts as new unless the base can be shown to have it."""

import re
from collections import Counter
from functools import cache
from pathlib import PurePosixPath

from fleetaudit.codeindex.changes import Changes
from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.diffs import file_of
from fleetaudit.codeindex.forms import Form, forms_in
from fleetaudit.domain import lifecycle
from fleetaudit.domain.facts import Place
from fleetaudit.domain.findings import Finding, Standing
from fleetaudit.domain.lifecycle import Observation
from fleetaudit.domain.terms import Status
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.tracking.following import follow, in_same_version
from fleetaudit.tracking.tracker import Tracker, holding_in

NOT_OURS = ("generated", "vendored")


class NewBugs:
    """`target` is the ref that was given to --since."""

    def __init__(self, since: Changes, target: str, tracker: Tracker) -> None:
        self._since, self._tracker, self._target = since, tracker, target
        self._code, self._base = tracker.code, Codebase(since.old)
        self._backwards = Changes(since.new, since.old, since.paths)
        self._exempt = {skip.path for skip in since.old.skips if skip.reason in NOT_OURS}
        self._audited_as_changes = tracker.lineage.snapshots_of_changes()
        self._forms = cache(forms_in)
        before, now = self._definitions(since.old), self._definitions(since.new)
        self._changed_names = {name for name, _ in (before - now) + (now - before)}
        self._changed_forms = {form for _, form in before} ^ {form for _, form in now}

    def includes(self, finding: Finding) -> bool:
        code, base, place = self._code, self._base, finding.place
        if not place.text or place.gone or place.file not in code.snapshot.files:
            return False
        here = code.place(place.file, place.line)
        then = follow(base, here, self._backwards)
        if then.gone or (then.file in self._exempt and here.file in self._since.paths):
            return here.file in self._since.paths
        seen = Observation(then, holding_in(base, finding, then))
        in_base = lifecycle.standing(finding, seen, Standing(), self._tracker.rules)
        if finding.status is in_base.status is Status.DISPUTED:
            return False
        if not (in_base.ask or in_base.status.is_open) and (seen.holding or in_base.decision):
            return True  # there it is fixed, refuted, harmless or dismissed
        if (then.intact or not place.intact) and self._was_open_before(finding):
            return False
        return self._is_within_reach(finding, here, then)

    def _was_open_before(self, finding: Finding) -> bool:
        """An audit of the whole tree had it open, in committed code of the target branch."""
        lineage = self._tracker.lineage
        for place, standing in {*finding.on_branch.values(), *finding.in_version.values()}:
            if not standing.status.is_open or place.snapshot in self._audited_as_changes:
                continue
            if place.commit and lineage.fork(place.commit, self._target) == place.commit:
                committed = lineage.committed(place.commit, place.file)
                if committed and in_same_version(committed, place):
                    return True
        return False

    def _is_within_reach(self, finding: Finding, here: Place, then: Place) -> bool:
        """The change altered its symbol, something that this names, or code that led to it."""
        old, new = self._since.old, self._since.new
        if self._form_at(new, here.file, here.line) != self._form_at(old, then.file, then.line):
            return True
        words = re.findall(r"\w+", self._code.text(self._code.region(here.file, here.line)))
        cited = (each for vote in finding.counted for each in vote.citations)
        swept = file_of(finding.cause)
        led_to_it = {
            *(self._form_at(new, each.file, each.line) for each in cited),
            *(form.digest for tree in (old, new) for form in self._forms(tree, swept)),
        }
        named = {*words} - {*here.symbol.split(".")}
        return bool(self._changed_names & named or self._changed_forms & led_to_it)

    def _form_at(self, snapshot: Snapshot, path: str, line: int) -> str:
        inner_first: list[Form] = self._forms(snapshot, path)[::-1]
        return next((form.digest for form in inner_first if line in form.lines), "none")

    def _definitions(self, snapshot: Snapshot) -> Counter[tuple[str, str]]:
        """The name and form of each changed file, and of each symbol and setting in it."""
        found: Counter[tuple[str, str]] = Counter()
        for path in filter(snapshot.files.__contains__, self._since.paths):
            forms = self._forms(snapshot, path)
            found.update((name, form.digest) for form in forms for name in form.names or ("",))
            found[PurePosixPath(path).stem, ""] += 1
        return found
