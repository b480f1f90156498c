"""What two runs of a suite on each tree say of a patch. The runs are scripted."""

from types import SimpleNamespace

import pytest

from fleetaudit.sandbox.invocation import SuiteRun
from fleetaudit.sandbox.whole_suite import AS_A_WHOLE, settled

HANGS = SuiteRun(SimpleNamespace(exceeded="20 minutes", status=1), [], "")


def run(failing=""):
    cases = [
        SimpleNamespace(name=name, outcome="failed" if name in failing else "passed", failure="")
        for name in "abc"
    ]
    return SuiteRun(SimpleNamespace(exceeded="", status=int(bool(failing))), cases, "")


@pytest.mark.parametrize(
    ("runs", "broken", "flaky", "passed"),
    [
        ([run(), run()], [], [], 3),
        ([run(), run("a"), run(), run("a")], ["a"], [], 2),
        ([run(), run("a"), run(), run()], [], ["a"], 3),
        ([run(), run("a"), run("a"), run("a")], [], ["a"], 2),
        ([run(), run("a"), run(), run("b")], [], ["a", "b"], 2),
        ([run(), HANGS, run(), run()], [], [AS_A_WHOLE], 3),
        ([run(), HANGS, run(), run("a")], [AS_A_WHOLE], ["a"], 2),
        ([run(), run("a"), run(), HANGS], ["a"], [AS_A_WHOLE], 0),
    ],
)
def test_only_what_is_worse_twice_counts(runs, broken, flaky, passed):
    found = settled(zip(runs[::2], runs[1::2], strict=True))
    assert (list(found.broken), found.flaky, found.passed) == (broken, flaky, passed)
