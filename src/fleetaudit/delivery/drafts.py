"""Opens draft pull requests, few at a time and one for each bug. The forge is the only record."""

from collections.abc import Sequence
from functools import cached_property

from fleetaudit.delivery.forges import PullRequest
from fleetaudit.delivery.remote import Remote
from fleetaudit.delivery.wording import TRAILER, keys_in, marker
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.text import digest, squeezed

MOST_OPEN = 3
PREFIX = "fleetaudit/"


class NotOpened(Exception):
    """The message says why."""


def keys_of(family: Sequence[Finding], prefix: str) -> list[str]:
    """They come from the code alone, since two ledgers can give one bug two ids.

    The first names the branch.
    """
    places = ([each.place for each in family], [each.origin for each in family])
    keys = (
        sorted(digest(prefix + p.file, p.symbol, squeezed(p.text), p.occurrence)[:10] for p in some)
        for some in places
    )
    return list(dict.fromkeys(key for some in keys for key in some))


class Drafts:
    def __init__(self, remote: Remote) -> None:
        self._remote = remote

    @cached_property
    def _open(self) -> list[PullRequest]:
        return self._ours()

    def earlier(self, keys: Sequence[str]) -> str:
        """The address of one for this bug. It may be closed: then someone has said no."""
        for each in self._open:
            if {*keys_in(each.text), each.branch.removeprefix(PREFIX)} & {*keys}:
                return each.url
        return next((each.url for key in keys for each in self._ours(PREFIX + key)), "")

    def require_room(self) -> None:
        if len(self._open) >= MOST_OPEN:
            raise NotOpened(
                f"{len(self._open)} of fleetaudit's pull requests are open. Merge or close one."
            )

    def open(self, keys: Sequence[str], commit: str, title: str, text: str) -> str:
        del self._open  # proving took minutes, and other machines may be at work
        if url := self.earlier(keys):
            raise NotOpened(f"Another run has just opened {url}.")
        self.require_room()
        remote, branch = self._remote, PREFIX + keys[0]
        # A branch with no pull request is what an interruption leaves.
        if (left := remote.tip(branch)) and f"\n{TRAILER} " not in remote.message_of(left):
            raise NotOpened(f"The remote's branch {branch} holds someone else's commit.")
        remote.push(commit, branch, replacing=left)
        text = f"{text}\n\n{marker(keys)}\n"
        url = remote.forge.open_draft(branch, remote.target, title, text)
        self._open.append(PullRequest(url, branch, text, is_ours=True))
        return url

    def _ours(self, branch: str = "") -> list[PullRequest]:
        listed = self._remote.forge.pull_requests(branch)
        return [
            each for each in listed if each.is_ours and each.branch.startswith(branch or PREFIX)
        ]
