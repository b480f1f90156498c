"""Whether a package's dependencies are installed, judged from files alone so that it is quick."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from fleetaudit.sandbox.job import UnavailableError
from fleetaudit.sandbox.runners import Language
from fleetaudit.sandbox.workshop import Workshop

Reader = Callable[[str], str]  # a file's text by its name, or "" if there is none
_STEPS = {
    "python": {"uv.lock": "uv sync", "poetry.lock": "poetry install"}
    | {"requirements.txt": "pip install -r requirements.txt", "": "pip install -e ."},
    "node": {"pnpm-lock.yaml": "pnpm install", "yarn.lock": "yarn install"}
    | {"package-lock.json": "npm ci", "": "npm install"},
    "go": {"": "go mod download"},
    "rust": {"": "cargo fetch"},
    "java": {"": "mvn test"},
}
_MANIFESTS = {
    "python": ("pyproject.toml", "requirements.txt"),
    "node": ("package.json",),
    "go": ("go.mod",),
    "rust": ("Cargo.lock",),
    "java": ("pom.xml",),
}


def require_installed(shop: Workshop, language: Language, package: PurePosixPath) -> None:
    """Raises, naming the step to take, if most of them are absent. A few may be optional."""
    names = _MANIFESTS[language]
    holders = (
        f for f in (package, *package.parents) for n in names if (shop.live_root / f / n).is_file()
    )
    package = next(holders, package.parents[-1] if package.parts else package)
    shop.once(("installed", language, package), lambda: _require(shop, language, package))


def _require(shop: Workshop, language: Language, package: PurePosixPath) -> None:
    def nearest(name: str) -> Path | None:
        paths = (shop.live_root / folder / name for folder in (package, *package.parents))
        return next((path for path in paths if path.is_file() and path.resolve() == path), None)

    def read(name: str) -> str:
        path = nearest(name)
        is_own = path and path.is_relative_to(shop.live_root / package)
        return path.read_text(errors="replace") if path and is_own else ""

    if language == "python":
        toolchain = shop.toolchain(shop.runtimes["python"], str(package))
        folders = [*toolchain.dependencies, toolchain.executable.parent.parent]
    elif language == "node":
        folders = [*shop.toolchain(shop.runtimes["javascript"], str(package)).dependencies]
    else:
        folders = [*shop.kit(language).packages.values()]
    with suppress(ValueError, TypeError, AttributeError):  # a broken manifest declares nothing
        wanted = dict(_DECLARED[language](read))
        absent = [name for name, pattern in wanted.items() if not _is_in(folders, pattern)]
        if 2 * len(absent) > len(wanted):
            step = next(
                step for lock, step in _STEPS[language].items() if not lock or nearest(lock)
            )
            where = f"{package}/" if package.parts else "the project's root"
            activate = ", in .venv or an activated environment" if language == "python" else ""
            raise UnavailableError(
                f"Dependencies such as {absent[0]} are not installed. "
                f"Run `{step}` in {where}{activate}, or give it as the setting `setup`."
            )


def _is_in(folders: Sequence[Path], pattern: str) -> bool:
    return any(next(folder.glob(pattern), None) for folder in folders)


def _python(read: Reader) -> Iterable[tuple[str, str]]:
    settings = tomllib.loads(read("pyproject.toml"))
    poetry = settings.get("tool", {}).get("poetry", {}).get("dependencies", {})
    lines = [*settings.get("project", {}).get("dependencies", ()), *poetry]
    for line in lines or read("requirements.txt").splitlines():
        if (name := re.match(r"\w[\w.-]*(?![^#]*[;:])", line)) and name[0] != "python":
            spelled = (f"[{c.lower()}{c.upper()}]" if c.isalnum() else "?" for c in name[0])
            yield name[0], f"lib*/python*/*-packages/{''.join(spelled)}-*-info"


def _node(read: Reader) -> Iterable[tuple[str, str]]:
    manifest = json.loads(read("package.json"))
    names = [*manifest.get("dependencies", ()), *manifest.get("devDependencies", ())]
    return ((name, name) for name in names if re.fullmatch(r"(@[\w.-]+/)?\w[\w.-]*", name))


def _go(read: Reader) -> Iterable[tuple[str, str]]:
    direct = re.sub(r"(?m)^.*// indirect$", "", read("go.mod"))
    return () if read("vendor/modules.txt") else required_modules(direct)


def required_modules(go_mod: str) -> Iterable[tuple[str, str]]:
    """Each with its folder in Go's cache of modules."""
    for name, version in re.findall(r"(?m)^(?:require |\t)(\w[\w./-]*) (v[\w.+-]+)", go_mod):
        yield name, re.sub("[A-Z]", lambda capital: f"!{capital[0].lower()}", f"{name}@{version}")


def locked_crates(lock: str) -> list[tuple[str, str]]:
    locked = r'name = "([\w-]+)"\nversion = "([\w.+-]+)"\nsource = "(?:registry|sparse)'
    return re.findall(locked, lock)


def _rust(read: Reader) -> Iterable[tuple[str, str]]:
    for name, version in locked_crates(read("Cargo.lock")):
        yield name, f"cache/*/{name}-{version}.crate"


def _java(read: Reader) -> Iterable[tuple[str, str]]:
    declared = r"<dependency>\s*<groupId>(\w[\w.-]*)</groupId>\s*<artifactId>(\w[\w.-]*)<"
    for group, name in re.findall(declared, pom := read("pom.xml")):
        if pom.count(f"<groupId>{group}<") == pom.count(f"<groupId>{group}<", pom.find("<depend")):
            yield name, f"{group.replace('.', '/')}/{name}"  # not a module of the project itself


_DECLARED = {"python": _python, "node": _node, "go": _go, "rust": _rust, "java": _java}
