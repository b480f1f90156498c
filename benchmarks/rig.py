"""Run fleetaudit's command in a process of its own against the scripted endpoint, and meter it."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, gettempdir

import httpx

from benchmarks.fleet import Fleet, Json
from fleetaudit.launch.server import USER
from tests.audit.fleet import claim_of, question_of, source_lines
from tests.llm.dialects import Usage
from tests.provider import BYTES_PER_TOKEN, Asked, Provider

COMMAND = Path(sys.executable).with_name("fleetaudit")
MODEL = "claude-sonnet-5-5"
INPUT_PRICE, OUTPUT_PRICE = 2e-6, 10e-6
WRITE_RATE, READ_RATE = 1.25, 0.05
CACHE_LIFETIME_IN_CALLS = 10


@dataclass(frozen=True)
class Call:
    role: str
    """The answer's schema, or "peer"."""
    subject: str
    """The finding that is voted on, or the file that the peer reads."""
    question: str
    code_tokens: float
    """The source that a finder's first call shows, without numbering or anything else."""
    arrived: float
    usage: Usage


@dataclass(frozen=True)
class Run:
    started: float
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the process and all its children together, Prefect's server among them."""
    load: float
    output: str
    calls: list[Call]

    def of(self, role: str) -> list[Call]:
        return [call for call in self.calls if call.role == role]


def billed_input(calls: Iterable[Call]) -> float:
    """In tokens at the plain price."""
    used = sum((call.usage for call in calls), Usage())
    plain = used.input - used.cached - used.written
    return plain + WRITE_RATE * used.written + READ_RATE * used.cached


def dollars(calls: Sequence[Call]) -> float:
    output = sum(call.usage.output for call in calls)
    return billed_input(calls) * INPUT_PRICE + output * OUTPUT_PRICE


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


class Rig:
    """A copy of a repository, a home of its own, and an endpoint."""

    def __init__(self, folder: Path, root: Path, provider: Provider) -> None:
        self.folder, self.root, self.provider = folder, root, provider
        self.home = folder / "home"
        self.environment = provider.environment | {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "KF_RULE_CACHE_DIR": str(Path(gettempdir(), "fleetaudit-benchmark-rules")),
            "FLEETAUDIT_HOME": str(self.home),
            "FLEETAUDIT_FINDER": MODEL,
            "FLEETAUDIT_INTERVIEW": "off",
            "FLEETAUDIT_BUDGET": "10000",
        }
        self._heard: list[tuple[Asked, str, str, str, float]] = []
        self.plan: Json = json.loads(self.fleetaudit("plan", "--json").output)
        self._fleet = Fleet(root, self.plan)
        provider.script = self._answer

    def fleetaudit(self, *words: object, also_fine: int = 0) -> Run:
        return self.run(COMMAND, *words, also_fine=also_fine)

    def audit(self, *words: object) -> Run:
        run = self.fleetaudit("run", "--json", *words)
        if (outcome := json.loads(run.output)["outcome"]) == "incomplete":
            raise SystemExit(f"The audit was {outcome}, so its figures mean nothing.")
        return run

    @contextmanager
    def serving(self) -> Iterator[httpx.Client]:
        """`fleetaudit serve` on a free port, and a client for its Prefect API."""
        words = [COMMAND, "serve", self.root, "--port", "0"]
        with subprocess.Popen(words, env=self.environment, stderr=subprocess.PIPE) as server:
            try:
                next(line for line in server.stderr if line.startswith(b"Serving"))
                threading.Thread(target=server.stderr.read, daemon=True).start()
                address = json.loads((self.home / "prefect/server/address.json").read_text())
                url, password = f"{address['origin']}/api", address["password"]
                with httpx.Client(base_url=url, auth=(USER, password), trust_env=False) as api:
                    yield api
            finally:
                server.terminate()

    def git(self, *words: str) -> str:
        return subprocess.check_output(["git", "-C", self.root, *words], text=True).strip()

    def run(self, *words: object, also_fine: int = 0, **environment: str) -> Run:
        """It must end with status 0, 1 or `also_fine`."""
        self._heard, peak = [], 0.0
        with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
            before, started = os.times(), time.monotonic()
            child = subprocess.Popen(
                list(map(str, words)),
                cwd=self.root,
                env=self.environment | environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
            )
            while child.returncode is None:
                peak = max(peak, _megabytes(child.pid))
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.1)
            seconds, after = time.monotonic() - started, os.times()
            output.seek(0)
            errors.seek(0)
            if child.returncode not in (0, 1, also_fine) or "Traceback" in errors.read():
                errors.seek(0)
                raise SystemExit(f"{words}: status {child.returncode}\n{errors.read()[-3000:]}")
            calls = [Call(*labels, asked.arrived, asked.usage) for asked, *labels in self._heard]
            cpu = sum(after[2:4]) - sum(before[2:4])
            return Run(started, seconds, cpu, peak, os.getloadavg()[0], output.read(), calls)

    def _answer(self, asked: Asked) -> object:
        reply, subject, question, code = self._fleet(asked), "", "", 0.0
        if asked.schema == "FinderAnswer" and not asked.tool_results:
            size = sum(len(text.encode()) + 1 for *_, text in source_lines(asked))
            code = size / BYTES_PER_TOKEN
        elif named := re.match("<current_file_path>(.+?)<", asked.shared):
            subject = named[1]
        elif asked.schema == "VerifierAnswer":
            claim, question = claim_of(asked), question_of(asked)
            subject = f"{claim['title']} {claim['line']}"
        self._heard.append((asked, asked.schema or "peer", subject, question, code))
        asked.body, asked.blocks, asked.user_texts = {}, [], []  # or the prompts fill the memory
        return reply


@contextmanager
def rig_for(repository: Path, latency: float, commit: str = "") -> Iterator[Rig]:
    def rest_of_latency(asked: Asked) -> float:
        return max(0, asked.arrived + latency - time.monotonic())

    lifetime = CACHE_LIFETIME_IN_CALLS * latency
    with (
        TemporaryDirectory(prefix="fleetaudit-benchmark-") as name,
        Provider(None, rest_of_latency, keep=False, cache_lifetime=lifetime) as provider,
    ):
        root = shutil.copytree(repository, Path(name, repository.resolve().name), symlinks=True)
        if commit:
            subprocess.run(["git", "-C", root, "reset", "-q", "--hard", commit], check=True)
        yield Rig(Path(name), root, provider)


def _megabytes(pid: int, parent_command: bytes = b"") -> float:
    """Linux only. A child that has not yet become its own program shares its parent's memory."""
    try:
        if (command := Path(f"/proc/{pid}/cmdline").read_bytes()) == parent_command:
            return 0
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        lists = [each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:  # it has just ended
        return 0
    own = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
    return own + sum(_megabytes(int(child), command) for child in " ".join(lists).split())
