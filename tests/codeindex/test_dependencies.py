"""Agents read installed packages, and nothing else on the machine."""

import asyncio
import json

import pytest

from fleetaudit.app.run import open_run
from fleetaudit.llm.tools import Toolbox
from tests.audit.conftest import fleet, repository  # noqa: F401

PACKAGE = "export const password = 'hunter2-Xk29fj3'\nexport function pad(x) {\n  return x + 1\n}\n"


@pytest.fixture
def tools(repository, tmp_path):  # noqa: F811
    repository.write({"app.js": "pad(1)\n", "package.json": "{}", ".gitignore": "node_modules\n"})
    repository.commit()
    store = "node_modules/.pnpm/pad@1/node_modules/pad"
    repository.write({f"{store}/lib/index.js": PACKAGE, f"{store}/.env": "OUTSIDE=1\n"})
    repository.write({"node_modules/ours/index.js": "OUTSIDE\n"})
    for copy in ("packages/kit", "node_modules/@team/kit"):
        repository.write({f"{copy}/lib/prices.js": "OUTSIDE\n", f"{copy}/index.js": "open\n"})
    (outside := tmp_path / "outside").mkdir()
    (outside / "index.js").write_text("OUTSIDE\n")
    links = {"node_modules/pad": repository.root / store, "node_modules/out": outside}
    links |= {f"{store}/folder": outside, f"{store}/file.js": outside / "index.js"}
    links["node_modules/alias"] = repository.root / store
    for name, target in links.items():
        (repository.root / name).symlink_to(target)
    exclude = ["ours", "node_modules/alias", "packages/kit/lib"]
    with open_run(repository.request("plan", exclude=exclude)) as run:
        box = Toolbox(run.code.view())
        yield lambda tool, **arguments: asyncio.run(box.call(tool, json.dumps(arguments)))
        assert not box.traces and "@deps/" in run.code.dependencies.note


def test_a_package_is_read_and_searched_with_its_secrets_masked(tools):
    text = tools("read", path="@deps/pad/lib/index.js")
    assert "3|  return x + 1" in text and "hunter2" not in text
    assert "No match" in tools("grep", pattern="hunter2", glob="@deps/pad")
    assert "1 match in 1 file" in tools("grep", pattern="return", glob="@deps/pad/*.js")
    assert "return x + 1" in tools("find_symbol", name="pad", glob="@deps/pad")
    assert "@deps/pad/lib/index.js" in tools("read", path="@deps/pad/index.js")
    assert "such as: pad." in tools("read", path="@deps/pads/index.js")


def test_no_link_or_path_leads_out_and_exclusions_hold(tools):
    paths = ["out/index.js", "pad/file.js", "pad/folder/index.js", "pad/.env", "ours/index.js"]
    for path in [*paths, "alias/lib/index.js", "pad/../../../outside/index.js", "../app.js"]:
        assert tools("read", path=f"@deps/{path}").startswith("No such")
    for package in ("pad", "out", "ours"):
        assert "|OUTSIDE" not in tools("grep", pattern="OUTSIDE", glob=f"@deps/{package}")


def test_the_installed_copy_of_an_excluded_file_is_excluded_too(tools):
    assert "1|open" in tools("read", path="@deps/@team/kit/index.js")
    assert tools("read", path="@deps/@team/kit/lib/prices.js").startswith("No such")
