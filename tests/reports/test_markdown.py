import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from fleetaudit.app.summary import load_summary
from fleetaudit.domain.patches import Evidence, Rejected
from fleetaudit.ledger import events as ev
from fleetaudit.reports.brief import as_brief
from fleetaudit.reports.inert import block, code, paragraphs, prose
from fleetaudit.reports.markdown import as_markdown
from tests.ledger.story import Story, shard, vote

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKUP = (
    "@team #12 GH-3 https://x.invalid www.x.invalid a@b.invalid ![i](u) [l](u) <img src=x> <!-- "
    "&#64;x :+1: $x$ ``` ` \\ | \n\n# h\n--- \x1b[2J *b* 1. \r"
)
LIVE_ON_GITHUB = re.compile(r"@\w|#\d|GH-\d|://|www\.|:\+1:|\$x|\x1b")


def effects(markdown):
    """What a renderer, or GitHub after it, would act on."""
    blocks = PARSER.parse(markdown)
    tokens = blocks + [child for each in blocks for child in each.children or ()]
    active = ("html_block", "html_inline", "link_open", "image", "hr", "em_open")
    return [
        token.content or token.type
        for token in tokens
        if token.type in active or (token.type == "text" and LIVE_ON_GITHUB.search(token.content))
    ]


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path / "shop", tmp_path / "home")


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from([*MARKUP.split(" "), *" `` (a).-/'"]), max_size=12).map("".join))
def test_no_text_takes_effect(text):
    assert not effects(f"- {prose(text)} {code(text)} {prose(text, 9)}\n\n{block(text)}")
    assert not effects(paragraphs(text))
    kinds = [token.type for token in PARSER.parse(prose(text))]
    assert kinds in ([], ["paragraph_open", "inline", "paragraph_close"])


def test_plain_words_stay_plain():
    assert effects(MARKUP)
    text = "It's off by 0.5 (see `a + b`), 한국어: read/write fails."
    assert prose(text) == text


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Ask @team about max_len.", ["@team", "max_len"]),
        ("It gives $4.50, not f(x_1); (see a.py:3).", ["$4.50", "f(x_1)", "a.py:3"]),
        ('It says "cost is $5" for "a_b".', ["$5", '"a_b"']),
        ("`a b`'s non-`null` `x`/`y z`-like `i`=`j`", ["a b", "null", "x", "y z", "i", "=", "j"]),
        ("`'a  b'`, ` c ` and ``d`e`` or `` `f` ``.", ["'a  b'", " c ", "d`e", "`f`"]),
        ('It keeps "a  b" and 1\xa0000 in ../..', ['"a  b"', "1\xa0000", "../.."]),
    ],
)
def test_no_value_is_changed(text, values):
    [inline] = PARSER.parseInline(prose(text))
    assert [each.content for each in inline.children if each.type == "code_inline"] == values


def test_a_description_keeps_its_blocks_of_code():
    text = "One\nline.\n\nThen:\n```py\nif a:\n    b\n```\n@end"
    assert paragraphs(text) == "One line.\n\nThen:\n\n```\nif a:\n    b\n```\n\n`@end`"


def test_markup_is_inert_in_every_field(story):
    story.start(finder=MARKUP, verifiers=[MARKUP], remarks=[MARKUP])
    claim = dict.fromkeys(["title", "file", "description", "evidence", "reason"], MARKUP)
    for number, status in enumerate(["half-fixed", "confirmed", "disputed", "fixed"]):
        story.find(f"F-{number}", status, [vote(reason=MARKUP)], family="F-0", **claim)
    check = Evidence(step="suite", result="held", detail=MARKUP)
    said = dict.fromkeys(["title", "summary", "diff", "reason"], MARKUP)
    story.patch("F-0", evidence=[check], rejected=[Rejected(diff=MARKUP, by=check)], **said)
    problem = ev.Problem(key=MARKUP, work=MARKUP, reason=MARKUP, blocked=True)
    shards, skips = [shard(MARKUP, "unread")], [(MARKUP, MARKUP)]
    story.finish("stopped", reason=MARKUP, problems=[problem], shards=shards, skips=skips)
    summary = load_summary(story.workspace)
    for document in (as_markdown(summary), as_brief(summary, summary.findings[0])):
        assert "@team" in document
        assert not effects(document)


def test_a_huge_audit_fits_a_comment_and_keeps_its_ending(story):
    long = "@ " * 600
    story.tell().start(remarks=[f"{n}{long}" for n in range(50)])
    claim = dict.fromkeys(["title", "file", "description", "evidence", "reason"], long)
    for number in range(400):
        status = ["confirmed", "disputed", "unverified", "fixed"][number % 4]
        story.find(f"F-{number}", status, [], **claim)
    story.finish(
        "incomplete",
        reason=long,
        new_bugs=[f"F-{number}" for number in range(400)],
        problems=[ev.Problem(key="k", work=long, reason=long)] * 99,
        shards=[shard(long, "unread"), shard(long, "restless")] * 99,
    )
    report = as_markdown(load_summary(story.workspace))
    assert 40_000 < len(report) < 65_000
    assert "103 open bugs" in report
    assert "more in `fleetaudit report" in report
    assert "### Coverage and cost" in report
