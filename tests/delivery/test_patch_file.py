"""What `fleetaudit patch` prints is given to the real `git apply`."""

import base64
import os
import random
import re
import subprocess
import zlib
from types import SimpleNamespace

import pytest

from fleetaudit.app.patch_export import export
from fleetaudit.codeindex.hunks import diff_of
from fleetaudit.domain.patches import Patch, PatchState
from fleetaudit.domain.terms import Status
from fleetaudit.errors import UsageError
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.snapshot.masking import MASK

SECRET = "x7Kq9mZp2Lw8Rt5Vb3Nc"
NAMES = [
    "a.py",
    "with space.py",
    'qu"o\\te.py',
    "tab\t.py",
    "장바구니.py",
    "-x[1].py",
    "caf\udce9.py",
]
ENCODINGS = ["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp949", "latin-1"]
REMARKS = {"cp949": "장바구니의 합계를 계산한다", "latin-1": "déjà réglé à la caisse"}


def git(folder, *words, given=None):
    who = ["-c", "user.name=T", "-c", "user.email=t@example.invalid", "-c", "core.safecrlf=false"]
    done = subprocess.run(["git", *who, *words], cwd=folder, input=given, capture_output=True)
    assert done.returncode == 0, (done.stderr, given)
    return done.stdout


def bug(root, edits, id="F-1", state=PatchState.PROVEN):
    """`edits` gives each file's new lines from its masked ones."""
    snapshot = Workspace.find(str(root)).snapshots.take(root, keep=False)
    texts = {
        path: "".join(
            f"{line}\n" for line in edit(snapshot.lines(path) if path in snapshot.files else [])
        )
        for path, edit in edits.items()
    }
    patch = Patch(state=state, reason="Why.", findings=(id,), diff=diff_of(snapshot, texts))
    return SimpleNamespace(id=id, status=Status.CONFIRMED, patch=patch)


def printed(root, *bugs):
    return export(Workspace.find(str(root)), bugs)


def unpacked(patch):
    """All that can be read from it, binary parts included."""
    for part in re.findall(rb"(?s)\ndelta \d+\n(.*?)\n(?=\n)", patch):
        rows = (base64.b85decode(row[1:]) for row in part.split())
        patch += zlib.decompressobj().decompress(b"".join(rows))
    return patch.replace(b"\0", b"")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_secret_that_loses_the_byte_order_mark_is_not_spelled(tmp_path, encoding):
    text = f'password = "{SECRET}"\nb = 2\n'
    (tmp_path / "m.py").write_text(text, encoding)
    patch = printed(tmp_path, bug(tmp_path, {"m.py": lambda rows: ["import os", *rows]})).data
    assert (b"import os" in unpacked(patch), SECRET.encode() in unpacked(patch)) == (True, False)
    git(tmp_path, "apply", given=patch)
    assert (tmp_path / "m.py").read_bytes() == f"import os\n{text}".encode(encoding)


def setting(number, text):
    return lambda lines: [*lines[:number], text, *lines[number + 1 :]]


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_SEEDS", 25))))
def test_any_patch_applies_to_the_real_bytes_and_shows_no_secret(tmp_path, seed):
    pick = random.Random(seed)
    name, encoding = pick.choice(NAMES), pick.choice(ENCODINGS)
    endings = pick.choice([["\n"], ["\n"], ["\r\n"], ["\r\n"], ["\n", "\r\n"], ["\r"]])
    lines = [f"v{n} = {n}  # {REMARKS.get(encoding, 'é')}" for n in range(pick.randint(6, 16))]
    hidden = pick.randrange(len(lines))
    lines[hidden] = f'password = "{SECRET}"'
    is_open = pick.random() < 0.3 and hidden != len(lines) - 1
    ended = [line + pick.choice(endings) for line in lines]

    def as_bytes(rows):
        return ("".join(rows).rstrip("\r\n") if is_open else "".join(rows)).encode(encoding)

    root = tmp_path / pick.choice(["", "sub folder/app"])
    root.mkdir(parents=True, exist_ok=True)
    (file := root / name).write_bytes(as_bytes(ended))
    file.chmod(mode := pick.choice([0o644, 0o755]))
    if pick.random() < 0.85:
        git(tmp_path, "init", "-q")
        if endings == ["\r\n"] and encoding != "utf-16":
            if pick.random() < 0.4:  # committed with CRLF before anyone asked for conversion
                git(tmp_path, "add", "-A")
            if pick.random() < 0.5:
                git(tmp_path, "config", "core.autocrlf", "true")
            else:
                (tmp_path / ".gitattributes").write_text("*.py text eol=crlf\n")
        git(tmp_path, "add", "-A")
    others = [n for n in range(len(lines)) if n != hidden]
    changed = sorted(pick.sample(others, pick.randint(1, 3)), reverse=True)
    kinds = {n: pick.choice([(1, 1), (1, 2), (0, 1), (1, 0)]) for n in changed}

    def edit(rows, ending=lambda n: ""):
        rows = list(rows)
        for n, (removed, added) in kinds.items():
            rows[n : n + removed] = [f"fix{n}_{k} = 0{ending(n)}" for k in range(added)]
        return rows

    path = os.fsencode(name).decode(errors="backslashreplace")
    patch = printed(root, bug(root, {path: edit, "tests/test_new.py": lambda _: ["pass"]})).data
    assert not any(word.encode() in unpacked(patch) for word in (SECRET, MASK))
    git(
        pick.choice([root, tmp_path]) if (tmp_path / ".git").exists() else root,
        "apply",
        given=patch,
    )

    got = file.read_bytes()
    if len(endings) == 1:
        assert got == as_bytes(edit(ended, lambda n: endings[0]))
    else:
        rows, wanted = got.decode(encoding).splitlines(keepends=True), edit(ended)
        assert [row.rstrip() for row in rows] == [row.rstrip() for row in wanted]
        assert all(row in ended for row in rows[:-1] if not row.startswith("fix"))
    assert file.stat().st_mode & 0o111 == mode & 0o111
    assert (root / "tests/test_new.py").read_text() == "pass\n"


@pytest.fixture
def root(tmp_path):
    lines = ["a = 1", "b = 2", f'password = "{SECRET}"', "c = 3", "d = 4", "e = 5"]
    (tmp_path / "m.py").write_text("".join(f"{line}\n" for line in lines))
    git(tmp_path, "init", "-q")
    git(tmp_path, "add", "-A")
    return tmp_path


def test_context_stops_short_of_a_secret_and_nothing_is_written(root):
    before = {path: path.stat().st_mtime_ns for path in root.rglob("*")}
    patch = printed(root, bug(root, {"m.py": setting(3, "c = 0")}))
    assert patch.data.endswith(b"@@ -4,3 +4,3 @@\n-c = 3\n+c = 0\n d = 4\n e = 5\n")
    assert not patch.notices
    assert {path: path.stat().st_mtime_ns for path in root.rglob("*")} == before


def test_a_secret_that_git_needs_as_context_makes_it_binary_and_still_reversible(root):
    old, patch = (
        (root / "m.py").read_text(),
        printed(root, bug(root, {"m.py": setting(1, "b = 0")})),
    )
    assert "m.py has a secret" in patch.notices[0]
    git(root, "apply", "--index", given=patch.data)
    assert (root / "m.py").read_text() == old.replace("b = 2", "b = 0")
    git(root, "apply", "-R", given=patch.data)
    assert (root / "m.py").read_text() == old


def test_a_file_that_git_stores_in_another_encoding_gets_a_readable_patch(root):
    (root / ".gitattributes").write_text("w.py working-tree-encoding=UTF-16LE-BOM\n")
    (root / "w.py").write_bytes("\ufeffa = 1\nb = 2\n".encode("utf-16-le"))
    patch = printed(root, bug(root, {"w.py": setting(0, "a = 0")})).data
    assert b"+a = 0\n" in patch
    git(root, "apply", given=patch)
    assert (root / "w.py").read_text("utf-16") == "a = 0\nb = 2\n"


def test_neighbours_and_a_family_make_one_patch_and_a_conflict_makes_none(root):
    first = bug(root, {"m.py": lambda rows: ["import os", *setting(3, "c = 0")(rows)]})
    second = bug(root, {"m.py": lambda rows: ["import os", *setting(4, "d = 0")(rows)]}, "F-2")
    with pytest.raises(UsageError, match=r"F-3 conflicts with that of F-1: both change m\.py"):
        printed(root, first, bug(root, {"m.py": setting(3, "c = 9")}, "F-3"))
    git(root, "apply", given=printed(root, first, second, first).data)
    text = (root / "m.py").read_text()
    assert (text.count("import os"), text.endswith("c = 0\nd = 0\ne = 5\n")) == (1, True)


@pytest.mark.parametrize("state", [PatchState.STALE, PatchState.FAILED, PatchState.DECLINED])
def test_an_unusable_patch_is_refused_with_its_reason(root, state):
    with pytest.raises(UsageError, match=rf"\({state}\)\. Why\."):
        printed(root, bug(root, {"m.py": setting(0, "a = 0")}, state=state))


def test_a_reasoned_patch_comes_with_a_notice(root):
    patch = printed(root, bug(root, {"m.py": setting(5, "e = 0")}, state=PatchState.REASONED))
    assert patch.notices == ["The patch of F-1 is reasoned, not proven. Why."]


@pytest.mark.parametrize(
    ("path", "line", "said"),
    [
        ("m.py", f"a = '{MASK}'", "masked secret"),
        ("../out.py", "x", "not a path inside"),
        (".git/hooks/pre-commit", "x", "not a path inside"),
        ("link/new.py", "x", "through a link"),
        ("vault/new.py", "x", "through a filter"),
    ],
)
def test_what_must_not_be_written_is_refused(root, path, line, said):
    (root / "link").symlink_to(root / ".git")
    (root / ".gitattributes").write_text("vault/* filter=crypt\n")
    with pytest.raises(UsageError, match=said):
        printed(root, bug(root, {path: setting(0, line)}))
