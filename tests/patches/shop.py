"""A project with a real test suite and one bug, and scripted agents who patch it."""

import re

from tests.audit.fleet import REFUTED, STANDS, Bug, claim_of

BOXES = """def boxes(items, per_box):
    return items // per_box


def is_empty(items):
    return items == 0
"""
SUITE = """import unittest
from packing import boxes, is_empty
class Packing(unittest.TestCase):
    def test_full_boxes(self):
        self.assertEqual(boxes(12, 6), 2)
    def test_nothing(self):
        self.assertEqual(boxes(0, 6), 0)
    def test_empty(self):
        self.assertTrue(is_empty(0))
"""
TEST = """import unittest
from MODULE import boxes
class Boxes(unittest.TestCase):
    def test_TAG_control(self):
        self.assertEqual(boxes(6, 6), 1)
    def test_TAG_trigger(self):
        TRIGGER
"""
BUGGY = "return items // per_box"
RIGHT = "return -(-items // per_box)"
NO_FAULT = REFUTED | {"extent": "none"}


def edit(new, old=BUGGY, file="packing.py"):
    return {"file": file, "line": 2, "old": old, "new": new}


def patch(*edits, declined=""):
    words = {"title": "Round boxes up", "summary": "THE WRITER'S REASONS"}
    return {"declined": declined, "edits": list(edits)} | words


def program(asked, trigger):
    tag = re.search(r"test_(\w{6})_trigger", asked.task)[1]
    module = claim_of(asked)["file"].removesuffix(".py")
    return TEST.replace("TAG", tag).replace("MODULE", module).replace("TRIGGER", trigger)


class Shop:
    """Unless a test says otherwise, the judges approve of anything. So only a run stops a patch."""

    def __init__(self, repository, fleet):
        self.repository, self.fleet = repository, fleet
        self.attempts = [patch(edit(RIGHT))]
        self.hunted_with = "self.assertEqual(boxes(13, 4), 4)"
        self.review = lambda asked: {"reason": "It is sound.", "fault": "none"}
        self.first = lambda asked: None
        repository.write({"packing.py": BOXES, "tests/test_packing.py": SUITE})
        fleet.bugs = [Bug(BUGGY, "The last items get no box")]
        fleet.before, fleet.hunter = self._answer, self._hunt

    def audit(self, **flags):
        return self.repository.audit(max_rounds=1, **flags)

    def fix(self, *ids, **flags):
        """The worst bug, with its patch."""
        flags = {"findings": ids} if ids else {"fix": 1} | flags
        self.summary = self.repository.audit("fix", **flags)
        return self.summary.findings[0]

    def _answer(self, asked):
        if (reply := self.first(asked)) is not None:
            return reply
        if asked.schema == "WriterAnswer":
            return self.attempts[-1 if "# An earlier attempt" in asked.task else 0]
        if asked.schema == "PatchReview":
            return self.review(asked)
        if asked.schema == "VerifierAnswer" and "_trigger" in asked.task:
            return STANDS | {"test": program(asked, "self.assertEqual(boxes(7, 6), 2)")}
        return None

    def _hunt(self, asked):
        if self.hunted_with and "_trigger" in asked.task:
            return NO_FAULT | {"test": program(asked, self.hunted_with)}
        return NO_FAULT
