import json
import threading

import pytest

from fleetaudit.llm.calls import Stopped
from tests.llm.rig import CLAUDE, FOUND, GEMINI, GPT, SHARD, in_turn, job
from tests.provider import Text

UNPRICED = "openai/unlisted"


def fills_its_room(asked):
    room = next(value for name, value in asked.body.items() if name.startswith("max_"))
    return Text(json.dumps(FOUND).ljust(room * 4 - 4))


def test_concurrent_calls_of_the_greatest_length_stay_within_the_budget(rig):
    rig.start(fills_its_room, latency=0.02, budget=1, concurrency=20, max_output_tokens=16_000)
    results = rig.together(job(shared=f"{number}{SHARD}") for number in range(20))
    assert results.count(FOUND) == 6
    assert sum(isinstance(each, Stopped) for each in results) == 14
    assert 0.95 < sum(call.cost for call in rig.calls) <= 1
    assert rig.gateway.budget.exhausted


@pytest.mark.parametrize(("model", "shards"), [(CLAUDE, 10), (GPT, 10), (GEMINI, 8)])
def test_the_default_budget_lets_many_full_shards_be_read_at_once(rig, model, shards):
    all_here = threading.Barrier(shards, timeout=20)

    def script(asked):
        all_here.wait()
        return FOUND

    jobs = [job(model, shared=f"{number}{SHARD * 3}") for number in range(shards)]
    assert rig.start(script).together(jobs) == [FOUND] * shards


def test_a_budget_below_one_reservation_buys_a_shorter_answer(rig):
    assert rig.start(in_turn(FOUND), budget=0.1).ask() == FOUND
    assert 2000 <= rig.requests[0].body["max_tokens"] < 10_000


def test_an_answer_cut_off_for_want_of_money_is_not_the_models_failure(rig):
    with pytest.raises(Stopped, match="budget"):
        rig.start(in_turn(Text("{", finish="length")), budget=0.1).ask()
    assert len(rig.requests) == 1


def test_a_budget_too_small_for_any_answer_sends_nothing(rig):
    with pytest.raises(Stopped, match="budget"):
        rig.start(in_turn(FOUND), budget=0.01).ask()
    assert not rig.requests


def test_an_unpriced_model_is_held_to_the_token_limit_and_its_cost_is_unknown(rig):
    rig.start(fills_its_room, token_limit=100_000)
    rig.together(job(UNPRICED, shared=f"{number}{SHARD}") for number in range(10))
    assert 80_000 < rig.provider.usage.input + rig.provider.usage.output <= 100_000
    assert {call.cost for call in rig.calls} == {None}
    assert rig.gateway.budget.exhausted
