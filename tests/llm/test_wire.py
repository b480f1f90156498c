"""Each vendor's request, as it arrives through litellm, and the bill that follows."""

import json
import threading
from dataclasses import replace

import pytest

from fleetaudit.llm import warming
from fleetaudit.llm.vendors import VENDORS
from tests.llm.rig import (
    CHAT,
    CLAUDE,
    DEEPSEEK,
    FOUND,
    GEMINI,
    GPT,
    GPT_RESPONSES,
    GREP,
    NOTHING,
    SHARD,
    every_format,
    in_turn,
    job,
    looks_then_answers,
    marked,
)
from tests.provider import Broken, Preamble, Text, Tools

PROFILE = "bedrock/arn:aws:bedrock:us-east-1:1:application-inference-profile/audit"
UNLISTED = {
    "azure/audit-prod": {"like": "azure/eu/gpt-6.2-sol"},
    "openrouter/anthropic/claude-sonnet-5.5": {"like": CLAUDE},
    "litellm_proxy/our-reader": {"like": CLAUDE},
    "claude-sonnet-5-6": {"like": CLAUDE},
    "openai/gpt-7": {"like": GPT, "input": 1, "cache_read": 0.2, "cache_write": 1.5, "output": 4},
    PROFILE: {"like": "us.anthropic.claude-sonnet-5-5"},
}
TWO_LOOKS = Tools(*GREP.calls, ("read", {"path": "cart.py"}))


@every_format
def test_schema_and_tools_go_together_with_nothing_that_reasoning_models_reject(rig, model):
    assert rig.start(looks_then_answers).ask(model) == FOUND
    for asked in rig.requests:
        assert (asked.system, asked.shared, asked.task) == ("You audit code.", SHARD, "Find bugs.")
        assert asked.native_schema["title"] == "FinderAnswer"
        assert list(asked.tools) == ["read", "grep", "find_symbol"]
        options = asked.body | asked.body.get("generationConfig", {})
        assert not options.keys() & {"temperature", "top_p", "top_k", "tool_choice", "toolConfig"}
        assert "output_format" not in options
        assert asked.room == (16_000 if model == CHAT else 32_000)


def test_an_unlisted_model_behind_another_address_is_sent_nothing_unusual(rig):
    rig.start(in_turn(FOUND)).ask(CHAT)
    [asked] = rig.requests
    assert asked.path == "/v1/chat/completions"
    assert asked.body.keys() == {"model", "messages", "max_tokens", "tools", "response_format"}


@pytest.mark.parametrize("model", [GPT, "azure/gpt-6.2-sol"])
@pytest.mark.parametrize("preamble", [json.dumps(NOTHING), "Let me think."])
def test_a_preamble_is_not_the_answer(rig, model, preamble):
    assert rig.start(in_turn(Preamble(preamble, FOUND))).ask(model) == FOUND
    assert len(rig.requests) == 1


def test_a_preamble_alone_is_no_answer_and_one_before_a_tool_call_is_harmless(rig):
    empty = json.dumps(NOTHING)
    rig.start(in_turn(Preamble(empty, GREP), Preamble(empty, Broken()), FOUND))
    assert rig.ask(GPT) == FOUND
    assert "held no answer" in rig.requests[2].user_texts[-1]


@pytest.mark.parametrize("model", [GPT, GPT_RESPONSES, "azure/audit-prod"])
def test_openai_stores_nothing_and_gets_its_sealed_reasoning_back(rig, model):
    assert rig.start(looks_then_answers, thinking=50).ask(model) == FOUND
    assert [asked.body["store"] for asked in rig.requests] == [False, False]
    assert '"encrypted_content": "sealed"' in json.dumps(rig.requests[1].body)


@pytest.mark.parametrize("model", [CLAUDE, "vertex_ai/claude-sonnet-5-5"])
def test_claudes_thinking_goes_back_in_the_order_in_which_it_came(rig, model):
    rig.start(in_turn(Preamble("I will look.", TWO_LOOKS), FOUND)).sign_in_to_clouds()
    assert rig.ask(model) == FOUND
    kinds = [block["type"] for block in rig.requests[1].body["messages"][1]["content"]]
    assert kinds == ["text", "thinking", "tool_use", "thinking", "tool_use"]


@pytest.mark.parametrize("model", [CLAUDE, GPT, GEMINI])
def test_a_reply_that_its_vendor_found_unusable_is_billed_and_mended(rig, model):
    broken = Broken(GREP) if model == CLAUDE else Broken()
    assert rig.start(in_turn(broken, FOUND), thinking=700).ask(model) == FOUND
    assert not rig.requests[1].tool_results
    billed = [(call.input_tokens, call.output_tokens, call.error) for call in rig.calls]
    assert billed == [(asked.usage.input, asked.usage.output, "") for asked in rig.requests]


def test_claudes_repair_turn_reads_the_tool_turns_from_the_cache(rig):
    rig.start(in_turn(GREP, Text("Prose."), FOUND)).ask(CLAUDE)
    assert rig.calls[2].cached_tokens == rig.calls[1].input_tokens


def test_deepseek_is_asked_twice_before_the_other_lenses_go(rig):
    rig.start(in_turn(FOUND), latency=0.02)
    rig.together(job(DEEPSEEK, f"Lens {number}") for number in range(5))
    # litellm joins the blocks for DeepSeek, so only the system text is seen to be shared.
    assert [call.cached_tokens > 0 for call in rig.calls] == [False, False, True, True, True]


def test_the_other_lenses_do_not_wait_for_the_end_of_a_slow_first_reply(rig, monkeypatch):
    monkeypatch.setitem(VENDORS, "anthropic", replace(VENDORS["anthropic"], cache_ready_s=0.05))
    all_here = threading.Barrier(3, timeout=20)
    rig.start(lambda asked: [all_here.wait(), FOUND][1])
    assert rig.together(job(task=f"Lens {number}") for number in range(3)) == [FOUND] * 3


def test_claude_gets_a_fixed_and_a_moving_mark_and_its_own_reasoning_back(rig):
    rig.start(in_turn(GREP, Tools(("grep", {"pattern": "cents"})), FOUND)).ask(CLAUDE)
    last = rig.requests[-1]
    fixed, moving = marked(last)
    assert fixed == SHARD + "\n\n" and moving == last.tool_results[-1] and "# in cents" in moving
    assert last.body["messages"][1]["content"][0]["signature"].startswith("before-")


@pytest.mark.parametrize("model", [GPT, GPT_RESPONSES])
def test_openai_gets_a_breakpoint_a_key_for_each_shard_and_a_strict_schema(rig, model):
    rig.start(in_turn(FOUND))
    for task, shared in (("One", SHARD), ("Two", SHARD), ("One", "another")):
        rig.ask(model, task, shared)
    first, second, third = (asked.body["prompt_cache_key"] for asked in rig.requests)
    assert first == second != third
    asked = rig.requests[0]
    assert asked.path.endswith("/responses")
    assert marked(asked) == [SHARD + "\n\n"]
    assert '"prompt_cache_breakpoint": {"mode": "explicit"}' in json.dumps(asked.body)
    assert '"strict": true' in json.dumps(asked.body["text"])


def test_gemini_gets_no_mark_and_its_own_signature_back(rig):
    rig.start(looks_then_answers).ask(GEMINI)
    body = json.dumps(rig.requests[-1].body)
    assert "cache" not in body.lower()
    assert '"thoughtSignature": "c2lnbmVk"' in body


@pytest.mark.parametrize("model", ["deepseek/deepseek-v4-pro", "anthropic/claude-unlisted"])
def test_a_model_known_to_take_no_schema_gets_an_unforced_answer_tool(rig, model):
    assert rig.start(looks_then_answers).ask(model) == FOUND
    assert len(rig.requests) == 2
    asked = rig.requests[0]
    assert "submit_answer" in asked.tools
    assert not asked.body.keys() & {"response_format", "output_format", "tool_choice"}
    assert "hours\n\n\nFind bugs." in "".join(asked.user_texts)


@pytest.mark.parametrize(
    ("model", "dollars_per_million"),
    [
        (CLAUDE, (2, 0.1, 2.5, 10)),
        (GPT, (2, 0.1, 2.5, 10)),
        ("bedrock/us.anthropic.claude-sonnet-5-5", (2.2, 0.11, 2.75, 11)),
        ("vertex_ai/claude-sonnet-5-5", (2, 0.1, 2.5, 10)),
        ("vertex_ai/gemini-4-neon", (3, 0.15, 0, 15)),
        ("azure/gpt-6.2-sol", (2, 0.1, 2.5, 10)),
        ("azure/audit-prod", (2.4, 0.12, 3, 12)),
        ("openrouter/openai/gpt-6.2-sol", (2, 0.1, 2.5, 10)),
        ("openrouter/anthropic/claude-sonnet-5.5", (2, 0.1, 2.5, 10)),
        ("litellm_proxy/our-reader", (2, 0.1, 2.5, 10)),
        ("claude-sonnet-5-6", (2, 0.1, 2.5, 10)),
        ("openai/gpt-7", (1, 0.2, 1.5, 4)),
        (PROFILE, (2.2, 0.11, 2.75, 11)),
        (GEMINI, (3, 0.15, 0, 15)),
    ],
)
def test_lenses_share_the_cache_and_the_ledger_agrees_with_the_bill(
    rig, model, dollars_per_million
):
    rig.start(looks_then_answers, latency=0.02, thinking=900, models=UNLISTED).sign_in_to_clouds()
    assert rig.together(rig.job(model, f"Lens {number}") for number in range(3)) == [FOUND] * 3
    assert {(asked.effort, bool(asked.tools)) for asked in rig.requests} == {("high", True)}
    assert {(call.model, call.thinking_tokens) for call in rig.calls} == {(model, 900)}
    assert (len(rig.requests), rig.gateway.remarks) == (6, [])
    assert sum(call.cached_tokens < 5000 for call in rig.calls) == 1

    used = rig.provider.usage
    amounts = (used.input - used.cached - used.written, used.cached, used.written, used.output)
    bill = sum(n * rate for n, rate in zip(amounts, dollars_per_million, strict=True)) / 1e6
    assert sum(call.cost for call in rig.calls) == pytest.approx(bill)
    assert rig.gateway.budget.spent == pytest.approx(bill)


def test_a_cache_that_has_gone_cold_is_written_by_one_call_again(rig, monkeypatch):
    rig.start(in_turn(FOUND), latency=0.05, cache_lifetime=0)
    with monkeypatch.context() as hurried:
        hurried.setattr(warming, "WARM_S", 0)
        rig.ask()
    rig.provider._cache.lifetime = 300
    rig.together(job(task=f"Lens {number}") for number in range(4))
    assert [call.written_tokens > 0 for call in rig.calls] == [True, True, False, False, False]


def test_a_call_that_nothing_will_follow_pays_for_no_cache(rig):
    rig.start(in_turn(FOUND)).ask(tools=None)
    assert not marked(rig.requests[0])


def test_a_hundred_calls_can_be_in_flight(rig):
    all_here = threading.Barrier(100, timeout=30)

    def script(asked):
        all_here.wait()
        return FOUND

    rig.start(script, concurrency=100, budget=100)
    assert rig.together(job(shared=f"shard {number}") for number in range(100)) == [FOUND] * 100
