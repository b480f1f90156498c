"""The snapshot: what every agent, tool and reproduction reads in place of the live tree."""

import hashlib
import json
import posixpath
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from fleetaudit.domain.text import squeezed
from fleetaudit.snapshot import selection, syntax
from fleetaudit.snapshot.syntax import Symbol


@dataclass(frozen=True)
class SourceFile:
    path: str
    digest: str
    lines: int
    language: str | None
    audited: bool


@dataclass(frozen=True)
class Skip:
    """A file or folder that is not audited. Agents can still read a searchable one."""

    path: str
    reason: str
    searchable: bool


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def split_lines(text: str) -> list[str]:
    """Lines as an editor numbers them: unlike in `str.splitlines`, a form feed ends none."""
    return text.removesuffix("\n").split("\n") if text else []


@lru_cache(maxsize=20_000)
def _parsed(outline: Callable[[str, str], list[Symbol]], path: str, text: str) -> list[Symbol]:
    """By content, so that the snapshots of one run share the work on what has not changed."""
    return outline(path, text)


class Snapshot:
    """Paths are relative, with forward slashes. Asking for one not in `files` is a KeyError."""

    def __init__(
        self,
        id: str,
        files: Iterable[SourceFile],
        skips: Iterable[Skip],
        read_blob: Callable[[str], str],
    ) -> None:
        self.id = id
        self.files: Mapping[str, SourceFile] = {file.path: file for file in files}
        self.skips = sorted(skips, key=lambda skip: skip.path)
        self.audited = [file for file in self.files.values() if file.audited]
        self.fingerprint = ""
        """Of the files' sizes and times, if it was read from a folder."""
        self._read_blob = read_blob
        self._texts: dict[str, str] = {}
        self._lines: dict[str, list[str]] = {}
        self._blanked: dict[str, list[str]] = {}
        self._by_text: dict[str, dict[str, list[int]]] = {}
        self._symbols: dict[str, list[Symbol]] = {}
        self.guessed_encodings: Mapping[str, str] = {}
        """By path, for each file that is not UTF-8 and has no byte order mark."""

    @classmethod
    def of(
        cls,
        texts: Mapping[str, str],
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        unread: Iterable[Skip] = (),
        documents: bool = False,
    ) -> "Snapshot":
        """A snapshot in memory of these texts, which it does not mask."""
        texts = {path: texts[path].replace("\r\n", "\n") for path in sorted(texts)}
        digests = {path: digest_of(text) for path, text in texts.items()}
        reasons = selection.skip_reasons(texts)
        usual = selection.documents_only(reasons) if documents else reasons
        reasons = selection.apply_scope(usual, include, exclude)
        files, skips = [], list(unread)
        for path, text in texts.items():
            reason = reasons[path]
            searchable = reason not in selection.UNSEARCHABLE
            if reason:
                skips.append(Skip(path, reason, searchable))
            if searchable:
                lines, language = len(split_lines(text)), syntax.language_of(path, text)
                files.append(SourceFile(path, digests[path], lines, language, not reason))
        blobs = {file.digest: texts[file.path] for file in files}
        return cls(digest_of(json.dumps(digests))[:12], files, skips, blobs.__getitem__)

    def text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = self._read_blob(self.files[path].digest)
        return self._texts[path]

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            self._lines[path] = split_lines(self.text(path))
        return self._lines[path]

    def blanked_lines(self, path: str) -> list[str]:
        if path not in self._blanked:
            blanked = syntax.blank_comments(path, self.text(path))
            self._blanked[path] = blanked.split("\n")[: self.files[path].lines]
        return self._blanked[path]

    def lines_like(self, path: str, text: str) -> list[int]:
        """The numbers of the lines that have this text, white space aside. The file may be gone."""
        if path not in self.files:
            return []
        if path not in self._by_text:
            index: dict[str, list[int]] = {}
            for number, line in enumerate(self.lines(path), 1):
                index.setdefault(squeezed(line), []).append(number)
            self._by_text[path] = index  # only when whole: other threads read it
        return self._by_text[path].get(squeezed(text), [])

    def symbols(self, path: str) -> list[Symbol]:
        if path not in self._symbols:
            self._symbols[path] = _parsed(syntax.symbols, path, self.text(path))
        return self._symbols[path]

    def definitions(self, path: str) -> list[Symbol]:
        return _parsed(syntax.definitions, path, self.text(path))

    def enclosing(self, path: str, line: int) -> Symbol | None:
        """The innermost symbol that holds the line."""
        inner_first = reversed(self.symbols(path))
        return next((symbol for symbol in inner_first if symbol.start <= line <= symbol.end), None)

    def resolve(self, cited: str) -> str | None:
        """The stored path that a model means, or None if there is none or more than one."""
        if cited in self.files:
            return cited
        if cited.strip('"') in self._by_escaped:
            return self._by_escaped[cited.strip('"')]
        wanted = _comparable(cited.strip())
        named = self._by_name.get(posixpath.basename(wanted), [])
        matches = [path for path in named if _comparable(path) == wanted] or [
            path for path in named if _comparable(path).endswith(wanted)
        ]
        return matches[0] if len(matches) == 1 else None

    def auditing(self, paths: Collection[str]) -> "Snapshot":
        """The same files, of which exactly these are audited."""
        files = [replace(file, audited=file.path in paths) for file in self.files.values()]
        return self._with(files, [skip for skip in self.skips if skip.path not in paths])

    def without(self, paths: Collection[str]) -> "Snapshot":
        files = [file for file in self.files.values() if file.path not in paths]
        return self._with(files, self.skips)

    def edited(self, texts: Mapping[str, str]) -> "Snapshot":
        """Another snapshot, in memory, in which these files have these texts. Some may be new."""
        files, digests = dict(self.files), {path: digest_of(text) for path, text in texts.items()}
        for path, text in texts.items():
            lines, language = len(split_lines(text)), syntax.language_of(path, text)
            audited = path in files and files[path].audited
            files[path] = SourceFile(path, digests[path], lines, language, audited)
        blobs = {digests[path]: text for path, text in texts.items()}
        return Snapshot(
            digest_of(json.dumps([self.id, digests], sort_keys=True))[:12],
            files.values(),
            self.skips,
            lambda digest: blobs[digest] if digest in blobs else self._read_blob(digest),
        )

    def _with(self, files: list[SourceFile], skips: list[Skip]) -> "Snapshot":
        """It shares all that has been read and parsed."""
        other = copy(self)
        other.files, other.skips = {file.path: file for file in files}, skips
        other.audited = [file for file in files if file.audited]
        for index in ("_by_name", "_by_escaped"):
            vars(other).pop(index, None)
        return other

    def unlike(self, other: "Snapshot") -> "Snapshot":
        """Only the files that the other snapshot lacks, or has with another text."""
        same = {(file.path, file.digest) for file in other.files.values()}
        files = (file for file in self.files.values() if (file.path, file.digest) not in same)
        return Snapshot(self.id, files, (), self._read_blob)

    @cached_property
    def _by_escaped(self) -> dict[str, str]:
        """Prompts spell a name with a control character as JSON does."""
        odd = (path for path in self.files if not path.isprintable())
        return {json.dumps(path, ensure_ascii=False)[1:-1]: path for path in odd}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self.files:
            index.setdefault(posixpath.basename(_comparable(path)), []).append(path)
        return index


def _comparable(path: str) -> str:
    """One spelling for each path, starting with a slash so that suffixes match whole names."""
    plain = unicodedata.normalize("NFC", path).replace("\\", "/").lstrip("/")
    return "/" + posixpath.normpath(plain)
