"""What an agent can look up in a snapshot. Each result is bounded, and can be asked for again."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Any

from pydantic import BaseModel, Field

from fleetaudit.codeindex.dependencies import PREFIX, NotInstalled
from fleetaudit.codeindex.excerpts import excerpt, outlined
from fleetaudit.codeindex.roles import role_of
from fleetaudit.codeindex.view import View, spelled
from fleetaudit.config.lenses import compile_pattern
from fleetaudit.domain.facts import Trace
from fleetaudit.domain.text import clipped, count, digest, one_line
from fleetaudit.snapshot.selection import globs
from fleetaudit.snapshot.shards import Piece

MAX_LINES = 300
MAX_MATCHES = 40
MAX_COUNTED = 5_000
MAX_CONTEXT = 20
MAX_DEFINITIONS = 5
MAX_NAMED = 15
MAX_CHARACTERS = 16_000
_GLOB = (
    "Only files that match, as in *.md, api/*.{ts,vue} (which takes subfolders too) or !tests; "
    "empty for the whole repository. For an installed dependency: @deps/PACKAGE."
)


class ReadLines(BaseModel):
    """Read up to 300 lines of any file in the repository, tests and docs included, or of an
    installed dependency, as @deps/PACKAGE/FILE."""

    path: str
    start: int = 1
    end: int = 10**9


class Grep(BaseModel):
    """Count the lines that match an RE2 regular expression, and show the first 40: code before
    tests and docs. The end of a long line is left out. A quote does not need it."""

    pattern: str
    glob: str = Field("", description=_GLOB)
    context: int = Field(2, description="Lines to show before and after each match; usually 2.")


class FindSymbol(BaseModel):
    """Show the definition of a function, method, type or constant, such as total or Cart.total."""

    name: str
    glob: str = Field("", description="As for grep.")


Lookup = ReadLines | Grep | FindSymbol
LOOKUPS: dict[str, type[Lookup]] = {"read": ReadLines, "grep": Grep, "find_symbol": FindSymbol}


@dataclass(frozen=True)
class LookupResult:
    text: str
    anchor: str = ""
    found: str | None = None
    """What an answer rests on, if that is less than the text: no totals, and no context."""

    @property
    def digest(self) -> str:
        """Blind to line numbers, so that a shift changes nothing."""
        found = _bounded(self.text) if self.found is None else self.found
        return digest(re.sub(r"(?m)^\d+\|| \(lines \d+-\d+ of \d+\)$", "", found))


def trace_of(view: View, tool: str, asked: Lookup, result: LookupResult | None = None) -> Trace:
    """Of the whole tree, so that another --exclude makes no stored answer stale."""
    if not result or view.whole is not view:
        result = _look_up(view.whole, asked)
    return Trace(
        tool=tool,
        arguments=asked.model_dump_json(),
        result=result.digest,
        anchor=result.anchor,
    )


def replayed(view: View, trace: Trace) -> str:
    """The digest that a trace's call would give now."""
    asked = LOOKUPS[trace.tool].model_validate_json(trace.arguments)
    if isinstance(asked, ReadLines):
        return _read(view, asked).digest
    if asked.model_fields_set != type(asked).model_fields.keys():  # it lacks a newer argument
        return LookupResult(_as_first_released(view, asked)).digest
    return (
        _grep(view, asked, shown=False) if isinstance(asked, Grep) else _find(view, asked)
    ).digest


def still_true(view: View, trace: Trace) -> bool:
    """Whether the tool would give the same result now, wherever the lines have moved to."""
    if replayed(view, trace) == trace.result:
        return True
    asked = LOOKUPS[trace.tool].model_validate_json(trace.arguments)
    if not isinstance(asked, ReadLines) or not (path := view.snapshot.resolve(asked.path)):
        return False
    starts = (n for n, line in enumerate(view.lines(path), 1) if line == trace.anchor)
    length = asked.end - max(asked.start, 1)
    shifted = (ReadLines(path=path, start=start, end=start + length) for start in starts)
    return any(_read(view, each).digest == trace.result for each in shifted)


def look_up(view: View, asked: Lookup) -> LookupResult:
    result = _look_up(view, asked)
    found = _bounded(result.text) if result.found is None else result.found
    return replace(result, text=_bounded(result.text), found=found)


def is_about_a_dependency(asked: Lookup) -> bool:
    return _where(asked).startswith(PREFIX.rstrip("/"))


def look_up_installed(view: View, asked: Lookup) -> str:
    """Only the files that may matter are masked and parsed."""
    where = _where(asked)
    try:
        match asked:
            case ReadLines():
                found = view.dependencies.snapshot(where, lambda path: path == where, bool)
                if not found.files:
                    return view.dependencies.listing(where)
            case Grep():
                holds = compile_pattern(asked.pattern).search
                found = view.dependencies.snapshot(where, glob_test(where), holds)
            case FindSymbol():
                word = "".join(re.findall(r"\w+", asked.name)[-1:]).encode()
                found = view.dependencies.snapshot(where, glob_test(where), lambda it: word in it)
    except NotInstalled as problem:
        return str(problem)
    except ValueError as error:
        return f"The pattern is {error}"
    return look_up(View(found), asked).text


def _where(asked: Lookup) -> str:
    return (asked.path if isinstance(asked, ReadLines) else asked.glob).strip()


def glob_test(glob: str) -> Callable[[str], bool]:
    """Whether a path is one that a model means by this glob, or by these."""
    patterns = [glob]
    for _ in range(3):
        patterns = [each for pattern in patterns for each in _unbraced(pattern)][:50]
    words = [word.strip() for each in patterns for word in re.split(r"[,|]| (?=[!*])", each)]
    rules = [
        "!" * word.startswith("!")
        + "**/"
        + re.sub(r"(?<!\*\*)/(?=[^/]*\*[^/]*$)", "/**/", re.sub(r"^!?(\.?/|\*+/)*", "", word))
        for word in words
        if word.strip("./")
    ]
    if all(rule.startswith("!") for rule in rules):
        rules.insert(0, "*")
    spec = globs(rules)
    return lambda path: path == glob or spec.match_file(path)


def _unbraced(pattern: str) -> list[str]:
    if not (found := re.search(r"\{([^{}]*)\}", pattern)):
        return [pattern]
    return [
        pattern[: found.start()] + each + pattern[found.end() :] for each in found[1].split(",")
    ]


def _look_up(view: View, asked: Lookup) -> LookupResult:
    if isinstance(asked, ReadLines):
        return _read(view, asked)
    return _grep(view, asked) if isinstance(asked, Grep) else _find(view, asked)


def _bounded(text: str) -> str:
    if len(text) <= MAX_CHARACTERS:
        return text
    return text[:MAX_CHARACTERS].rpartition("\n")[0] + "\n[cut off; ask for the rest]"


def _paths(view: View, glob: str) -> list[str]:
    paths = filter(glob_test(glob), view.snapshot.files) if glob else view.snapshot.files
    return sorted(paths, key=role_of)


def _read(view: View, asked: ReadLines) -> LookupResult:
    if not (path := view.snapshot.resolve(asked.path)):
        folder = asked.path.strip("./")
        inside = [spelled(path) for path in view.snapshot.files if path.startswith(folder)]
        return LookupResult(
            "\n".join(["No such file." + " These start so:" * bool(inside), *inside[:60]])
        )
    lines, start = view.lines(path), max(asked.start, 1)
    end = min(asked.end, start + MAX_LINES - 1, len(lines))
    if start > end:
        return LookupResult(f"No such lines: the file has {len(lines)}.")
    return LookupResult(view.source([Piece(path, start, end)]), lines[start - 1])


def _grep(view: View, asked: Grep, *, shown: bool = True) -> LookupResult:
    try:
        pattern = compile_pattern(asked.pattern)
    except ValueError as error:
        return LookupResult(f"The pattern is {error}")
    paths = _paths(view, asked.glob)
    matches = list(islice(view.search(pattern, paths), MAX_COUNTED if shown else MAX_MATCHES + 1))
    found, first = _listed(view, matches), matches[:MAX_MATCHES]
    if not shown or not matches:
        return LookupResult(_no_match(view, pattern, paths) if shown else "", found=found)
    files = count(len({path for path, _ in matches}), "file")
    total = (
        f"{'At least ' * (len(matches) == MAX_COUNTED)}{count(len(matches), 'match', 'matches')}"
    )
    rest = Counter(path for path, _ in matches[MAX_MATCHES:])
    more = _named(f"{spelled(path)} ({times})" for path, times in rest.items())
    ending = f"\n[Only the first {MAX_MATCHES} are shown. The others are in {more}]" * bool(rest)
    context = max(0, min(asked.context, MAX_CONTEXT))
    while len(body := _in_context(view, first, context)) > MAX_CHARACTERS * 0.8 and context:
        context //= 2
    return LookupResult(f"{total} in {files}.\n{body}{ending}", found=found)


def _no_match(view: View, pattern: Any, paths: list[str]) -> str:
    if len(paths) == len(view.snapshot.files):
        return "No match in any file."
    others = sorted(view.snapshot.files.keys() - {*paths}, key=lambda path: (role_of(path), path))
    elsewhere = dict.fromkeys(path for path, _ in islice(view.search(pattern, others), 200))
    here = (
        f"No match in the {count(len(paths), 'file')} of that glob."
        if paths
        else "No file matches that glob."
    )
    return here + f" Outside it there are matches, in {_named(map(spelled, elsewhere))}" * bool(
        elsewhere
    )


def _in_context(view: View, matches: list[tuple[str, int]], context: int) -> str:
    parts = []
    for path, group in groupby(matches, lambda match: match[0]):
        last = len(view.lines(path))
        near = {
            n for _, at in group for n in range(max(1, at - context), min(last, at + context) + 1)
        }
        heading, *rows = excerpt(view, path, near).split("\n")
        parts += [heading, *(clipped(row, 220) for row in rows if context or row != "…")]
    return "\n".join(parts)


def _listed(view: View, matches: list[tuple[str, int]]) -> str:
    rows, last_path = [], None
    for path, number in matches[:MAX_MATCHES]:
        if path != last_path:
            rows.append(f"=== {spelled(last_path := path)}")
        rows.append(f"{number}|{view.lines(path)[number - 1].strip()[:200]}")
    if len(matches) > MAX_MATCHES:
        rows.append("[more matches; narrow the pattern or the glob]")
    return "\n".join(rows) or "No match in any file."


def _find(view: View, asked: FindSymbol) -> LookupResult:
    name = re.sub(r"::|#|->", ".", asked.name.strip().removesuffix("()"))
    word = name.rpartition(".")[2]
    paths = [path for path in _paths(view, asked.glob) if word and word in view.snapshot.text(path)]
    # Each file's rank is its own, so that the cache of lookups may judge by changed files alone.
    module = name.rpartition(".")[0].replace(".", "/")
    found = view.index.named(name, paths)
    found += view.index.named(word, [it for it in paths if module and f"{module}." in it])
    found = sorted(dict.fromkeys(found), key=lambda each: role_of(each.path))
    parts, room = [], MAX_CHARACTERS * 0.85
    for each in found[:MAX_DEFINITIONS]:
        most, first, last = MAX_LINES, each.symbol.start, each.symbol.end
        while True:
            numbers = [piece.start for piece in outlined(view, each, most)]
            text = excerpt(view, each.path, numbers)
            if len(text) <= room / min(len(found), 2) or (most := most // 2) < 4:
                break
        room -= len(text)
        is_cut = not set(numbers) >= {*range(first, last + 1)}
        parts.append(text + f"\n[Shortened. Read lines {first}-{last} for all of it.]" * is_cut)
    if rest := found[MAX_DEFINITIONS:]:
        places = _named(f"{spelled(each.path)}:{each.symbol.start}" for each in rest)
        parts.append(f"[{count(len(rest), 'more definition')}, in {places}]")
    whole = view.source(each.piece for each in found[:MAX_DEFINITIONS])
    return LookupResult("\n\n".join(parts) or "No such definition. Try grep.", found=whole)


def _named(places: Iterable[str]) -> str:
    first = list(islice(places, MAX_NAMED + 1))
    return one_line(", ".join(first[:MAX_NAMED]), 1500) + (", …" if len(first) > MAX_NAMED else ".")


def _as_first_released(view: View, asked: Grep | FindSymbol) -> str:
    """Stored answers hold digests of these texts. No model is shown them."""
    snapshot = view.snapshot
    if isinstance(asked, FindSymbol):
        dotted = "." + asked.name.strip().replace("::", ".")
        word = dotted.rpartition(".")[2]
        definitions = (
            Piece(path, symbol.start, min(symbol.end, symbol.start + 150))
            for path, file in snapshot.files.items()
            if file.language and word and word in snapshot.text(path)
            for symbol in snapshot.symbols(path)
            if f".{symbol.name}".endswith(dotted)
        )
        return view.source(islice(definitions, 5)) or "No such definition. Try grep."
    try:
        pattern = compile_pattern(asked.pattern)
    except ValueError as error:
        return f"The pattern is {error}"
    glob = re.sub(r"^\*/", "**/", asked.glob.removeprefix("./"))
    if not (paths := list(globs([glob]).match_files(snapshot.files) if glob else snapshot.files)):
        return "No file matches that glob."
    return _listed(view, list(islice(view.search(pattern, paths), MAX_MATCHES + 1)))
