"""What a reader should know before the first line: languages, and versions from manifests."""

import json
import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from fleetaudit.domain.text import one_line
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.selection import states_intent

_MAX_MANIFESTS = 6
_MAX_ENTRIES = 20
_MAX_TEXT = 100_000
_TOOLCHAIN = ("typescript", "react", "vue", "svelte", "next", "vite")


def project_facts(snapshot: Snapshot) -> str:
    """A few lines for the top of a prompt. They hold no counts, so an edit rarely changes them."""
    sizes: Counter[str] = Counter()
    for file in snapshot.audited:
        if file.language:
            sizes[file.language] += file.lines
    languages = [name for name, _ in sizes.most_common(6)]
    rows = [f"Languages: {', '.join(languages)}"] if languages else []
    rows += _intent_rows(snapshot)
    return "\n".join([*rows, *islice(_manifest_rows(snapshot), _MAX_MANIFESTS)])


def _intent_rows(snapshot: Snapshot) -> list[str]:
    """So that no agent spends a tool turn on looking for them."""
    tops = {"".join(path.partition("/")[:2]) for path in snapshot.files if states_intent(path)}
    named = sorted(tops, key=lambda top: (not top.endswith("/"), "readme" not in top.lower(), top))
    return (
        [f"Tests and documents: {one_line(', '.join(named[:_MAX_ENTRIES]), 300)}"] if tops else []
    )


def _manifest_rows(snapshot: Snapshot) -> Iterator[str]:
    """The manifests that lie above audited code, the outermost first."""
    folders = {""}
    for file in snapshot.audited:
        folder = file.path
        while (folder := posixpath.dirname(folder)) not in folders:
            folders.add(folder)
    for path in sorted(snapshot.files, key=lambda path: (path.count("/"), path)):
        folder, name = posixpath.split(path)
        reader = _READERS.get(name) or _READERS.get(posixpath.splitext(name)[1])
        if not reader or folder not in folders:
            continue
        try:
            entries = [one_line(entry, 60) for entry in reader(snapshot.text(path)[:_MAX_TEXT])]
        except (ValueError, TypeError, AttributeError, RecursionError):
            continue  # a broken manifest has no facts to give
        if entries:
            yield f"{one_line(path, 100)}: {', '.join(list(dict.fromkeys(entries))[:_MAX_ENTRIES])}"


def _versions(table: dict[str, Any], only: Iterable[str] | None = None) -> Iterator[str]:
    for name in table if only is None else filter(table.__contains__, only):
        value = table[name]
        yield f"{name} {value.get('version', '') if isinstance(value, dict) else value}"


def _pyproject(text: str) -> Iterator[str]:
    document = tomllib.loads(text)
    project = document.get("project", {})
    yield from _versions(project, ["requires-python"])
    yield from (entry.partition(";")[0] for entry in project.get("dependencies", []))
    yield from _versions(document.get("tool", {}).get("poetry", {}).get("dependencies", {}))


def _package_json(text: str) -> Iterator[str]:
    document = json.loads(text)
    yield from _versions(document, ["type"])
    yield from _versions(document.get("engines", {}))
    yield from _versions(document.get("devDependencies", {}), _TOOLCHAIN)
    yield from _versions(document.get("peerDependencies", {}))
    yield from _versions(document.get("dependencies", {}), _TOOLCHAIN)
    yield from _versions(document.get("dependencies", {}))


def _cargo(text: str) -> Iterator[str]:
    document = tomllib.loads(text)
    for table in (document.get("workspace", {}), document):
        yield from _versions(table.get("package", {}), ["edition", "rust-version"])
        yield from _versions(table.get("dependencies", {}))


def _matches(*patterns: str) -> Callable[[str], Iterator[str]]:
    """A reader that gives the groups of each match."""
    return lambda text: (
        " ".join(filter(None, found.groups()))
        for pattern in patterns
        for found in re.finditer(pattern, text, re.M)
    )


_VERSION_FILE = _matches(r"\A(\S+)")
_GRADLE = _matches(
    r"\b(sourceCompatibility|jvmTarget|jvmToolchain|(?:min|target)Sdk)\D{1,40}(\d[\d._]*)",
    r"[\"']([\w.-]{1,60})[\"']\)? version [\"']([\w.-]{1,30})",
    r"[\"'][\w.-]{1,80}:([\w.-]{1,60}):(\d[\w.-]{0,30})",
)
_READERS: dict[str, Callable[[str], Iterable[str]]] = {
    ".csproj": _matches(
        r"<(TargetFrameworks?|LangVersion|Nullable)>([^<]{1,60})",
        r'<PackageReference Include="([^"]{1,80})" Version="([^"]{1,30})',
    ),
    ".nvmrc": _VERSION_FILE,
    ".python-version": _VERSION_FILE,
    ".ruby-version": _VERSION_FILE,
    ".tool-versions": _matches(r"^(\w+) +(\S+)"),
    "CMakeLists.txt": _matches(r"\b(CMAKE_C(?:XX)?_STANDARD) +(\d+)"),
    "Cargo.toml": _cargo,
    "Gemfile": _matches(r"^(ruby) [\"']([^\"'\n]+)", r"^gem [\"']([\w-]+).(?:, [\"']([^\"'\n]+))?"),
    "Package.swift": _matches(
        r"(swift-tools-version): ?([\d.]+)", r"\.((?:i|mac|tv|watch|vision)OS)\(\.?\"?(v?[\d._]+)"
    ),
    "build.gradle": _GRADLE,
    "build.gradle.kts": _GRADLE,
    "composer.json": lambda text: _versions(json.loads(text).get("require", {})),
    "go.mod": _matches(r"^(go) (\S+)", r"^(?:require |\t)(\S+) (v\S+)$"),
    "mix.exs": _matches(r'\b(elixir): "([^"\n]{1,30})', r'\{:(\w+), "([^"\n]{1,30})'),
    "package.json": _package_json,
    "pom.xml": _matches(
        r"<(java\.version|maven\.compiler\.(?:source|release))>([^<]{1,30})",
        r"<artifactId>([^<]{1,80})</artifactId>\s*<version>(\d[^<]{0,30})",
    ),
    "pubspec.yaml": _matches(r"^  (\w+): [\"']?([\^>\d][^\"'\n]*)"),
    "pyproject.toml": _pyproject,
    "requirements.txt": _matches(r"^(\w[\w.\[\]-]*(?: ?[<>=~!]=? ?[\w.*,<>=!]+)?)(?![^\s;])"),
    "setup.cfg": _matches(r"^(python_requires) ?= ?(.+)"),
    "setup.py": _matches(
        r"\b(python_requires) ?= ?[\"']([^\"'\n]{1,40})", r"[\"']([\w.-]{1,60}[>=~]=[\d.]+)"
    ),
    "tsconfig.json": _matches(r'"(target|strict)": ?"?(\w+)'),
}
