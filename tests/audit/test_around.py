from dataclasses import replace

import pytest
from typer.testing import CliRunner

from fleetaudit.cli.main import app
from fleetaudit.errors import UsageError
from fleetaudit.launch.audit import carry_out
from tests.audit.fleet import Bug, source_lines


def module(name):
    return "".join(f"def {name}_{n}(x):\n    return x + {n}  # {name}\n\n" for n in range(150))


@pytest.fixture
def audit(repository, monkeypatch):
    monkeypatch.setenv("FLEETAUDIT_SHARD_TOKENS", "3000")
    repository.write({f"{name}/{name}.py": module(name) for name in ("cart", "bill", "mail")})
    repository.write({"tests/test_cart.py": "def test_it():\n    pass\n"})
    repository.commit()

    def around(*places, **flags):
        repository.provider.requests.clear()
        return carry_out(replace(repository.request(**flags), around=places))

    return around


def files_read(repository):
    return {path for each in repository.asked("FinderAnswer") for path, *_ in source_lines(each)}


def test_only_the_named_shard_is_read_and_the_whole_is_not_called_dry(audit, repository, fleet):
    fleet.bugs = [Bug("x + 7  # cart", "Seven"), Bug("x + 7  # bill", "Elsewhere")]
    summary = audit("cart/cart.py:5")
    assert files_read(repository) == {"cart/cart.py"}
    assert [bug.claim.title for bug in summary.open_bugs] == ["Seven"]
    assert summary.verdict.startswith(
        "Not dry (stopped): only the code around cart/cart.py:5 was audited (1 of 3 shards)."
    )
    assert " --around cart/cart.py:5 " in summary.command_for("run")
    audit(max_rounds=1)
    assert files_read(repository) == {"bill/bill.py", "mail/mail.py"}


@pytest.mark.parametrize(
    ("place", "error"),
    [
        ("cart/cart.py:451", "has 450 lines"),
        ("cart/kart.py", "Did you mean cart/cart.py"),
        ("cart", "is a folder"),
        ("tests/test_cart.py:1", "not audited .*--include"),
    ],
)
def test_a_wrong_place_is_refused_before_any_call(audit, repository, place, error):
    with pytest.raises(UsageError, match=error):
        audit(place)
    assert not repository.asked()


def test_one_flag_takes_several_places_and_leaves_the_target(audit, repository):
    words = ["plan", "--json", "--around", "cart/cart.py:5", "mail.py", str(repository.root)]
    shown = CliRunner().invoke(app, words).stdout.partition('"shards"')[2]
    assert "cart/cart.py" in shown and "mail/mail.py" in shown and "bill/bill.py" not in shown


def test_plan_names_the_files_that_it_would_read(audit, repository):
    shown = CliRunner().invoke(app, ["plan", str(repository.root), "--around", "cart/cart.py:5"])
    assert shown.stdout.partition("Their files")[2].partition("To do")[0].split() == [
        "cart/cart.py"
    ]
