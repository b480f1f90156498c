"""List the files of a live tree, leaving out what git would ignore."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, filterfalse
from pathlib import Path

from pathspec import GitIgnoreSpec

from fleetaudit.errors import UsageError
from fleetaudit.snapshot import git
from fleetaudit.snapshot.languages import language_of
from fleetaudit.snapshot.model import Skip
from fleetaudit.snapshot.selection import EXCLUDED, globs

IGNORED = "ignored by git"
DEPENDENCIES = "installed dependencies"
NESTED_REPOSITORY = "another git repository"
NOT_CHECKED_OUT = "not checked out"
DECISIONS_FOLDER = ".fleetaudit/decisions"

_NEVER_SOURCE = {".git", ".hg", ".svn", ".jj", "__pycache__", ".DS_Store"}
_MAX_GITIGNORE_BYTES = 1_000_000


@dataclass(frozen=True)
class FileEntry:
    path: str
    location: Path
    size: int
    changed_at: int = 0


@dataclass(frozen=True)
class _Rules:
    """Git's own answer inside a repository; elsewhere, the .gitignore files above a path."""

    in_repository: bool = False
    ignored: frozenset[str] = frozenset()
    submodules: frozenset[str] = frozenset()
    sparse: tuple[str, ...] = ()
    """The paths that git has been told not to look for in the folder."""
    gitignores: tuple[tuple[str, GitIgnoreSpec], ...] = ()

    def ignores(self, path: str) -> bool:
        for prefix, spec in reversed(self.gitignores):
            if (verdict := spec.check_file(path.removeprefix(prefix)).include) is not None:
                return verdict
        return path in self.ignored


def walk(root: Path, pruned: GitIgnoreSpec, state: Collection[Path]) -> Iterator[FileEntry | Skip]:
    """Every regular file, and a Skip for the rest. A folder's path ends in a slash.

    `pruned` is what --exclude keeps unread, and `state` is our own folders, should they lie inside.
    """
    stack = [(root, "", _Rules())]
    while stack:
        folder, prefix, rules = stack.pop()
        try:
            with os.scandir(folder) as listing:
                children = {child.name: child for child in listing}
            if reason := _folder_reason(prefix, children, rules):
                yield Skip(prefix, reason, searchable=False)
                continue
            outer, rules = rules, _rules_within(folder, prefix, children, rules)
            if rules.sparse is not outer.sparse:
                yield from _not_checked_out(root, rules.sparse)
        except OSError as error:
            yield Skip(prefix or "./", unreadable(error), searchable=False)
            continue
        for name, child in children.items():
            location = Path(child.path)
            if name in _NEVER_SOURCE or location in state:
                continue
            is_folder = child.is_dir(follow_symlinks=False)
            path = prefix + git.spelled(name) + "/" * is_folder
            if rules.ignores(path):
                if is_folder or language_of(path):
                    yield Skip(path, IGNORED, searchable=False)
            elif pruned.match_file(path):
                yield Skip(path, EXCLUDED, searchable=False)
            elif is_folder:
                stack.append((location, path, rules))
            elif f"/{DECISIONS_FOLDER}/" in f"/{path}" and path.endswith(".toml"):
                yield Skip(path, "a decision", searchable=False)  # verifiers must not see it
            else:
                yield _file(root, path, child)


def unreadable(error: OSError) -> str:
    return f"unreadable ({error.strerror})"


def _not_checked_out(root: Path, paths: Collection[str]) -> Iterator[Skip]:
    """A folder that is missing whole is named once."""
    exists = cache(lambda path: os.path.lexists(root / path))
    starts = (accumulate(re.findall("[^/]+/?", path)) for path in paths)
    for missing in {next(filterfalse(exists, each), "") for each in starts} - {""}:
        yield Skip(missing, NOT_CHECKED_OUT, searchable=False)


def _file(root: Path, path: str, child: os.DirEntry[str]) -> FileEntry | Skip:
    try:
        if child.is_symlink():
            inside = Path(os.path.realpath(child.path)).is_relative_to(root)
            reason = "link within the tree" if inside else "link out of the tree"
        elif child.is_file():
            return FileEntry(path, Path(child.path), child.stat().st_size, child.stat().st_ctime_ns)
        else:
            reason = "not a regular file"
    except OSError as error:
        reason = unreadable(error)
    return Skip(path, reason, searchable=False)


def _folder_reason(prefix: str, children: dict[str, os.DirEntry[str]], rules: _Rules) -> str | None:
    if not prefix:
        return None
    if prefix in rules.submodules:
        return None if children else "submodule that is not checked out"
    if f"/{prefix}".endswith("/node_modules/") or {"pyvenv.cfg", "conda-meta"} & children.keys():
        return DEPENDENCIES
    return NESTED_REPOSITORY if rules.in_repository and ".git" in children else None


def _rules_within(
    folder: Path, prefix: str, children: dict[str, os.DirEntry[str]], outer: _Rules
) -> _Rules:
    if not prefix or ".git" in children:
        if git.subfolder(folder) is not None:
            return _repository_rules(folder, prefix)
        outer = replace(outer, in_repository=False)
    file = children.get(".gitignore")
    if outer.in_repository or not file or not file.is_file(follow_symlinks=False):
        return outer
    with Path(file.path).open(encoding="utf-8-sig", errors="backslashreplace") as stream:
        spec = globs(stream.read(_MAX_GITIGNORE_BYTES).splitlines())
    return replace(outer, gitignores=(*outer.gitignores, (prefix, spec)))


def _repository_rules(folder: Path, prefix: str) -> _Rules:
    def listed(*flags: str) -> list[str]:
        return git.split(git.spelled(git.run(folder, "ls-files", "-z", *flags)))

    try:
        ignored = listed("--others", "--ignored", "--exclude-standard", "--directory")
        rows = [row.split("\t", 1) for row in listed("--stage", "-v")]
    except git.GitError as error:
        raise UsageError(
            f"git cannot list the files of {git.spelled(str(folder))}: {error}\n"
            "Repair the repository, or audit a copy without its .git folder."
        ) from error
    return _Rules(
        in_repository=True,
        ignored=frozenset(prefix + path for path in ignored),
        submodules=frozenset(f"{prefix}{path}/" for mode, path in rows if mode[2:8] == "160000"),
        sparse=tuple(prefix + path for mode, path in rows if mode[0] in "Ssh"),
    )
