"""Which ledger a checkout belongs to. A repository keeps its own under any name or remote."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ValidationError

from fleetaudit.config.home import Home
from fleetaudit.domain.facts import new_id
from fleetaudit.snapshot import git
from fleetaudit.snapshot.project import Checkout, slug_of

FILE_NAME = "project.json"


class Identity(BaseModel):
    """What a project was last known by."""

    key: str
    subfolder: str = ""
    commit: str | None = None

    @classmethod
    def of(cls, checkout: Checkout) -> "Identity":
        return cls(key=checkout.project.key, subfolder=checkout.subfolder, commit=checkout.commit)

    def fits(self, checkout: Checkout) -> bool:
        """It has one of the checkout's names, or the checkout's repository has its commit."""
        if self.key in (checkout.project.key, *checkout.project.other_keys):
            return True
        comparable = self.commit and checkout.commit and self.subfolder == checkout.subfolder
        return bool(comparable and git.has_commit(checkout.root, str(self.commit)))


def slug_among(
    checkout: Checkout,
    exists: Callable[[str], bool],
    identities: Callable[[], Mapping[str, Identity]],
) -> str | None:
    """The one under which the checkout's state is kept. Most often no identity has to be read."""
    project = checkout.project
    own, *others = map(slug_of, (project.key, *project.other_keys))
    if exists(own):
        return own
    known = identities()
    likeliest_first = (
        *(slug for slug in known if known[slug].key == project.key),
        *others[-1:],  # its path says more than a second remote, which may be a library's
        *others,
    )
    return next(filter(exists, likeliest_first), None) or _by_history(checkout, known)


def under(slug: str | None, checkout: Checkout) -> Checkout:
    return replace(checkout, project=replace(checkout.project, slug=slug)) if slug else checkout


def with_its_ledger(checkout: Checkout, home: Home) -> Checkout:
    """The checkout, under the slug of the folder that holds its state."""
    slug = slug_among(checkout, lambda slug: home.project(slug).exists(), lambda: known_in(home))
    return under(slug, checkout)


def remember(identity: Identity, folder: Path) -> None:
    file = folder / FILE_NAME
    draft = file.with_suffix(f".{new_id()}")
    draft.write_text(identity.model_dump_json(), encoding="utf-8")
    draft.replace(file)


def known_in(home: Home) -> dict[str, Identity]:
    known = {}
    for file in sorted(home.project("").glob(f"*/{FILE_NAME}")):
        with suppress(OSError, ValidationError):
            known[file.parent.name] = Identity.model_validate_json(file.read_bytes())
    return known


def _by_history(checkout: Checkout, known: Mapping[str, Identity]) -> str | None:
    for slug, identity in known.items():
        # Two folders without a remote are two projects, though one was copied from the other.
        is_twin = not checkout.project.other_keys and Path(identity.key, ".git").is_dir()
        if identity.fits(checkout) and not (is_twin and (checkout.root / ".git").is_dir()):
            return slug
    return None
