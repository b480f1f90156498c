"""Totals from the ledger's views, as records."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from fleetaudit.config.home import Home
from fleetaudit.ledger.events import Interviewed
from fleetaudit.ledger.store import Ledger

SPENDING = """
SELECT run = ? AS latest, role, model, count(*) AS calls, count(error) AS failed_calls,
    sum(input_tokens) AS input_tokens, sum(cached_tokens) AS cached_tokens,
    sum(output_tokens) AS output_tokens, coalesce(sum(cost), 0) AS known_cost,
    count(*) FILTER (cost IS NULL) AS unpriced_calls
FROM calls WHERE "at" >= ? GROUP BY ALL ORDER BY role, model
"""


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    failed_calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    known_cost: float = 0.0
    unpriced_calls: int = 0

    @property
    def cost(self) -> float | None:
        """None, never zero, if any call went to a model with no known price."""
        return None if self.unpriced_calls else self.known_cost


@dataclass(frozen=True)
class Spending:
    latest: Usage
    total: Usage
    """Of every run of the project, on any branch."""
    by_model: dict[tuple[str, str], Usage]
    """The total by role and model."""


@dataclass(frozen=True)
class Round:
    number: int
    axis: str
    confirmed: int


@dataclass(frozen=True)
class LensYield:
    lens: str
    reads: int = 0
    candidates: int = 0
    confirmed: int = 0
    cost: float | None = None
    cost_per_confirmed: float | None = None


def spending(ledger: Ledger, latest_run: str) -> Spending:
    rows = ledger.query(SPENDING, latest_run, datetime.min)
    return Spending(
        added([row for row in rows if row["latest"]]),
        added(rows),
        {
            key: added([row for row in rows if (row["role"], row["model"]) == key])
            for key in dict.fromkeys((row["role"], row["model"]) for row in rows)
        },
    )


def usage_since(ledger: Ledger, since: datetime) -> Usage:
    return added(ledger.query(SPENDING, "", since.astimezone(UTC).replace(tzinfo=None)))


def added(rows: list[dict[str, Any]]) -> Usage:
    return Usage(**{name: sum(row[name] for row in rows) for name in Usage.__dataclass_fields__})


def spent_since(ledger: Ledger, day: str, tokens_per_dollar: int) -> dict[str, float]:
    """By run. The rate is for unpriced calls that were stored without their charge."""
    sql = """SELECT run, sum(coalesce((body ->> 'charge')::DOUBLE, (body ->> 'cost')::DOUBLE,
            ((body ->> 'input_tokens')::BIGINT + (body ->> 'output_tokens')::BIGINT) / ?)) AS spent
        FROM events WHERE kind = 'Called' AND "at" >= ? GROUP BY run"""
    return {row["run"]: row["spent"] for row in ledger.query(sql, tokens_per_dollar, day)}


def latest_snapshots(ledger: Ledger, branches: int) -> set[str]:
    """Of the latest run on each of so many branches, and of its last dry and last whole reading."""
    sql = f"""SELECT DISTINCT unnest([body ->> 'snapshot', body ->> 'last_read',
            body ->> '$.last_dry.snapshot']) AS id
        FROM (FROM events WHERE kind IN ('RunStarted', 'RunFinished')
            QUALIFY seq = max(seq) OVER (PARTITION BY branch, kind)
            ORDER BY seq DESC LIMIT {2 * branches})"""
    return {row["id"] for row in ledger.query(sql) if row["id"]}


def round_curve(ledger: Ledger, branch: str) -> list[Round]:
    sql = "SELECT round AS number, axis, confirmed FROM round_curve WHERE branch = ? ORDER BY round"
    return [Round(**row) for row in ledger.query(sql, branch)]


def lens_yields(ledger: Ledger) -> list[LensYield]:
    rows = ledger.query("FROM lens_yields ORDER BY confirmed DESC, lens")
    return [LensYield(**row) for row in rows]


def interviews(home: Home) -> list[Interviewed]:
    """Each model's latest interview. They are kept for the machine, not for a project."""
    entries = Ledger(home.interviews).read([Interviewed])
    return list({entry.event.model: entry.event for entry in entries}.values())
