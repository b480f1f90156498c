"""Group runs of code so that related ones are read together."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from fleetaudit.snapshot.spans import Lines
from fleetaudit.snapshot.supporting import is_template

_FULL_ENOUGH = 0.6  # of the target: a smaller group looks for company in the folder above
_OPEN_GROUPS = 16
_IMPORT = re.compile(r"\b(?:import|from|require|require_relative|include|use|using|mod)\b.{0,200}")
_TYPE_NAME = re.compile(r"[A-Z]\w+")
_NAMES_TEMPLATE = re.compile(
    r"""[Rr]ender\w{0,20}[( ][^"'\n]{0,60}["']([\w./-]{1,200})["']"""
    r"""|["']([\w/.-]{1,200}\.\w{2,10})["']"""
)
_NAMED_BY_FOLDER = ("__init__", "index", "mod")


@dataclass(eq=False)
class Item:
    """A file, or a span of a long one."""

    path: str
    file: Lines
    span: range
    host: "Item | None" = None
    """For a template, the code that renders it."""

    @property
    def tokens(self) -> int:
        return self.file.tokens(self.span)

    @property
    def folder(self) -> str:
        return posixpath.dirname((self.host or self).path)

    @property
    def stem(self) -> str:
        """What other files call this one."""
        stem = posixpath.basename(self.path).partition(".")[0]
        name = posixpath.basename(self.folder) if stem in _NAMED_BY_FOLDER else stem
        return name.replace("-", "_")

    @cached_property
    def mentions(self) -> set[str]:
        """The words of its imports, and type names for languages that import no neighbours."""
        text = self.file.text(self.span)
        imports = " ".join(_IMPORT.findall(text)).replace("-", "_")
        return {self.stem, *re.findall(r"\w+", imports), *_TYPE_NAME.findall(text)}


@dataclass(eq=False)
class _Group:
    items: list[Item]
    tokens: int

    def absorb(self, other: "_Group", target: int) -> bool:
        if other is self or self.tokens + other.tokens > target:
            return False
        self.items += other.items
        self.tokens += other.tokens
        other.items, other.tokens = [], 0
        return True


def pack(items: Iterable[Item], target: int) -> list[list[Item]]:
    """Groups of at most `target` tokens, or of one item, built from the deepest folders up."""
    own: dict[str, list[_Group]] = defaultdict(list)
    folders = {""}
    ordered = sorted(items, key=position)
    introduce(ordered, ordered)
    groups_of = {item: _Group([item], item.tokens) for item in ordered}
    for item in ordered:
        if item.host in groups_of:
            groups_of[item.host].absorb(groups_of[item], target)
    for item in ordered:
        own[item.folder] += [groups_of[item]] if groups_of[item].items else []
        folder = item.folder
        while folder not in folders:
            folders.add(folder)
            folder = posixpath.dirname(folder)
    from_below: dict[str, list[_Group]] = defaultdict(list)
    finished = []
    for folder in sorted(folders, key=lambda folder: (-len(folder), folder)):
        groups = _merge(own[folder], target)
        if from_below[folder]:
            groups = _merge(groups + from_below[folder], target)
        for group in groups:
            if folder and group.tokens < target * _FULL_ENOUGH:
                from_below[posixpath.dirname(folder)].append(group)
            else:
                finished.append(sorted(group.items, key=position))
    return sorted(finished, key=lambda group: position(group[0]))


def introduce(guests: Iterable[Item], others: Iterable[Item]) -> None:
    """Give each template among the guests its host: the nearest code that names it."""
    templates = [item for item in guests if is_template(item.path) and not item.host]
    naming: defaultdict[str, list[tuple[str, Item]]] = defaultdict(list)
    for item in others if templates else ():
        text = "" if is_template(item.path) else item.file.text(item.span)
        for found in _NAMES_TEMPLATE.finditer(text):
            name = (found[1] or found[2]).lstrip("./")
            naming[posixpath.basename(name).partition(".")[0]].append((name, item))
    for template in templates:
        spellings = (f"/{template.path}", f"/{template.path.rpartition('.')[0]}")
        named = naming[posixpath.basename(template.path).partition(".")[0]]
        hosts = (item for name, item in named if any(it.endswith(f"/{name}") for it in spellings))
        template.host = max(
            hosts,
            key=lambda it: len(posixpath.commonprefix([it.path, template.path])),
            default=None,
        )


def position(item: Item) -> tuple[str, int]:
    return item.path, item.span.start


def _merge(groups: list[_Group], target: int) -> list[_Group]:
    if sum(group.tokens for group in groups) > target:
        _join_related(groups, target)
    merged: list[_Group] = []
    for group in groups:
        nearest_first = reversed(merged[-_OPEN_GROUPS:])
        if group.items and not any(other.absorb(group, target) for other in nearest_first):
            merged.append(group)
    return merged


def _join_related(groups: list[_Group], target: int) -> None:
    """Join files with those they mention. A file that few mention is the closer relative."""
    home = {item: group for group in groups for item in group.items}
    by_stem = {item.stem: item for item in home}
    users = defaultdict(list)
    for item in home:
        for stem in item.mentions & by_stem.keys():
            users[stem].append(item)
    for stem in sorted(users, key=lambda stem: (len(users[stem]), stem)):
        for user in users[stem]:
            group, moved = home[by_stem[stem]], home[user].items
            if group.absorb(home[user], target):
                home.update(dict.fromkeys(moved, group))
