"""What a run of a control and a trigger proves. The rules are the same for every runner."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from fleetaudit.domain.reproduction import ReproState
from fleetaudit.sandbox import probes
from fleetaudit.sandbox.results import CaseResult

FAILED_ELSEWHERE = "did not run during the trigger."
_NO_SERVICE = re.compile(
    r"(?i:connection refused|network is unreachable|failure in name resolution|no such host"
    r"|name or service not known|read-only file system|no space left"
    r"|cannot assign requested address|connect call failed|all connection attempts failed)"
    r"|TypeError: fetch failed"
    r"|E(CONNREFUSED|NOTFOUND|AI_AGAIN|NETUNREACH)|ConnectionRefused|UnknownHostException"
)
_NO_FILE = re.compile(
    r"(?i:no such file|cannot find (module|package)|no module named|executable file not found"
    r"|cannot open shared object|unable to open database)|ENOENT|kind: NotFound"
    r"|FileNotFound|NoSuchFileException|NoClassDefFoundError|ClassNotFoundException"
    r"|(?m:: (command )?not found$)|exit (status|code) 127\b"
)
# A variable that the user's shell or .env file would have set.
_NO_VARIABLE = re.compile(r'os(>|\.py)", line \d+, in __getitem__\n(  .*\n)*KeyError|: NotPresent')
_CLEAN_UP = re.compile(r"in (_callTearDown|_callCleanup)\b|\.(tearDown|afterEach)\(")
_FRAME = re.compile(r"([^\s\"'()]+\.\w+)(?:\", line |:)(\d+)")
_NOT_A_MESSAGE = re.compile(r"(?m)^(\s+at |stack backtrace:|note: run with|goroutine \d+ )[\s\S]*")


@dataclass(frozen=True)
class Experiment:
    """What was run, and what can be known about it."""

    tag: str
    cited: str  # as file:line
    assertion: re.Pattern[str]
    probed: str  # the marks that could be left
    at_top_level: bool
    is_rerun: bool
    runner_failed: bool  # by its exit status
    author_of: Callable[[str, int], str]  # of a stack frame: "test", "clean-up", "project" or ""
    lacks: Callable[[str], str]  # a file that the text names and the work tree lacks


def grade(experiment: Experiment, cases: list[CaseResult], marks: str) -> tuple[ReproState, str]:
    control, trigger = (named(cases, experiment.tag, role) for role in ("control", "trigger"))
    if doubt := _doubt_about_run(experiment, cases, control, trigger, marks):
        return ReproState.inconclusive, doubt
    during = "".join(re.findall(f"{probes.TRIGGER}[^{probes.CONTROL}]*", marks))
    line_ran = probes.LINE in (marks if experiment.at_top_level else during)
    can_tell = probes.LINE in experiment.probed
    if trigger[0].outcome == "passed":
        if experiment.runner_failed:  # few reports tell of a last clean-up or a stray rejection
            return ReproState.inconclusive, "Both pass, but something around the tests failed."
        if can_tell and not experiment.is_rerun and not {probes.FUNCTION, probes.LINE} & set(marks):
            return ReproState.inconclusive, f"Neither test ran the code at {experiment.cited}."
        return ReproState.passes, "The control and the trigger both pass."
    if doubt := _doubt_about_failure(experiment, control[0], trigger[0]):
        return ReproState.inconclusive, doubt
    if can_tell and not line_ran:
        return ReproState.inconclusive, f"The cited line, {experiment.cited}, {FAILED_ELSEWHERE}"
    if can_tell:
        return ReproState.reproduced, f"The trigger ran {experiment.cited}: {message(trigger[0])}"
    unknown = f"Whether {experiment.cited} ran cannot be told."
    return ReproState.reproduced, f"{unknown} The trigger fails: {message(trigger[0])}"


def named(cases: list[CaseResult], tag: str, role: str) -> list[CaseResult]:
    """A test is reported more than once if several of its parts fail. Failures come first."""
    pattern = re.compile(rf"(?i){tag}(.*\W|_){role}(\(\))?$")
    found = [case for case in cases if pattern.search(case.name)]
    return sorted(found, key=lambda case: case.outcome == "passed")


def message(case: CaseResult) -> str:
    """The failure without its stack, and without what differs from one run to the next."""
    text = case.failure.rpartition("Traceback (most recent call last):\n")[2]
    if text != case.failure:
        text = re.sub(r"\A(  .*\n)+", "", text)
    text = re.sub(r"\A\s*thread '.*' (\(\d+\) )?panicked at ", "", _NOT_A_MESSAGE.sub("", text))
    return re.sub(r"( at |=)0x[0-9a-f]+", "", text).strip()


def _doubt_about_run(
    experiment: Experiment,
    cases: list[CaseResult],
    control: list[CaseResult],
    trigger: list[CaseResult],
    marks: str,
) -> str:
    for role, results, mark in (
        ("control", control, probes.CONTROL),
        ("trigger", trigger, probes.TRIGGER),
    ):
        if not results:
            return (
                f"No {role} ran: the code or the test did not compile or load, or it is misnamed."
            )
        if any(case.outcome == "skipped" for case in results):
            return f"The {role} was skipped."
        if mark not in experiment.probed:
            return f"The {role} is not a function with statements, named as asked."
        if mark not in marks or any(case.outcome == "broken" for case in results):
            return f"The set-up or clean-up of the {role} failed: {message(results[0])}"
        if role == "control" and results[0].outcome != "passed":
            return f"The control fails: {message(results[0])}"
    if len({case.outcome for case in trigger}) > 1:
        return "The trigger both passed and failed."
    if broken := [case for case in cases if case.outcome == "broken" and case.name]:
        return f"Something around the tests failed: {message(broken[0])}"
    return ""


def _doubt_about_failure(experiment: Experiment, control: CaseResult, trigger: CaseResult) -> str:
    said = message(trigger)
    logged = trigger.printed if _NO_SERVICE.search(control.printed) is None else ""
    # With the errors that caused this one, and without the source lines that a stack quotes.
    errors = "\n".join([said, *re.findall(r"(?m)^\S.*", trigger.failure)])
    if (
        _NO_SERVICE.search(errors + logged)
        or _NO_FILE.search(errors)
        or _NO_VARIABLE.search(trigger.failure)
    ):
        return (
            "The trigger failed on a file, package, variable or service that may only be absent "
            f"here. If that error is the bug, catch it and assert on a plain value: {said}"
        )
    if lacking := experiment.lacks(f"{said}\n{trigger.printed}"):
        return f"The trigger failed on {lacking}, which the sandbox lacks: {said}"
    frames = _FRAME.findall(trigger.failure)
    if "most recent call last" in trigger.failure:
        frames.reverse()
    authors = [experiment.author_of(path, int(line)) for path, line in frames]
    if "clean-up" in authors or _CLEAN_UP.search(trigger.failure):
        return f"The set-up or clean-up of the trigger failed: {said}"
    if experiment.assertion.search(said) or next(filter(None, authors), "") == "project":
        return ""
    return f"The trigger failed in the test itself, and not on an assertion: {said}"
