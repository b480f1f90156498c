import json

import pytest

from fleetaudit.llm.calls import Stopped, WorkFailure
from fleetaudit.llm.conversation import LAST_TURN, TOOL_TURNS, BadAnswer
from tests.llm.rig import CHAT, CLAUDE, FOUND, GPT, GREP, NOTHING, every_format, in_turn, job
from tests.provider import Fail, Refuse, Text, Tools

ANSWER = json.dumps(FOUND)


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{ANSWER}\n```",
        f"Here is what I found:\n```\n{ANSWER}\n```\nI hope it helps.",
        f"\n<think>Perhaps {{}} or ```{{}}```</think>\n{ANSWER}",
    ],
)
def test_wrapped_json_is_read_without_another_call(rig, text):
    assert rig.start(in_turn(Text(text))).ask() == FOUND
    assert len(rig.requests) == 1


@every_format
@pytest.mark.parametrize("text", ["", ANSWER[:40]])
def test_an_empty_or_broken_reply_gets_one_turn_to_be_mended(rig, model, text):
    assert rig.start(in_turn(Text(text), FOUND)).ask(model) == FOUND
    assert "That answer cannot be used" in rig.requests[1].user_texts[-1]


@pytest.mark.parametrize("text", ["", "Nothing, really", '["a", "b"]', "{}", '{"findings": null}'])
def test_an_answer_that_stays_unusable_is_never_an_empty_list(rig, text):
    with pytest.raises(WorkFailure, match="unusable answer"):
        rig.start(in_turn(Text(text))).ask()
    assert len(rig.requests) == 2


@pytest.mark.parametrize("model", [CLAUDE, "anthropic/claude-unlisted"])
def test_the_jobs_own_objection_is_put_to_the_model(rig, model):
    def check(answer):
        if not answer.findings:
            raise BadAnswer("line 9 does not exist")

    assert rig.start(in_turn(NOTHING, FOUND)).ask(model, check=check) == FOUND
    assert "line 9 does not exist" in rig.requests[1].blocks[-1][0]


@pytest.mark.parametrize("other", [("submit_answer", FOUND), *GREP.calls])
def test_an_answer_that_comes_with_other_calls_is_not_the_whole_answer(rig, other):
    rig.start(in_turn(Tools(("submit_answer", NOTHING), other), FOUND))
    assert rig.ask("anthropic/claude-unlisted") == FOUND
    own, others = rig.requests[1].tool_results
    assert "only call" in own
    assert ("sum(prices" if other[0] == "grep" else "only call") in others


@every_format
def test_a_cut_off_reply_gets_twice_the_room_once_and_both_are_billed(rig, model):
    rig.start(in_turn(Text("", "length"), Text(json.dumps(NOTHING), "length")))
    with pytest.raises(WorkFailure, match=r"twice the usual limit\. Lower effort") as failure:
        rig.ask(model)
    assert not failure.value.retry
    assert [call.output_tokens > 0 for call in rig.calls] == [True, True]
    assert rig.requests[1].room == 2 * rig.requests[0].room


@every_format
def test_a_refusal_is_failed_work_and_gives_its_reason(rig, model):
    reason = {CLAUDE: "cyber: It may do harm", GPT: "can't help", CHAT: "can't help"}.get(model, "")
    with pytest.raises(WorkFailure, match=f"declined to answer: .*{reason}.* fallback setting"):
        rig.start(in_turn(Refuse())).ask(model)
    assert len(rig.requests) == 1


@pytest.mark.parametrize("refusal", [Refuse(), Fail(400, "Flagged under our usage policy")])
def test_a_fallback_reads_what_was_declined_but_never_votes(rig, refusal):
    rig.start(lambda asked: refusal if asked.model == CLAUDE else FOUND, fallback=GPT)
    assert rig.ask(CLAUDE) == FOUND
    assert rig.gateway.remarks == [f"{CLAUDE} declined some work, which {GPT} did in its place."]
    with pytest.raises(WorkFailure, match="--verifier"):
        rig.ask(CLAUDE, role="vote")
    assert [call.model for call in rig.calls] == [CLAUDE, GPT, CLAUDE]


def test_a_fallback_that_declines_too_is_asked_once(rig):
    with pytest.raises(WorkFailure, match=f"{GPT} declined"):
        rig.start(in_turn(Refuse()), fallback=GPT).ask(CLAUDE)
    assert len(rig.requests) == 2


@every_format
def test_endless_tool_calls_are_ended(rig, model):
    with pytest.raises(WorkFailure, match="kept calling tools"):
        rig.start(in_turn(GREP)).ask(model)
    assert len(rig.requests) == TOOL_TURNS + 2
    assert rig.requests[TOOL_TURNS].tool_results[-1].endswith(LAST_TURN)
    assert rig.requests[-1].tools == rig.requests[0].tools


def test_every_tool_call_gets_a_result_however_wrong_or_many(rig):
    calls = [("shell", {}), ("grep", "{broken"), *GREP.calls * 20]
    assert rig.start(in_turn(Tools(*calls), FOUND)).ask(GPT) == FOUND
    starts = [result[:7] for result in rig.requests[1].tool_results]
    assert starts == ["There i", "Bad arg", *["1 match"] * 20]


@pytest.mark.parametrize(
    ("no_schema", "no_tools", "requests"), [(True, False, 2), (False, True, 3), (True, True, 4)]
)
def test_a_model_without_schemas_or_tools_is_asked_more_plainly_from_then_on(
    rig, no_schema, no_tools, requests
):
    def script(asked):
        if no_schema and asked.native_schema:
            return Fail(400, "response_format is not supported")
        if no_tools and asked.tools:
            return Fail(400, "this model does not support tools")
        assert asked.schema == "FinderAnswer"
        return FOUND

    assert rig.start(script).ask("openai/old") == FOUND
    assert len(rig.requests) == requests
    assert rig.ask("openai/old") == FOUND
    assert len(rig.requests) == requests + 1
    assert ["had no tools" in remark for remark in rig.gateway.remarks] == [True] * no_tools


def test_a_rejection_that_only_mentions_tools_takes_them_from_no_one(rig):
    rejection = Fail(400, "Invalid tool message")
    rig.start(in_turn(*[rejection] * 4, GREP, rejection, FOUND))
    for _ in range(2):
        with pytest.raises(WorkFailure, match="Invalid tool message"):
            rig.ask(GPT)
    assert rig.ask(GPT) == FOUND
    assert rig.requests[-1].tools and rig.requests[-1].native_schema


@every_format
def test_the_next_run_does_not_pay_again_for_the_turns_of_an_interrupted_one(rig, model):
    rig.start(in_turn(GREP, Tools(("read", {"path": "cart.py"})), Fail(402), FOUND), stored=True)
    with pytest.raises(Stopped):
        rig.ask(model)
    rig.journal.flush()
    rig.new_run()
    resumed = job(model)
    assert rig.answer(resumed) == FOUND
    assert len(rig.calls) == 1
    assert rig.requests[3].body == rig.requests[2].body
    assert [trace.tool for trace in resumed.tools.traces] == ["grep", "read"]
