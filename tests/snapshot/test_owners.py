import subprocess

import pytest

from fleetaudit.snapshot.owners import Owners
from fleetaudit.snapshot.project import locate

GITHUB = r"""
# everything
*            @all
*.ts         @web ann@shop.example  # not @this
/billing/    @shop/money
guides/*     @writers
cache/       @speed
**/jobs      @night
/billing/old
a\ b/**      @spaces
/app/[id]/   @pages
!*.go        @nobody
*.rs         not-an-owner
"""
GITLAB = r"""
* @all
api/*.py @api
/lib @file-only
[Money][2] @shop/money
/billing/
/billing/tax.py @tax
!*.lock
/billing/*.lock @too-late
^[Pages] @writers
v[0-9]/*.md
[z-a].md
[MONEY]
/billing/refund.py @@maintainer
"""


@pytest.mark.parametrize(
    ("path", "owners"),
    {
        "main.go": "@all",
        "main.rs": "@all",
        "web/.cart.ts": "@web ann@shop.example",
        "billing/deep/tax.ts": "@shop/money",
        "src/billing/tax.py": "@all",
        "Billing/tax.py": "@all",
        "guides/start.md": "@writers",
        "guides/deep/start.md": "@all",
        "src/guides/start.md": "@all",
        "src/cache/deep/lru.py": "@speed",
        "src/cache": "@all",
        "jobs/a.py": "@night",
        "src/jobs/deep/a.py": "@night",
        "billing/old/a.py": "",
        "a b/c/결제.py": "@spaces",
        "app/[id]/page.js": "@pages",
        "app/i/page.js": "@all",
    }.items(),
)
def test_githubs_rules(path, owners):
    assert " ".join(Owners(GITHUB).of(path)) == owners


@pytest.mark.parametrize(
    ("path", "owners"),
    {
        "src/api/a.py": "@api",
        "api/deep/a.py": "@all",
        "lib/a.py": "@all",
        "billing/deep/a.py": "@all @shop/money",
        "billing/tax.py": "@all @tax",
        "billing/refund.py": "@all @@maintainer",
        "billing/a.lock": "@all",
        "docs/v2/a.md": "@all @writers",
    }.items(),
)
def test_gitlabs_rules(path, owners):
    assert " ".join(Owners(GITLAB, gitlab=True).of(path)) == owners


def test_the_host_decides_which_file_counts_and_a_subfolder_is_placed_in_it(tmp_path):
    top = tmp_path / "shop"

    def owners(remote):
        subprocess.run(["git", "config", "remote.origin.url", remote], cwd=top, check=True)
        return Owners.read(locate(str(top / "web"), top, fetch=False)).of("a.py")

    subprocess.run(["git", "init", "-q", top], check=True)
    for folder in ("web", ".github", ".gitlab"):
        (top / folder).mkdir()
        (top / folder / "CODEOWNERS").write_text(f"\ufeff/web/ @{folder}\r\n")
    assert owners("git@github.com:shop/shop.git") == ("@.github",)
    assert owners("https://gitlab.example/shop/shop") == ("@.gitlab",)
    (top / "CODEOWNERS").symlink_to("web/CODEOWNERS")
    assert owners("https://gitlab.example/shop/shop") == ("@.gitlab",)


def test_no_pattern_is_slow():
    assert Owners("*a" * 200 + "b @x").of("a" * 250) == ()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "CODEOWNERS").write_text("# Zoë's\r\n/web/ @zoe\r\n", encoding=encoding)
    owners = Owners.read(locate(str(tmp_path), tmp_path, fetch=False))
    assert (owners.of("web/a.py"), owners.remarks) == (("@zoe",), [])


@pytest.mark.parametrize("gitlab", [False, True])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("/web/ @ann, @bo", "only spaces"),
        ("/web/ ann@shop.example, bo@shop.example", "only spaces"),
        ("/web/ shop/web", "as @name"),
        (r"web\cart.py @ann", "forward slashes"),
    ],
)
def test_a_line_with_a_mistake_is_named(line, cause, gitlab):
    [remark] = Owners(f"# Ours, all\n\n* @all # a, b\n{line}", gitlab=gitlab).remarks
    assert "line 4" in remark and cause in remark


def test_a_sections_heading_is_no_mistake():
    assert Owners("[Web team][2] @web\n^[Docs]\n!*.lock", gitlab=True).remarks == []
