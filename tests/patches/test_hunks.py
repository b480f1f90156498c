import random
from unittest.mock import Mock

import pytest

from fleetaudit.app.together import prove_together
from fleetaudit.codeindex import hunks
from fleetaudit.codeindex.real_bytes import spliced
from fleetaudit.domain.reproduction import Reproduction
from fleetaudit.sandbox.job import UnavailableError
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.stages.patch.edits import beside_any_other, own_lines_formatted

WORDS = ["", "a", "b", "-- a/x", "++ b/x", "@@ -1 +1 @@", "é", "\f"]


def text_of(lines):
    return "".join(f"{line}\n" for line in lines)


@pytest.mark.parametrize("seed", range(5))
def test_a_diff_leads_to_the_text_that_it_was_made_from(seed):
    chance = random.Random(seed)
    for _ in range(200):
        old, new = (chance.choices(WORDS, k=chance.randint(1, 30)) for _ in range(2))
        snapshot = Snapshot.of({"a.py": text_of(old)})
        diff = hunks.diff_of(snapshot, {"a.py": text_of(new), "b.py": text_of(new)})
        after = hunks.patched(snapshot, diff)
        assert after.lines("a.py") == after.lines("b.py") == new
        changes = hunks.placed(snapshot, diff).get("a.py", [])
        for encoding, ending in (("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")):
            before, wanted = (text_of(t).replace("\n", ending).encode(encoding) for t in (old, new))
            assert spliced("a.py", before, changes) == wanted


def test_a_hunk_follows_its_code_and_fits_nothing_else():
    diff = hunks.diff_of(Snapshot.of({"a.py": "one\ntwo\n"}), {"a.py": "one\n2\n"})
    moved = Snapshot.of({"a.py": "zero\none\ntwo\n"})
    assert hunks.patched(moved, diff).lines("a.py") == ["zero", "one", "2"]
    with pytest.raises(hunks.DoesNotApply, match="has changed near line 1"):
        hunks.placed(Snapshot.of({"a.py": "one\ntoo\n"}), diff)
    with pytest.raises(hunks.DoesNotApply, match="not a path inside"):
        hunks.placed(moved, diff.replace("b/a.py", "b/../a.py"))


def test_a_file_with_no_final_newline_gets_none():
    assert spliced("a.py", b"a\r\nb", [hunks.Replacement(1, 2, ["c", "d"])]) == b"a\r\nc\r\nd"


def test_a_test_that_the_project_already_holds_is_not_added_again():
    code, module = "fn a() { 1 }\n" + "// more\n" * 9, "\nmod regression_3a9c41 { fn t() {} }\n"
    fixed = code.replace("1", "2")
    diff = hunks.diff_of(
        Snapshot.of({"a.rs": code}), {"a.rs": fixed + module, "a.test.js": "it('works')\n"}
    )
    copied = {"a.rs": code + module, "a.test.js": 'it( "works" );\n'}
    assert hunks.placed(Snapshot.of(copied), diff) == {"a.rs": [(0, 1, ["fn a() { 2 }"])]}
    other = module.replace("1", "7")
    after = hunks.patched(Snapshot.of({"a.rs": code + other}), diff)
    assert after.text("a.rs") == fixed + module + other
    assert not hunks.fits(Snapshot.of(copied | {"a.test.js": "it('is mine')\n"}), diff)
    assert not hunks.fits(Snapshot.of(copied | {"a.test.js": "return\nit('works')\n"}), diff)


def test_a_copy_of_a_test_that_was_switched_off_does_not_stand_for_it():
    test = Reproduction.model_construct(
        program="def test_3a9c41(): ...\n", path="test_3a9c41.py", tag="3a9c41"
    )
    assert beside_any_other(Snapshot.of({test.path: test.program}), test) is test
    skipped = Snapshot.of({test.path: f"@pytest.mark.skip\n{test.program}"})
    assert beside_any_other(skipped, test).path != test.path


def test_commits_are_not_proven_without_the_test_that_belongs_in_the_source_file():
    code = Snapshot.of({"a.rs": "fn a() { 1 }\n"})
    test = Reproduction.model_construct(
        program="mod regression_3a9c41 {}", path="a.rs", tag="3a9c41", appended=True
    )
    bug = Mock(id="F-3a9c41", reproduction=test, **{"place.file": "a.rs"})
    diff = hunks.diff_of(code, {"a.rs": "fn a() { 2 }\n"})
    patch = Mock(diff=diff, findings=[bug.id], tests=["a.rs"])
    evidence = prove_together(Mock(**{"workshop.snapshot": code}), [patch], [bug])
    assert (evidence.result, evidence.detail[:23]) == ("failed", "Its test is not in a.rs")


@pytest.mark.parametrize("more", ["    f.close()\n", "\n\ndef load(f):\n    f.close()\n"])
def test_a_fix_at_the_end_of_a_file_is_never_left_out_as_a_test_is(more):
    code, test = "def save(f):\n    f.write(1)\n", {"test_a.py": "assert closed\n"}
    diff = hunks.diff_of(Snapshot.of({"a.py": code}), {"a.py": f"{code}    f.close()\n"} | test)
    assert not hunks.fits(Snapshot.of({"a.py": code + more} | test), diff)


def test_formatting_that_cannot_be_kept_to_the_patch_is_not_claimed():
    before, text = ["import b", "", "x = 1"], "import b\n\nx = 1\nimport a\n"
    with pytest.raises(UnavailableError, match="other lines"):
        own_lines_formatted(before, text, lambda _: "import a\nimport b\n\nx = 1\n")


def test_neighbouring_lines_are_formatted_only_if_they_were_tidy():
    def lined_up(text):
        rows = [line.split() for line in text.splitlines()]
        width = max(len(name) for name, _ in rows)
        return text_of(f"{name:{width}} {kind}" for name, kind in rows)

    assert own_lines_formatted(["a int"], "a int\nbcd  int\n", lined_up) == "a   int\nbcd int\n"
    with pytest.raises(UnavailableError, match="other lines"):
        own_lines_formatted(["a     int"], "a     int\nbcd  int\n", lined_up)
