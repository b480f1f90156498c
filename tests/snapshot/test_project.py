import pytest

from fleetaudit.errors import UsageError
from fleetaudit.snapshot.project import is_url, locate


@pytest.fixture
def at(tmp_path):
    return lambda target, fetch=False: locate(str(target), tmp_path / "clones", fetch=fetch)


@pytest.mark.parametrize(
    "remote",
    [
        "https://example.com/team/shop",
        "https://me:p@ss@Example.com/Team/shop.git/",
        "git@example.com:team/shop.git",
        "ssh://git@example.com:2222/team/shop.git",
    ],
)
def test_every_spelling_of_a_remote_is_one_project(tree, at, remote):
    tree.commit({"api/v1/a.py": ""}).git("remote", "add", "origin", remote)
    checkout = at(tree.root)
    assert (checkout.project.key, checkout.project.name) == ("example.com/team/shop", "shop")
    assert (checkout.branch, checkout.commit) == ("main", tree.git("rev-parse", "HEAD"))
    assert at(tree.root / "api/v1").project.key == "example.com/team/shop/api/v1"


def test_a_plain_folder_is_its_real_path(new_tree, at, tmp_path):
    folder = new_tree("내 가게/../.. x").root.resolve()
    (tmp_path / "link").symlink_to(folder)
    checkout = at(tmp_path / "link")
    assert (checkout.project.key, checkout.branch, checkout.commit) == (str(folder), "", None)
    assert checkout.project.slug.replace("-", "").isalnum()


def test_an_ignored_folder_is_no_part_of_the_repository(tree, at):
    tree.commit({".gitignore": "scratch/", "scratch/a.py": ""})
    assert at(tree.root / "scratch").branch == ""


def test_branch_names(tree, at):
    tree.git("init", "-b", "main")
    assert (at(tree.root).branch, at(tree.root).commit) == ("main", None)
    tree.commit({}).git("branch", "aaa")
    tree.git("checkout", "--detach")
    assert at(tree.root).branch == "main"
    assert at(tree.commit({}).root).branch == "detached"


def test_a_url_is_cloned_and_updated_only_on_fetch(tree, at):
    url = tree.commit({"a.py": "1", "b.py": "1"}).root.as_uri()
    with pytest.raises(UsageError, match="not been cloned"):
        at(url)
    first = at(url, fetch=True)
    assert (first.project, first.branch) == (at(tree.root).project, "main")
    tree.git("rm", "b.py")
    tree.git("commit", "--amend", "-m", "Rewritten")
    tree.git("branch", "-m", "trunk")
    assert at(url) == first
    second = at(url, fetch=True)
    assert (second.branch, second.commit) == ("trunk", tree.git("rev-parse", "HEAD"))
    assert not (second.root / "b.py").exists()


def test_credentials_are_not_shown(at, tmp_path):
    with pytest.raises(UsageError, match="Cannot fetch") as error:
        at(f"file://me:hunter2@{tmp_path}/missing", fetch=True)
    assert "hunter2" not in str(error.value)


def test_wrong_targets(tree, at):
    tree.write({"a.py": ""}).git("init")
    with pytest.raises(UsageError, match="does not exist"):
        at(tree.root / "missing")
    with pytest.raises(UsageError, match="is a file"):
        at(tree.root / "a.py")
    with pytest.raises(UsageError, match="no commits"):
        at(tree.root.as_uri(), fetch=True)


def test_urls_are_told_from_paths():
    urls = ["https://example.com/a", "git@example.com:a/b.git", "file:///a"]
    assert list(filter(is_url, [*urls, ".", "a/b.git", "C:\\a", "./me@host:x", "-u@h:x"])) == urls
