"""Fetches and pushes from a scratch repository that borrows the project's objects.

The project's own configuration could name programs for git to run, or send a push elsewhere.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from fleetaudit.delivery.commits import Base
from fleetaudit.delivery.forges import Forge, forge_of
from fleetaudit.domain.text import one_line
from fleetaudit.errors import UsageError
from fleetaudit.snapshot import git
from fleetaudit.snapshot.project import DETACHED
from fleetaudit.snapshot.targets import without_credentials

# With a token from the environment, glab gives no user name, and git then sends nothing.
HELPER = (
    '!f() {{ GLAB_CHECK_UPDATE=false {} auth git-credential "$@" '
    "| sed 's/^username=$/username=oauth2/'; }}; f"
)


@dataclass(frozen=True)
class Remote:
    forge: Forge
    target: str
    """The branch that pull requests ask to be merged into."""
    _url: str
    _scratch: Path

    def tip(self, branch: str) -> str:
        """Fetched, so that it can be looked at. Empty if there is no such branch."""
        ref = f"refs/heads/{branch}"
        rows = self._reach("ls-remote", "--", self._url, ref).splitlines()
        commit = next((row.split()[0] for row in rows if row.endswith(f"\t{ref}")), "")
        if commit and not git.has_commit(self._scratch, commit):
            self._reach("fetch", "--quiet", "--no-tags", "--", self._url, ref)
        return commit

    def message_of(self, commit: str) -> str:
        return git.ask(self._scratch, "log", "-1", "--format=%B", commit)

    def push(self, commit: str, branch: str, replacing: str) -> None:
        """Fails if the branch is anywhere but at `replacing`, as when another machine was first."""
        ref = f"refs/heads/{branch}"
        flags = ("--no-verify", "--no-signed", "--no-follow-tags")
        lease = f"--force-with-lease={ref}:{replacing}"
        self._reach("push", *flags, lease, "--", self._url, f"{commit}:{ref}")

    def require_published(self, commit: str) -> None:
        tip = self.tip(self.target)
        if not tip or git.ask(self._scratch, "merge-base", commit, tip) != commit:
            raise UsageError(
                f"The current commit is not on the branch {self.target} of {self.forge.path}, so "
                "a pull request would publish more than its patch. Push it first, or use --branch."
            )

    def _reach(self, command: str, *words: str) -> str:
        try:
            return git.run(self._scratch, command, *words, network=True)
        except git.GitError as error:
            raise UsageError(
                f"git {command} failed on {without_credentials(self._url)}: "
                f"{one_line(without_credentials(str(error)), 400)}\n"
                "Check your access. Settings in the repository's own git config are not used."
            ) from None


@contextmanager
def open_remote(base: Base, branch: str, url: str = "") -> Iterator[Remote]:
    """The remote that the branch follows, unless the project was cloned from `url`."""
    if branch == DETACHED:
        raise UsageError("--pr needs a branch to merge into. Check one out first.")
    name = git.ask(base.root, "config", f"branch.{branch}.remote")
    followed = git.ask(base.root, "config", f"branch.{branch}.merge").removeprefix("refs/heads/")
    if name in ("", "."):
        name, followed = "origin", ""
    written = url or git.ask(base.root, "config", f"remote.{name}.url")
    url = url or git.ask(base.root, "remote", "get-url", "--push", "--", name)
    if not url:
        raise UsageError(f"--pr needs a remote, and there is no {name}. Add it, or use --branch.")
    with TemporaryDirectory(prefix="fleetaudit-") as folder:
        _borrow(base.root, scratch := Path(folder))
        forge = forge_of(url)
        if not forge and git.ask(scratch, "ls-remote", "--get-url", "--", written) == url:
            forge = forge_of(written)  # the user's own `insteadOf` takes another way there
        if not forge:
            raise UsageError(
                f"{one_line(without_credentials(url), 200)} is not a repository on a host that gh "
                "or glab is signed in to. Run `gh auth login` or `glab auth login`, set GH_HOST or "
                "GITLAB_HOST, or use --branch."
            )
        helper = HELPER.format(forge.program)  # asked after the user's own helpers
        git.run(scratch, "config", f"credential.https://{forge.host}.helper", helper)
        git.run(scratch, "update-ref", "refs/base", base.commit)  # so a fetch brings only news
        yield Remote(forge, followed or branch, url, scratch)


def _borrow(root: Path, scratch: Path) -> None:
    kind = git.ask(root, "rev-parse", "--show-object-format")
    git.run(scratch, "init", "--quiet", "--bare", "--template=", f"--object-format={kind}")
    objects, shallow = (
        root / git.ask(root, "rev-parse", "--git-path", name) for name in ("objects", "shallow")
    )
    (scratch / "objects/info/alternates").write_bytes(bytes(objects) + b"\n")
    if shallow.is_file():
        shutil.copy(shallow, scratch)
