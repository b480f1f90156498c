"""Where each name is defined and where it is used. A file is parsed when it is first needed.

There are no types here. A use is tied to a definition by scope, imports and the receiver's name,
and is left untied where those do not say.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from fleetaudit.codeindex.roles import Role, role_of
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.selection import is_unit_test_or_document
from fleetaudit.snapshot.shards import Piece
from fleetaudit.snapshot.syntax import Kind, Symbol

MOST_NAMESAKES = 200
MOST_MEANINGS = 2
MOST_FILES_SEARCHED = 80
_FAMILIES: dict[str | None, str] = {
    **dict.fromkeys(("javascript", "typescript", "vue", "svelte", "astro", "html"), "script"),
    **dict.fromkeys(("c", "cpp", "objective-c"), "c"),
    None: "c",  # a grammar
    **dict.fromkeys(("java", "kotlin", "scala", "groovy"), "jvm"),
}
_IMPORTS_EVERY_NAME = ("python", "script")
_SPELLS_OUT_SELF = ("python", "script", "go", "rust", "php")
_SELF = ("self", "this", "cls", "super", "Self", "static", "parent")
_USE = re.compile(
    r"""(?P<text>(?<![\w])(?:"[^"{\n]{0,300}"|'[^'{\n]{0,300}'))"""
    r"|(?P<dot>(?<!\.\.)\.|->|::)?(?<![\w])(?P<name>[^\W\d]\w*)"
)
_RECEIVER = re.compile(r"(\w+)(?:\([^()]*\))?[?!]?$")
_IMPORT = re.compile(
    r"^[ \t]*(?:from \S+ import|import) \([^)]{0,3000}\)"
    r"|^[ \t]*(?:import|use|const|let|var)\b[^{\n]{0,200}\{[^}]{0,3000}\}"
    r".{0,20}(?:from|require|;).*"
    r"|^[ \t]*(?:from|import|use|using|pub use|# ?include|require)\b.*|^.{0,200}\brequire\(.*",
    re.M,
)
_NAMED_BY_FOLDER = ("__init__", "index", "mod")


@dataclass(frozen=True)
class Definition:
    path: str
    symbol: Symbol

    @property
    def piece(self) -> Piece:
        return Piece(self.path, self.symbol.start, self.symbol.end)

    @property
    def name(self) -> str:
        return self.symbol.name.rpartition(".")[2]

    @property
    def owner(self) -> str:
        """The type or function that it is in."""
        return self.symbol.name.rpartition(".")[0].rpartition(".")[2]

    def holds(self, path: str, line: int) -> bool:
        return path == self.path and self.symbol.start <= line <= self.symbol.end


class Use(NamedTuple):
    path: str
    line: int
    name: str
    receiver: str | None
    """The word before its dot; empty after any other expression; None with no dot."""


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def is_distinctive(name: str) -> bool:
    """Unlike `get` or `save`, it is not likely to be some library's name as well."""
    return len(name) >= 7 and bool(re.search(r"[a-zA-Z]_[a-zA-Z]|[a-z][A-Z]", name))


class SymbolIndex:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._named_in = cache(self._by_name)
        self._files_by_word = cache(self._index_words)
        self._symbols = cache(self._all_symbols)
        self._scopes = cache(lambda path: _by_line(snapshot.definitions(path)))
        self._holders = cache(lambda path: _by_line(self._symbols(path)))
        self._imports = cache(self._imports_of)
        self._words = cache(lambda path: frozenset(words_of(snapshot.text(path))))
        self._shared = cache(self._shared_definitions)
        self._declared_with = cache(self._words_beside)
        self._meanings = cache(self._meanings_in)

    def files_with(self, word: str, *, tests: bool = False) -> list[str]:
        """Of the code, in path order; with `tests`, of the tests too."""
        others = self._files_by_word(True).get(word, []) if tests else []
        return self._files_by_word(False).get(word, []) + others

    def named(self, dotted: str, paths: Iterable[str], *, outer: bool = False) -> list[Definition]:
        """Every definition whose name ends so, the project's own code first."""
        found = (
            Definition(path, symbol)
            for path in paths
            if role_of(path) is not Role.LOCALE
            for symbol in (self.snapshot.definitions if outer else self._symbols)(path)
            if f".{symbol.name}".endswith(f".{dotted}")
        )
        return sorted(found, key=lambda it: (role_of(it.path), it.symbol.kind is Kind.VALUE))

    def holders(self, path: str, line: int) -> list[Definition]:
        """The definitions that hold a line, the outermost first."""
        return [Definition(path, each) for each in self._holders(path).get(line, ())]

    def members(self, outer: Definition) -> list[Symbol]:
        inside = self.snapshot.definitions(outer.path)
        return [it for it in inside if it != outer.symbol and outer.holds(outer.path, it.start)]

    def uses(self, piece: Piece) -> Iterator[Use]:
        lines = self.snapshot.blanked_lines(piece.path)[piece.start - 1 : piece.end]
        is_markup = self.snapshot.files[piece.path].language in ("html", "vue", "svelte")
        for number, line in enumerate(lines, piece.start):
            for found in _USE.finditer(re.sub('"', " ", line[:500]) if is_markup else line[:500]):
                if found["dot"]:
                    receiver = _RECEIVER.search(line, max(0, found.start() - 80), found.start())
                    yield Use(piece.path, number, found["name"], receiver[1] if receiver else "")
                elif found["name"]:
                    yield Use(piece.path, number, found["name"], None)

    def meanings(self, use: Use) -> tuple[Definition, ...]:
        """What a use names. Nothing, if that is not the project's or cannot be told."""
        scope = self._scopes(use.path).get(use.line, ())
        return self._meanings(use.path, scope, use.name, use.receiver)

    def leans_on(self, piece: Piece) -> Iterator[tuple[Use, Definition]]:
        """Each use in the piece that names something defined elsewhere."""
        imports = self.import_lines(piece.path)
        for use in self.uses(piece):
            for meaning in () if use.line in imports else self.meanings(use):
                if (
                    meaning.path != piece.path
                    or not piece.start <= meaning.symbol.start <= piece.end
                ):
                    yield use, meaning

    def users(self, definition: Definition) -> list[Use]:
        """The places that name this very definition, tests aside."""
        if definition.name in ("__init__", "constructor", "init") and definition.owner:
            definition = self.holders(definition.path, definition.symbol.start)[-2:][0]
        name, family = definition.name, self._family(definition.path)
        files = [
            path
            for path in self.files_with(name)
            if path == definition.path or role_of(path) <= Role.REMOTE_CODE
            if self._family(path) == family
        ]
        files.sort(key=lambda path: (path != definition.path, not self._sees(path, definition)))
        return [
            use
            for path in files[:MOST_FILES_SEARCHED]
            for imports in [self.import_lines(path)]
            for number, line in enumerate(self.snapshot.lines(path), 1)
            if name in line and number not in imports and not definition.holds(path, number)
            for use in self.uses(Piece(path, number, number))
            if use.name == name and definition in self.meanings(use) and not self._declares(use)
        ]

    def import_lines(self, path: str) -> frozenset[int]:
        return self._imports(path)[1]

    def _declares(self, use: Use) -> bool:
        """A prototype in C."""
        is_bare = self._family(use.path) == "c" and not self.holders(use.path, use.line)
        return is_bare and not use.path.endswith((".y", ".yy", ".l"))

    def _meanings_in(
        self, path: str, scope: tuple[Symbol, ...], name: str, receiver: str | None
    ) -> tuple[Definition, ...]:
        family, own = self._family(path), self._named_in(path).get(name, [])
        if len(own) > MOST_NAMESAKES:  # or each of its uses would go through them all
            return ()
        owners = {part for each in scope for part in each.name.split(".")}
        inside = [each for each in own if each.owner in owners]
        if receiver is None:
            inherits = inside if family not in _SPELLS_OUT_SELF or self._is_markup(path) else []
            local = inherits or [each for each in own if not each.owner]
            found = local or self._by_import(path, name)
        elif receiver in _SELF:
            found = (inside or own) if receiver != "super" else []
            found = found or self._of_types(path, name, self._header_words(path, scope))
        else:
            found = self._by_receiver(path, name, receiver)
        if len(found) > MOST_MEANINGS:
            found = [each for each in found if self._sees(path, each)]
        return tuple(found) if len(found) <= MOST_MEANINGS else ()

    def _by_import(self, path: str, name: str) -> list[Definition]:
        family, imported = self._family(path), self._imports(path)[0].get(name)
        if self._is_markup(path) and not imported:  # a template speaks of its component's members
            stem = posixpath.splitext(path)[0]
            return [it for it in self._shared(name, family) if it.path.startswith(f"{stem}.")]
        starred = self._imports(path)[0].get("*", ())
        if family in _IMPORTS_EVERY_NAME and not (imported or starred):
            return []
        outer = [each for each in self._shared(name, family) if not each.owner]
        if imported:
            exact = [each for each in outer if _module(each.path) in imported]
            return exact or [each for each in outer if _folder_name(each.path) in imported]
        if family in _IMPORTS_EVERY_NAME:
            return [each for each in outer if _module(each.path) in starred]
        if family == "c":
            return [each for each in outer if not self._is_static(each)]
        near = [each for each in outer if posixpath.dirname(each.path) == posixpath.dirname(path)]
        is_telling = family != "go" and (is_distinctive(name) or name[0].isupper())
        return near or outer * is_telling

    def _by_receiver(self, path: str, name: str, receiver: str) -> list[Definition]:
        family, imported = self._family(path), self._imports(path)[0]
        known = self._shared(name, family)
        plain = _plain(receiver)
        if exact := [each for each in known if plain and _plain(each.owner) == plain]:
            return exact
        if receiver in imported and (
            in_module := [
                each
                for each in known
                if not each.owner and receiver in (_module(each.path), _folder_name(each.path))
            ]
        ):
            return in_module
        members = [each for each in known if each.owner or family == "script"]
        typed = self._declared_with(path, receiver) if members and receiver else set()
        if declared := [each for each in members if (each.owner or _module(each.path)) in typed]:
            return declared
        last = _plain(
            "".join(re.findall(r"[A-Z]?[a-z]{4,}$", receiver))
        )  # as in get_backend().open
        alike = (each for each in members if last and _plain(each.owner).endswith(last))
        if seen := [
            it for it in alike if self._sees(path, it) or _folder_name(it.path) in imported
        ]:
            return seen
        return members if is_distinctive(name) and receiver not in imported else []

    def _words_beside(self, path: str, variable: str) -> set[str]:
        """The words beside a variable where it gets a type or a value."""
        name = re.escape(variable)
        text = "\n".join(line for line in self.snapshot.lines(path) if variable in line)
        after = re.findall(rf"\b{name}\b(?:\??:|\s:?=|\s[*&]?(?=[\w.]+[,)]))(.{{0,80}})", text)
        return {word for rest in after for word in words_of(rest)[:3]} | set(
            re.findall(rf"\b([A-Z]\w{{0,80}})[*& ]+{name}\b", text)
        )

    def _of_types(self, path: str, name: str, types: set[str]) -> list[Definition]:
        members = [each for each in self._shared(name, self._family(path)) if each.owner]
        return [each for each in members if each.owner in types] or members * is_distinctive(name)

    def _header_words(self, path: str, scope: tuple[Symbol, ...]) -> set[str]:
        """Among them are the names of the enclosing type's bases."""
        types = [each for each in scope if each.kind is Kind.TYPE][-1:]
        lines = self.snapshot.lines(path)
        header = " ".join(line for it in types for line in lines[it.start - 1 : it.end][:30])
        return set(words_of(header)) - {each.name for each in types}

    def _sees(self, path: str, definition: Definition) -> bool:
        names = {definition.owner, _module(definition.path)}
        return path == definition.path or not self._words(path).isdisjoint(names)

    def _is_static(self, definition: Definition) -> bool:
        first = self.snapshot.lines(definition.path)[definition.symbol.start - 1]
        return first.startswith(("static", "#")) and not definition.path.endswith((".h", ".hpp"))

    def _is_markup(self, path: str) -> bool:
        return self.snapshot.files[path].language in ("html", "vue", "svelte")

    def _family(self, path: str) -> str | None:
        language = self.snapshot.files[path].language
        if not language and role_of(path) is not Role.CODE:
            return None
        return _FAMILIES.get(language, language)

    def _shared_definitions(self, name: str, family: str | None) -> list[Definition]:
        return [
            definition
            for path in self.files_with(name)
            if role_of(path) <= Role.REMOTE_CODE and self._family(path) == family
            for definition in self._named_in(path).get(name, ())
        ]

    def _by_name(self, path: str) -> dict[str, list[Definition]]:
        index = defaultdict(list)
        for symbol in self.snapshot.definitions(path):
            index[symbol.name.rpartition(".")[2]].append(Definition(path, symbol))
        return index

    def _all_symbols(self, path: str) -> list[Symbol]:
        both = {*self.snapshot.symbols(path), *self.snapshot.definitions(path)}
        return sorted(both, key=lambda each: (each.start, -each.end, each.name))

    def _imports_of(self, path: str) -> tuple[dict[str, set[str]], frozenset[int]]:
        """For each word of an import, all the words of that import; and the imports' lines."""
        beside, lines = defaultdict[str, set[str]](set), set[int]()
        text = "\n".join(self.snapshot.blanked_lines(path))
        first, counted = 1, 0
        for found in _IMPORT.finditer(text):
            first, counted = first + text.count("\n", counted, found.start()), found.start()
            lines.update(range(first, first + found[0].count("\n") + 1))
            words = set(words_of(found[0].replace("-", "_")))
            for word in words | set(re.findall(r"import (\*)$", found[0].rstrip())):
                beside[word] |= words
        return beside, frozenset(lines)

    def _index_words(self, of_tests: bool) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path, file in self.snapshot.files.items():
            is_code = file.language or role_of(path) is Role.CODE
            if is_code and is_unit_test_or_document(path) == of_tests:
                for word in set(words_of(self.snapshot.text(path))):
                    index[word].append(path)
        return index


def _by_line(symbols: Iterable[Symbol]) -> dict[int, tuple[Symbol, ...]]:
    """For each line, those that hold it, in their order."""
    holding: dict[int, tuple[Symbol, ...]] = {}
    for symbol in symbols:
        for line in range(symbol.start, symbol.end + 1):
            holding[line] = (*holding.get(line, ()), symbol)
    return holding


def _module(path: str) -> str:
    """What other files call this one."""
    stem = posixpath.basename(path).partition(".")[0]
    return _folder_name(path) if stem in _NAMED_BY_FOLDER else stem.replace("-", "_")


def _folder_name(path: str) -> str:
    return posixpath.basename(posixpath.dirname(path)).replace("-", "_")


def _plain(name: str) -> str:
    return name.replace("_", "").lower()
