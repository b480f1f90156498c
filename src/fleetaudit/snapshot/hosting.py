"""Links to a checkout's lines on the host of its git remote."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

from fleetaudit.snapshot import git
from fleetaudit.snapshot.project import Checkout, is_url

# Only these groups reach a link, so a user name, a password and a query never do.
_REMOTE = re.compile(
    r"(?:(?P<web>https?)://|(?P<ssh>ssh|git|git\+ssh)://)?(?:[^/]*@)?"
    r"(?P<host>[a-z0-9-]+(?:\.[a-z0-9-]+)+)(?(web)(?P<port>:\d+)?/|(?(ssh)(?::\d+)?/|:/?))"
    r"(?P<path>[\w.~%/-]+?)(?:\.git)?/?(?:[?#].*)?",
    re.I | re.A,
)
_SSH_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_FORMS = {
    "gitlab": "-/blob/{commit}/{path}#L{line}",
    r"bitbucket\.org": "src/{commit}/{path}#lines-{line}",
    "codeberg|gitea|forgejo": "src/commit/{commit}/{path}#L{line}",
    r"^dev\.azure\.com": "?version=GC{commit}&path=/{path}&line={line}",
    "": "blob/{commit}/{path}#L{line}",  # GitHub's, which GitLab also takes
}


@dataclass(frozen=True)
class Hosting:
    checkout: Checkout
    target: str = "."
    """The clone of a URL has no remote of its own."""

    def link(self, file: str, line: int) -> str | None:
        """None if the host has no copy of the file as it is here, since lines would differ."""
        if not self._form or file not in self._unchanged:
            return None
        path = quote(posixpath.join(self.checkout.subfolder, file), errors="replace")
        return self._form.format(commit=self._commit, path=path, line=max(line, 1))

    @cached_property
    def _form(self) -> str | None:
        if not self.checkout.commit:
            return None
        url = self.target
        if not is_url(url):
            url = git.ask(self.checkout.root, "ls-remote", "--get-url")
        if not (remote := _REMOTE.fullmatch(url)):
            return None
        host, path = remote["host"].lower(), remote["path"]
        if host == "ssh.dev.azure.com":
            host, path = "dev.azure.com", "/_git/".join(path.removeprefix("v3/").rsplit("/", 1))
        form = next(form for sign, form in _FORMS.items() if re.search(sign, host))
        site = f"{remote['web'] or 'https'}://{_SSH_HOSTS.get(host, host)}{remote['port'] or ''}"
        return f"{site}/{path}/{form}"

    @cached_property
    def _commit(self) -> str:
        """The latest that is known to have been pushed."""
        words = ("--boundary", "HEAD", "--not", "--remotes", "--")
        listed = git.ask(self.checkout.root, "rev-list", *words).split()
        return next((each[1:] for each in listed if each[0] == "-"), self.checkout.commit or "")

    @cached_property
    def _unchanged(self) -> set[str]:
        root, names = self.checkout.root, ("--name-only", "-z", self._commit)
        there = git.split(git.ask(root, "ls-tree", "-r", *names))
        changed = git.split(git.ask(root, "diff", "--relative", "--no-renames", *names, "--"))
        return {*there} - {*changed}
