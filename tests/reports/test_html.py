"""The report as a reader meets it, in Chromium."""

import dataclasses
import re
import shutil
import subprocess
import unicodedata
from datetime import timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

from fleetaudit.app.summary import load_summary
from fleetaudit.domain.facts import Basis, Citation, Decision, FixCheck
from fleetaudit.domain.patches import Evidence, Rejected
from fleetaudit.ledger import events as ev
from fleetaudit.reports.html import as_html
from tests.ledger.story import PRICES, PROGRAM, SHOWN, Story, shard, vote

MARKUP = "\"'></noscript></script><img src=x onerror=alert(1)><u>{{7*7}}&amp;결제"
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report, and fails the test on any error, refusal by the CSP or request."""
    trouble, pages = [], []

    def visit(summary, fragment="", **options):
        file = tmp_path / f"report{len(pages)}.html"
        file.write_text(as_html(summary), encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda r: r.url.startswith(file.as_uri()) or trouble.append(r.url))
        page.goto(file.as_uri() + fragment)
        return page

    visit.trouble = trouble
    yield visit
    for page in pages:
        page.close()
    assert trouble == []


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path / "shop", tmp_path / "home")


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("html")
    return load_summary(Story(folder / "shop", folder / "home").tell().workspace)


def listed(page):
    return page.locator(".finding:visible").evaluate_all("rows => rows.map(row => row.id)")


def cells(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_it_opens_with_the_verdict_and_ends_with_the_accounts(visit, summary):
    interview = ev.Interviewed(
        model="openai/judge",
        wording="",
        passed=True,
        caught=22,
        false_claims=24,
        upheld=20,
        true_claims=23,
    )
    page = visit(dataclasses.replace(summary, interviews=[interview]))
    assert cells(page, "h1, .lead") == [
        "The audit finished, with 3 open bugs, 1 disputed. It left no code unread.",
        "Dry: every shard is dry.",
    ]
    assert page.locator("#curve .value").all_text_contents() == ["2", "0", "1"]
    heights = [dot.bounding_box()["y"] for dot in page.locator("#curve circle").all()]
    assert heights[0] < heights[2] < heights[1]
    assert cells(page, "#pressing .title") == ["빈 장바구니 crashes checkout", "Title of F-bb01"]
    assert "correctness objects: callers check first" in page.inner_text("#person")
    assert "fleetaudit signoff" in page.inner_text("#person")
    assert cells(page, "#cost tbody tr")[0] == "This run $1.50 3 0 3,000 0 0"
    assert cells(page, "#lenses tbody tr")[0] == "domain 2 0 1 $0.50 $0.25"
    assert cells(page, "#verifiers tbody tr") == [
        "openai/judge passed 22 of 24 (95% interval 74% to 98%) "
        "20 of 23 (95% interval 68% to 95%) 0"
    ]


def test_a_finding_shows_its_code_votes_proof_family_and_history(visit, summary):
    page = visit(summary)
    page.click("#F-aa01 .title")
    body = page.locator("#F-aa01 .body")
    expect(body.locator(".cited")).to_have_text("return total / len(prices)")
    expect(body.locator(".cited .k")).to_have_text("return")
    assert cells(body, ".votes .text") == ["correctness was weighed", "reproducibility was weighed"]
    assert body.locator(".code").last.text_content() == PROGRAM
    assert body.locator(".output").text_content() == SHOWN.output
    assert "confirmed" in body.locator(".history").inner_text()
    body.get_by_text("List all 2 places").click()
    assert listed(page) == ["F-aa01", "F-aa02"]


def test_filters_and_search(visit, summary):
    page = visit(summary)
    assert listed(page) == ["F-aa01", "F-bb01", "F-cc01", "F-ee01", "F-dd01"]
    page.uncheck("[name=fold]")
    page.check("[name=status][value=confirmed]")
    assert listed(page) == ["F-aa01", "F-aa02", "F-bb01"]
    page.select_option("[name=severity]", "HIGH")
    assert listed(page) == ["F-aa01", "F-aa02"]
    page.select_option("[name=lens]", label="siblings")
    assert listed(page) == ["F-aa02"]
    page.get_by_text("Clear").click()
    expect(page.locator("output")).to_have_text("6 of 6, in 5 rows")
    for words, found in {
        unicodedata.normalize("NFD", "장바구니"): ["F-aa01"],
        "CALLERS first": ["F-cc01"],
        '"expected": observe(value)': ["F-aa01"],
        "f-aa02": ["F-aa02"],
        '"callers check first"': ["F-cc01"],
        '"callers first"': [],
        "history": [],
        "votes": [],
        "reported": [],
        "fleetaudit": [],
        "nowhere (": [],
    }.items():
        page.fill("[name=words]", words)
        assert listed(page) == found
    expect(page.locator("#no-match")).to_be_visible()


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """Forty bugs in a repository with folders, owners and a remote."""
    root = tmp_path_factory.mktemp("team") / "shop"
    root.mkdir()
    (root / "CODEOWNERS").write_text("/api/ @shop/api\n")
    (root / "prices.py").write_text(PRICES)
    for words in (
        "init -qb main",
        "remote add origin https://ann:t0ken@github.com/Shop/shop.git",
        "add .",
        "-c user.name=A -c user.email=a@b commit -qm One",
    ):
        subprocess.run(["git", *words.split()], cwd=root, check=True)
    story = Story(root, root.parent / "home")
    story.start()
    story.find("F-new", severity="MED", votes=[vote("impact", harm="critical", reach="many")])
    story.patch("F-new")
    story.ago = timedelta(days=2)
    story.find("F-done", votes=[vote(reproduction=SHOWN)])
    story.status("F-done", "fixed")
    for number in range(38):
        folder = ["api/v1", "web/[id]", "web/api"][number % 3]
        story.find(f"F-{number:02}", file=f"{folder}/a{number}.py")
    story.finish()
    return load_summary(story.workspace)


def test_the_filters_are_those_of_the_command(visit, team):
    page = visit(team)
    for fragment, number in {
        "folder=api": 13,
        "path=api": 25,
        "path=/api/": 13,
        "path=web/[id]": 13,
        "path=web/**/a[12].py": 2,
        "path=a1?.py&owner=@SHOP/api": 3,
        "owner=none": 27,
        "owner=@gone": 0,
        "new=yes": 1,
        "patched=yes&severity=MED": 1,
    }.items():
        page.goto(f"{page.url.partition('#')[0]}#{fragment}")
        expect(page.locator("output")).to_have_text(f"{number} of 40")


def test_the_address_keeps_the_filters_and_open_rows_through_back_and_reload(visit, team):
    page = visit(team)
    page.select_option("[name=folder]", "api")
    page.locator("[name=words]").press_sequentially("a3.py")
    page.click("#F-03 .title")
    expect(page).to_have_url(re.compile("#words=a3.py&folder=api&open=F-03$"))
    page.click("nav >> text=Coverage")
    page.goto("about:blank")
    page.go_back()
    page.reload()
    assert listed(page) == ["F-03"]
    expect(page.locator("#F-03 .history")).to_be_visible()
    page.go_back()
    page.go_back()
    expect(page.locator("[name=words]")).to_have_value("")
    expect(page.locator("output")).to_have_text("13 of 40")
    page.go_back()
    expect(page.locator("[name=folder]")).to_have_value("")
    page.click("#F-00 .title")
    expect(page).to_have_url(re.compile("#F-00$"))


def test_printing_gives_every_row_that_matches(visit, team):
    page = visit(team, "#severity=HIGH")
    assert len(listed(page)) == 25
    page.emulate_media(media="print")
    assert len(listed(page)) == 39
    assert cells(page, ".tally") == ["39 of 40 severity: HIGH"]


def test_a_row_explains_its_rank_and_links_to_its_source(visit, team):
    page = visit(team, "#open=F-new,F-done")
    assert "critical harm to many users" in page.inner_text("#F-new")
    link = page.get_attribute("#F-new .source", "href")
    assert re.fullmatch(r"https://github.com/Shop/shop/blob/\w{40}/prices.py#L3", link)
    assert "t0ken" not in page.content()
    assert cells(page, "#F-new .removed") == ["- return total / len(prices)"]
    assert "Reproduction before the fix" in cells(page, "#F-done h4")


def test_a_link_opens_its_finding_whatever_hides_it(visit, summary):
    page = visit(summary, "#f-AA02")
    expect(page.locator("#F-aa02 .history")).to_be_visible()
    expect(page.locator("#F-aa02 summary")).to_be_in_viewport()
    for _ in range(2):  # the second time, the address does not change
        page.fill("[name=words]", "nowhere")
        page.click("#pressing a[href='#F-bb01']")
        expect(page.locator("#F-bb01 .text").first).to_be_in_viewport()
        page.fill("[name=words]", "")


def test_without_scripts_every_finding_can_still_be_read(visit, summary):
    page = visit(summary, java_script_enabled=False)
    assert page.locator(".finding:visible").count() == 6
    page.click("#F-aa01 .title")
    expect(page.locator("#F-aa01 .output")).to_be_visible()


def test_dark_follows_the_system(visit, summary):
    colour = "getComputedStyle(document.body).backgroundColor"
    page = visit(summary, color_scheme="dark")
    assert page.evaluate(colour) == "rgb(17, 19, 23)"
    page.emulate_media(color_scheme="light")
    assert page.evaluate(colour) == "rgb(247, 247, 244)"


def test_the_policy_refuses_any_other_script(visit, summary):
    page = visit(summary)
    page.evaluate("""() => {
        const script = document.createElement("script");
        script.textContent = "document.title = 'ran'";
        document.body.append(script);
    }""")
    assert page.title() == "shop · fleetaudit"
    assert "Content Security Policy" in visit.trouble.pop()


def test_text_stays_text_everywhere_and_fits_a_phone(visit, story):
    text = MARKUP + "\u202e" + "w" * 120
    path = "<u>결제\"'&" + "w" * 120 + ".py"
    (story.root / path).write_text(f"# {MARKUP}\u202e\n\nreturn total / len(prices)\n")
    story.snapshot = story.workspace.snapshots.take(story.root).id
    story.start(finder=text, verifiers=[text], remarks=[text])
    story.read(lens=text)
    story.call(None, text, text, role=text)
    cited = [Citation(file=text, line=1, quote=text)]
    shown = SHOWN.model_copy(update={"program": text, "output": text, "reason": text})
    votes = [vote(text, model=text, reason=f"`{text}`", citations=cited, reproduction=shown)]
    said = {"title": text, "description": text, "evidence": text, "lens": text, "author": text}
    for id, status in {"F-1": "confirmed", "F-2": "disputed", "F-3": "fixed"}.items():
        story.find(id, status, votes, text, file=path, family="F-1", **said)
    checked = Evidence(step="suite", result="held", detail=text)
    patch = dict.fromkeys(["title", "summary", "diff", "reason"], text)
    story.patch("F-1", evidence=[checked], rejected=[Rejected(diff=text, by=checked)], **patch)
    check = FixCheck(status="fixed", reason=text, basis=Basis(snapshot="s", symbol_digest="d1"))
    decision = Decision(action="confirm", by=text, note=text, symbol_digest="d1")
    story.add(
        ev.FixChecked(finding="F-3", check=check),
        ev.Decided(finding="F-2", decision=decision),
        ev.Voted(finding="F-1", vote=vote(reason="on another branch")),
        ev.SignedOff(
            by=text,
            note=text,
            snapshot="s",
            commit=None,
            outcome="dry",
            open_bugs=[],
            disputed=[],
            needs_a_real_run=[text],
        ),
    )
    shards = [shard(text, state, lenses_left=[text]) for state in ("unread", "restless")]
    story.finish(
        "incomplete",
        reason=text,
        shards=[each.model_copy(update={"area": text, "files": (path,)}) for each in shards],
        skips=[(text, text)],
        problems=[ev.Problem(key=text, work=text, reason=text, blocked=True)],
    )
    summary = dataclasses.replace(load_summary(story.workspace), project=text, branch=text)
    page = visit(summary, viewport=PHONE)
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    expect(page.locator(".body")).to_have_count(3)

    assert page.locator("img, u, noscript, [onerror]").count() == 0
    assert "\u202e" not in page.content()
    assert page.text_content("#F-1 .title") == text.replace("\u202e", "\\u202e")
    assert page.text_content("#F-1 summary .path") == f"{path}:3"
    assert page.text_content("#F-1 [data-line='1']") == f"# {MARKUP}\\u202e\n"
    assert "on another branch" in page.inner_text("#F-1")
    assert cells(page, ".figures dd")[-1] == "unknown"
    assert fits(page)
    page.fill("[name=words]", MARKUP)
    assert len(listed(page)) == 3


def test_coverage_tells_read_from_unread(visit, story):
    story.start(calibrated=False)
    raced = shard("cart").model_copy(update={"lenses_read": ("domain", "race")})
    shards = [raced, shard("pay", "unread", lenses_left=["race", "i18n"])]
    story.finish("stopped", reason="out of money", shards=shards, skips=[("a.min.js", "minified")])
    page = visit(load_summary(story.workspace))
    assert cells(page, "h1, .lead") == [
        "The audit stopped early, with 0 open bugs. "
        "It left out 100 of 200 lines and 1 skipped path (minified).",
        "Not dry (stopped): out of money.",
    ]
    assert [cell.get_attribute("title") for cell in page.locator(".grid .cell").all()] == [
        "domain: read 2 of 2 shards",
        "race: read 1 of 2 shards",
        "i18n: read 0 of 1 shard",
    ]
    assert "pay, 100 lines" in page.inner_text("#unread")
    assert "a.min.js" in page.text_content("#skipped")
    assert "Uncalibrated" in page.inner_text("#verdict")
    assert "not interviewed" in page.inner_text("#verifiers")


def test_two_thousand_findings_on_a_phone(visit, summary):
    findings = [
        dataclasses.replace(summary.findings[0], id=f"F-{n:04}", family=f"F-{min(n, 1000):04}")
        for n in range(2000)
    ]
    page = visit(dataclasses.replace(summary, findings=findings), "#F-1999", viewport=PHONE)
    expect(page.locator("#F-1999 summary")).to_be_in_viewport()
    assert page.locator("#pressing li").count() == 10
    assert (len(listed(page)), page.locator(".body").count()) == (26, 1)
    assert fits(page)
    page.click("#more")
    assert len(listed(page)) == 76
    page.fill("[name=words]", "f-1234")
    assert listed(page) == ["F-1234"]


def test_a_killed_run_does_not_look_clean(story):
    story.start()
    story.save()
    page = as_html(load_summary(story.workspace))
    assert "The audit did not finish" in page and "the run has not finished" in page
    assert "Coverage is not known" in page and "fleetaudit signoff" not in page


def test_without_its_snapshot_a_finding_shows_the_quoted_code(summary):
    page = as_html(dataclasses.replace(summary, snapshot=None))
    assert page.count("The code as it was quoted") == 6
    assert "return total / len(prices)" in page


@pytest.mark.parametrize(
    ("above", "mark"),
    [("/* a\nb", "/*"), ("x\n/* a\nb */", ""), ("/* a */ x /* b\n * c", "/*"), ("'a/*'\nb", "")],
)
def test_an_excerpt_says_whether_it_starts_inside_a_comment(story, above, mark):
    (story.root / "prices.py").write_text(above + "\n" * 9 + "    return total / len(prices)\n")
    story.snapshot = story.workspace.snapshots.take(story.root).id
    story.start()
    story.find("F-1", line=above.count("\n") + 10)
    story.finish()
    assert re.findall('data-open="(.*?)"><span', as_html(load_summary(story.workspace))) == [mark]


def test_colours_are_right_when_the_excerpt_starts_inside_a_docstring(visit, story):
    docstring = '    """The mean.\n\n    One.\n    Two.\n    Three.\n    """\n'
    code = f"def mean(prices):\n{docstring}    return total / len(prices)\n"
    (story.root / "prices.py").write_text(code)
    story.snapshot = story.workspace.snapshots.take(story.root).id
    story.start()
    story.find("F-1", line=8)
    story.finish()
    page = visit(load_summary(story.workspace), "#F-1")
    assert cells(page, "[data-line='4'] .s") == ["One."]
    assert cells(page, ".code .k") == ["return"]
