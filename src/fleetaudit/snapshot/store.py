"""Take snapshots of a tree and keep them, each text stored once under its digest."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from fleetaudit.config.home import Home
from fleetaudit.domain.text import count, digest, one_line
from fleetaudit.errors import UsageError
from fleetaudit.snapshot import git, reading, selection, walk
from fleetaudit.snapshot.languages import language_of
from fleetaudit.snapshot.masked_texts import MaskedTexts
from fleetaudit.snapshot.model import Skip, Snapshot, SourceFile

MAX_FILES = 100_000
MAX_TREE_BYTES = 300_000_000


class Manifest(BaseModel):
    files: list[SourceFile]
    skips: list[Skip]
    guessed_encodings: Mapping[str, str] = {}


class SnapshotStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._blobs = self._folder / "blobs"
        self._manifests = self._folder / "manifests"

    def take(
        self,
        root: Path,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        *,
        documents: bool = False,
        keep: bool = True,
    ) -> Snapshot:
        """The tree as it is now. The globs choose what is audited, not what is stored."""
        selection.user_globs([*include, *exclude])  # refuse a bad glob before any work
        listing = self._within_limits(root.resolve(), exclude)
        texts, unread = {}, []
        guessed: dict[str, str] = {}
        memo = MaskedTexts(self._folder / "masked.json", self._read_blob)
        for item in listing:
            content = item if isinstance(item, Skip) else memo.read(item, guessed)
            if isinstance(content, Skip):
                unread.append(content)
            else:
                texts[item.path] = content
        snapshot = Snapshot.of(texts, include, exclude, unread, documents)
        snapshot.guessed_encodings = {p: name for p, name in guessed.items() if p in snapshot.files}
        snapshot.fingerprint = _fingerprint(listing)
        if keep:
            self.save(snapshot)
            memo.keep(text for path, text in texts.items() if path not in snapshot.files)
        return snapshot

    def save(self, snapshot: Snapshot) -> None:
        try:
            self._save(snapshot)
        except OSError as error:
            raise UsageError(
                f"Cannot store a snapshot in {self._folder}: {error.strerror}. "
                "Free some space, or set FLEETAUDIT_HOME to a folder that you can write to."
            ) from error

    def fingerprint(self, root: Path, exclude: Sequence[str]) -> str:
        """That of the snapshot that would be taken now. No file is read."""
        return _fingerprint(self._within_limits(root.resolve(), exclude))

    def load(self, id: str) -> Snapshot | None:
        """The snapshot, with the scope of its latest `take`. None if it is gone or damaged."""
        manifest = self._manifest(id)
        if not manifest or not all((self._blobs / f.digest).exists() for f in manifest.files):
            return None
        snapshot = Snapshot(id, manifest.files, manifest.skips, self._read_blob)
        snapshot.guessed_encodings = manifest.guessed_encodings
        return snapshot

    def prune(self, keep: Collection[str]) -> None:
        """Delete every other snapshot, and the texts that only those held."""
        if not self._manifests.exists():
            return
        with self._lock():
            manifests = filter(None, map(self._manifest, keep))
            needed = {file.digest for manifest in manifests for file in manifest.files}
            stale = [path for path in self._manifests.iterdir() if path.stem not in keep]
            stale += [path for path in self._blobs.iterdir() if path.name not in needed]
            for path in stale:
                path.unlink()

    def _within_limits(self, root: Path, exclude: Sequence[str]) -> list[walk.FileEntry | Skip]:
        listing = self._list(root, ())
        if listing is None and exclude:
            listing = self._list(root, exclude)
        if listing is None:
            raise UsageError(
                f"{git.spelled(str(root))} is too large: the limits are {MAX_FILES:,} files and "
                f"{MAX_TREE_BYTES // 1_000_000} MB of text. "
                "Audit one of its subfolders, or leave the big ones out with --exclude."
            )
        return listing

    def _list(self, root: Path, pruned: Sequence[str]) -> list[walk.FileEntry | Skip] | None:
        """What is to be read or skipped, or None as soon as that passes a limit."""
        listing: list[walk.FileEntry | Skip] = []
        size = 0
        state = {self._folder, Home.find().data}
        for item in walk.walk(root, selection.user_globs(pruned), state):
            if isinstance(item, walk.FileEntry):
                if reason := reading.reason_not_to_open(item):
                    item = Skip(item.path, reason, searchable=False)
                else:
                    size += item.size
            listing.append(item)
            if len(listing) > MAX_FILES or size > MAX_TREE_BYTES:
                return None
        return listing

    def _save(self, snapshot: Snapshot) -> None:
        for folder in (self._folder, self._blobs, self._manifests):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        manifest = Manifest(files=list(snapshot.files.values()), skips=snapshot.skips)
        manifest.guessed_encodings = snapshot.guessed_encodings
        with self._lock():
            for file in manifest.files:
                blob, data = self._blobs / file.digest, snapshot.text(file.path).encode()
                if not blob.exists() or blob.stat().st_size != len(data):
                    self._write(blob, data)
            self._write(
                self._manifests / f"{snapshot.id}.json", manifest.model_dump_json().encode()
            )

    def _write(self, path: Path, data: bytes) -> None:
        partial = self._folder / "partial"
        partial.write_bytes(data)
        partial.replace(path)

    def _lock(self) -> FileLock:
        return FileLock(self._folder / "lock")

    def _manifest(self, id: str) -> Manifest | None:
        if not re.fullmatch(r"[0-9a-f]+", id):
            return None
        try:
            return Manifest.model_validate_json((self._manifests / f"{id}.json").read_bytes())
        except (OSError, ValidationError):
            return None

    def _read_blob(self, name: str) -> str:
        return (self._blobs / name).read_bytes().decode()


def _fingerprint(listing: Sequence[walk.FileEntry | Skip]) -> str:
    read = (each for each in listing if isinstance(each, walk.FileEntry))
    return digest(*sorted(f"{each.location} {each.size} {each.changed_at}" for each in read))


def require_auditable(snapshot: Snapshot) -> None:
    """Refuse a snapshot with nothing to audit, which would otherwise pass as free of bugs."""
    if snapshot.audited:
        return
    if not snapshot.skips:
        raise UsageError(
            "Nothing to audit: the folder has no files. Give a folder that holds code."
        )
    by_reason = defaultdict(list)
    for skip in snapshot.skips:
        by_reason[skip.reason].append(skip)
    rows = [
        f"  {reason}: {count(len(skips), 'path')}, such as {one_line(skips[0].path, 80)}"
        for reason, skips in sorted(by_reason.items(), key=lambda pair: -len(pair[1]))
    ]
    raise UsageError("\n".join(["Nothing to audit. Skipped:", *rows, _remedy(snapshot.skips)]))


def _remedy(skips: Sequence[Skip]) -> str:
    reasons = {skip.reason for skip in skips}
    if selection.NOT_INCLUDED in reasons:
        return (
            "--include matches no code. Globs are relative to the audited folder, as in 'src/**'."
        )
    if selection.EXCLUDED in reasons:
        return "--exclude matches all of the code. Narrow it."
    stored = [s for s in skips if s.searchable or s.reason in selection.UNSEARCHABLE]
    paths = [skip.path for skip in stored if skip.reason != selection.EMPTY]
    code = [path for path in paths if language_of(path)]
    if not code and reasons & {walk.IGNORED, walk.DEPENDENCIES, walk.NESTED_REPOSITORY}:
        return "To audit a skipped folder, give it as the path."
    if not paths:
        return "Give a folder that holds code."
    top, slash, _ = (code or paths)[0].partition("/")
    glob = one_line(f"{top}/**" if slash else top)
    return f"To audit them anyway, add --include {shlex.quote(glob)}"
