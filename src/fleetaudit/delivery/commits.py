"""Makes commits and branches from objects alone, leaving the working tree and the index be."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from fleetaudit.codeindex.hunks import DoesNotApply
from fleetaudit.delivery.repository import Repository
from fleetaudit.delivery.stack import Change
from fleetaudit.domain.text import one_line
from fleetaudit.errors import UsageError
from fleetaudit.snapshot import git

PLAIN_FILE = "100644"
NOBODY = {"NAME": "fleetaudit", "EMAIL": "fleetaudit@invalid"}


class Base(Repository):
    """The commit that the patches go on."""

    def __init__(self, root: Path, commit: str) -> None:
        super().__init__(root)
        self.commit = commit

    @cached_property
    def _entries(self) -> dict[str, list[str]]:
        """The mode, kind and id of each of the project's files."""
        rows = (row.split("\t", 1) for row in git.split(self._git("ls-tree", "-rz", self.commit)))
        return {git.spelled(name): entry.split() for entry, name in rows}

    def read(self, path: str) -> bytes | None:
        self.require_unfiltered(path)
        if path in self._entries and not self._entries[path][0].startswith("100"):
            raise DoesNotApply(f"{path} is not a regular file")
        return self._content(path)

    def uncommitted(self) -> dict[str, bytes | None]:
        """What the commit holds, if anything, wherever the working tree differs from it."""
        flags = ("--porcelain", "-z", "--untracked-files=all", "--no-renames")
        rows = git.split(self._git("status", *flags, "--", "."))
        paths = (git.spelled(row[3:].removeprefix(self.prefix)) for row in rows)
        return {path: self._content(path) for path in paths}

    def add_commit(self, parent: str, changes: Iterable[Change], message: str) -> str:
        """The changes are from this base, and include those that the parent has."""
        rows = "".join(
            f"{self._entries.get(each.path, [PLAIN_FILE])[0]} "
            f"{self._git('hash-object', '-w', '--no-filters', '--stdin', given=each.new).strip()}"
            f"\t{self.name_from_top(each.path)}\0"
            for each in changes
        )
        with TemporaryDirectory(prefix="fleetaudit-") as scratch:
            own = {"GIT_INDEX_FILE": f"{scratch}/index"}
            git.run(self.root, "read-tree", self.commit, variables=own)
            git.run(
                self.root,
                "update-index",
                "-z",
                "--index-info",
                given=os.fsencode(rows),
                variables=own,
            )
            tree = git.run(self.root, "write-tree", "--missing-ok", variables=own).strip()
        words = ("--no-gpg-sign", "-p", parent, tree)
        return git.run(
            self.root, "commit-tree", *words, given=message.encode(), variables=self._identity
        ).strip()

    def require_free(self, branch: str) -> None:
        ref = f"refs/heads/{branch}"
        if git.ask(self.root, "check-ref-format", "--branch", branch) != branch or not branch:
            raise UsageError(f"{one_line(branch)!r} cannot be a branch's name. Choose another.")
        for other in self._git("for-each-ref", "--format=%(refname)", "refs/heads").splitlines():
            if f"{other}/".startswith(f"{ref}/") or ref.startswith(f"{other}/"):
                raise UsageError(
                    f"The branch {other.removeprefix('refs/heads/')} exists, and --branch makes "
                    "only new ones. Choose another name."
                )

    def add_branch(self, branch: str, commit: str) -> None:
        self._git("update-ref", f"refs/heads/{branch}", commit, "")  # only if there is none

    @cached_property
    def _identity(self) -> dict[str, str]:
        """The user's own. A CI job often has none."""
        roles = ("GIT_AUTHOR_", "GIT_COMMITTER_")
        given = {name: value for name, value in os.environ.items() if name.startswith(roles)}
        with suppress(git.GitError):
            for role in roles:
                git.run(self.root, "var", f"{role}IDENT", variables=given)
            return given
        return {role + part: value for role in roles for part, value in NOBODY.items()} | given

    def _content(self, path: str) -> bytes | None:
        _, kind, id = self._entries.get(path, ["", "", ""])
        return os.fsencode(self._git("cat-file", "blob", id)) if kind == "blob" else None

    def _git(self, command: str, *words: str, given: bytes = b"") -> str:
        return git.run(self.root, command, *words, given=given)
