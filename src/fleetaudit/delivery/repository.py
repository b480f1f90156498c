"""A project's files as git sees them: their names from the top, and their stored form."""

import os
import re
from functools import cached_property
from hashlib import sha1
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fleetaudit.codeindex.hunks import DoesNotApply
from fleetaudit.snapshot import git


class Blob(NamedTuple):
    id: str
    data: bytes


class Repository:
    """Paths are a snapshot's. The folder need not be in a repository."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def prefix(self) -> str:
        return git.ask(self.root, "rev-parse", "--show-prefix")

    @cached_property
    def _exists(self) -> bool:
        return git.ask(self.root, "rev-parse", "--is-inside-work-tree") == "true"

    def name(self, path: str) -> str:
        """The file's own name, where a snapshot spells bytes that are not UTF-8 as escapes."""
        if os.path.lexists(self.root / path):
            return path
        return re.sub(r"\\x([89a-f][0-9a-f])", lambda byte: chr(0xDC00 + int(byte[1], 16)), path)

    def name_from_top(self, path: str) -> str:
        """`git apply` goes by this wherever it is run, and skips any other name in silence."""
        return self.prefix + self.name(path)

    def read(self, path: str) -> bytes | None:
        """From the working tree."""
        file = self.root / self.name(path)
        if Path(os.path.realpath(file)) != file:
            raise DoesNotApply(f"{path} is reached through a link")
        self.require_unfiltered(path)
        try:
            if os.path.lexists(file) and not file.is_file():
                raise DoesNotApply(f"{path} is not a regular file")
            return file.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise DoesNotApply(f"{path} cannot be read: {error.strerror}") from error

    def require_unfiltered(self, path: str) -> None:
        """A filter may encrypt the file, as git-crypt does, and none is ever run here."""
        said = git.split(git.ask(self.root, "check-attr", "-z", "filter", "--", self.name(path)))
        if said and said[-1] not in ("unspecified", "unset"):
            raise DoesNotApply(f"git passes {path} through a filter, which fleetaudit never runs")

    def stored(self, path: str, data: bytes) -> Blob:
        """After autocrlf and the attributes eol, ident and working-tree-encoding."""
        if not self._exists:
            return Blob(sha1(b"blob %d\0%b" % (len(data), data)).hexdigest(), data)
        with TemporaryDirectory(prefix="fleetaudit-") as objects:
            aside = {"GIT_OBJECT_DIRECTORY": objects}
            words = ("-w", "--stdin", f"--path={self.name(path)}")
            id = git.run(self.root, "hash-object", *words, given=data, variables=aside).strip()
            return Blob(
                id, os.fsencode(git.run(self.root, "cat-file", "blob", id, variables=aside))
            )

    def has_crlf_in_index(self, path: str) -> bool:
        """Git then leaves the file's line endings alone, whatever autocrlf says."""
        listed = git.ask(self.root, "ls-files", "--eol", "--", f":(literal){self.name(path)}")
        return listed.startswith(("i/crlf", "i/mixed"))
