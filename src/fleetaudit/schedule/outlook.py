"""What more money would add to a run that has spent its own, in plain words."""

import math
from copy import copy

from fleetaudit.domain.text import count
from fleetaudit.llm.budget import exact_dollars
from fleetaudit.schedule.agenda import Agenda
from fleetaudit.schedule.costs import Costs
from fleetaudit.schedule.forecast import RoundForecast, bought_with, rounds_ahead


def outlook(agenda: Agenda, costs: Costs) -> list[str]:
    next_run = copy(agenda)
    next_run.attempts = agenda.attempts.afresh()
    rounds = list(rounds_ahead(next_run, costs))
    money = costs.fleet.gateway.budget.dollars
    if not rounds:
        return []

    def bugs(findings: float) -> str:
        number = round(findings * costs.harvest.confirmed_share())
        return f"about {count(number, 'more bug')}" if number else "perhaps no more bugs"

    def offer(work: str, needed: list[RoundForecast]) -> str:
        cost = sum(each.total.dollars for each in needed)
        price = f"${cost:,.0f}" if cost >= 10 else f"${max(cost, 0.01):.2f}"
        if costs.fleet.unpriced:
            price = f"{count(math.ceil(cost / money), 'run')} like this one"
        found = bugs(sum(each.findings for each in needed))
        return f"{work} would take about {price} and confirm {found}."

    offers, bought = [], bought_with(rounds, money)
    if bought.last_round is not None and bought.findings >= 1:
        again = "run" if costs.fleet.unpriced else exact_dollars(money)
        offers.append(f"Another {again} would confirm {bugs(bought.findings)}.")
    first = [each for each in rounds if each.number <= 1]
    if first and first[-1].number == 1 and first != rounds:
        unread = count(len(first[-1].shards), "shard")
        offers.append(offer(f"A first reading of the {unread} still unread", first))
    offers.append(offer("All that is left of the audit", rounds))
    return [f"What more money would add, by the forecast: {' '.join(offers)}"]
