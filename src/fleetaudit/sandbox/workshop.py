"""Runs a command on a draft of the work tree, with the project's tools. Tests, stand-alone
programs and gates all go through here."""

import secrets
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from typing import Any, TypeVar, get_args

from filelock import FileLock

from fleetaudit.domain.text import digest
from fleetaudit.sandbox import confine, kits
from fleetaudit.sandbox.drafts import Draft, draft_of, folder_for_copies, remove
from fleetaudit.sandbox.job import ConfinedJob, Ending, Limits, UnavailableError, Writable
from fleetaudit.sandbox.kits import Kit
from fleetaudit.sandbox.provisions import SERVICE_FAILED, Provisions, set_up
from fleetaudit.sandbox.runners import Language
from fleetaudit.sandbox.runtimes import Definition, Runtime
from fleetaudit.sandbox.toolchain import Toolchain, find_toolchain, installed_in
from fleetaudit.sandbox.work_tree import Source, WorkTree

Value = TypeVar("Value")
_KEPT_SECONDS = 30 * 86400  # the builds of a folder that is no longer audited
_HARNESS = Path(__file__).resolve().with_name("harness")
HARNESS = confine.place(_HARNESS, Path("/fleetaudit/harness"))


class Workshop:
    """`scratch` is an empty folder that outlives it. `builds` is kept between audits."""

    def __init__(
        self,
        definitions: Sequence[Definition],
        source: Source,
        scratch: Path,
        builds: Path,
        provisions: Provisions,
    ) -> None:
        self.definitions, self.snapshot, self.provisions = definitions, source.snapshot, provisions
        self.runtimes = {each.id: each for each in definitions if isinstance(each, Runtime)}
        self.live_root, self._scratch = source.live_root.resolve(), scratch.resolve()
        self.source = source._replace(live_root=self.live_root)
        self.kept = builds.resolve() / digest(self.live_root)
        self.closed = threading.Event()  # set it to stop whatever is running, such as a long build
        self._locks: dict[Hashable, threading.Lock] = {}
        self._known: dict[Hashable, Any] = {}
        self.unedited = self
        self.edits: Mapping[str, bytes] = {}

    def edited(self, edits: Mapping[str, bytes]) -> "Workshop":
        """Its drafts have these files in place of the work tree's. All else is shared."""
        other = copy(self.unedited)
        other.edits = edits
        return other

    def read(self, path: str) -> bytes:
        """As a draft has it."""
        if path not in self.edits and path not in self.tree.digests:
            raise UnavailableError(f"{path} is not in the project.")
        return self.edits[path] if path in self.edits else (self.tree.folder / path).read_bytes()

    def without_provisions(self) -> "Workshop":
        """For a look around, which must install nothing and start nothing."""
        return Workshop(
            self.definitions, self.source, self._scratch, self.kept.parent, Provisions()
        )

    def once(self, key: Hashable, work: Callable[[], Value]) -> Value:
        """Threads that ask for the same thing wait for the first, and share its failure too."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._known:
                try:
                    self._known[key] = work()
                except UnavailableError as problem:
                    self._known[key] = problem
        if isinstance(known := self._known[key], UnavailableError):
            raise UnavailableError(str(known))
        return known  # type: ignore[no-any-return]

    @property
    def tree(self) -> WorkTree:
        return self.once("tree", self._copy_tree)

    @property
    def set_up(self) -> Path | None:
        """What the user's set-up command left. It runs when this is first asked for."""
        if not (command := self.provisions.setup):
            return None
        return self.once(
            "set-up",
            lambda: set_up(
                command, self.tree, self.all_kits(bare=True), self.kept / "set-up", self.closed
            ),
        )

    def toolchain(self, runtime: Runtime, folder: str, *, bare: bool = False) -> Toolchain:
        return find_toolchain(runtime, self._roots(bare), folder)

    def seen_at(self, installed: Path) -> Path:
        """Packages that the set-up command installed appear where it put them."""
        if self.set_up and installed.is_relative_to(project := self.set_up / "project"):
            return confine.place(installed, self.live_root / installed.relative_to(project))
        return installed

    def kit(self, language: Language, folder: str = ".", *, bare: bool = False) -> Kit:
        """For the code in `folder`. A `bare` kit has the tools, and none of the packages."""
        if problem := confine.sandbox_problem():
            raise UnavailableError(problem)
        return self.once(
            (language, folder, bare), lambda: self._apart(self._new_kit(language, folder, bare))
        )

    def all_kits(self, *, bare: bool = False) -> Kit:
        """Every language that is installed. A command that needs another says so itself."""
        kit = Kit()
        for language in get_args(Language):
            with suppress(UnavailableError):
                kit |= self.kit(language, bare=bare)
        return kit | self._named_programs()

    def packages_of(self, runtime: Runtime, toolchain: Toolchain) -> dict[Path, Path]:
        """Those above the cited file, then those of every other package in the project."""
        manifests = (p for p in self.snapshot.files if p.rpartition("/")[2] == runtime.manifest)
        folders = [PurePosixPath(path).parent for path in manifests]
        others = installed_in(runtime, (r / each for r in self._roots(False) for each in folders))
        packages: dict[Path, Path] = {}
        for path in (*toolchain.dependencies, *others):
            packages.setdefault(self.seen_at(path), path)
        return packages

    @contextmanager
    def draft(self, *, empty: bool = False) -> Iterator[Draft]:
        with folder_for_copies() as temporary:
            scratch = Path(temporary).resolve()
            tree = draft_of(self._shim() if empty else self.tree.folder, scratch / "tree")
            # In the audited folder's place, so that editable installs and links lead to it.
            draft = Draft(scratch, tree, confine.place(tree.folder, self.live_root))
            for path, data in () if empty else self.edits.items():
                written = draft.write(path, data)
                if path in self.tree.digests:
                    written.chmod((self.tree.folder / path).stat().st_mode)
            yield draft

    def run(
        self,
        draft: Draft,
        kit: Kit,
        command: Sequence[str],
        limits: Limits,
        folder: str = ".",
        environment: Mapping[str, str] = {},
        *,
        services: bool = True,
    ) -> Ending:
        kit |= self._named_programs()
        mounts = kit.mounts | {HARNESS: _HARNESS}
        writable = {draft.root: draft.tree, **draft.writable}
        home = Path(mkdtemp(dir=draft.scratch))  # tools keep locks beside their packages
        writable[confine.place(home, kits.HOME)] = Writable(home)
        for target, source in kit.packages.items():
            if confine.has_overlays():
                writable[target] = Writable(Path(mkdtemp(dir=draft.scratch)), source)
            else:
                mounts[target] = source
        variables = {**kit.variables(), **environment, **self.provisions.environment}
        if services:
            command = self.provisions.after_services(command, HARNESS)
        job = ConfinedJob(command, limits, draft.root / folder, variables, mounts, writable)
        ending = confine.run_confined(replace(job, cancelled=self.closed))
        if self.provisions.services and ending.printed.startswith(SERVICE_FAILED):
            raise UnavailableError(f"{ending.printed} Mend the setting `services`.")
        return ending._replace(printed=draft.relative(ending.printed))

    def _roots(self, bare: bool) -> list[Path]:
        return (
            [self.set_up / "project", self.live_root]
            if not bare and self.set_up
            else [self.live_root]
        )

    def _named_programs(self) -> Kit:
        if not (names := self.provisions.programs):
            return Kit()
        return self.once(
            "named", lambda: self._apart(kits.program_kit(self._shim(), "programs", *names))
        )

    def _apart(self, kit: Kit) -> Kit:
        """A tool that lies in or around the project must not bring its real files along."""

        def holds_project(source: Path) -> bool:
            if not source.is_relative_to(self.live_root):
                return self.live_root.is_relative_to(source)
            inside = f"{source.relative_to(self.live_root)}/".removeprefix("./")
            return any(f"{path}/".startswith(inside) for path in self.snapshot.files)

        return replace(
            kit, mounts={at: it for at, it in kit.mounts.items() if not holds_project(it)}
        )

    def _shim(self) -> Path:
        return Path(mkdtemp(dir=self._scratch))

    def _new_kit(self, language: Language, folder: str, bare: bool) -> Kit:
        home = self.set_up / "home" if not bare and self.set_up else None
        if language == "python":
            toolchain = self.toolchain(self.runtimes["python"], folder, bare=bare)
            environments = [] if bare else [*map(self.seen_at, toolchain.dependencies)]
            return kits.python_kit(toolchain, next(iter(environments), None), self._shim())
        if language == "node":
            toolchain = self.toolchain(runtime := self.runtimes["javascript"], folder, bare=bare)
            packages = {} if bare else self.packages_of(runtime, toolchain)
            above = [] if bare else [self.seen_at(each) / ".bin" for each in toolchain.dependencies]
            names = str(toolchain.executable), "npm", "npx", "pnpm", "yarn"
            return kits.program_kit(self._shim(), "node", *names) | Kit(
                tuple(above), packages=packages
            )
        if language == "rust":
            pin = "rust-toolchain.toml"
            kit = kits.rust_kit(home, self.snapshot.text(pin) if pin in self.snapshot.files else "")
        else:
            kit = kits.go_kit(home) if language == "go" else kits.java_kit(home)
        return replace(kit, packages={}) if bare else kit

    def _copy_tree(self) -> WorkTree:
        self.kept.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.kept / "key.lock"):  # kept, or no build could be used twice
            if not (key := self.kept / "key").exists():
                key.write_bytes(secrets.token_bytes())
        for other in self.kept.parent.glob("*/key"):
            if other == key:
                key.touch()
            elif other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                remove(other.parent)
        state = {self.kept.parent.parent, self.kept.parent, self._scratch}
        return WorkTree(self.source, self._shim(), key.read_bytes(), state)
