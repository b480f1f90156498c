"""Scripted agents that answer at the length, and use tools at the rate, of a capable model.

Which lines are buggy depends on their text alone, so a second reading finds the same ones.
"""

import posixpath
import re
import zlib
from collections import defaultdict
from pathlib import Path
from random import Random
from typing import Any

from tests.audit.fleet import claim_of, lenses_of, question_of, source_lines
from tests.provider import Asked, Text, Tools

Json = dict[str, Any]
Line = tuple[str, int, str]
Call = tuple[str, Json]

VOTED_PER_LINE, LOW_PER_LINE = 9 / 1000, 2 / 1000
FOUND_BY = {
    "domain": 80,
    "crash": 3,
    "data-loss": 3,
    "silent-failure": 4,
    "race": 2,
    "untouched": 2,
    "performance": 1,
    "input-bounds": 2,
    "payload-parsing": 2,
    "idea-1": 1,
}
FIRST_READS_THAT_LOOK, LATER_READS_THAT_LOOK = 0.5, 0.1
VOTES_THAT_LOOK, TESTS_THAT_MISS = 0.3, 0.02
REFUTED, HARMLESS = 0.1, 0.1
DESCRIPTION_TOKENS, REASON_TOKENS, PROGRAM_TOKENS, LENS_TOKENS = 90, 110, 160, 260
PASS_TOKENS = 50


def prose(tokens: int) -> str:
    return "The value is lost. " * round(tokens * 4 / 19)


def may_be_buggy(text: str) -> bool:
    return 25 <= len(text.strip()) <= 160 and not re.search(r"^\W*[*]|//|#|/\*|MASKED", text)


class Fleet:
    def __init__(self, root: Path, plan: Json) -> None:
        texts = ((root / path).read_text(errors="replace") for path in plan["files"])
        suspects = sum(may_be_buggy(line) for text in texts for line in text.split("\n"))
        self.bugs_per_suspect = (VOTED_PER_LINE + LOW_PER_LINE) * plan["lines"] / suspects
        tests = [skip["path"] for skip in plan["skips"] if "test" in skip["reason"]]
        self.neighbours: defaultdict[str, list[str]] = defaultdict(list)
        for path in [*plan["files"], *tests]:
            self.neighbours[posixpath.dirname(path)].append(path)
        self.tests = tests or plan["files"]
        self.inventions = 0
        first = plan["files"][0]
        self.citation = {"file": first, "line": 1, "quote": (root / first).read_text().split()[0]}

    def __call__(self, asked: Asked) -> Json | Tools | Text:
        if asked.schema is None:  # the peer, which is let off with no finding and no look-up
            return Tools(("task_done", {"state": "DONE"})) if asked.tools else Text("{}")
        return {
            "FinderAnswer": self.find,
            "VerifierAnswer": self.vote,
            "HunterAnswer": self.hunt,
            "MergerAnswer": lambda asked: {"duplicates": [], "families": []},
            "MapperAnswer": self.name_areas,
            "InventorAnswer": self.invent,
            "DocumentsAnswer": lambda asked: {"findings": []},
            "SplitAnswer": self.split,
            "ExaminerAnswer": lambda asked: self._cite_the_code() | {"verdict": "PASS"},
            "RulingVote": lambda asked: self._cite_the_code() | {"verdict": "stands"},
            "Ready": lambda asked: {"ready": True},
        }[asked.schema](asked)

    def find(self, asked: Asked) -> Json | Tools:
        lenses, lines = lenses_of(asked), list(source_lines(asked))
        suspects = [line for line in lines if may_be_buggy(line[2])]
        chance, first = Random(f"{lenses} {lines[:1]}"), lenses == ["domain"]
        looks = FIRST_READS_THAT_LOOK if first else 1 - (1 - LATER_READS_THAT_LOOK) ** len(lenses)
        if suspects and not asked.tool_results and chance.random() < looks:
            leads = chance.choices(suspects, k=5 if first else 1)
            return Tools(_grep(leads[0], chance), *(self._read(each, chance) for each in leads[1:]))
        known = set(re.findall(r"(?m)^- (\S+):(\d+) ", asked.task))
        new = (line for line in suspects if (line[0], str(line[1])) not in known)
        return {
            "passes": [{"lens": lens, "examined": prose(PASS_TOKENS)} for lens in lenses],
            "findings": [claim for line in new if (claim := self._bug(line, lenses))],
        }

    def vote(self, asked: Asked) -> Json | Tools:
        question, title = question_of(asked), claim_of(asked)["title"]
        reply = self._judge(asked, Random(question + title), False, VOTES_THAT_LOOK)
        if isinstance(reply, Tools):
            return reply
        riders = re.findall(r'(?m)^(F-\w+): {"title": "(.*?)"', asked.task)
        others = [reply | _fate(question, title) | {"id": id} for id, title in riders]
        # No scripted test shows a bug, so each stands for one that has to be written twice.
        misses = "in `test`" in asked.task and Random(f"test {title}").random() < TESTS_THAT_MISS
        test = f'"{prose(PROGRAM_TOKENS)}"' if misses else ""
        return reply | _fate(question, title) | {"test": test, "others": others}

    def hunt(self, asked: Asked) -> Json | Tools:
        fixed = "The line that was cited" in asked.task
        reply = self._judge(asked, Random(claim_of(asked)["title"]), fixed, 1)
        return reply if isinstance(reply, Tools) else reply | {"extent": "whole"}

    def name_areas(self, asked: Asked) -> Json:
        tops = sorted({folder.partition("/")[0] for folder in self.neighbours})[:12]
        return {"areas": [{"name": t, "paths": [t], "invariants": [prose(25)] * 5} for t in tops]}

    def invent(self, asked: Asked) -> Json:
        self.inventions += 2
        part = prose(LENS_TOKENS // 4)
        lists = dict.fromkeys(("counts", "does_not_count", "how_it_hides"), (part,))
        ids = (f"idea-{number}" for number in (self.inventions - 1, self.inventions))
        return {"lenses": [{"id": id, "question": f"{id}: {part}"} | lists for id in ids]}

    def split(self, asked: Asked) -> Json:
        lines = source_lines(asked)
        return {"claims": [{"statement": text, "line": n, "quote": text} for _, n, text in lines]}

    def _cite_the_code(self) -> Json:
        return {"reason": prose(REASON_TOKENS), "citations": [self.citation]}

    def _bug(self, line: Line, lenses: list[str]) -> Json | None:
        path, number, text = line
        mark = zlib.crc32(f"{path} {text.strip()}".encode())
        if mark / 2**32 >= self.bugs_per_suspect:
            return None
        chance = Random(mark)
        [lens] = chance.choices(list(FOUND_BY), list(FOUND_BY.values()))
        if lens not in lenses:
            return None
        shares = [VOTED_PER_LINE * 0.15, VOTED_PER_LINE * 0.85, LOW_PER_LINE]
        return {
            "lens": lens,
            "severity": chance.choices(["HIGH", "MED", "LOW"], shares)[0],
            "title": " ".join(chance.randbytes(3).hex() for _ in range(9)),
            "file": path,
            "line": number,
            "description": prose(DESCRIPTION_TOKENS),
            "evidence": text,
            "pattern": _names(text)[0] if chance.random() < 0.65 else "",
        }

    def _judge(self, asked: Asked, chance: Random, objects: bool, looks: float) -> Json | Tools:
        claim = claim_of(asked)
        in_file = [line for line in source_lines(asked) if line[0] == claim["file"]]
        near = sorted(in_file, key=lambda line: abs(line[1] - claim["line"]))[:8]
        if chance.random() < looks and near and not asked.tool_results:
            reads = chance.random() < 0.5
            second = self._read(near[0], chance) if reads else _grep(near[-1], chance)
            return Tools(_grep(near[0], chance), second)
        seen = Asked("", {}, {}, user_texts=["\n".join(asked.tool_results)])
        elsewhere = [line for line in source_lines(seen) if line[0] and may_be_buggy(line[2])]
        cited = near[:2] + chance.sample(elsewhere, min(2, len(elsewhere)))
        return {
            "reason": prose(REASON_TOKENS),
            "citations": [{"file": f, "line": n, "quote": text} for f, n, text in cited],
            "harm": chance.choice(["minor", "moderate", "serious"]),
            "verdict": "refuted" if objects else "stands",
        }

    def _read(self, lead: Line, chance: Random) -> Call:
        beside = self.neighbours[posixpath.dirname(lead[0])] or self.tests
        [files] = chance.choices([["README.md"], self.tests, beside], [1, 1, 2])
        return "read", {"path": chance.choice(files), "start": 1, "end": chance.randint(60, 200)}


def _fate(question: str, title: str) -> Json:
    fate = Random(title).random()
    objects = fate < REFUTED or (question == "impact" and fate < REFUTED + HARMLESS)
    return {"verdict": "refuted" if objects else "stands"}


def _grep(lead: Line, chance: Random) -> Call:
    """Alternatives in any letter case, mostly over the whole repository."""
    [glob] = chance.choices(["", "*.md", "*test*"], [65, 20, 15])
    return "grep", {"pattern": "(?i)" + "|".join(_names(lead[2])[:3]), "glob": glob}


def _names(text: str) -> list[str]:
    """The longest first."""
    names = dict.fromkeys(re.findall(r"[A-Za-z_]\w{4,}", text))
    return sorted(names, key=len, reverse=True) or ["retry"]
