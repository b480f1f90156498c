"""What a result says is no cleaner than the facts, and leads to the right next step."""

import json

import pytest

from fleetaudit.app.decisions import sign_off, waive
from fleetaudit.app.findings import findings_here
from fleetaudit.app.verify import understand
from fleetaudit.errors import UsageError
from fleetaudit.interchange.export_file import exported
from fleetaudit.launch.audit import carry_out
from fleetaudit.reports import wording
from fleetaudit.reports.brief import as_brief
from fleetaudit.reports.html import as_html
from fleetaudit.reports.json_report import as_json, json_text
from fleetaudit.reports.listing import caveat
from fleetaudit.reports.markdown import as_markdown
from fleetaudit.reports.sarif import as_sarif
from tests.audit.fleet import REFUTED, STANDS, Bug, lens_of
from tests.audit.test_nights import ALL_BUT_CRASH
from tests.audit.test_rounds import CART, EMPTY, SKIPS_FIRST, curve, shards
from tests.provider import Refuse, Tools

FEW = {"skip_lenses": ALL_BUT_CRASH, "shard_tokens": 500}


def test_waived_code_is_not_counted_as_read(repository, fleet):
    repository.write(shards(2))
    fleet.before = lambda asked: Refuse() if "=== part0" in asked.shared else None
    for _ in range(3):
        summary = repository.audit(**FEW)
    workspace = repository.request().workspace
    for problem in summary.blocked:
        waive(workspace, problem.key, "Tester")

    summary = repository.audit(**FEW)

    assert summary.verdict.startswith("Dry but for waived work")
    assert wording.coverage(summary).startswith("Read 61 of 122 lines")
    assert "find domain · part0" in sign_off(workspace, summary, "Tester").waived


def test_after_a_fix_the_report_tells_of_the_project(repository, fleet):
    repository.write({"cart.py": CART, "other.py": "X = 1\n"})
    fleet.bugs, fleet.hunter = [SKIPS_FIRST], lambda asked: REFUTED
    assert repository.audit(**FEW).is_dry
    repository.edit("cart.py", "prices[1:]", "prices")

    summary = repository.audit("reverify", **FEW)

    assert summary.state.startswith("Dry as of") and summary.state.endswith("1 file changed since")
    assert wording.coverage(summary).startswith("Read 10 of 11 lines")


def test_its_own_reports_in_the_tree_bring_no_call(repository, fleet):
    repository.write({"cart.py": CART})
    looks = Tools(("grep", {"pattern": "prices", "glob": ""}))
    fleet.before = lambda a: looks if a.schema == "FinderAnswer" and not a.tool_results else None
    fleet.bugs = [SKIPS_FIRST]
    summary = repository.audit(max_rounds=1)
    reports = {
        "report.html": as_html(summary),
        "report.md": as_markdown(summary),
        "report.json": json_text(as_json(summary)),
        "report.sarif": json_text(as_sarif(summary)),
        "brief.md": as_brief(summary, summary.findings[0]),
        "export.json": json_text(exported(repository.request().workspace)),
    }
    repository.write(reports)

    summary = repository.audit(max_rounds=1)

    assert repository.asked() == []
    assert dict(summary.skips) == dict.fromkeys(reports, "written by fleetaudit")


def test_the_hint_keeps_the_scope_and_the_models(repository):
    repository.write({"my src/cart.py": CART})
    summary = repository.audit(max_rounds=1, include=["my src/**"], budget=2)
    assert summary.command_for("run") == (
        f"fleetaudit run {repository.root} --finder claude-sonnet-5-5 --include 'my src/**' "
        "--budget 2"
    )
    assert summary.command_for("show", "F-1") == f"fleetaudit show F-1 --project {repository.root}"


def test_verify_names_foreign_paths_and_refuses_a_file_of_nothing_else(repository, tmp_path):
    repository.write({"utils.py": CART})
    file, request = tmp_path / "other.json", repository.request("verify")

    def verified(*paths):
        rows = [{"severity": "HIGH", "title": path, "file": path, "line": 2} for path in paths]
        file.write_text(json.dumps({"findings": rows}))
        carry_out(request, (verification := understand(request.workspace, str(file))).submit)
        return {each.claim.title: (each.status, each.reason) for each in verification.findings()}

    foreign = "/ci/shop/.venv/lib/python3.12/site-packages/requests/utils.py"
    assert verified("/ci/shop/utils.py", foreign) == {
        "/ci/shop/utils.py": ("confirmed", ""),
        foreign: ("ungrounded", "its file is not the project's own"),
    }
    with pytest.raises(UsageError, match=r"No finding in .* lies in a file of shop"):
        verified(foreign, "node_modules/left-pad/utils.py")


def test_what_the_user_excludes_reaches_no_model_and_makes_no_answer_stale(repository, fleet):
    private = {
        "private/customers.csv": "total,Ann Zanzibar\n",
        "private/use.py": "total('Zanzibar')\n",
    }
    repository.write({"cart.py": CART, "README.md": "Zanzibar.\n"} | private)
    repository.commit()
    repository.edit("cart.py", "[1:])", "[1:], 0)")
    repository.edit("private/use.py", "Zanzibar", "More Zanzibar")
    looks = Tools(
        ("read", {"path": "private/customers.csv"}),
        ("read", {"path": "private"}),
        ("grep", {"pattern": "total", "glob": ""}),
    )
    fleet.before = lambda a: looks if a.schema == "FinderAnswer" and not a.tool_results else None
    fleet.bugs = [Bug("[1:]", "Skips one", lens="domain")]
    hidden = {"exclude": ["private/", "README.md"], "max_rounds": 1}

    repository.audit(since="main", **hidden)

    assert {lens_of(each) for each in repository.asked("FinderAnswer")} == {"domain", "regression"}
    assert not [each for each in repository.asked() if "Zanzibar" in json.dumps(each.body)]
    fleet.hunter = lambda asked: STANDS
    repository.audit("reverify")
    assert repository.asked() == []


def test_new_owners_are_no_change_of_the_code(repository):
    repository.write({"cart.py": CART, "CODEOWNERS": "* @ann\n"})
    repository.audit(**FEW)
    workspace = repository.request().workspace
    repository.write({"CODEOWNERS": "* @ann, @bo\n", "README.md": "A shop.\n"})
    assert caveat(workspace, findings_here(workspace)) is None
    assert "CODEOWNERS, line 1" in as_markdown(repository.audit(**FEW))
    repository.edit("cart.py", "strip", "lower")
    assert "The code has changed" in caveat(workspace, findings_here(workspace))


def test_a_branch_has_the_whole_curve_of_its_code_and_a_change_only_its_own(repository, fleet):
    repository.write({"cart.py": CART})
    repository.commit()
    fleet.bugs = [SKIPS_FIRST, EMPTY, Bug("x / 0", "Divides by zero")]
    main = curve(repository.audit(**FEW))
    assert [bugs for _, bugs in main[:2]] == [1, 1] and main[-1] == ("free", 0)
    repository.git("checkout", "-qb", "same")
    assert curve(repository.audit(**FEW)) == main
    repository.write({"ratio.py": "def ratio(x):\n    return x / 0\n"})
    for _ in range(2):
        assert [each for each in curve(repository.audit(since="main", **FEW)) if each[1]] == [
            ("domain", 1)
        ]
