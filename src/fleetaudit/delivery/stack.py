"""Several patches on the same files, each placed where it fits before any has been applied.

So two that change neighbouring lines, or add the same import, do not stand in each other's way.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from fleetaudit.codeindex import hunks
from fleetaudit.codeindex.hunks import DoesNotApply, Replacement
from fleetaudit.codeindex.real_bytes import spliced
from fleetaudit.snapshot import reading
from fleetaudit.snapshot.masking import MASK
from fleetaudit.snapshot.model import Snapshot


class Conflict(DoesNotApply):
    """The patch fits the files, but not together with an earlier one."""


@dataclass(frozen=True)
class Change:
    path: str
    old: bytes | None
    new: bytes
    old_lines: list[str]
    """Masked."""


@dataclass(frozen=True)
class Stack:
    read: Callable[[str], bytes | None]
    """A file's bytes before any patch, or None if there is no such file."""
    originals: Mapping[str, bytes | None] = field(default_factory=dict)
    replacements: Mapping[str, list[Replacement]] = field(default_factory=dict)

    def with_diff(self, diff: str) -> "Stack":
        originals = {path: self.read(path) for path in hunks.paths_in(diff)}
        merged = dict(self.replacements)
        for path, more in hunks.placed(_view(originals), diff).items():
            if any(MASK in line for each in more for line in each.lines):
                raise DoesNotApply(f"it would write a masked secret into {path}")
            if originals[path] is None and merged.get(path, more) != more:
                raise Conflict(f"both add {path}")
            merged[path] = _merged(path, merged.get(path, []), more)
            spliced(path, originals[path] or b"", merged[path])  # its encoding may lack a character
        if not merged:
            raise DoesNotApply("it changes nothing")
        return replace(self, originals={**self.originals, **originals}, replacements=merged)

    def changes(self) -> list[Change]:
        view = _view(self.originals)
        return [
            Change(
                path,
                old := self.originals[path],
                spliced(path, old or b"", replacements),
                [] if old is None else view.lines(path),
            )
            for path, replacements in self.replacements.items()
        ]

    def texts(self) -> dict[str, str]:
        """The masked texts of the changed files."""
        return {
            each.path: "".join(
                f"{line}\n" for line in hunks.replaced(each.old_lines, self.replacements[each.path])
            )
            for each in self.changes()
        }


def _view(files: Mapping[str, bytes | None]) -> Snapshot:
    texts = {}
    for path, data in files.items():
        text = None if data is None else reading.text_of(path, data)
        if path.endswith(".ipynb") or not isinstance(text, str | None):
            raise DoesNotApply(f"{path} is not plain text")
        if text is not None:
            texts[path] = text
    return Snapshot.of({}).edited(texts)


def _merged(
    path: str, earlier: list[Replacement], more: Iterable[Replacement]
) -> list[Replacement]:
    added = [each for each in more if each not in earlier]
    for new in added:
        if any(old.start < new.end and new.start < old.end for old in earlier):
            raise Conflict(f"both change {path} near line {new.start + 1}")
    return sorted([*earlier, *added], key=lambda each: (each.start, each.end))
