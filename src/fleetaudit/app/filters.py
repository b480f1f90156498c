"""Choosing findings by severity, path, owner and age, alike for every command that does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from fleetaudit.app.news import is_new
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.terms import Severity
from fleetaudit.domain.text import one_line
from fleetaudit.errors import UsageError
from fleetaudit.snapshot.owners import Owners
from fleetaudit.snapshot.project import Checkout
from fleetaudit.snapshot.selection import user_globs

NOBODY = "none"


@dataclass(frozen=True)
class Filter:
    """A finding must meet every part that is given, and any one of a part's values."""

    severities: tuple[Severity, ...] = ()
    paths: tuple[str, ...] = ()
    """Globs as in a .gitignore file, relative to the audited folder."""
    owners: tuple[str, ...] = ()
    """As in CODEOWNERS, with or without the @. "none" stands for files that have no owner."""
    new: bool = False

    @classmethod
    def typed(
        cls,
        severity: Sequence[str] | None = None,
        path: Sequence[str] | None = None,
        owner: Sequence[str] | None = None,
        new: bool = False,
    ) -> Self:
        """From the words of a command. Severities and owners may be joined by commas."""
        severities, paths, owners = _split(severity), tuple(path or ()), _split(owner)
        if not all(map(str.strip, (*severities, *paths, *owners))):
            raise UsageError("A severity, path or owner is empty. Give a value, or leave it out.")
        return cls(tuple(map(_severity, severities)), paths, owners, new)

    def __bool__(self) -> bool:
        return bool(self.severities or self.paths or self.owners or self.new)

    def select(self, findings: Iterable[Finding], checkout: Checkout) -> list[Finding]:
        """In the order given."""
        chosen = list(findings)
        if self.severities:
            chosen = [each for each in chosen if each.claim.severity in self.severities]
        if self.new:
            chosen = [each for each in chosen if is_new(each, checkout.branch)]
        files = {each.place.file for each in chosen}
        if self.paths:
            files = self._in_paths(files, checkout)
        if self.owners:
            files = self._owned(files, Owners.read(checkout))
        return [each for each in chosen if each.place.file in files]

    def _in_paths(self, files: set[str], checkout: Checkout) -> set[str]:
        """A path also counts as it is spelled, for names such as `app/[id]`."""
        paths = [each.removeprefix(f"{checkout.root}/") for each in self.paths]
        globs = user_globs(["*" if each in (".", "./") else each for each in paths])
        spelled = tuple(each.removeprefix("./").strip("/") + "/" for each in paths if "[" in each)
        return {file for file in files if globs.match_file(file) or f"{file}/".startswith(spelled)}

    def _owned(self, files: set[str], owners: Owners) -> set[str]:
        mistakes = "".join(f"{each} " for each in owners.remarks)
        if not owners.rules:
            raise UsageError(
                f"{mistakes}This project has no CODEOWNERS file with a rule in it, so no finding "
                "has an owner. Add one, or choose by path."
            )
        wanted = set(map(_plain, self.owners))
        if unknown := wanted - {NOBODY, *map(_plain, owners.names)}:
            raise UsageError(
                f"{mistakes}CODEOWNERS does not name {one_line(min(unknown), 100)}. "
                f"Give {NOBODY}, or one of {one_line(', '.join(owners.names), 600)}."
            )
        return {file for file in files if wanted & {*map(_plain, owners.of(file) or [NOBODY])}}


def _split(values: Sequence[str] | None) -> tuple[str, ...]:
    return tuple(word.strip() for value in values or () for word in value.split(","))


def _severity(word: str) -> Severity:
    try:
        return Severity(word)
    except ValueError:
        raise UsageError(f"A severity is one of {', '.join(Severity)}, not {word!r}.") from None


def _plain(owner: str) -> str:
    return owner.lstrip("@").lower()
