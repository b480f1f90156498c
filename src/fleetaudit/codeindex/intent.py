"""The tests and the passages of documents that most likely say what some code is meant to do."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from heapq import nlargest
from itertools import zip_longest

from fleetaudit.codeindex.excerpts import within
from fleetaudit.codeindex.roles import Role, role_of
from fleetaudit.codeindex.symbol_index import Definition, is_distinctive, words_of
from fleetaudit.codeindex.view import View
from fleetaudit.snapshot.selection import is_manual
from fleetaudit.snapshot.shards import Piece
from fleetaudit.snapshot.syntax import Kind

MOST_TESTS = 3
MOST_TEST_FILES = 6
MOST_PASSAGES = 3
MOST_ALIKE = 8
PASSAGE_LINES = 14
TEST_REACH = 25
LEAST_SHARED_TERMS = 3
_OPENS_TEST = re.compile(
    r"\s*((async )?def test|func Test|(it|test|specify)\b[.\w]*[( ]|@(Test|Param)"
    r"|#\[\S*test|\[(Fact|Test))"
    r"|.{0,40}\b(fun|func|function|void) `?test"
)


def tests_of(view: View, subjects: Sequence[Definition], claim: str) -> Iterator[list[Piece]]:
    """Among the files that name the code, the tests that share most rare words with the claim."""
    index, names = view.index, [name for each in subjects for name in (each.name, each.owner)]
    stems = {_stem(each.path) for each in subjects[:1]}
    wanted = {*filter(None, names), *filter(is_distinctive, words_of(claim))}
    scores: defaultdict[str, float] = defaultdict(float)
    for word in sorted(wanted | stems):
        files = [path for path in index.files_with(word, tests=True) if role_of(path) is Role.TEST]
        for path in files:
            scores[path] += (1 + (word in names)) / len(files)
    for path in view.snapshot.files:
        if role_of(path) is Role.TEST and view.snapshot.files[path].language:
            named = _terms(_stem(path)) - {"test", "spec"}
            scores[path] += len(named & _terms(" ".join([*stems, *names[:2]]))) / (len(named) or 1)
    files = [it for it in nlargest(MOST_TEST_FILES, scores, scores.__getitem__) if scores[it] > 0.2]
    tests = [test for path in files for test in _tests_in(view, path)]
    for test, line in _closest(view, tests, " ".join([claim, *names]), set(names[:2]), MOST_TESTS):
        start, end = max(test.start, line - TEST_REACH), min(test.end, line + TEST_REACH)
        head = Piece(test.path, test.start, test.start)
        yield [*within(view, test.path, test.start, 0)[:-1], head, Piece(test.path, start, end)]


def passages_on(view: View, claim: str, cited: Iterable[Piece]) -> list[Piece]:
    """Settings and options in the cited code count too, since documents name those."""
    code = " ".join(line for it in cited for line in view.lines(it.path)[it.start - 1 : it.end])
    options = re.findall(r"\b[A-Z]+_[A-Z_]+\b|(?<=[\"'])[a-z]+[-_][a-z_-]+(?=[\"'])", code)
    passages = [
        passage
        for path in view.snapshot.files
        if role_of(path) is Role.DOCUMENT and is_manual(path)
        for passage in _passages_in(view, path)
    ]
    return [each for each, _ in _closest(view, passages, claim, set(options), MOST_PASSAGES)]


def code_like(
    view: View, paths: Iterable[str], claim: str, names: set[str]
) -> list[tuple[Piece, int]]:
    """The functions and types in these files that the claim seems to speak of without naming."""
    pieces = []
    for path in paths:
        symbols = [it for it in view.snapshot.definitions(path) if it.kind is not Kind.VALUE]
        for symbol, following in zip_longest(symbols, symbols[1:]):
            end = following.start - 1 if following and following.start <= symbol.end else symbol.end
            pieces.append(Piece(path, symbol.start, max(symbol.start, end)))
    return _closest(view, pieces, claim, names, MOST_ALIKE)


def _closest(
    view: View, pieces: Sequence[Piece], query: str, names: set[str], most: int
) -> list[tuple[Piece, int]]:
    """Those that share enough rare terms with the query, best first, each with its best line."""
    exact = {name.lower() for name in names if name}
    wanted = _terms(query) | exact
    texts = ("\n".join(view.lines(it.path)[it.start - 1 : it.end]) for it in pieces)
    terms = dict(zip(pieces, map(_terms, texts), strict=True))
    spread = Counter(term for each in terms.values() for term in each & wanted)
    rarity = {
        term: math.log(1 + len(pieces) / times) * (2 if term in exact else 1)
        for term, times in spread.items()
    }

    def score(found: frozenset[str]) -> float:
        return math.fsum(rarity[term] for term in found & rarity.keys()) / math.pow(
            len(found) + 40, 0.4
        )

    def best_line(piece: Piece) -> int:
        lines = view.lines(piece.path)
        return max(range(piece.start, piece.end + 1), key=lambda n: score(_terms(lines[n - 1])))

    close = [
        it for it in pieces if len(terms[it] & wanted) >= LEAST_SHARED_TERMS or terms[it] & exact
    ]
    close = sorted(close, key=lambda piece: -score(terms[piece]))[:most]
    return [(it, best_line(it)) for it in close if score(terms[it]) >= 0.5 * score(terms[close[0]])]


@lru_cache(maxsize=20_000)
def _terms(text: str) -> frozenset[str]:
    """Whole names, and the words in them without their endings."""
    names = {each.lower() for each in re.findall(r"\w+(?:-\w+)*", text) if len(each) > 3}
    words = (each.lower() for each in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}", text))
    stems = {re.sub(r"(?<=...)(ing|ed|es|s|e)$", "", word) for word in words}
    return (
        frozenset({name for name in names if not name.isalpha() or len(name) > 9} | stems) - _FILLER
    )


_FILLER = frozenset(
    words_of(
        "the and for that thi with when not are but from should instead than then its has was can "
        "any all only which into each one who doe never while after befor becaus would there their"
    )
)


def _tests_in(view: View, path: str) -> list[Piece]:
    lines = view.lines(path)
    starts = [n for n, line in enumerate(lines, 1) if _OPENS_TEST.match(line)]
    starts = starts or list(range(1, len(lines) + 1, 2 * TEST_REACH))
    ends = [start - 1 for start in starts[1:]] + [len(lines)]
    return [Piece(path, start, end) for start, end in zip(starts, ends, strict=False)]


def _passages_in(view: View, path: str) -> Iterator[Piece]:
    """A heading starts one, and so does a break once it is long enough."""
    lines, start = view.lines(path), 1
    for number, line in enumerate(lines, 1):
        is_heading = line.startswith(("#", ".It ", ".Sh ", ".SH ", ".TP"))
        is_break = not line.strip() or line.startswith(".P")
        if number - start >= PASSAGE_LINES * (0.25 if is_heading else 1 if is_break else 2):
            yield Piece(path, start, number - 1)
            start = number
    if lines:
        yield Piece(path, start, len(lines))


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]
