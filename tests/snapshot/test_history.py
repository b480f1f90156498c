from fleetaudit.snapshot.history import authors_of, main_ai_vendor, recent_changes
from fleetaudit.snapshot.project import locate

CLAUDE = "Change\n\nCo-Authored-By: Claude <noreply@anthropic.com>"
CODEX = "Change\n\nCo-authored-by: Codex <noreply@openai.com>"


def test_recent_frequent_and_uncommitted_files_weigh_more(tree):
    for number, name in enumerate(["old", "often", "often", "late", "편집"]):
        tree.commit({f"api/{name}.py": str(number), "other.py": str(number)})
    weights = recent_changes(tree.write({"api/편집.py": "edited"}).root / "api")
    assert sorted(weights, key=weights.get) == ["old.py", "late.py", "often.py", "편집.py"]


def test_without_history(tree):
    tree.write({"a.py": "1\n", "b.py": "1\n"})
    assert recent_changes(tree.root) == {}
    tree.git("init")
    tree.git("add", "a.py")
    assert set(recent_changes(tree.root)) == {"a.py", "b.py"}
    assert authors_of(tree.root, "a.py", [1]) == {1: None}
    assert main_ai_vendor(tree.root) is None


def test_the_author_of_a_line(tree):
    tree.commit({"a.py": "1\n"}).commit({"a.py": "1\n2\n"}, CLAUDE).write({"a.py": "0\n1\n2\n"})
    assert authors_of(tree.root, "a.py", {1, 2, 3}) == {1: None, 2: "Dev", 3: "Dev with Claude"}
    assert authors_of(tree.root, "a.py", {4}) == {4: None}


def test_a_shallow_clone_does_not_blame_its_oldest_commit(tree, tmp_path):
    tree.commit({"a.py": "1\n"}).commit({"b.py": "1\n"}, CLAUDE)
    tree.git("clone", "--depth=1", tree.root.as_uri(), tmp_path / "shallow")
    assert authors_of(tmp_path / "shallow", "a.py", [1]) == {1: None}


def test_the_main_vendor_needs_a_majority(tree):
    tree.commit({"a": "0"}, "Use Gemini\n\nCo-authored-by: Claude <claude@example.com>")
    assert main_ai_vendor(tree.root) is None
    assert main_ai_vendor(tree.commit({"a": "1"}, CLAUDE).root) == "anthropic"
    assert main_ai_vendor(tree.commit({"a": "2"}, CODEX).root) is None
    assert main_ai_vendor(tree.commit({"a": "3"}, CODEX).root) == "openai"


def test_the_repository_s_configuration_runs_nothing(tree, store, tmp_path):
    tree.commit({"a.py": "1\n", ".gitattributes": "*.py filter=a=b diff=conv\n"})
    marker, program = tmp_path / "ran", tmp_path / "hooks/post-index-change"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\ntouch '{marker}'\ncat\n")
    program.chmod(0o755)
    for key in ("core.fsmonitor", "filter.a=b.clean", "diff.conv.textconv", "diff.external"):
        tree.git("config", key, program)
    tree.git("config", "filter.a=b.required", "true")
    tree.git("config", "core.hooksPath", program.parent)
    tree.write({"a.py": "1\n"})
    index = (tree.root / ".git/index").read_bytes()
    assert locate(str(tree.root), tmp_path, fetch=False).branch == "main"
    assert store.take(tree.root).audited
    assert recent_changes(tree.root)
    assert authors_of(tree.root, "a.py", [1]) == {1: "Dev"}
    assert not marker.exists()
    assert (tree.root / ".git/index").read_bytes() == index


def test_a_hook_s_variables_do_not_redirect_git(tree, new_tree, monkeypatch):
    tree.commit({"a.py": "1"})
    monkeypatch.setenv("GIT_DIR", str(new_tree("other").commit({"b.py": "1"}).root / ".git"))
    assert list(recent_changes(tree.root)) == ["a.py"]
