"""The audit from the first round to dry, and from one night to the next."""

from fleetaudit.domain.terms import Outcome, Severity
from tests.audit.fleet import REFUTED, Bug, lens_of, statuses

CART = """\
def total(prices):
    return sum(prices[1:])


def mean(prices):
    return sum(prices) / len(prices)


def label(name):
    return name.strip()
"""
SKIPS_FIRST = Bug("prices[1:]", "The first price is left out")
EMPTY = Bug("/ len(prices)", "An empty cart divides by zero", lens="crash", severity="MED")


def shards(number, lines=60):
    """Files of which each fills a shard of 500 tokens."""
    body = "".join(f"def step_{n}(x):\n    return x + {n}\n" for n in range(lines // 2))
    return {f"part{n}/code.py": f"PART = {n}\n{body}" for n in range(number)}


def curve(summary):
    return [(each.axis, each.confirmed) for each in summary.rounds]


def test_an_audit_goes_through_all_five_axes_and_a_quiet_night_is_free(repository, fleet):
    repository.write({"cart.py": CART})
    late = Bug("name.strip()", "A missing name crashes", lens="idea-2")
    false = Bug(
        "def label",
        "Labels vanish",
        votes=dict.fromkeys(["correctness", "reproducibility"], REFUTED),
    )
    fleet.bugs = [SKIPS_FIRST, EMPTY, late, false]

    summary = repository.audit(skip_lenses=[])

    assert summary.outcome is Outcome.DRY
    assert [each.confirmed for each in summary.rounds if each.number != 4] == [1, 1, 0, 0, 1, 0]
    assert statuses(summary) == [
        ("A missing name crashes", "confirmed"),
        ("An empty cart divides by zero", "confirmed"),
        ("Labels vanish", "refuted"),
        ("The first price is left out", "confirmed"),
    ]
    assert summary.exit_status(Severity.LOW, False) == 1
    second_round = next(
        each for each in repository.asked("FinderAnswer") if lens_of(each) == "i18n"
    )
    assert "cart.py:2 The first price is left out" in second_round.task
    assert "Labels vanish" not in second_round.task  # refuted with no citation

    assert repository.audit().outcome is Outcome.DRY
    assert repository.asked() == []
