"""Turns patches into a row of commits that have been proved together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from fleetaudit.codeindex.hunks import DoesNotApply, diff_of, paths_in
from fleetaudit.delivery.commits import Base
from fleetaudit.delivery.stack import Conflict, Stack
from fleetaudit.delivery.wording import commit_message
from fleetaudit.domain.patches import Patch
from fleetaudit.snapshot.model import Snapshot

Prove = Callable[[Sequence[Patch]], str]
"""Applies them in order to the base, and says why they do not hold there, if they do not."""


@dataclass
class Series:
    commits: list[tuple[Patch, str]] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason, by the patch's id."""


def commit_series(base: Base, code: Snapshot, patches: Sequence[Patch], prove: Prove) -> Series:
    """`code` is the base's. Of two patches that cannot go together, the earlier one stays."""
    series, steps = Series(), list[tuple[Patch, Stack]]()
    kept: list[Patch] = []
    batches = [list(patches)]
    while batches:  # halving finds a culprit in few runs of the suite
        batch, unfit = batches.pop(), dict[str, str]()
        tried = _stacked(base, code, kept + batch, unfit)
        why = prove([patch for patch, _ in tried]) if len(tried) > len(kept) else ""
        if why and len(batch) > 1:
            batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        elif why:
            where = "beside the earlier commits" if kept else "on the last commit"
            series.left_out[batch[0].id] = f"It is not proven {where}. {why}"
        else:
            kept, steps = kept + [each for each in batch if each.id not in unfit], tried
            series.left_out |= unfit
    tip = base.commit
    for patch, stack in steps:
        tip = base.add_commit(tip, stack.changes(), commit_message(patch))
        series.commits.append((patch, tip))
    return series


def _stacked(
    base: Base, code: Snapshot, patches: Sequence[Patch], left_out: dict[str, str]
) -> list[tuple[Patch, Stack]]:
    """Each patch that fits, with a diff that starts from those before it."""
    steps: list[tuple[Patch, Stack]] = []
    stack, before = Stack(base.read), code
    for patch in patches:
        try:
            if lacking := set(patch.tests).difference(paths_in(patch.diff), before.files):
                raise DoesNotApply(f"its test {min(lacking)} is not there")
            stack = stack.with_diff(patch.diff)
        except Conflict as error:
            left_out[patch.id] = f"It conflicts with an earlier commit: {error}."
        except DoesNotApply as error:
            left_out[patch.id] = (
                f"It does not fit the last commit: {error}. "
                "If it was written on uncommitted changes, commit those first."
            )
        else:
            texts = stack.texts()
            steps.append((patch.model_copy(update={"diff": diff_of(before, texts)}), stack))
            before = code.edited(texts)
    return steps
