"""The curve, the findings and the report, as artifacts in Prefect's UI."""

import json
import re
from collections.abc import Callable, Iterator
from urllib.parse import quote

from prefect.artifacts import acreate_markdown_artifact
from prefect.runtime import flow_run
from prefect.settings import get_current_settings

from fleetaudit.app.digest import Digest, ProjectNews
from fleetaudit.app.summary import Summary
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.terms import Action, Status, Subject
from fleetaudit.domain.text import count
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.orchestration.naming import read_all
from fleetaudit.orchestration.nights import RETIRED, our_deployments
from fleetaudit.reports.brief import as_brief
from fleetaudit.reports.digest import digest_page, headline
from fleetaudit.reports.inert import code, prose
from fleetaudit.reports.markdown import as_markdown
from fleetaudit.reports.patches import patch_as_markdown

ROOM_FOR_A_SECTION = 100_000
BAR_WIDTH = 30
FENCE_OR_HEADING = re.compile(r"(?ms)^(`{3,})\w*\n.*?^\1$|^#")


def key_of(workspace: Workspace, name: str) -> str:
    """Under one key, the UI keeps a project's artifacts of all nights together."""
    return _key(workspace.subject, name, workspace.checkout.project.slug)


def _key(subject: Subject, name: str, slug: str) -> str:
    return f"{subject}-{name}-{slug}"


async def publish_digest(digest: Digest) -> None:
    """Each project links to its latest findings, since the UI's menu has no artifacts."""
    ours = {"key": {"like_": "-findings-"}}
    latest = {a["key"]: a["latest_id"] for a in await read_all("artifacts/latest", artifacts=ours)}

    def address(project: ProjectNews) -> str | None:
        id = latest.get(_key(project.subject, "findings", project.slug))
        return id and f"{_ui()}/artifacts/artifact/{id}"

    await acreate_markdown_artifact(digest_page(digest, address), "digest", headline(digest))


def _ui() -> str:
    return str(get_current_settings().ui_url)


async def publish(workspace: Workspace, summary: Summary) -> None:
    pages = {
        "curve": ("Bugs confirmed in each round", _curve(summary)),
        "findings": (
            "Disputes to settle, open bugs, and their briefs (copy one from the Raw tab)",
            _findings(summary, await _form(workspace)),
        ),
        "report": ("What is new, what is open, coverage and cost", as_markdown(summary)),
    }
    if patches := _patches(summary):
        pages["patches"] = ("Each patch, its state and its evidence", patches)
    for name, (description, markdown) in pages.items():
        await acreate_markdown_artifact(markdown, key_of(workspace, name), description)


async def _form(workspace: Workspace) -> Callable[[Finding], str] | None:
    """The address of the project's decide form, filled in for a finding."""
    target = flow_run.parameters["target"]
    forms = await our_deployments(flows={"name": {"any_": ["decide"]}})
    served = (each for each in forms if RETIRED not in each.tags)
    if not (form := max(served, key=lambda d: d.parameters.get("target") == target, default=None)):
        return None
    page = f"{_ui()}/deployments/deployment/{form.id}/run"

    def address(finding: Finding) -> str:
        known = {"target": target, "subject": workspace.subject, "findings": finding.id}
        if finding.status.is_open:  # with a null, the form is refused until it has a reason
            known |= {"decision": Action.DISMISS, "why": None}
        return f"{page}?parameters={quote(json.dumps(known), safe='')}"

    return address


def _curve(summary: Summary) -> str:
    most = max([BAR_WIDTH, *(each.confirmed for each in summary.rounds)])
    rows = [
        f"| {each.number} | {each.axis} | {'█' * -(-each.confirmed * BAR_WIDTH // most)} "
        f"{each.confirmed} |"
        for each in summary.rounds
    ]
    table = ["| Round | Axis | Confirmed |", "| --- | --- | --- |", *rows]
    return "\n".join([prose(summary.verdict), "", *table])


def _findings(summary: Summary, form: Callable[[Finding], str] | None) -> str:
    def item(finding: Finding) -> str:
        disputed = finding.status is Status.DISPUTED
        return (
            f"- {_named(finding)}."
            + (f" Patch: {finding.patch.state}." if finding.patch else "")
            + (f" {prose(finding.reason, 240)}" if disputed else "")
            + (f" [{'Settle' if disputed else 'Dismiss'}]({form(finding)})" if form else "")
        )

    def brief(finding: Finding) -> str:
        """Its headings go under this page's. Those in its code blocks are not headings."""
        return FENCE_OR_HEADING.sub(lambda m: m[0] if m[1] else "###", as_brief(summary, finding))

    return "\n".join(
        [
            f"**{prose(summary.verdict)}**",
            *_section("Disputed: a person decides", summary.disputed, item),
            *_section("Open bugs", summary.open_bugs, item),
            *_section("Briefs", [*summary.open_bugs, *summary.disputed], brief),
        ]
    )


def _patches(summary: Summary) -> str:
    """One patch may mend a whole family, and is shown once."""
    leads = {bug.patch.id: bug for bug in reversed(summary.open_bugs) if bug.patch}.values()
    shown = sorted(leads, key=Finding.rank)

    def item(bug: Finding) -> str:
        assert bug.patch
        return f"- **{bug.patch.state}**: {_named(bug)}"

    def in_full(bug: Finding) -> str:
        assert bug.patch
        return f"### {_named(bug)}\n\n{patch_as_markdown(bug.patch, bug.id)}\n"

    return "\n".join([*_section("Patches", shown, item), *_section("Evidence", shown, in_full)])


def _named(finding: Finding) -> str:
    claim = finding.claim
    return f"{code(finding.id)} {claim.severity} {prose(claim.title, 160)} at {code(finding.where)}"


def _section(title: str, findings: list[Finding], entry: Callable[[Finding], str]) -> Iterator[str]:
    if findings:
        yield f"\n## {title}\n"
    room = ROOM_FOR_A_SECTION
    for shown, text in enumerate(map(entry, findings)):
        if (room := room - len(text)) < 0:
            left = count(len(findings) - shown, "more finding")
            yield f"\n`fleetaudit findings` lists {left}, and `fleetaudit brief ID` shows each."
            return
        yield text
