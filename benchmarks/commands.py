"""Time the commands, and the Python and deployment routes, on a ledger of a year's nights."""

import json
import statistics
import sys
import time
from collections.abc import Callable

import httpx

from benchmarks.fleet import Json
from benchmarks.rig import MODEL, Rig, Run, row
from fleetaudit.ledger.store import Ledger

NIGHTS, TIMES, CLAIMS = 365, 3, 20
# Readings get new keys, as those of code that has since changed have, and lose their claims.
AGAIN = """
INSERT INTO events
SELECT (SELECT max(seq) FROM events) + row_number() OVER (ORDER BY seq), "at", run || $copy,
    branch, kind,
    CASE WHEN kind = 'Read' THEN
        json_merge_patch(body, json_object('key', (body ->> 'key') || $copy, 'claims', []))
    ELSE body END,
    id || $copy
FROM events WHERE seq > $first AND seq <= $last
    AND kind NOT IN ('Found', 'Merged', 'SiblingsScheduled', 'LensesInvented')
"""


def age_to_a_year(rig: Rig) -> None:
    """Store the events of the nights so far again and again, then run a real night on top."""
    [path] = rig.home.glob("projects/*/ledger.duckdb")
    ledger = Ledger(path)
    first, *nights = ledger.query("SELECT seq FROM events WHERE kind = 'RunFinished' ORDER BY seq")
    span = AGAIN.replace("$first", str(first["seq"])).replace("$last", str(nights[-1]["seq"]))
    with ledger.transaction(read_only=False) as held:
        for copy in range(NIGHTS // len(nights)):
            held.query(span.replace("$copy", f"'-{copy}'"))
    rig.audit()
    [size] = ledger.query(
        "SELECT count(*) AS events, count(DISTINCT run) AS runs, "
        "count(*) FILTER (kind = 'Found') AS findings FROM events"
    )
    row("The aged ledger", size, f"{path.stat().st_size / 1e6:.0f} MB")


def report_median(name: str, once: Callable[[], Run], times: int = TIMES) -> None:
    runs = [once() for _ in range(times)]
    seconds = statistics.median(run.seconds for run in runs)
    cpu = statistics.median(run.cpu_seconds for run in runs)
    memory, calls = max(run.megabytes for run in runs), len(runs[0].calls)
    row(
        name,
        f"{seconds:.2f} s",
        f"{cpu:.2f} s of CPU",
        f"{memory:.0f} MB",
        f"{calls} calls",
        f"load {runs[-1].load:.1f}",
    )


def report_commands(rig: Rig) -> None:
    findings = json.loads(rig.fleetaudit("report", "--format", "json").output)["findings"]
    bug = next(each["id"] for each in findings if each["status"] == "confirmed")
    noted = next(each["id"] for each in findings if each["severity"] == "LOW")
    repeatable = [
        "--help",
        "plan",
        "findings",
        f"show {bug}",
        f"brief {bug}",
        *(f"report --format {name}" for name in ("html", "markdown", "json", "sarif")),
        "lenses",
        "verifiers",
        "deployments",
        "signoff --not-dry --by Tester",
        f"decide {bug} confirm --by Tester",
        "export --output ../export",
        "import ../export",
    ]
    for line in repeatable:
        report_median(f"`{line}`", lambda line=line: rig.fleetaudit(*line.split()))
    (rig.folder / "report").write_text("".join(f"Step {n} is done.\n" for n in range(CLAIMS)))
    single = ["run", "reverify", f"verify {noted}", "doctor", "demo", f"interview {MODEL}"]
    for line in [*single, "claims ../report", "docs --limit 1"]:
        report_median(f"`{line}`", lambda line=line: rig.fleetaudit(*line.split()), times=1)
    if programs := [each["id"] for each in findings if _has_program(each)]:
        report_median("`reproduce`", lambda: rig.fleetaudit("reproduce", programs[0], also_fine=3))
    else:
        row("`reproduce`", "not run: no finding has a program")
    report_median("`waive`, refused", lambda: rig.fleetaudit("waive", "nothing", also_fine=2))


def _has_program(finding: Json) -> bool:
    return bool((finding["reproduction"] or {}).get("program"))


def report_routes(rig: Rig) -> None:
    """Each is a night with no change."""
    program = "import fleetaudit; fleetaudit.audit('.')"
    report_median("`fleetaudit.audit()`", lambda: rig.run(sys.executable, "-Pc", program), times=1)
    with rig.serving() as api:
        report_median("`run`, beside `serve`", rig.audit, times=1)
        started, ended = time.monotonic(), run_on_demand(api)
        row("A deployment, from trigger to end", f"{time.monotonic() - started:.1f} s", ended)


def run_on_demand(api: httpx.Client) -> str:
    """Gives the name of the state in which the deployment's run ends."""
    deployment = api.get("/deployments/name/audit/on-demand").json()["id"]
    flow_run = api.post(f"/deployments/{deployment}/create_flow_run", json={}).json()
    while flow_run["state_type"] in ("SCHEDULED", "PENDING", "RUNNING"):
        time.sleep(0.25)
        flow_run = api.get(f"/flow_runs/{flow_run['id']}").json()
    return flow_run["state_name"]
