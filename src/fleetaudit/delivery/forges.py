"""GitHub and GitLab, through the `api` command of their own programs, which hold the sign-in.

They run outside the repository, since they would call git there under its own configuration.
"""

import json
import os
import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, NamedTuple
from urllib.parse import quote, urlencode

from fleetaudit.domain.text import one_line
from fleetaudit.errors import UsageError

SECONDS = 120
PAGE = 100
QUIET = {
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_PROMPT_DISABLED": "1",
    "GH_FORCE_TTY": "",
    "GLAB_CHECK_UPDATE": "false",
    "CLICOLOR_FORCE": "0",
    "NO_COLOR": "1",
}
_TOKEN = re.compile(r"(GH|GITHUB|GITLAB|OAUTH|CI_JOB)_.*TOKEN")
_ADDRESS = re.compile(
    r"(?:https?://(?:[^/]*@)?(?P<web>\w[\w.:-]*)/"
    r"|(?:git\+)?ssh://(?:[^/]*@)?(?P<ssh>\w[\w.-]*)(?::\d+)?/"
    r"|(?:[^/:]*@)?(?P<scp>\w[\w.-]+):(?!//)/?)"
    r"(?P<path>[\w.-]+(?:/[\w.-]+?)+?)(?:\.git)?/?"
)


class ForgeError(UsageError):
    pass


class PullRequest(NamedTuple):
    url: str
    branch: str
    text: str
    is_ours: bool
    """Its branch is in the repository itself. Anyone can open one from a fork."""


@dataclass(frozen=True)
class Forge(ABC):
    program: ClassVar[str]
    host_variable: ClassVar[str]
    usual_host: ClassVar[str]
    host: str
    path: str

    @abstractmethod
    def is_private(self) -> bool: ...

    @abstractmethod
    def pull_requests(self, branch: str = "") -> Iterator[PullRequest]:
        """All that are open, or else all that the branch has ever had."""

    @abstractmethod
    def open_draft(self, branch: str, base: str, title: str, text: str) -> str:
        """Gives its address."""

    def serves_host(self) -> bool:
        """The repository names the host, so a token goes only to one that the user has named."""
        named = re.sub(r"^https?://|/$", "", os.environ.get(self.host_variable, "")).lower()
        if self.host in (self.usual_host, named):
            return True
        stored_only = {k: v for k, v in os.environ.items() if not _TOKEN.fullmatch(k)}
        words = ["auth", "status", "--hostname", self.host]
        return bool(shutil.which(self.program)) and not self._run(words, stored_only).returncode

    def _pages(self, endpoint: str, **query: str) -> Iterator[dict[str, Any]]:
        for page in count(1):
            rows = self._call(f"{endpoint}?{urlencode({**query, 'per_page': PAGE, 'page': page})}")
            yield from rows
            if len(rows) < PAGE:
                return

    def _call(self, endpoint: str, body: dict[str, Any] | None = None) -> Any:
        words = ["api", endpoint]
        if body:
            words += ["--method=POST", "--header=Content-Type: application/json", "--input=-"]
        done = self._run(words, os.environ | {self.host_variable: self.host}, json.dumps(body))
        try:
            if not done.returncode:
                return json.loads(done.stdout)
        except ValueError:
            pass
        raise ForgeError(
            f"{self.program} failed on {self.host}/{self.path}: "
            f"{one_line(f'{done.stderr} {done.stdout}', 400)}\n"
            f"Check `{self.program} auth status`, and your right to open pull requests there."
        )

    def _run(
        self, words: list[str], variables: dict[str, str], given: str = ""
    ) -> subprocess.CompletedProcess[str]:
        try:
            with TemporaryDirectory(prefix="fleetaudit-") as nowhere:
                return subprocess.run(
                    [self.program, *words],
                    cwd=nowhere,
                    env=variables | QUIET,
                    input=given,
                    capture_output=True,
                    encoding="utf-8",
                    errors="replace",
                    timeout=SECONDS,
                )
        except subprocess.TimeoutExpired:
            raise ForgeError(f"{self.program} gave no answer in {SECONDS} s. Try again.") from None
        except OSError:
            raise ForgeError(
                f"--pr needs {self.program}. Install it, and run `{self.program} auth login`."
            ) from None


class GitHub(Forge):
    program, host_variable, usual_host = "gh", "GH_HOST", "github.com"

    @cached_property
    def _about(self) -> Any:
        return self._call(f"repos/{self.path}")

    def is_private(self) -> bool:
        about = self._about
        return about.get("private") is True and about.get("visibility", "private") == "private"

    def pull_requests(self, branch: str = "") -> Iterator[PullRequest]:
        name = self._about["full_name"]  # the remote may still have a name from before a move
        query = {"state": "all", "head": f"{name.partition('/')[0]}:{branch}"} if branch else {}
        for row in self._pages(f"repos/{name}/pulls", **query):
            is_ours = (row["head"].get("repo") or {}).get("full_name") == name
            yield PullRequest(row["html_url"], row["head"]["ref"], row.get("body") or "", is_ours)

    def open_draft(self, branch: str, base: str, title: str, text: str) -> str:
        body = {"head": branch, "base": base, "title": title, "body": text, "draft": True}
        return str(self._call(f"repos/{self._about['full_name']}/pulls", body)["html_url"])


class GitLab(Forge):
    program, host_variable, usual_host = "glab", "GITLAB_HOST", "gitlab.com"

    @property
    def _project(self) -> str:
        return f"projects/{quote(self.path, safe='')}"

    def is_private(self) -> bool:
        return bool(self._call(self._project).get("visibility") == "private")

    def pull_requests(self, branch: str = "") -> Iterator[PullRequest]:
        query = {"state": "all", "source_branch": branch} if branch else {"state": "opened"}
        for row in self._pages(f"{self._project}/merge_requests", **query):
            is_ours = row["source_project_id"] == row["target_project_id"]
            text = row.get("description") or ""
            yield PullRequest(row["web_url"], row["source_branch"], text, is_ours)

    def open_draft(self, branch: str, base: str, title: str, text: str) -> str:
        body = {"source_branch": branch, "target_branch": base, "remove_source_branch": True}
        body |= {"title": f"Draft: {title}", "description": text}
        return str(self._call(f"{self._project}/merge_requests", body)["web_url"])


def forge_of(url: str) -> Forge | None:
    if not (found := _ADDRESS.fullmatch(url)) or ".." in found["path"].split("/"):
        return None
    host = (found["web"] or _behind_alias(found["ssh"] or found["scp"])).lower()
    candidates = [GitHub(host, found["path"]), GitLab(host, found["path"])]
    candidates.sort(key=lambda each: each.usual_host != host)
    return next((each for each in candidates if each.serves_host()), None)


def _behind_alias(host: str) -> str:
    """People with two accounts give a host a second name in their SSH configuration."""
    said = ""
    if shutil.which("ssh"):
        words = ["ssh", "-G", host]
        said = subprocess.run(words, input="", capture_output=True, text=True).stdout
    real = re.search(r"(?m)^hostname (?:(?:alt)?ssh\.)?((?:github|gitlab)\.com)$", said)
    return real[1] if real else host
