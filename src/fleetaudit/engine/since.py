"""What a branch has changed since it left another: the scope of `--since`."""

from pathlib import Path

from fleetaudit.engine.changes import Changes
from fleetaudit.errors import UsageError
from fleetaudit.snapshot import git
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.reading import text_of


def base_commit(root: Path, ref: str) -> str:
    commit = git.ask(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if not commit or git.subfolder(root) is None:
        raise UsageError(f"--since: {ref} is not a commit of this repository. Fetch it first.")
    if not (base := git.ask(root, "merge-base", commit, "HEAD")):
        raise UsageError(
            f"--since: {ref} shares no history with this checkout. "
            "If the clone is shallow, run `git fetch --unshallow`."
        )
    return base


def changes_since(root: Path, base: str, snapshot: Snapshot) -> Changes:
    names = ("--name-only", "-z")
    in_base = set(git.split(git.run(root, "ls-tree", "-r", *names, base)))
    edited = set(git.split(git.run(root, "diff", *names, "--no-renames", "--relative", base, "--")))
    skipped = {skip.path for skip in snapshot.skips}
    audited = {file.path for file in snapshot.audited}
    before = {
        git.spelled(path): text_of(path, git.content(root, base, path))
        for path in edited & in_base
        if git.spelled(path) not in skipped
    }
    old = Snapshot.of({path: text for path, text in before.items() if isinstance(text, str)})
    deleted = {file.path for file in old.audited} - audited  # never a key file or a test
    unchanged = set(map(git.spelled, in_base - edited))
    return Changes(old, snapshot, (audited - unchanged) | deleted)
