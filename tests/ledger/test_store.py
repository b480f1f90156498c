import random
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import duckdb
import pytest

from fleetaudit.ledger import events as ev
from fleetaudit.ledger import store
from fleetaudit.ledger.journal import Journal
from fleetaudit.ledger.store import Ledger, LedgerError

HOLDER = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"
WRITER = """
import itertools, pathlib, sys
from fleetaudit.ledger import events, journal, store
pen = journal.Journal(store.Ledger(pathlib.Path(sys.argv[1])), sys.argv[2], "")
for number in itertools.count(1):
    pen.record(*[events.Waived(key=str(number), by="x" * 2000)] * 5)
    pen.flush()
    print(number, flush=True)
"""


@pytest.fixture
def ledger(tmp_path):
    ledger = Ledger(tmp_path / "it's a ledger.duckdb")
    ledger.prepare()
    return ledger


def write(ledger, key):
    ledger.append([ev.Entry(datetime.now(UTC), "r", "", ev.Waived(key=key, by="me"))])


def keys(ledger):
    return [entry.event.key for entry in ledger.read([ev.Waived])]


@contextmanager
def child(program, *arguments):
    command = [sys.executable, "-c", program, *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()


def test_any_text_comes_back_as_it_went_in(ledger):
    texts = ["'); DROP TABLE events; --", "nul\0", '한국어 \\ " \n🙂', "null", ""]
    for text in [*texts, "half \ud83d"]:
        write(ledger, text)
    assert keys(ledger) == [*texts, "half ?"]
    assert [row["k"] for row in ledger.query("SELECT body ->> 'key' AS k FROM events")][:5] == texts


def test_reading_creates_no_ledger(tmp_path):
    assert keys(Ledger(tmp_path / "none.duckdb")) == []
    assert not list(tmp_path.iterdir())


def test_a_question_mark_in_the_path_is_named_as_the_cause(tmp_path):
    (folder := tmp_path / "audits?").mkdir()
    with pytest.raises(LedgerError, match=r'a path with "\?"'):
        Ledger(folder / "ledger.duckdb").prepare()


def test_a_newer_format_is_refused_and_left_alone(ledger):
    with duckdb.connect(ledger.path) as connection:
        connection.execute("UPDATE meta SET format = 3, views = 'newer'")
    before = ledger.path.read_bytes()
    for use in (ledger.prepare, lambda: keys(ledger), lambda: write(ledger, "a")):
        with pytest.raises(LedgerError, match=r"format 3.*Upgrade"):
            use()
    assert ledger.path.read_bytes() == before


def test_views_left_by_another_version_are_replaced(ledger):
    with duckdb.connect(ledger.path) as connection:
        connection.execute("UPDATE meta SET views = 'older'")
        connection.execute("CREATE OR REPLACE VIEW calls AS SELECT 1 AS stale")
    assert ledger.query("SELECT cost FROM calls") == ledger.query("FROM lens_yields") == []
    ledger.prepare()
    with duckdb.connect(ledger.path) as connection:
        assert connection.execute("SELECT cost FROM calls").fetchall() == []


@pytest.mark.parametrize("damage", ["text", "empty", "cut", "foreign"])
def test_a_damaged_ledger_is_named_and_not_replaced(ledger, damage):
    whole = ledger.path.read_bytes()
    ledger.path.unlink()
    if damage == "foreign":
        duckdb.connect(ledger.path).close()
    else:
        ledger.path.write_bytes(
            {"text": b"hello" * 999, "empty": b"", "cut": whole[:15000]}[damage]
        )
    before = ledger.path.read_bytes()
    for use in (ledger.prepare, lambda: keys(ledger)):
        with pytest.raises(LedgerError, match=r"(?si)a ledger\.duckdb.*move it away"):
            use()
    assert ledger.path.read_bytes() == before


def test_a_locked_ledger_is_waited_for_and_loses_nothing(ledger, monkeypatch):
    journal = Journal(ledger, "r", "")
    with child(HOLDER, ledger.path) as holder:
        with monkeypatch.context() as impatient:
            impatient.setattr(store, "READ_WAIT_S", 0.1)
            impatient.setattr(store, "WRITE_WAIT_S", 0.1)
            journal.record(ev.Waived(key="first", by="me"))
            for use in (journal.flush, lambda: keys(ledger)):
                with pytest.raises(LedgerError, match="Close the program"):
                    use()
        threading.Timer(0.3, holder.kill).start()
        journal.record(ev.Waived(key="second", by="me"))
        journal.flush()
    assert keys(ledger) == ["first", "second"]


def test_an_unexpected_failure_to_write_is_not_silent(ledger, monkeypatch):
    monkeypatch.setattr(ledger, "append", lambda entries: 1 / 0)
    journal = Journal(ledger, "r", "")
    journal.record(ev.Waived(key="a", by="me"))
    with pytest.raises(ZeroDivisionError):
        journal.flush()


def test_a_killed_writer_leaves_whole_batches_and_all_that_it_acknowledged(ledger):
    chance = random.Random(1)
    for run in "abcd":
        with child(WRITER, ledger.path, run) as writer:
            time.sleep(chance.uniform(0, 0.2))
            writer.kill()
            acknowledged = 1 + len(writer.stdout.readlines())
        assert len(ledger.read([ev.Waived], "run = ?", run)) / 5 in (acknowledged, acknowledged + 1)


def test_others_get_their_turn_beside_a_writer_that_never_pauses(ledger):
    with child(WRITER, ledger.path, "busy"):
        threads = [threading.Thread(target=write, args=(ledger, key)) for key in "xyz"]
        for thread in threads:
            thread.start()
        assert "1" in keys(ledger)
        for thread in threads:
            thread.join()
    assert {"x", "y", "z"} <= set(keys(ledger))
    numbers = [row["seq"] for row in ledger.query("SELECT seq FROM events ORDER BY seq")]
    assert numbers == list(range(1, len(numbers) + 1))


def test_a_reader_sees_a_ledger_that_was_replaced_and_holds_none_after_a_failure(ledger, tmp_path):
    write(ledger, "old")
    assert keys(ledger) == ["old"]
    (other := Ledger(tmp_path / "other.duckdb")).prepare()
    write(other, "new")
    other.path.replace(ledger.path)
    assert keys(ledger) == ["new"]
    with pytest.raises(ZeroDivisionError), ledger.transaction() as _held:
        raise ZeroDivisionError
    with child(HOLDER, ledger.path):
        pass
    assert keys(ledger) == ["new"]


def test_a_large_query_spills_beside_the_ledger_and_not_into_the_current_folder(ledger):
    [row] = ledger.query("SELECT current_setting('temp_directory') AS folder")
    assert row["folder"] == f"{ledger.path}.tmp"
