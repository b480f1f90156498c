"""Which project a path or a git URL is, and where its files are."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from fleetaudit.domain.text import digest, one_line
from fleetaudit.errors import UsageError
from fleetaudit.snapshot import git

DETACHED = "detached"

_URL = re.compile(r"(https?|ssh|git|file|git\+ssh)://|[\w.][\w.-]*@[\w.-]+:", re.I)
_REMOTE = re.compile(
    r"(?:[\w+]+://(?:[^/]*@)?(?P<host>\[[^/]*\]|[^/:]*)(?::\d*)?|(?:[^/]*@)?(?P<scp>[^/:]{2,}):)"
    r"(?P<path>[^?#]*)"
)
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


@dataclass(frozen=True)
class Project:
    key: str
    name: str
    slug: str
    other_keys: tuple[str, ...] = ()
    """What it would be called by its other remotes, and by its path."""


@dataclass(frozen=True)
class Checkout:
    """`branch` is "" for a plain folder, and `commit` is None until there is one."""

    project: Project
    root: Path
    branch: str
    commit: str | None
    subfolder: str = ""


def is_url(target: str) -> bool:
    return bool(_URL.match(target))


def project_at(target: str) -> Project:
    """By its address alone."""
    return _project(_normalised(target, Path()))


def locate(target: str, clones: Path, *, fetch: bool) -> Checkout:
    """The checkout at a path, or a URL's clone, which only `fetch` creates or updates."""
    if is_url(target):
        project = project_at(target)
        root = clones / project.slug
        if fetch:
            _update(root, target)
        elif not ((root / ".git").is_dir() and _commit(root)):
            raise UsageError(
                f"{_public(target)} has not been cloned yet. Start with `fleetaudit run` on it."
            )
        return Checkout(project, root, _branch(root), _commit(root))
    root = _folder(target)
    subfolder = git.subfolder(root)
    if subfolder is None:
        return Checkout(_project(str(root)), root, "", None)
    top = root.parents[subfolder.count("/")] if subfolder else root
    keys = [f"{_normalised(url, top)}/{subfolder}".removesuffix("/") for url in _remotes(root)]
    return Checkout(_project(*keys, str(root)), root, _branch(root), _commit(root), subfolder)


def moved_on(checkout: Checkout) -> Checkout:
    """The same folder, on the branch and commit that it has now."""
    if not checkout.branch:
        return checkout
    return replace(checkout, branch=_branch(checkout.root), commit=_commit(checkout.root))


def _folder(target: str) -> Path:
    root = Path(os.path.realpath(os.path.expanduser(target)))  # noqa: PTH111 (pathlib's can raise)
    shown = one_line(git.spelled(_public(target)))
    try:
        os.scandir(root).close()
    except FileNotFoundError:
        raise UsageError(f"{shown} does not exist. Give a folder or a git URL.") from None
    except NotADirectoryError:
        raise UsageError(
            f"{shown} is a file, not a folder. Give its folder, and name the file with --include."
        ) from None
    except OSError as error:
        raise UsageError(
            f"Cannot open {shown}: {error.strerror}. Give a folder that you can read."
        ) from error
    return root


def slug_of(key: str) -> str:
    stem = re.sub(r"[^a-z0-9]+", "-", _name(key).lower())[:40].strip("-") or "project"
    return f"{stem}-{digest(key)[:10]}"


def _name(key: str) -> str:
    return one_line(key.rpartition("/")[2]) or "root"


def _project(*keys: str) -> Project:
    key, *others = map(git.spelled, keys)
    return Project(key, _name(key), slug_of(key), tuple(others))


def _remotes(root: Path) -> list[str]:
    """Their addresses, that of `origin` first."""
    names = sorted(git.ask(root, "remote").split(), key=lambda name: name != "origin")
    urls = (git.ask(root, "config", "--get", f"remote.{name}.url") for name in names)
    return list(filter(None, urls))


def _normalised(remote: str, base: Path) -> str:
    """One spelling for the HTTPS, SSH and scp forms of a remote; a local one is its real path."""
    found = _REMOTE.match(remote)
    if found and (host := found["host"] or found["scp"]):
        path = found["path"].strip("/").removesuffix(".git")
        return f"{host}/{path}".lower()  # the big hosts ignore case
    path = unquote(found["path"]) if found else remote
    return os.path.realpath(base / path).removesuffix("/.git")


def _public(text: str) -> str:
    return _CREDENTIALS.sub("", text)


def _commit(root: Path) -> str | None:
    return git.ask(root, "rev-parse", "--verify", "--quiet", "HEAD^{commit}") or None


def _branch(root: Path) -> str:
    """A detached HEAD, as in CI, takes the name of a branch whose tip it is."""
    refs = git.ask(root, "symbolic-ref", "--quiet", "HEAD") or git.ask(
        root,
        "for-each-ref",
        "--points-at=HEAD",
        "--format=%(refname)",
        "refs/heads",
        "refs/remotes",
    )
    names = [
        re.sub(r"^refs/(heads/|remotes/(origin/)?)", "", ref)
        for ref in refs.split("\n")
        if ref and not ref.endswith("/HEAD")
    ]
    usual_first = sorted(names, key=lambda name: name not in ("main", "master"))
    return git.spelled(usual_first[0]) if names else DETACHED


def _update(root: Path, url: str) -> None:
    """Bring the clone to the remote's default branch. The URL is never written to disk."""
    from filelock import FileLock  # slow to import, and most commands never fetch

    root.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(root.with_suffix(".lock")):
            git.run(root.parent, "init", "--quiet", "--template=", root.name)
            head = git.run(root, "ls-remote", "--symref", "--", url, "HEAD", network=True)
            if not head:
                raise UsageError(
                    f"{_public(url)} has no commits on its default branch. Push some code first."
                )
            default = re.match(r"ref: refs/heads/(\S+)", head)
            refs = ("+HEAD:refs/fetched", "+refs/heads/*:refs/remotes/origin/*")
            flags = ("--quiet", "--force", "--prune", "--tags", "--no-write-fetch-head")
            git.run(root, "fetch", *flags, "--update-shallow", "--", url, *refs, network=True)
            onto = ("-B", default[1]) if default else ("--detach",)
            git.run(root, "checkout", "--quiet", "--force", *onto, "refs/fetched", "--")
            git.run(root, "clean", "-ffdxq")
    except git.GitError as error:
        raise UsageError(
            f"Cannot fetch {_public(url)}: {one_line(_public(str(error)), 300)}\n"
            "Check the URL and your access, or clone it yourself and give the folder."
        ) from None
