"""Who owns each file, by the repository's CODEOWNERS as GitHub or GitLab reads it."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from fleetaudit.snapshot.project import Checkout

GITHUB_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
GITLAB_PLACES = ("CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
MOST_BYTES = 3_000_000  # GitHub ignores a larger file
NAMED = 3

_SECTION = re.compile(r"\^?\[(?P<name>[^\]]+)\](?:\[\d+\])?(?P<owners>\s.*)?")
_ENTRY = re.compile(r"(?P<pattern>(?:\\.|[^\s\\])+)(?P<owners>.*)")
_OWNER = re.compile(r"@@?[\w.][\w./-]*|[^@\s,;]+@[^@\s,;]+")
_GLOB_PART = re.compile(r"(?<![^/])\*\*/|\*+|\?|\[[!^]?[\w.-]+\]|\\?.")


@dataclass(frozen=True)
class Rule:
    section: str
    regex: str
    owners: tuple[str, ...]
    excludes: bool = False


class Owners:
    """Paths are those of findings: relative to the audited folder."""

    def __init__(self, text: str = "", *, gitlab: bool = False, subfolder: str = "") -> None:
        lines = [line for line in map(str.strip, text.splitlines()) if line[:1] not in ("", "#")]
        self.rules = list(_gitlab_rules(lines) if gitlab else _github_rules(lines))
        numbered = enumerate(map(str.strip, text.splitlines()), 1)
        self.remarks = [
            f"CODEOWNERS, line {number}, does not apply as written: {mistake}."
            for number, line in numbered
            if (mistake := _mistake(line, gitlab))
        ][:NAMED]
        self._subfolder = subfolder
        self._known: dict[str, tuple[str, ...]] = {}

    @classmethod
    def read(cls, checkout: Checkout) -> Self:
        top = checkout.root.joinpath(*[".."] * len(Path(checkout.subfolder).parts)).resolve()
        host = checkout.project.key.partition("/")[0]
        signs = (".gitlab-ci.yml", ".gitlab/CODEOWNERS")
        gitlab = "gitlab" in host or (
            "github" not in host and any((top / sign).exists() for sign in signs)
        )
        places = GITLAB_PLACES if gitlab else GITHUB_PLACES
        text = next((text for each in places if (text := _text(top / each)) is not None), "")
        has_sections = any(_SECTION.fullmatch(line.strip()) for line in text.splitlines())
        gitlab = gitlab or (has_sections and "github" not in host)
        return cls(text, gitlab=gitlab, subfolder=checkout.subfolder)

    @property
    def names(self) -> list[str]:
        return sorted({owner for rule in self.rules for owner in rule.owners})

    def of(self, path: str) -> tuple[str, ...]:
        """In each section the last rule that matches counts, unless any rule excludes the file."""
        if self.rules and path not in self._known:
            hits = self._patterns.Match("/" + posixpath.join(self._subfolder, path)) or ()
            rules = [self.rules[number] for number in sorted(hits)]
            last = {rule.section: rule.owners for rule in rules}
            last |= {rule.section: () for rule in rules if rule.excludes}
            self._known[path] = tuple(dict.fromkeys(o for each in last.values() for o in each))
        return self._known.get(path, ())

    @cached_property
    def _patterns(self) -> Any:
        import re2  # the tree is not trusted, and no pattern can make this engine slow

        options = re2.Options()
        options.max_mem = 1 << 30
        patterns = re2.Set.FullMatchSet(options)
        for rule in self.rules:
            patterns.Add(rule.regex)
        patterns.Compile()
        return patterns


def _text(file: Path) -> str | None:
    """A link is not followed: it could lead to any file on this machine."""
    try:
        if not file.is_file() or file.resolve() != file or file.stat().st_size > MOST_BYTES:
            return None
        data = file.read_bytes()
        return data.decode(json.detect_encoding(data), errors="replace")
    except OSError:
        return None


def _mistake(line: str, gitlab: bool) -> str:
    entry = (gitlab and _SECTION.fullmatch(line)) or _ENTRY.match(line)
    if line.startswith("#") or not entry:
        return ""
    if not all(map(_OWNER.fullmatch, (entry["owners"] or "").partition("#")[0].split())):
        return "write each owner as @name or an email address, with only spaces between them"
    if re.search(r"\\\w", line.split()[0]):
        return "write the path with forward slashes"
    return "GitHub has no patterns with `!`" if line.startswith("!") and not gitlab else ""


def _github_rules(lines: list[str]) -> Iterator[Rule]:
    """As in .gitignore, but with no negation or ranges, and `docs/*` does not reach deeper."""
    for entry in filter(None, map(_ENTRY.match, lines)):
        pattern, words = entry["pattern"], entry["owners"].partition("#")[0].split()
        if pattern.startswith("!") or not all(map(_OWNER.fullmatch, words)):
            continue
        start = "/" if "/" in pattern.removesuffix("/") else "(?:.*/)"
        below = {"/": "/.*", "/*": ""}.get(pattern[pattern.rfind("/") :], "(?:/.*)?")
        yield Rule("", start + _regex(pattern.strip("/"), ranges=False) + below, tuple(words))


def _gitlab_rules(lines: list[str]) -> Iterator[Rule]:
    """A path with no leading slash matches at any depth, and only a final slash names a folder."""
    section = ""
    defaults: tuple[str, ...] = ()
    for line in lines:
        if heading := _SECTION.fullmatch(line):
            section, defaults = heading["name"].lower(), _named(heading["owners"] or "")
        elif entry := _ENTRY.match(line):
            pattern = entry["pattern"].removeprefix("!")
            regex = _regex(pattern, ranges=True) + ".*" * pattern.endswith("/")
            regex = regex if pattern.startswith("/") else f".*/{regex}"
            yield Rule(section, regex, _named(entry["owners"]) or defaults, line.startswith("!"))


def _named(text: str) -> tuple[str, ...]:
    return tuple(filter(_OWNER.fullmatch, text.split()))


def _regex(glob: str, *, ranges: bool) -> str:
    def translated(part: str) -> str:
        if part == "**/":
            return "(?:.*/)?"
        if part[0] in "*?":
            return "[^/]" + "*" * (part != "?")
        if ranges and part[0] == "[" and len(part) > 1 and _is_range(part):
            return part.replace("!", "^")
        return "".join(f"\\x{{{ord(each):x}}}" for each in part.removeprefix("\\") or part)

    return "".join(map(translated, _GLOB_PART.findall(glob)))


def _is_range(brackets: str) -> bool:
    return all(low <= high for low, high in re.findall(r"(?=([^\[])-([^\]]))", brackets))
