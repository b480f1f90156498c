from fleetaudit.snapshot.hosting import Hosting
from fleetaudit.snapshot.project import locate

GITHUB = "https://github.com/Shop/app/blob/C/web/a%20%23.py#L3"
AZURE = "https://dev.azure.com/o/p/_git/app/?version=GCC&path=/web/a%20%23.py&line=3"


def link(tree, file):
    return Hosting(locate(str(tree.root / "web"), tree.root, fetch=False)).link(file, 3)


def test_each_remote_gives_its_hosts_link_and_no_credentials(tree):
    tree.commit({"web/a #.py": "a\n"})
    commit = tree.git("rev-parse", "HEAD")
    assert link(tree, "a #.py") is None
    for remote, expected in {
        "git@github.com:Shop/app.git": GITHUB,
        "ssh://git@ssh.github.com:443/Shop/app": GITHUB,
        "https://ann:p@ss@github.com/Shop/app.git/?token=secret": GITHUB,
        "https://secret@github.com/Shop/app#secret": GITHUB,
        "http://gitlab.corp:81/a/b/c": "http://gitlab.corp:81/a/b/c/-/blob/C/web/a%20%23.py#L3",
        "git@bitbucket.org:a/b": "https://bitbucket.org/a/b/src/C/web/a%20%23.py#lines-3",
        "git@ssh.dev.azure.com:v3/o/p/app": AZURE,
        "https://o@dev.azure.com/o/p/_git/app": AZURE,
        "https://ann.lee:12/secret@github.com/Shop/app": None,
        "javascript://a.b/%0aalert(1)": None,
        "work-alias:Shop/app": None,
        "../app.git": None,
    }.items():
        tree.git("config", "remote.origin.url", remote)
        found = link(tree, "a #.py")
        assert (found and found.replace(commit, "C")) == expected, remote


def test_only_what_the_host_has_is_linked(tree):
    tree.commit({"web/same.py": "a\n", "web/later.py": "a\n", "web/edited.py": "a\n"})
    pushed = tree.git("rev-parse", "HEAD")
    tree.git("remote", "add", "origin", "git@github.com:Shop/app.git")
    tree.git("update-ref", "refs/remotes/origin/main", pushed)
    tree.commit({"web/later.py": "b\n"})
    tree.write({"web/edited.py": "b\n", "web/new.py": "b\n"})
    assert pushed in link(tree, "same.py")
    assert [link(tree, f"{name}.py") for name in ("later", "edited", "new")] == [None] * 3
