"""Runs the formatter that a project has chosen, in the sandbox."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from fleetaudit.sandbox.job import GIGABYTE, Limits, UnavailableError
from fleetaudit.sandbox.runners import Language
from fleetaudit.sandbox.workshop import Workshop
from fleetaudit.snapshot.model import Snapshot

LIMITS = Limits(seconds=120, memory=4 * GIGABYTE, processes=512, open_files=4096)
_WEB = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".css")
_HOOKS = r"\.pre-commit-config\.yaml"


@dataclass(frozen=True)
class Formatter:
    command: str
    """It rewrites the file that is named after it."""
    language: Language
    suffixes: tuple[str, ...]
    chosen_by: str
    """Matches a file's name, a colon and its text, in the folder of the code or above it."""

    @property
    def name(self) -> str:
        return self.command.split()[0]


FORMATTERS = (
    Formatter("gofmt -w", "go", (".go",), r"go\.mod:"),
    Formatter("rustfmt --edition {edition}", "rust", (".rs",), r"Cargo\.toml:"),
    Formatter(
        "black --quiet",
        "python",
        (".py",),
        rf"pyproject\.toml:.*\[tool\.black|{_HOOKS}:.*id: black",
    ),
    Formatter(
        "ruff format --no-cache",
        "python",
        (".py",),
        rf"pyproject\.toml:.*\[tool\.ruff|\.?ruff\.toml:|{_HOOKS}:.*id: ruff-format",
    ),
    Formatter("biome format --write", "node", _WEB, r"biome\.jsonc?:"),
    Formatter(
        "prettier --write",
        "node",
        _WEB,
        r'\.prettierrc[.\w]*:|prettier\.config\.\w+:|package\.json:.*"prettier"',
    ),
)


def formatter_for(snapshot: Snapshot, path: str) -> Formatter | None:
    fitting = [each for each in FORMATTERS if path.endswith(each.suffixes)]
    settings = list(_settings_above(snapshot, path)) if fitting else []
    return next(
        (each for text in settings for each in fitting if re.match(each.chosen_by, text, re.S)),
        None,
    )


def formatted(shop: Workshop, formatter: Formatter, path: str, text: str) -> str:
    """`text` is masked, so the formatter never sees a stand-in. Raises UnavailableError."""
    manifests = "\n".join(_settings_above(shop.snapshot, path))
    edition = "".join(re.findall(r'(?m)^edition\s*=\s*"(\d+)"', manifests)[:1]) or "2021"
    words = formatter.command.format(edition=edition).split()
    kit = shop.kit(formatter.language, str(PurePosixPath(path).parent))
    with shop.draft() as draft:
        file = draft.write(path, text.encode())
        ending = shop.run(draft, kit, ["env", *words, f"./{path}"], LIMITS, services=False)
        if ending.status or ending.exceeded or file.resolve() != file:
            problem = "is not installed" if ending.status == 127 else "failed"
            raise UnavailableError(f"{formatter.name} {problem}")
        return file.read_text(encoding="utf-8", errors="replace")


def _settings_above(snapshot: Snapshot, path: str) -> Iterator[str]:
    """The nearest first."""
    files = list(map(PurePosixPath, snapshot.files))
    for folder in PurePosixPath(path).parents:
        yield from (f"{it.name}:{snapshot.text(str(it))}" for it in files if it.parent == folder)
