"""Where the source of each installed dependency lies. Nothing is installed to find out.

The audited folder is untrusted, so a package counts only if it really lies in a folder of packages.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from fleetaudit.sandbox import kits
from fleetaudit.sandbox.installed import locked_crates, required_modules
from fleetaudit.sandbox.job import UnavailableError
from fleetaudit.sandbox.toolchain import find_toolchain, installed_in, is_real_folder
from fleetaudit.sandbox.workshop import Workshop

Packages = Iterator[tuple[str, Path]]


def package_sources(shop: Workshop) -> dict[str, Path]:
    """By the name that code imports. Of two with one name, the outer package's is taken."""
    set_up, roots = _roots(shop)
    found: dict[str, Path] = {}
    for source in (_python, _node, _go, _rust):
        with suppress(UnavailableError, OSError):
            for name, path in source(shop, roots, set_up / "home" if set_up else None):
                if name.isprintable():
                    found.setdefault(name, path)
    return found


def is_excluded(shop: Workshop, file: Path) -> bool:
    """By the user's own settings, under either of its names if a link leads to it."""
    return any(
        path.is_relative_to(root) and shop.source.is_private(path.relative_to(root).as_posix())
        for path in (file, file.resolve())
        for root in _roots(shop)[1]
    )


def _roots(shop: Workshop) -> tuple[Path | None, list[Path]]:
    """What the set-up command left, if it has run; and the copies of the project."""
    left = shop.kept.glob("set-up/*/") if shop.provisions.setup else ()
    set_up = next((each for each in left if each.name != "partial"), None)
    return set_up, [set_up / "project", shop.live_root] if set_up else [shop.live_root]


def _manifests(shop: Workshop, *names: str) -> list[PurePosixPath]:
    paths = (path for path in shop.snapshot.files if path.rpartition("/")[2] in names)
    return sorted(map(PurePosixPath, paths), key=lambda path: len(path.parts))


def _python(shop: Workshop, roots: list[Path], home: Path | None) -> Packages:
    if not any(file.language == "python" for file in shop.snapshot.audited):
        return
    manifests = _manifests(shop, "pyproject.toml", "requirements.txt", "setup.py")
    for folder in dict.fromkeys([".", *(str(each.parent) for each in manifests)]):
        for environment in find_toolchain(shop.runtimes["python"], roots, folder).dependencies:
            for packages in filter(is_real_folder, environment.glob("lib*/python*/*-packages")):
                modules = (
                    it for it in packages.iterdir() if it.name.removesuffix(".py").isidentifier()
                )
                yield from _inside(packages, modules, [packages])


def _node(shop: Workshop, roots: list[Path], home: Path | None) -> Packages:
    folders = (root / each.parent for root in roots for each in _manifests(shop, "package.json"))
    stores = installed_in(shop.runtimes["javascript"], folders)
    for store in stores:
        yield from _inside(store, [*store.glob("[!@]*"), *store.glob("@*/*")], stores)


def _inside(folder: Path, entries: Iterable[Path], stores: Iterable[Path]) -> Packages:
    """pnpm links each package to its store, which is in such a folder too."""
    for entry in entries:
        real = Path(os.path.realpath(entry))
        if entry.name[0] != "." and any(map(real.is_relative_to, stores)):
            yield entry.relative_to(folder).as_posix(), entry


def _go(shop: Workshop, roots: list[Path], home: Path | None) -> Packages:
    for manifest in _manifests(shop, "go.mod"):
        for cache in kits.go_kit(home).packages.values():
            for name, folder in required_modules(shop.snapshot.text(str(manifest))):
                if is_real_folder(cache / folder):
                    yield name, cache / folder


def _rust(shop: Workshop, roots: list[Path], home: Path | None) -> Packages:
    for manifest in _manifests(shop, "Cargo.toml"):
        lock = shop.live_root / manifest.with_name("Cargo.lock")
        if lock.is_file() and lock.resolve() == lock:
            stores = kits.rust_kit(home, "").packages.values()
            registries = [each for store in stores for each in store.glob("src/*")]
            for name, version in reversed(locked_crates(lock.read_text(errors="replace"))):
                for folder in filter(
                    is_real_folder, (it / f"{name}-{version}" for it in registries)
                ):
                    yield name.replace("-", "_"), folder
