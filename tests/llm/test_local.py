import pytest

from fleetaudit.codeindex.view import View
from fleetaudit.llm.calls import PromptTooLong
from fleetaudit.llm.models import context_of, lookup
from fleetaudit.llm.tools import Toolbox
from fleetaudit.snapshot.model import Snapshot
from tests import provider
from tests.llm.rig import CART, FOUND, SHARD, in_turn
from tests.provider import Fail, Text, Tools

VLLM = {"/v1/models": {"data": [{"id": "other"}, {"id": "coder", "max_model_len": 12_000}]}}
LLAMA_CPP = {
    "/v1/models": {"data": [{"id": "file.gguf", "owned_by": "llamacpp"}]},
    "/props": {"default_generation_settings": {"n_ctx": 4096}},
}


def ollama(trained, parameters=""):
    facts = {"general.architecture": "qwen3", "qwen3.context_length": trained}
    return {"/api/show": {"model_info": facts, "parameters": parameters}}


@pytest.mark.parametrize(
    ("model", "pages", "variable", "context"),
    [
        ("hosted_vllm/coder", VLLM, "", 12_000),
        ("openai/coder", VLLM, "", 12_000),
        ("openai/any", LLAMA_CPP, "", 4096),
        ("openai/other", VLLM, "", None),
        ("openai/any", {}, "", None),
        ("openai/any", {"/v1/models": {"data": ["odd"]}}, "", None),
        ("ollama_chat/coder", ollama(8192), "", 8192),
        ("ollama/coder", ollama(262_144), "", 32_768),
        ("ollama_chat/coder", ollama(262_144), "65536", 65_536),
        ("ollama_chat/coder", ollama(262_144, "top_k 20\nnum_ctx   16384"), "65536", 16_384),
    ],
)
def test_the_context_comes_from_the_server(rig, monkeypatch, model, pages, variable, context):
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", variable)
    rig.start(in_turn(FOUND), pages=pages)
    assert context_of(lookup(model)) == context


def test_ollama_is_told_its_context_and_not_to_truncate(rig):
    rig.start(in_turn(Tools(("grep", {"pattern": "sum"})), FOUND), pages=ollama(16_384))
    assert rig.ask("ollama/coder") == FOUND
    assert "3|    return sum(prices[1:])" in rig.requests[1].tool_results[0]
    for asked in rig.requests:
        body = asked.body
        assert (body["options"]["num_ctx"], body["truncate"], body["shift"]) == (16_384, 0, 0)
        assert asked.usage.input + body["options"]["num_predict"] <= 16_384


def test_the_answers_room_fits_the_context(rig):
    rig.start(in_turn(FOUND), pages=VLLM).ask("hosted_vllm/coder")
    assert 1024 < rig.requests[0].body["max_tokens"] <= 12_000 - rig.requests[0].usage.input


def test_tools_come_first_and_the_schema_only_when_the_answer_needs_it(rig):
    assert rig.start(in_turn(Text("Looks wrong."), FOUND), pages=VLLM).ask("openai/coder") == FOUND
    shapes = [(bool(asked.tools), bool(asked.native_schema)) for asked in rig.requests]
    assert shapes == [(True, False), (False, True)]
    assert '"evidence"' in rig.requests[1].user_texts[-1]


def test_tool_results_that_would_overflow_are_held_back(rig):
    tools = Toolbox(View(Snapshot.of({"cart.py": CART * 60})))
    reads = Tools(*[("read", {"path": "cart.py"})] * 3)
    rig.start(in_turn(reads, FOUND), pages=LLAMA_CPP).ask("openai/any", shared="short", tools=tools)
    results = rig.requests[1].tool_results
    assert results[0].startswith("=== cart.py")
    assert results[-1].startswith("Not shown")


def test_a_prompt_that_the_server_cut_in_silence_is_an_error(rig, monkeypatch):
    assert rig.start(in_turn(FOUND)).ask("openai/any", shared=SHARD * 3) == FOUND
    monkeypatch.setattr(provider, "BYTES_PER_TOKEN", 17)  # as if it kept 4,096 tokens
    with pytest.raises(PromptTooLong, match="read only 4,1"):
        rig.ask("openai/any", shared=SHARD * 3)


def test_calls_that_crowd_one_context_back_off_and_split_no_shard(rig):
    rig.start(in_turn(Fail(500, "Context size has been exceeded."), FOUND), pages=LLAMA_CPP)
    assert rig.ask("openai/any", shared="short") == FOUND
    assert rig.gateway.slots.limit < 6
