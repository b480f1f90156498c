"""The demo: audit a sample app from recorded answers, check two fixes, and patch a third bug."""

import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from fleetaudit.app.findings import findings_here
from fleetaudit.app.request import RunRequest
from fleetaudit.app.summary import Summary
from fleetaudit.config.home import Home
from fleetaudit.config.settings import Settings
from fleetaudit.demo.replay import RECORDING, Replay
from fleetaudit.domain.terms import Outcome, Status
from fleetaudit.launch.audit import carry_out
from fleetaudit.launch.runtime import prefect_runtime
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.reports.detail import cases_of, print_case
from fleetaudit.reports.html import as_html
from fleetaudit.reports.patches import apply_command, print_patch
from fleetaudit.reports.screen import Screen
from fleetaudit.reports.terminal import print_summary
from fleetaudit.sandbox.confine import sandbox_problem

PATCHED = "Orders.history"
SETTINGS = Settings(
    finder="openai/finder",
    verifier=["openai/first", "openai/second", "openai/third"],
    interview=False,
)


def show_demo() -> int:
    """The exit status: the sample's bugs are no failure of the demo, but an incomplete run is."""
    workspace, screen = fresh_sample(Home.find()), Screen()
    report = workspace.checkout.root.with_name("report.html")
    summaries = []
    for summary in stages(workspace, Replay()):
        summaries.append(summary)
        if len(summaries) == 1:
            screen.line()
            print_summary(summary)
            screen.heading("One finding in full")
            [case] = cases_of(workspace, findings_here(workspace), summary.open_bugs[:1])
            print_case(case)
            screen.heading("Now two of the bugs get a fix, and `fleetaudit reverify` checks both")
        elif len(summaries) == 2:
            screen.line()
            for finding in summary.with_status(Status.FIXED, Status.HALF_FIXED):
                screen.line((f"{finding.status} ", "bold"), f"{finding.id} {finding.where}")
                screen.paragraph(f"{finding.claim.title}\n{finding.reason}", indent=2)
            screen.heading("Now `fleetaudit fix` writes a patch for a third bug, and attacks it")
            screen.line("Its first attempt was spoilt for this demo, to show the checks at work.")
    last = summaries[-1]
    for finding in last.asked_about:
        if finding.patch:
            print_patch(screen, finding.patch, finding.id)
    report.write_text(as_html(last), encoding="utf-8")
    screen.heading("That was a replay")
    screen.line(
        "The models' answers were recorded. The flows, the ledger and the checks were real."
    )
    if problem := sandbox_problem():
        screen.line(f"The reproductions that the answers speak of were not run here. {problem}")
    screen.line(f"The report: {report}")
    root = shlex.quote(str(workspace.checkout.root))
    screen.line(f"Look around: fleetaudit findings --project {root}")
    screen.line(f"Take the patch: cd {root} && {apply_command(last.started.findings[0])}")
    screen.line("Your own code: fleetaudit plan PATH, then fleetaudit run PATH")
    return 3 if any(each.outcome is Outcome.INCOMPLETE for each in summaries) else 0


def fresh_sample(home: Home) -> Workspace:
    """A copy of the sample app with no history, in a place where the other commands can find it."""
    root = home.folder("demo") / "beanbox"
    shutil.rmtree(root, ignore_errors=True)
    _copy("app", root)
    workspace = Workspace.find(str(root), home=home, alone=True)
    shutil.rmtree(workspace.folder, ignore_errors=True)
    return workspace


def stages(workspace: Workspace, replay: Replay) -> Iterator[Summary]:
    """The audit, the check of the fixes, and the patch."""
    with prefect_runtime(workspace.home):  # one server for all three
        replay.stage = "audit"
        yield carry_out(RunRequest(workspace, SETTINGS, "run", replay=replay))
        _copy("fixes", workspace.checkout.root)
        replay.stage = "fixes"
        yield (checked := carry_out(RunRequest(workspace, SETTINGS, "reverify", replay=replay)))
        replay.stage = "patch"
        ids = tuple(bug.id for bug in checked.open_bugs if bug.place.symbol == PATCHED)
        yield carry_out(RunRequest(workspace, SETTINGS, "fix", findings=ids, replay=replay))


def _copy(folder: str, root: Path) -> None:
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(RECORDING.with_name(folder), root, ignore=ignored, dirs_exist_ok=True)
