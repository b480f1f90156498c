"""Several lenses, and several sibling hunts, in one conversation."""

import pytest

from fleetaudit.domain.terms import Outcome
from tests.audit.fleet import Bug, hunts_of, lenses_of
from tests.audit.test_rounds import CART, EMPTY, shards
from tests.provider import Refuse

EVERYWHERE = ["crash", "data-loss", "lifecycle", "silent-failure"]


def sittings(repository):
    return [sorted(lenses_of(each)) for each in repository.asked("FinderAnswer")]


def ledger_rows(repository, sql):
    return repository.request().workspace.ledger.query(sql)


def test_lenses_share_a_call_and_each_keeps_its_own_yield_and_cost(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.bugs = [Bug("name.strip()", "A name is lost", lens="data-loss")]

    summary = repository.audit(max_rounds=2)

    assert sittings(repository) == [["domain"], EVERYWHERE]
    yields = {each["lens"]: each for each in ledger_rows(repository, "FROM lens_yields")}
    assert [(yields[lens]["reads"], yields[lens]["confirmed"]) for lens in EVERYWHERE] == [
        (1, lens == "data-loss") for lens in EVERYWHERE
    ]
    assert 0 < yields["crash"]["cost"] == yields["lifecycle"]["cost"] < yields["data-loss"]["cost"]
    total = sum(each["cost"] for each in yields.values())
    assert total == pytest.approx(summary.usage.latest.cost)


def test_lenses_read_alone_stay_paid_for_and_a_new_one_costs_only_itself(repository):
    repository.write({"cart.py": CART})
    repository.audit(max_rounds=2, lenses_per_sitting=1, skip_lenses="crash")
    assert sorted(map(len, sittings(repository))) == [1, 1, 1, 1]
    repository.audit(max_rounds=2)
    assert sittings(repository) == [["crash"]]


def test_a_later_sitting_is_told_what_an_earlier_one_of_its_round_reported(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.bugs = [Bug("prices[1:]", "A price is lost", lens="crash|silent-failure")]

    summary = repository.audit(max_rounds=2, lenses_per_sitting=2)

    assert sittings(repository)[1:] == [EVERYWHERE[:2], EVERYWHERE[2:]]
    assert [each.lenses for each in summary.findings] == [["crash"]]


def test_a_lens_that_the_finder_passes_over_is_asked_again(repository, fleet):
    repository.write({"cart.py": CART})
    passes = [{"lens": f"{each.title()} (twice)", "examined": "."} for each in EVERYWHERE[1:]]
    lazy = {"passes": passes, "findings": []}
    fleet.before = lambda asked: lazy if len(lenses_of(asked)) > 1 else None
    fleet.bugs = [EMPTY]

    assert len(repository.audit(max_rounds=2).open_bugs) == 1
    assert sittings(repository)[1:] == [EVERYWHERE, ["crash"]]


@pytest.mark.parametrize(("passes", "again"), [([], EVERYWHERE), (EVERYWHERE[1:], ["crash"])])
def test_a_lens_is_not_read_for_want_of_passes_or_by_a_finding_that_names_none(
    repository, fleet, passes, again
):
    repository.write({"cart.py": CART})
    fleet.bugs = [Bug("name.strip()", "A name is lost", lens="data-loss")] * bool(passes)

    def vague(asked):
        found = [each | {"lens": ""} for each in fleet.find(asked)["findings"]]
        return {"passes": [{"lens": each, "examined": "."} for each in passes], "findings": found}

    fleet.before = lambda asked: vague(asked) if len(lenses_of(asked)) > 1 else None

    assert len(repository.audit(max_rounds=2).open_bugs) == len(fleet.bugs)
    assert sorted(sittings(repository)[2:]) == [[each] for each in again]


def test_a_refused_lens_does_not_hold_up_those_that_share_its_sitting(repository, fleet):
    repository.write({"cart.py": CART})
    fleet.before = lambda asked: Refuse() if "lifecycle" in lenses_of(asked) else None
    fleet.bugs = [EMPTY]

    summary = repository.audit(max_rounds=2)

    assert (summary.outcome, len(summary.open_bugs)) == (Outcome.INCOMPLETE, 1)
    assert [each.work for each in summary.problems] == ["find lifecycle · cart"]


@pytest.mark.parametrize("names_the_bug", [True, False])
def test_every_family_is_hunted_and_a_copy_joins_only_its_own(repository, fleet, names_the_bug):
    first = "".join(f"def a{n}(x):\n    return x.lost_{n}_\n" for n in range(14))
    repository.write({"a.py": first, "b.py": first.replace("x.lost", "y.lost")})
    fleet.bugs = [Bug(f"x.lost_{n}_", f"Loses {n}", pattern=f"lost_{n}_") for n in range(14)]
    fleet.bugs.append(Bug("y.lost_13_", "The copy", lens="siblings"))
    find, vague = fleet.find, {} if names_the_bug else {"copy_of": ""}
    fleet.find = lambda asked: (
        (answer := find(asked)) | {"findings": [each | vague for each in answer["findings"]]}
    )

    summary = repository.audit(max_rounds=2)

    [hunt] = filter(hunts_of, repository.asked("FinderAnswer"))
    assert len(hunts_of(hunt)) == 14
    families = [sorted(each.claim.title for each in kin) for kin in summary.families.values()]
    assert (["Loses 13", "The copy"] if names_the_bug else ["The copy"]) in families


def test_a_refused_hunt_does_not_hold_up_the_others(repository, fleet):
    first = "".join(f"def a{n}(x):\n    return x.lost_{n}_\n" for n in range(3))
    repository.write({"a.py": first, "b.py": first.replace("x.lost", "y.lost")})
    fleet.bugs = [Bug(f"x.lost_{n}_", f"Loses {n}", pattern=f"lost_{n}_") for n in range(3)]
    fleet.before = lambda asked: Refuse() if "\nLoses 2: " in asked.task else None

    summary = repository.audit(max_rounds=2)

    [refused] = [each.id for each in summary.findings if each.claim.title == "Loses 2"]
    assert [each.work.split()[3] for each in summary.problems] == [refused]


def test_already_reported_covers_the_whole_of_a_file_that_was_cut(repository, fleet):
    repository.write(shards(1, lines=160))
    fleet.bugs = [Bug("PART =", "The part is wrong")]

    repository.audit(shard_tokens=500, max_rounds=2)

    later = [each for each in repository.asked("FinderAnswer") if "crash" in lenses_of(each)]
    assert any("PART =" not in each.shared for each in later)
    assert all("part0/code.py:1 The part is wrong" in each.task for each in later)
