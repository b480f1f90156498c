"""Runs inside the sandbox, on the project's Python (3.8 or later), and reports what happened."""

from __future__ import annotations

import ast
import errno
import importlib.util
import inspect
import json
import os
import re
import site
import sys
import threading
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

ROOT = Path(os.environ["FLEETAUDIT_ROOT"])
PROGRAM = os.environ["FLEETAUDIT_PROGRAM"]
CITED = Path(os.environ["FLEETAUDIT_FILE"]).resolve()
LINE = int(os.environ["FLEETAUDIT_LINE"])
ENVIRONMENTS = [Path(path) for path in os.environ["FLEETAUDIT_DEPENDENCIES"].splitlines()]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DENIED = {
    *(errno.EROFS, errno.ENOSPC, errno.EFBIG, errno.ENOMEM, errno.EAGAIN, errno.EMFILE),
    *(errno.ENETUNREACH, errno.ECONNREFUSED, errno.EPERM),
}


class Tracer:
    """Records which of the cited file's lines run, and whether any project function does."""

    def __init__(self) -> None:
        self.top_level_lines: set[int] = set()
        self.function_lines: set[int] = set()
        self.project_ran = False
        self.paths: dict[str, Path | None] = {}

    def start(self) -> None:
        """Forget the functions that ran so far. Overflowing the stack also ends a trace."""
        self.function_lines = set()
        self.project_ran = False
        threading.settrace(self.on_call)
        sys.settrace(self.on_call)

    def project_file(self, name: str) -> Path | None:
        if name not in self.paths:
            path = Path(os.path.realpath(name))
            is_ours = ROOT in path.parents and not set(ENVIRONMENTS) & set(path.parents)
            self.paths[name] = path if is_ours and not name.startswith("<") else None
        return self.paths[name]

    def on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        path = self.project_file(frame.f_code.co_filename)
        if path and frame.f_code.co_flags & inspect.CO_OPTIMIZED:
            self.project_ran = True
        return self.on_line(frame, event, argument) if path == CITED else None

    def on_line(self, frame: FrameType, event: str, argument: object) -> Any:
        in_function = frame.f_code.co_flags & inspect.CO_OPTIMIZED
        (self.function_lines if in_function else self.top_level_lines).add(frame.f_lineno)
        return self.on_line


def first_line(node: Any) -> int:
    parts = [getattr(node, "pattern", node), *getattr(node, "decorator_list", [])]
    return int(min(part.lineno for part in parts))


def last_line(node: Any) -> int:
    return int(getattr(node, "end_lineno", None) or last_line(node.body[-1]))


def inner_statements(node: ast.AST) -> Iterator[Any]:
    """The statements and clauses directly inside a node that have code to run."""
    for field in ("body", "handlers", "cases", "orelse", "finalbody"):
        for inner in getattr(node, field, []):
            if not (
                isinstance(inner, (ast.Global, ast.Nonlocal))
                or (isinstance(inner, ast.Expr) and isinstance(inner.value, ast.Constant))
            ):
                yield inner


def cited_statement(node: Any, in_function: bool = False) -> tuple[range, bool]:
    """The lines that stand for the cited one, and whether they are in a function.

    A function's header stands for all of it. A comment or an `else:` stands for what follows.
    """
    inner = list(inner_statements(node))
    if not isinstance(node, ast.Module):
        is_function = isinstance(node, FUNCTIONS)
        in_function = in_function or is_function
        body = first_line(inner[0]) if inner else last_line(node) + 1
        if body > LINE or body == first_line(node):
            whole = is_function or body == first_line(node)
            return range(first_line(node), last_line(node) + 1 if whole else body), in_function
    for statement in inner:
        if 0 < LINE <= last_line(statement):
            return cited_statement(statement, in_function)
    return range(0), in_function


def cited_syntax() -> ast.Module:
    try:
        return ast.parse(CITED.read_bytes())
    except (OSError, SyntaxError, ValueError):  # a fix may have moved the file or broken it
        return ast.parse("")


def extend_import_path() -> None:
    """Put the snapshot ahead of any installed copy of the project."""
    standard = [path for path in sys.path[1:] if not path.endswith("-packages")]
    system = [path for path in sys.path[1:] if path not in standard]
    folders = [ROOT / "src", *(path for path in CITED.parents if ROOT in path.parents)]
    roots = [path for path in folders if path.is_dir() and not (path / "__init__.py").exists()]
    first = [path for path in roots if path == ROOT / "src"] + [ROOT]
    holders = [path for path in roots if any(p.parent in CITED.parents for p in packages(path))]
    sys.path[:] = [*map(str, first), *standard, *map(str, holders)]
    for environment in ENVIRONMENTS:
        for folder in environment.glob("lib/python*/site-packages"):
            site.addsitedir(str(folder))
    sys.path += [*system, *map(str, roots)]
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)


def packages(folder: Path) -> Iterator[Path]:
    return folder.glob("*/__init__.py")


def is_missing_dependency(error: BaseException, from_project: bool) -> bool:
    if type(error).__name__ == "PackageNotFoundError":  # a project that asks for its own version
        return from_project
    if not isinstance(error, ModuleNotFoundError) or not error.name:
        return False
    package = error.name.partition(".")[0]
    if package in sys.modules or importlib.util.find_spec(package):
        return False
    # From the program, it is a typing error unless the cited file imports the same package.
    return from_project or any(
        name.partition(".")[0] == package
        for node in ast.walk(cited_syntax())
        if isinstance(node, (ast.Import, ast.ImportFrom)) and not getattr(node, "level", 0)
        for name in [getattr(node, "module", None) or node.names[0].name]
    )


def is_denied(error: BaseException | None) -> bool:
    for _ in range(20):  # libraries wrap these, and a chain of causes can loop
        if error is None:
            break
        if (
            isinstance(error, MemoryError)
            or type(error).__name__ == "gaierror"
            or (isinstance(error, OSError) and error.errno in DENIED)
        ):
            return True
        error = error.__cause__ or error.__context__
    return False


def failure(error: BaseException, tracer: Tracer) -> dict[str, str]:
    origin = "program"
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename == PROGRAM:
            origin = "program"
        elif tracer.project_file(frame.f_code.co_filename):
            origin = "project"
    if is_missing_dependency(error, origin == "project"):
        origin = "dependency"
    elif isinstance(error, SyntaxError) and tracer.project_file(error.filename or "<none>"):
        origin = "runtime"
    elif is_denied(error):
        origin = "sandbox"
    below_harness = error.__traceback__ and error.__traceback__.tb_next
    traceback.print_exception(type(error), error, below_harness, limit=-8)
    text = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    return {"text": stable(text), "origin": origin}


def plain(value: object) -> object:
    """Tuples equal lists, and NaN equals itself."""
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return "<nan>" if isinstance(value, float) and value != value else value


def stable(text: str) -> str:
    return re.sub(r" at 0x[0-9a-f]+", "", text[:10_000]).encode(errors="backslashreplace").decode()


def load_program() -> ModuleType:
    program = sys.modules["reproduction"] = ModuleType("reproduction")
    program.__file__ = PROGRAM
    exec(compile(Path(PROGRAM).read_bytes(), PROGRAM, "exec", dont_inherit=True), vars(program))
    if not callable(getattr(program, "observe", None)):
        raise NameError("define a function observe(value)")
    for name in ("CONTROL", "TRIGGER"):
        case = getattr(program, name, None)
        if not isinstance(case, dict) or set(case) not in (
            {"input", "expected"},
            {"input", "raises"},
        ):
            raise NameError(f'define {name} as a dict of "input" and "expected" or "raises"')
    return program


def attempt(program: ModuleType, case: dict[str, Any], tracer: Tracer) -> dict[str, object]:
    raises = getattr(case.get("raises"), "__name__", case.get("raises"))
    expected = plain(case.get("expected"))
    trial: dict[str, object] = {
        "input": stable(repr(case["input"])),
        "expected": f"to raise {raises}" if "raises" in case else stable(repr(case["expected"])),
    }
    tracer.start()
    try:
        got = program.observe(case["input"])
        if inspect.iscoroutine(got):
            got = importlib.import_module("asyncio").run(got)
    except BaseException as error:
        sys.settrace(None)
        matches = raises in [kind.__name__ for kind in type(error).__mro__]
        return {**trial, "error": failure(error, tracer), "as_expected": matches}
    sys.settrace(None)
    if inspect.isgenerator(got) or inspect.isasyncgen(got):
        raise TypeError("observe must return plain data, not a generator")
    matches = "raises" not in case and bool(plain(got) == expected)
    return {**trial, "got": stable(repr(got)), "as_expected": matches}


def examine() -> dict[str, object]:
    lines, in_function = cited_statement(cited_syntax())
    extend_import_path()
    tracer = Tracer()
    tracer.start()
    try:
        program = load_program()
        control = attempt(program, program.CONTROL, tracer)
        trigger = attempt(program, program.TRIGGER, tracer)
    except BaseException as error:
        return {"error": failure(error, tracer)}
    ran = tracer.function_lines if in_function else tracer.top_level_lines
    return {
        "control": control,
        "trigger": trigger,
        "line_ran": any(line in ran for line in lines),
        "project_ran": tracer.project_ran,
    }


if __name__ == "__main__":
    with Path(os.environ.pop("FLEETAUDIT_REPORT")).open("w") as report:
        json.dump(examine(), report)
    os._exit(0)  # threads that the program left behind must not hold up the answer
