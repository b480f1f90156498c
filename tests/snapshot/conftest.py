import os
import subprocess

import pytest

from fleetaudit.snapshot.store import SnapshotStore


class Tree:
    """A folder to fill with files and, if wanted, commits."""

    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    def write(self, files):
        for path, content in files.items():
            target = self.root / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def git(self, *words):
        done = subprocess.run(["git", *words], cwd=self.root, capture_output=True, check=True)
        return done.stdout.decode().strip()

    def commit(self, files, message="Change"):
        if not (self.root / ".git").exists():
            self.git("init", "-b", "main")
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", message)
        return self


@pytest.fixture(autouse=True)
def own_git_configuration(monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Dev")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "dev@example.com")


@pytest.fixture
def new_tree(tmp_path):
    return lambda name: Tree(tmp_path / name)


@pytest.fixture
def tree(new_tree):
    return new_tree("shop")


@pytest.fixture
def store(tmp_path):
    return SnapshotStore(tmp_path / "store")
