"""A file is masked again only when it, or the rules, have changed."""

import pytest

from fleetaudit.snapshot import masked_texts, reading
from fleetaudit.snapshot.store import SnapshotStore

SECRET = "Zq8vLp3xW9tRk2mN"


@pytest.fixture
def take(tmp_path, monkeypatch):
    """Gives the text of a.py, and how many files were read for it."""
    (root := tmp_path / "tree").mkdir()
    (root / "a.py").write_text(f'password = "{SECRET}"\n')
    monkeypatch.setattr(masked_texts, "SETTLED_NS", 0)
    read, opened = reading.read, []
    monkeypatch.setattr(reading, "read", lambda *each: opened.append(each) or read(*each))

    def take():
        opened.clear()
        return SnapshotStore(tmp_path / "store").take(root).text("a.py"), len(opened)

    return take


def test_an_unchanged_file_is_not_read_again_and_an_edited_one_is(take, tmp_path):
    text, _ = take()
    assert SECRET not in text
    assert take() == (text, 0)
    (tmp_path / "tree/a.py").write_text("x = 1\n")
    assert take() == ("x = 1\n", 1)


def test_files_that_leave_no_text_in_the_snapshot_are_not_read_again(take, tmp_path):
    (tmp_path / "tree/empty.py").write_text("")
    (lock := tmp_path / "tree/package-lock.json").write_text(f'{{"password": "{SECRET}"}}\n')
    assert [take()[1] for _ in range(3)] == [3, 0, 0]
    assert SECRET not in (tmp_path / "store/masked.json").read_text()
    lock.write_text("{}\n")
    assert take()[1] == 1


@pytest.mark.parametrize("damaged", ["masked.json", "blobs/*"])
def test_damaged_state_is_not_believed(take, tmp_path, damaged):
    text, _ = take()
    for file in (tmp_path / "store").glob(damaged):
        file.write_text("[1]")
    assert take() == (text, 1)


def test_new_rules_mask_everything_again(take, monkeypatch):
    take()
    monkeypatch.setattr(masked_texts, "_rules", lambda: "newer")
    assert take()[1] == 1


def test_a_file_that_was_just_written_is_not_trusted_to_stay(take, monkeypatch):
    monkeypatch.setattr(masked_texts, "SETTLED_NS", 60 * 10**9)
    take()
    assert take()[1] == 1
