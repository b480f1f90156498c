import json
import random
import subprocess
from collections import Counter

import pytest

from fleetaudit.app.decisions import apply_decisions, decide
from fleetaudit.domain.terms import Action, Dismissal
from fleetaudit.errors import UsageError
from fleetaudit.interchange import export_file as transfer
from fleetaudit.interchange.export_file import exported, import_file
from fleetaudit.ledger import events as ev
from tests.ledger.story import Story, vote


@pytest.fixture
def machines(tmp_path):
    """Two checkouts of one remote, each with a home of its own."""
    stories = []
    for name in ("server", "laptop"):
        root = tmp_path / name
        subprocess.run(["git", "init", "-qb", "main", root], check=True)
        subprocess.run(["git", "remote", "add", "origin", tmp_path / "shop"], cwd=root, check=True)
        stories.append(Story(root, tmp_path / f"{name}-home"))
        stories[-1].start()
    return stories


def export(source):
    source.save()
    file = source.root.with_suffix(".json")
    file.write_text(json.dumps(exported(source.workspace), separators=(",", ":")), encoding="utf-8")
    return file


def carry(source, target):
    target.save()
    added = import_file(target.workspace, export(source))
    apply_decisions(target.workspace, added)
    return Counter(type(entry.event).__name__ for entry in added)


def state(story):
    book = story.book()
    return {f.id: (f.status, f.claim.severity, f.where, f.counted, f.decision) for f in book}


def dismiss(story, id):
    decide(story.workspace, [id], Action.DISMISS, Dismissal.FALSE, "Ada")


def test_everything_arrives_once(machines):
    server, laptop = machines
    dismiss(server.tell(), "bb01")
    assert carry(server, laptop) == {"Found": 6, "Voted": 9, "StatusSet": 7, "Decided": 1}
    assert state(laptop) == state(server)
    assert not carry(server, laptop)
    assert not carry(laptop, server)


def test_votes_add_up_when_both_sides_found_it(machines):
    server, laptop = machines
    laptop.find("F-aa01", "refuted", [vote(verdict="refuted", reason="ours")], severity="MED")
    server.find("F-aa01", "confirmed", [vote(reason="theirs 1"), vote(reason="theirs 2")])
    carry(server, laptop)
    finding = laptop.book()["F-aa01"]
    assert (finding.status, finding.claim.severity, len(finding.votes)) == ("confirmed", "HIGH", 3)
    assert [each.reason for each in finding.counted] == ["theirs 1", "theirs 2"]
    carry(laptop, server)
    assert state(server) == state(laptop)
    assert len(laptop.ledger.query("FROM findings")) == 1


def test_the_later_decision_wins_on_both_sides(machines):
    server, laptop = machines
    carry(server.tell(), laptop)
    dismiss(server, "cc01")
    decide(laptop.workspace, ["cc01"], Action.CONFIRM, by="Bo")
    carry(server, laptop)
    carry(laptop, server)
    assert [state(each)["F-cc01"][0] for each in machines] == ["confirmed", "confirmed"]


def test_a_fix_on_a_branch_closes_nothing_on_main(machines):
    server, laptop = machines
    laptop.find("F-aa01")
    server.branch = "topic"
    server.find("F-aa01", "fixed")
    carry(server, laptop)
    rows = laptop.ledger.query("SELECT branch, status FROM findings ORDER BY branch")
    assert [tuple(row.values()) for row in rows] == [("main", "confirmed"), ("topic", "fixed")]


def test_two_bugs_with_one_id_stay_two(machines):
    server, laptop = machines
    laptop.find("F-aa01", file="other.py")
    dismiss(server.tell(), "aa01")
    for _ in range(2):
        carry(server, laptop)
        carry(laptop, server)
    for each in machines:
        book = each.book()
        assert len(list(book)) == 7
        assert [f.status for f in book if f.place.file == "other.py"] == ["confirmed"]
        assert {f.status for f in book if f.family == book["F-aa02"].family} == {
            "confirmed",
            "dismissed",
        }


@pytest.mark.parametrize("seed", range(3))
def test_machines_converge_whatever_each_did(machines, seed):
    chance = random.Random(seed)
    for step in range(12):
        here, there = chance.sample(machines, 2)
        book = here.book().everywhere
        for id in chance.sample(["F-01", "F-02", "F-03", "F-04"], 2):
            status = chance.choice(["confirmed", "refuted", "fixed"])
            if id not in book:
                here.find(id, status, [vote(reason=f"{step}")])
            elif chance.random() < 0.2:
                dismiss(here, id)
            else:
                here.add(ev.Voted(finding=id, vote=(cast := vote(reason=f"{step}"))))
                here.status(id, status, votes=[cast])
        here.save()
        if chance.random() < 0.3:
            carry(here, there)
    carry(*machines)
    carry(*reversed(machines))
    assert state(machines[0]) == state(machines[1])
    assert not carry(*machines)
    assert not carry(*reversed(machines))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(machines, encoding):
    server, laptop = machines
    file = export(server.tell())
    file.write_text(file.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n")
    import_file(laptop.workspace, file)
    assert state(laptop) == state(server)


def test_a_bad_file_is_refused_and_changes_nothing(machines, monkeypatch):
    server, laptop = machines
    file = export(server.tell())
    text = file.read_text(encoding="utf-8")
    document = json.loads(text)
    faults = [
        ("The file is of elsewhere", json.dumps(document | {"project": "elsewhere"})),
        ("format 3", json.dumps(document | {"fleetaudit_export": 3, "events": "other"})),
        ("no earlier event", json.dumps(document | {"events": document["events"][1:]})),
        ("not an export", '{"findings": []}'),
        ("not an export", "[]"),
        ("not valid JSON", text[:-200]),
        ("it is empty", ""),
        ("Give a whole file", "[" * 100_000),
        ("unknown kind", text.replace('"Voted"', '"SignedOff"')),
        ("not cast", text.replace('"votes":["', '"votes":["x')),
        ("malformed id", text.replace("F-ee01", "<b>")),
        ("severity", text.replace('"LOW"', '"DIRE"')),
        ("timezone", text.replace('Z"', '"')),
        ("not valid text", text.replace('"branch":"main"', '"branch":"\\ud800"')),
    ]
    for message, content in faults:
        file.write_text(content, encoding="utf-8")
        with pytest.raises(UsageError, match=f"{message}.*Nothing was changed"):
            import_file(laptop.workspace, file)
    with pytest.raises(UsageError, match="No such file"):
        import_file(laptop.workspace, file.with_name("missing"))
    monkeypatch.setattr(transfer, "MAX_BYTES", 100)
    with pytest.raises(UsageError, match="over the limit"):
        import_file(laptop.workspace, file)
    assert laptop.ledger.query("FROM claims") == []
