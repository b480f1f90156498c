"""Subscription plans and the days on which they are charged."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from .api import Api


@dataclass(frozen=True)
class Plan:
    name: str
    period: Literal["month", "year"]
    started: date
    price_cents: int

    def is_charged_on(self, day: date) -> bool:
        if day < self.started:
            return False
        if self.period == "year":
            return (day.month, day.day) == (self.started.month, self.started.day)
        _, last_day = monthrange(day.year, day.month)
        return day.day == min(self.started.day, last_day)


def active_plans(api: Api) -> list[Plan]:
    return [
        Plan(row["name"], row["period"], date.fromisoformat(row["started"]), row["price_cents"])
        for row in api.get("/plans?status=active")["plans"]
    ]


def upcoming_charges(plans: list[Plan], first: date, days: int) -> list[tuple[date, Plan]]:
    """The charges of `days` days from `first` on, earliest first."""
    period = (first + timedelta(days=offset) for offset in range(days))
    return [(day, plan) for day in period for plan in plans if plan.is_charged_on(day)]
