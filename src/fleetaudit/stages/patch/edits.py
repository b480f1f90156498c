"""A writer's edits: where they fit, what they may not touch, and the tests that join them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from pydantic import BaseModel

from fleetaudit.codeindex.hunks import Replacement, differences, replaced
from fleetaudit.domain.reproduction import Reproduction
from fleetaudit.domain.text import digest, one_line, unformatted
from fleetaudit.llm.answers import Line
from fleetaudit.llm.conversation import BadAnswer
from fleetaudit.sandbox.job import UnavailableError
from fleetaudit.sandbox.work_tree import DECIDES_PACKAGES
from fleetaudit.snapshot.masking import MASK
from fleetaudit.snapshot.model import Snapshot, split_lines
from fleetaudit.snapshot.selection import states_intent

MOST_CHANGED_LINES = 200
_FROZEN = {
    "CI configuration, a hook or a tool's settings": re.compile(
        r"(?i)(^|/)(\.[^/]+|jenkinsfile[^/]*|(azure|bitbucket)-pipelines[^/]*|lefthook[^/]*"
        r"|(git-?)hooks/.*|(pre|post)-(commit|push|merge|receive))(/|$)|^ci/"
    ),
    "a build file or a test runner's settings": re.compile(
        r"(?i)(^|/)((gnu)?makefile|justfile|rakefile|cmakelists\.txt|build\.rs|[^/]*\.gradle(\.kts)?"
        r"|(tox|pytest)\.\w+|noxfile\.py|(site|user)customize\.py|manage\.py|tsconfig[^/]*\.json"
        r"|(jest|vitest|vite|babel|karma|playwright|cypress)\.(config|conf|setup)\.\w+"
        r"|setuptests\.\w+|test_?settings\.py|settings/test\w*\.py)$"
    ),
    "a list of dependencies": re.compile(
        rf"{DECIDES_PACKAGES.pattern}|(^|/)(Gemfile|Pipfile|composer\.json|Package\.swift"
        r"|[^/]*\.(csproj|gemspec))$"
    ),
    "a notebook": re.compile(r"\.ipynb$"),
}
_NOT_OURS = ("vendored", "submodule", "generated")
_KNOWS_OF_TESTS = re.compile(
    r"\b(pytest|unittest|PYTEST_\w+|FLEETAUDIT_\w+|JEST_WORKER_ID|VITEST|testing\.Testing)\b"
    r"|cfg(!|_attr)?\((not\()?test\b|#\[(ignore|should_panic)|_ENV\W+test\b"
)
_TESTS_IN_RUST = re.compile(r"(?ms)^( *)#\[(?:cfg\(test\)|(?:\w+::)?test)\]\n.*?^\1\}$")


class Edit(BaseModel):
    file: str
    line: Line
    old: str
    new: str


def edited_texts(snapshot: Snapshot, edits: Iterable[Edit]) -> dict[str, str]:
    """Raises BadAnswer for an edit that fits nowhere."""
    spans: defaultdict[str, list[tuple[int, int, str]]] = defaultdict(list)
    for edit in edits:
        path, where = snapshot.resolve(edit.file), one_line(f"{edit.file}:{edit.line}", 200)
        if not (path and path.isprintable()):
            raise BadAnswer(f"{where} is in no file that you can edit. You cannot add files.")
        if not (found := _nearest(snapshot.text(path), edit)):
            raise BadAnswer(f"{where} does not hold your `old` text. Copy it exactly.")
        new = edit.new.encode(errors="replace").decode().replace("\r\n", "\n")
        spans[path].append((*found.span(), new))
    texts = {}
    for path, changes in spans.items():
        text, limit = snapshot.text(path), len(snapshot.text(path))
        for start, end, new in sorted(changes, reverse=True):
            if end > limit:
                raise BadAnswer(f"Two of your edits of {path} overlap. Make them one.")
            text, limit = text[:start] + new + text[end:], start
        texts[path] = text
    return texts


def _nearest(text: str, edit: Edit) -> re.Match[str] | None:
    """Models are shown no blank lines, so the text may have some that `old` lacks."""
    exact = re.escape(edit.old)
    loose = r"[ \t]*\n(?:[ \t]*\n)*".join(re.escape(row.rstrip()) for row in edit.old.split("\n"))
    found = [*re.finditer(exact, text), *re.finditer(loose, text)] if edit.old.strip() else []
    return min(
        found, key=lambda it: abs(text.count("\n", 0, it.start()) + 1 - edit.line), default=None
    )


def why_frozen(snapshot: Snapshot, path: str) -> str:
    """What the file is, if no patch may change it."""
    if states_intent(path):
        return "a test or a document"
    if any(skip.path == path and skip.reason in _NOT_OURS for skip in snapshot.skips):
        return "generated or third-party code"
    return next((what for what, names in _FROZEN.items() if names.search(path)), "")


def objections(old: Snapshot, new: Snapshot, paths: Iterable[str]) -> Iterator[str]:
    """To a patch that changes these files, whatever a model may think of it."""
    size = 0
    for path in paths:
        if what := why_frozen(old, path):
            yield f"It changes {path}, which is {what}."
        if not new.lines(path):
            yield f"It empties {path}."
        if path.endswith(".rs") and _rust_tests(old, path) != _rust_tests(new, path):
            yield f"It changes the tests in {path}."
        for start, end, added in differences(old.lines(path), new.lines(path)):
            size += end - start + len(added)
            if any(MASK in line for line in [*old.lines(path)[start:end], *added]):
                yield f"It changes or copies a line with a secret, at {path}:{start + 1}."
            known = (_KNOWS_OF_TESTS.search(line) for line in added)
            if any(word and word[0] not in old.text(path) for word in known):
                yield f"It makes {path} behave differently under test."
    if size > MOST_CHANGED_LINES:
        yield f"It changes {size} lines, and the limit is {MOST_CHANGED_LINES}."


def _rust_tests(snapshot: Snapshot, path: str) -> list[str]:
    return [found[0] for found in _TESTS_IN_RUST.finditer(snapshot.text(path))]


def renamed(test: Reproduction) -> Reproduction:
    """With another tag, so that it can stand beside an earlier test of the same bug."""
    tag = digest(test.program)[: len(test.tag)]
    words = {name: getattr(test, name) for name in ("program", "path", "tag")}
    return test.model_copy(update={k: text.replace(test.tag, tag) for k, text in words.items()})


def beside_any_other(snapshot: Snapshot, test: Reproduction) -> Reproduction:
    """After half a fix, the project may hold the bug's first test, which passes by now."""
    held = snapshot.text(test.path) if test.path in snapshot.files else ""
    is_taken = test.is_named_in(held) if test.appended else bool(held)
    ours, theirs = unformatted(test.program), unformatted(held)
    is_same = ours in theirs if test.appended else ours == theirs  # one more line may skip it
    return renamed(test) if is_taken and not is_same else test


def with_tests(snapshot: Snapshot, tests: Iterable[Reproduction]) -> dict[str, str]:
    """The files that hold these tests. A copy that the project already has is left alone."""
    texts: dict[str, str] = {}
    for test in tests:
        exists, program = (
            test.path in snapshot.files,
            test.program.replace("\r\n", "\n").strip("\n"),
        )
        if not exists:
            texts[test.path] = f"{program}\n"
        elif test.appended and not test.is_named_in(snapshot.text(test.path)):
            before = texts.get(test.path) or snapshot.text(test.path)
            texts[test.path] = f"{before.removesuffix(chr(10))}\n\n{program}\n"
    return texts


def own_lines_formatted(before: Sequence[str], text: str, tidied: Callable[[str], str]) -> str:
    """`text` with only those of the formatter's changes that fall on lines which `before` lacks.

    Raises UnavailableError if those cannot be taken apart from the others.
    """
    lines, tidy = split_lines(text), tidied(text)
    kept = differences(lines, before)
    own = {number for start, end, _ in kept for number in range(start, end)}

    def is_ours(change: Replacement) -> bool:
        start, end, added = change
        touched = range(start, end) if end > start else (start - 1, start)
        return not own.isdisjoint(touched) and MASK not in "".join([*lines[start:end], *added])

    changes = list(filter(is_ours, differences(lines, split_lines(tidy))))
    result = "".join(f"{line}\n" for line in replaced(lines, changes))
    # Half of a move, such as of an import, would change what the code does.
    is_half = sorted(unformatted(result)) != sorted(unformatted(text)) and result != tidy
    # In a tidy file, neighbours change only to go with the patch, as when fields are lined up.
    spills = any(not own.issuperset(range(start, end)) for start, end, _ in changes)
    if is_half or (spills and split_lines(tidied("\n".join([*before, ""]))) != [*before]):
        raise UnavailableError("its formatter would change other lines too")
    return result
