"""A scripted fleet of agents, and a repository for it to audit through the real flows."""

import json
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from fleetaudit.app.findings import findings_here
from fleetaudit.app.request import RunRequest
from fleetaudit.codeindex.briefing import DEFINITIONS
from fleetaudit.config.lens_files import load_catalog
from fleetaudit.launch.audit import carry_out

QUESTIONS = load_catalog().questions
STANDS = {"reason": "It does.", "citations": [], "harm": "serious", "verdict": "stands"}
REFUTED = STANDS | {"reason": "It does not.", "verdict": "refuted"}


@dataclass
class Bug:
    """Reported wherever its line is in the source, by one lens."""

    evidence: str
    title: str
    lens: str = "domain"
    severity: str = "HIGH"
    pattern: str = ""
    program: str = ""
    votes: dict = field(default_factory=dict)


def lenses_of(asked):
    return re.findall(r"(?m)^# Lens: (\S+)", asked.task)


def lens_of(asked):
    """For a reading that shares its conversation with no other."""
    [lens] = lenses_of(asked)
    return lens


def hunts_of(asked):
    """The lines that look like each confirmed bug."""
    return dict(re.findall(r"(?m)^## Confirmed bug (\S+),.*\n.*\n.*\n(.*)", asked.task))


def copy_of(asked, path, number):
    lead = re.escape(f" {path}:{number}") + r"\b"
    return next((bug for bug, leads in hunts_of(asked).items() if re.search(lead, leads)), "")


def question_of(asked):
    return next((each.id for each in QUESTIONS if each.question in asked.task), "other")


def claim_of(asked):
    return json.JSONDecoder().raw_decode(asked.task[asked.task.rindex('{\n "title"') :])[0]


def source_lines(asked):
    path = None
    for row in asked.shared.partition(DEFINITIONS)[0].split("\n"):
        if heading := re.fullmatch(r"=== (.+?)( \(lines .*\))?", row):
            path = heading[1]
        elif numbered := re.fullmatch(r"(\d+)\|(.*)", row):
            yield path, int(numbered[1]), numbered[2]


class Fleet:
    """`before` may answer any request first; where it returns None, the script goes on."""

    def __init__(self):
        self.bugs = []
        self.before = lambda asked: None
        self.hunter = lambda asked: STANDS | {"extent": "whole"}
        self.reviewer = lambda asked: REFUTED
        self.merger = lambda asked: {"duplicates": [], "families": []}
        self.inventions = 0

    def __call__(self, asked):
        if (reply := self.before(asked)) is not None:
            return reply
        return {
            "FinderAnswer": self.find,
            "VerifierAnswer": self.vote,
            "HunterAnswer": self.hunter,
            "ReviewerAnswer": self.reviewer,
            "MergerAnswer": self.merger,
            "MapperAnswer": lambda asked: {"areas": []},
            "InventorAnswer": self.invent,
        }[asked.schema](asked)

    def find(self, asked):
        """Like a real finder, it leaves out what it is told has been reported."""
        known = asked.task.partition("# Already reported")[2] + "\n"
        found = [
            {
                "lens": lens,
                "copy_of": copy_of(asked, path, number) if lens == "siblings" else "",
                "severity": bug.severity,
                "title": bug.title,
                "file": path,
                "line": number,
                "description": f"{bug.title}.",
                "evidence": text,
                "pattern": bug.pattern,
            }
            for bug in self.bugs
            for lens in lenses_of(asked)
            if re.fullmatch(bug.lens, lens)
            for path, number, text in source_lines(asked)
            if bug.evidence in text and f"{path}:{number} {bug.title}\n" not in known
        ]
        passes = [{"lens": lens, "examined": "All of it."} for lens in lenses_of(asked)]
        return {"passes": passes, "findings": found}

    def vote(self, asked):
        title, question = claim_of(asked)["title"], question_of(asked)
        bug = next((bug for bug in self.bugs if bug.title == title), None)
        if bug and bug.program and question == "reproducibility":
            return bug.votes.get(question, STANDS) | {"test": bug.program}
        return bug.votes.get(question, STANDS) if bug else STANDS

    def invent(self, asked):
        self.inventions += 1
        lists = {"counts": ["Anything odd."], "does_not_count": [], "how_it_hides": []}
        name = f"idea-{self.inventions}"
        return {"lenses": [{"id": name, "question": f"What about {name}?"} | lists]}


class Repository:
    def __init__(self, root: Path, provider):
        self.root, self.provider = root, provider
        root.mkdir()

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        self.write({name: text.replace(old, new)})

    def git(self, *words):
        who = ["-c", "user.name=Tester", "-c", "user.email=tester@example.invalid"]
        return subprocess.check_output(["git", *who, *words], cwd=self.root, text=True).strip()

    def commit(self):
        self.git("init", "-qb", "main")
        self.git("add", "-A")
        self.git("commit", "-m", "Work")

    def request(self, command="run", since=None, findings=(), **flags):
        usual = {"finder": "claude-sonnet-5-5", "interview": False}
        return RunRequest.of(str(self.root), usual | flags, command, since, findings=findings)

    def audit(self, command="run", since=None, **flags):
        """Afterwards, `asked` holds this run's requests alone."""
        self.provider.requests.clear()
        return carry_out(self.request(command, since, **flags))

    def listed(self):
        """What `findings --all` shows, with no run."""
        return findings_here(self.request().workspace).book.ranked()

    def asked(self, schema=None):
        return [each for each in self.provider.requests if schema in (None, each.schema)]


def statuses(summary):
    return sorted((each.claim.title, each.status.value) for each in summary.findings)
