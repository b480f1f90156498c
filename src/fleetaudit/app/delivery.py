"""`fix --branch` and `fix --pr`: proven patches as commits on top of the current one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from fleetaudit.app.reproduce import open_reproducer
from fleetaudit.app.together import prove_together
from fleetaudit.config.settings import load_settings
from fleetaudit.delivery.branch import Series, commit_series
from fleetaudit.delivery.commits import Base
from fleetaudit.delivery.drafts import Drafts, NotOpened, keys_of
from fleetaudit.delivery.remote import Remote, open_remote
from fleetaudit.delivery.wording import subject
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.patches import Patch, PatchState, Result
from fleetaudit.domain.text import one_line
from fleetaudit.errors import UsageError
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.snapshot import reading
from fleetaudit.snapshot.git import GitError
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.project import moved_on

Describe = Callable[[Patch, Sequence[Finding]], str]


class Delivered(NamedTuple):
    """What became of one defect's patch."""

    finding: str
    where: str = ""
    """The commit, or the pull request's address. Empty if it was left out."""
    remark: str = ""


@dataclass
class Delivery:
    workspace: Workspace
    url: str = field(default="", repr=False)
    """Where the checkout was fetched from, if it is a clone of fleetaudit's own."""
    known: Sequence[Finding] = ()
    """All that the patches mend."""

    def check(self, branch: str | None, pr: bool, *, named: bool) -> None:
        """All that can be refused before a patch is paid for."""
        with _explained():
            if branch is not None:
                if self.url:
                    raise UsageError("--branch needs a clone of your own. Give its folder.")
                self._base.require_free(branch)
            if pr:
                with self._remote(named):
                    pass

    def to_branch(self, branch: str, findings: Sequence[Finding]) -> list[Delivered]:
        """No branch is made if no patch holds."""
        chosen, others = _proven(findings)
        with _explained():
            series = self._series([patch for patch, _ in chosen.values()])
            if series.commits:
                self._base.add_branch(branch, series.commits[-1][1])
        made = [Delivered(chosen[p.id][1].id, commit, subject(p)) for p, commit in series.commits]
        left = [Delivered(chosen[id][1].id, remark=why) for id, why in series.left_out.items()]
        return [*made, *left, *others]

    def to_drafts(
        self, findings: Sequence[Finding], describe: Describe, *, named: bool
    ) -> Iterator[Delivered]:
        """Each is told as soon as it is open, since the next may fail."""
        chosen, others = _proven(findings)
        yield from others
        with _explained(), self._remote(named) as remote:
            drafts = Drafts(remote)
            for patch, finding in chosen.values():
                family = [each for each in self.known if each.id in patch.findings] or [finding]
                keys = keys_of(family, self._base.prefix)
                if url := drafts.earlier(keys):
                    yield Delivered(finding.id, url, "It has had this pull request already.")
                    continue
                try:
                    drafts.require_room()
                    if not (series := self._series([patch])).commits:
                        raise NotOpened(series.left_out[patch.id])
                    commit, title = series.commits[0][1], subject(patch)
                    url = drafts.open(keys, commit, title, describe(patch, family))
                    yield Delivered(finding.id, url, title)
                except NotOpened as why:
                    yield Delivered(finding.id, remark=str(why))

    @cached_property
    def _base(self) -> Base:
        checkout = moved_on(self.workspace.checkout)
        if not checkout.commit:
            raise UsageError(
                "--branch and --pr need a git repository with a commit. "
                "Without one, use `fleetaudit patch ID | git apply`."
            )
        return Base(checkout.root, checkout.commit)

    @contextmanager
    def _remote(self, named: bool) -> Iterator[Remote]:
        with open_remote(self._base, moved_on(self.workspace.checkout).branch, self.url) as remote:
            if not (remote.forge.is_private() or named):
                raise UsageError(
                    f"{remote.forge.path} is not known to be private, and a pull request publishes "
                    "its bug. Run `fix` without --pr, read the findings, and then name those that "
                    "may be published: `fleetaudit fix ID --pr`."
                )
            remote.require_published(self._base.commit)
            yield remote

    @cached_property
    def _committed(self) -> tuple[Snapshot, Mapping[str, bytes | None]]:
        """The base's code, and its bytes wherever the working tree has others."""
        settings, root = load_settings(self.workspace.home), self.workspace.checkout.root
        live = self.workspace.snapshots.take(root, settings.include, settings.exclude, keep=False)
        if not (instead := self._base.uncommitted()):
            return live, instead
        hidden = {skip.path for skip in live.skips} - live.files.keys()
        files = {p: data for p, data in instead.items() if data is not None and p not in hidden}
        texts = {path: reading.text_of(path, data) for path, data in files.items()}
        readable = {path: text for path, text in texts.items() if isinstance(text, str)}
        return live.without(instead.keys() - readable.keys()).edited(readable), instead

    def _series(self, patches: Sequence[Patch]) -> Series:
        (code, instead), settings = self._committed, load_settings(self.workspace.home)
        with open_reproducer(self.workspace, settings, code, instead) as reproducer:

            def prove(stacked: Sequence[Patch]) -> str:
                if not instead and [each.snapshot for each in stacked] == [code.id]:
                    return ""  # it was proved on this very tree
                evidence = prove_together(reproducer, stacked, self.known)
                return "" if evidence.result is Result.HELD else evidence.detail

            return commit_series(self._base, code, patches, prove)


def _proven(
    findings: Sequence[Finding],
) -> tuple[dict[str, tuple[Patch, Finding]], list[Delivered]]:
    """Each proven patch once, by its id; and the findings that have none."""
    chosen: dict[str, tuple[Patch, Finding]] = {}
    others = []
    for finding in findings:
        if (patch := finding.patch) and patch.state is PatchState.PROVEN:
            chosen.setdefault(patch.id, (patch, finding))
        else:
            why = f"Its patch is {patch.state}, not proven." if patch else "It has no patch."
            others.append(Delivered(finding.id, remark=why))
    return chosen, others


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except GitError as error:
        raise UsageError(
            f"git failed: {one_line(str(error), 400)}\nMend that, and run the command again. "
            "The patches are stored, and are not paid for twice."
        ) from None
