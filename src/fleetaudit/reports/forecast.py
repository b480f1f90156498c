"""What `plan` prints."""

import math
from calendar import monthrange
from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from fleetaudit.app.run import Run
from fleetaudit.domain.text import count, one_line
from fleetaudit.llm.budget import exact_dollars
from fleetaudit.llm.models import Model
from fleetaudit.llm.network import shown
from fleetaudit.reports.screen import Screen
from fleetaudit.reports.wording import dollars
from fleetaudit.schedule.defects import money_for
from fleetaudit.schedule.forecast import Forecast, Purchase, RoundForecast, bought_with

DAYS_IN_A_MONTH = 30
SHARDS_SHOWN = 15
SHARDS_NAMED = 5


def models_line(run: Run) -> str:
    def described(model: Model) -> str:
        via = f" at {shown(model.endpoint)}" if model.endpoint else ""
        return f"{model.name} ({model.vendor}{via})"

    verifiers = ", ".join(map(described, dict.fromkeys(run.fleet.roster.verifiers)))
    return f"Finder: {described(run.fleet.roster.finder)}. Verifiers: {verifiers}."


def budget_line(run: Run) -> str:
    budget = run.fleet.gateway.budget
    if not (unpriced := run.fleet.unpriced):
        return f"Budget: {exact_dollars(budget.dollars)}."
    return (
        f"Budget: {exact_dollars(budget.dollars)}, or {budget.token_limit:,} tokens for models "
        f"with no known price ({', '.join(unpriced)})."
    )


def as_json(run: Run, forecast: Forecast) -> dict[str, Any]:
    snapshot, bought = run.code.snapshot, _bought(run, forecast)
    return {
        "files": [file.path for file in snapshot.audited],
        "lines": sum(file.lines for file in snapshot.audited),
        "skips": [{"path": skip.path, "reason": skip.reason} for skip in snapshot.skips],
        "shards": [
            {"name": each.name, "tokens": each.tokens, "pieces": list(map(asdict, each.pieces))}
            for each in run.agenda.scope
        ],
        "finder": run.fleet.roster.finder.name,
        "verifiers": [model.name for model in run.fleet.roster.verifiers],
        "vendors": sorted({model.vendor for model in run.fleet.roster.models}),
        "rounds": [_round_json(run, each) for each in forecast.rounds],
        "finder_calls": round(forecast.reading.conversations),
        "finder_input_tokens": round(forecast.reading.opening_tokens),
        "expected_vote_calls": round(forecast.votes.calls),
        "expected_calls": round(forecast.total.calls),
        "expected_thinking_tokens": round(forecast.total.thinking_tokens),
        "dollars": _known(run, forecast.total.dollars),
        "next_run": asdict(bought) | {"dollars": _known(run, bought.dollars)},
        "guessed_models": _guessed(run),
        "hours": forecast.hours,
        "nights": _nights(run, forecast),
        "reused_answers": forecast.reused,
        "reworded_answers": forecast.reworded,
        "not_reproducible": forecast.readiness.files_blocked,
        "reproducible_share": round(forecast.readiness.share, 3),
        "reproducible_step": forecast.readiness.step,
        "remarks": run.remarks,
    }


def print_forecast(run: Run, forecast: Forecast) -> None:
    screen, snapshot, shards = Screen(), run.code.snapshot, run.agenda.scope
    lines = sum(file.lines for file in snapshot.audited)
    screen.line(
        (run.workspace.checkout.project.name, "bold"),
        f": {count(len(snapshot.audited), 'file')}, {count(lines, 'line')}, "
        f"{count(len(run.code.shards), 'shard')}.",
    )
    screen.line(models_line(run))
    vendors = dict.fromkeys(model.vendor for model in run.fleet.roster.models)
    screen.line(f"The masked code goes to: {', '.join(vendors)}.")
    for remark in run.remarks:
        screen.line(remark)
    if snapshot.skips:
        screen.heading("Skipped (--json lists every path)")
        first = {skip.reason: skip.path for skip in reversed(snapshot.skips)}
        reasons = Counter(skip.reason for skip in snapshot.skips).most_common()
        screen.table(["Reason", "Paths", "Such as"], [(r, n, first[r]) for r, n in reasons])
    screen.heading("Reproductions")
    screen.line(forecast.readiness.summary)
    for reason, files in forecast.readiness.other_obstacles.items():
        screen.line(f"{count(files, 'file')}: {one_line(reason, 300)}")
    if forecast.rounds:
        screen.heading("Shards, in the order they are read")
        rows = [(each.name, len(each.pieces), each.lines) for each in shards[:SHARDS_SHOWN]]
        screen.table(["Shard", "Files", "Lines"], rows)
        if len(shards) > SHARDS_SHOWN:
            screen.line(f"… and {len(shards) - SHARDS_SHOWN:,} more")
        if run.request.around:
            screen.heading("Their files")
            for piece in (piece for each in shards for piece in each.pieces):
                is_whole = piece.end - piece.start + 1 == snapshot.files[piece.path].lines
                screen.line(one_line(piece.path), "" if is_whole else f":{piece.start}-{piece.end}")
        screen.heading("To do")
        rounds = [
            (r.number, r.axis, len(r.shards), r.readings, _cost(run, r.total.dollars))
            for r in forecast.rounds
        ]
        screen.table(["Round", "Axis", "Shards", "Readings", "Cost"], rounds)
    screen.line()
    if forecast.reused:
        older = f" {forecast.reworded:,} came from older prompts or notes; --refresh redoes them."
        screen.line(f"Reusing {count(forecast.reused, 'answer')}.{older * bool(forecast.reworded)}")
    patches = run.config.settings.fix or 0
    if forecast.rounds:
        _print_bill(screen, run, forecast)
    else:
        patches = len(run.to_patch(patches))
        nothing = "Nothing to do: a run would make no model call."
        screen.line("Nothing to read or vote on." if patches else nothing)
    if patches:
        screen.line(
            f"Patches for up to {count(patches, 'bug')} are not in this forecast. "
            f"A run sets {dollars(_for_patches(run))} of its budget aside for them."
        )


def _print_bill(screen: Screen, run: Run, forecast: Forecast) -> None:
    total = forecast.total
    screen.line(
        f"Calls: about {total.calls:,.0f}, of which {forecast.reading.calls:,.0f} read and "
        f"{forecast.votes.calls:,.0f} vote. Thinking: about {total.thinking_tokens:,.0f} tokens."
    )
    cost, minutes = _cost(run, total.dollars), max(round(forecast.hours * 60), 1)
    time = count(minutes, "minute") if minutes < 120 else f"{forecast.hours:.1f} hours"
    screen.line((f"Expected cost: {cost}. Time: about {time}.", "bold"))
    if guessed := _guessed(run):
        screen.line(
            f"This is a guess until a run has shown what {' and '.join(guessed)} will really use."
        )
    screen.line(f"{budget_line(run)} {_what_it_buys(run, forecast)}")


def _for_patches(run: Run) -> float:
    return money_for(run.config.settings.fix or 0, run.fleet.gateway.budget.left)


def _bought(run: Run, forecast: Forecast) -> Purchase:
    return bought_with(forecast.rounds, run.fleet.gateway.budget.left - _for_patches(run))


def _what_it_buys(run: Run, forecast: Forecast) -> str:
    budget = run.fleet.gateway.budget
    bought = _bought(run, forecast)
    payer = "What is left of the monthly cap" if budget.is_bound_by_month else "That"
    if bought.last_round is None:
        return f"{payer} pays for all of it."
    last = next(each for each in forecast.rounds if each.number == bought.last_round)
    parts = list(map(_round_name, bought.whole_rounds))
    if shards := list(bought.shards):
        named = "; ".join(shards[:SHARDS_NAMED] + ["…"] * (len(shards) > SHARDS_NAMED))
        share = f"{len(shards):,} of {count(len(last.shards), 'shard')}"
        parts.append(f"{share} in {_round_name(last.number)} ({named})")
    elif bought.dollars:
        parts.append(f"a part of {_round_name(last.number)}")
    nights = _nights(run, forecast)
    if not budget.is_bound_by_month:
        if not parts:
            return "That pays for nothing; raise --budget."
        pace = f"At that rate all of it takes {nights:,} runs or nights."
        return f"{payer} pays for {', '.join(parts)}. {pace}"
    now = f"{payer} pays for {', '.join(parts)}" if parts else "The monthly cap is used up"
    return (
        f"{now}. Raise monthly_budget, or wait for the next month: "
        f"under this cap, nightly runs finish in about {count(nights, 'day')}."
    )


def _round_name(number: int) -> str:
    return f"round {number}" if number else "the follow-up"


def _round_json(run: Run, each: RoundForecast) -> dict[str, Any]:
    work = {"shards": len(each.shards), "readings": each.readings}
    cost = _known(run, each.total.dollars)
    return {"number": each.number, "axis": each.axis, **work, "dollars": cost}


def _known(run: Run, amount: float) -> float | None:
    return None if run.fleet.unpriced else amount


def _cost(run: Run, amount: float) -> str:
    return "unknown" if run.fleet.unpriced else dollars(amount)


def _guessed(run: Run) -> list[str]:
    return [model.name for model in run.fleet.roster.models if not run.habits.knows(model)]


def _nights(run: Run, forecast: Forecast) -> int:
    budget, cost = run.fleet.gateway.budget, forecast.total.dollars
    nights = math.ceil(cost / budget.dollars)
    if not budget.month or cost <= budget.month.left:
        return nights
    months, rest = divmod(cost - budget.month.left, budget.month.dollars)
    today = datetime.now(UTC)
    wait = monthrange(today.year, today.month)[1] - today.day + int(months) * DAYS_IN_A_MONTH
    return max(nights, wait + 1 + math.ceil(rest / budget.dollars))
