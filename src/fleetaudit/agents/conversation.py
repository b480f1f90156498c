"""One agent's conversation: tool turns, then an answer that fits its schema."""

import json
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from importlib.resources import files
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from fleetaudit.agents.schema import strict_schema, tool_definition
from fleetaudit.agents.tools import Toolbox
from fleetaudit.domain.text import digest, one_line
from fleetaudit.gateway.calls import (
    ANSWER_TOOL,
    Json,
    Label,
    ProviderError,
    Request,
    WorkFailure,
)
from fleetaudit.gateway.client import Gateway
from fleetaudit.gateway.models import Model
from fleetaudit.snapshot.masking import MASK

TOOL_TURNS = 8
CALLS_PER_TURN = 8
LAST_TURN = "\n\nThat was your last tool turn. Give your answer now."
Answer = TypeVar("Answer", bound=BaseModel)
log = logging.getLogger(__name__)


class Style(IntEnum):
    """Ways of asking, the best first. A model that rejects one is asked in the next."""

    SCHEMA_AND_TOOLS = 0
    ANSWER_TOOL = 1
    SCHEMA_ONLY = 2
    PLAIN = 3


class BadAnswer(ValueError):
    """Its message is sent to the model, which gets one turn to mend the answer."""


@dataclass(frozen=True)
class Job(Generic[Answer]):
    label: Label
    model: Model
    system: str
    shared: str
    """What other jobs will send too. It comes first, so that providers can cache it."""
    task: str
    answer: type[Answer]
    tools: Toolbox | None = None
    check: Callable[[Answer], object] = lambda answer: None


@cache
def prompt(name: str) -> str:
    file = files("fleetaudit.agents").joinpath(f"prompts/{name}.md")
    return file.read_text(encoding="utf-8").replace("{mask}", MASK)


def style_of(gateway: Gateway, model: Model) -> Style:
    # DeepSeek rejects schemas, and litellm turns one into a forced tool for an unlisted Claude.
    no_schema = model.vendor == "deepseek" or (model.vendor == "anthropic" and not model.listing)
    return Style(max(int(no_schema), gateway.downgrades[model.name]))


async def converse(gateway: Gateway, job: Job[Answer]) -> Answer:
    """Raises WorkFailure or Stopped; never gives an empty answer in place of a failed one."""
    while True:
        style = style_of(gateway, job.model)
        try:
            return await _converse_in(style, gateway, job)
        except ProviderError as error:
            if style is Style.PLAIN:
                gateway.downgrades[job.model.name] = 0  # so the fault lay elsewhere
                raise WorkFailure(str(error), retry=False) from None
            log.warning("Asking more plainly: %s", error)
            gateway.downgrades[job.model.name] = max(gateway.downgrades[job.model.name], style + 1)


async def _converse_in(style: Style, gateway: Gateway, job: Job[Answer]) -> Answer:
    schema = strict_schema(job.answer)
    tools = job.tools.definitions() if job.tools and style <= Style.ANSWER_TOOL else []
    system = job.system
    if style is Style.ANSWER_TOOL:
        tools = [*tools, tool_definition(ANSWER_TOOL, job.answer)]
        system += f"\nWhen you are done, call {ANSWER_TOOL} with your {schema['title']}."
    elif style is not Style.SCHEMA_AND_TOOLS:
        system += (
            f"\nYou have no tools. Answer with JSON alone, in this schema:\n{json.dumps(schema)}"
        )
    native = schema if style in (Style.SCHEMA_AND_TOOLS, Style.SCHEMA_ONLY) else None
    prefix = digest(job.model.name, system, tools, job.shared) if job.tools else ""
    blocks = [{"type": "text", "text": text} for text in (job.shared, job.task)]
    messages: list[Json] = [
        {"role": "system", "content": system},
        {"role": "user", "content": blocks},
    ]
    most = job.model.listing.get("max_output_tokens") or 2 * gateway.max_output_tokens
    room, turns, mended = min(gateway.max_output_tokens, most), 0, False

    while True:
        request = Request(job.label, job.model, list(messages), tools, native, room, prefix)
        reply = await gateway.complete(request)
        if reply.finish == "length":
            if room > gateway.max_output_tokens or room == most:
                raise WorkFailure(f"the answer was cut off at {room:,} tokens", retry=False)
            room = min(2 * room, most)
            continue
        refusal = (reply.message.get("provider_specific_fields") or {}).get("refusal")
        if reply.finish == "content_filter" or refusal:
            raise WorkFailure(f"{job.model.name} declined to answer")

        calls = reply.message.get("tool_calls") or []
        submitted = [call["function"] for call in calls if call["function"]["name"] == ANSWER_TOOL]
        if calls and not submitted:
            turns += 1
            if turns > TOOL_TURNS + 1 or not job.tools:
                raise WorkFailure("the model kept calling tools and gave no answer", retry=False)
            messages += [reply.message, *await _tool_results(job.tools, calls, turns)]
            continue
        text = submitted[0]["arguments"] if submitted else reply.message.get("content") or ""
        try:
            answer = _parse(job.answer, text)
            job.check(answer)
            return answer
        except BadAnswer as error:
            if mended:
                raise WorkFailure(f"unusable answer: {one_line(str(error), 300)}") from None
            mended = True
            complaint = f"That answer cannot be used: {error}\nGive the whole answer again."
            if calls:
                messages += [reply.message, *(_result(call, complaint) for call in calls)]
            else:
                said = reply.message | {"content": text or "(nothing)"}
                messages += [said, {"role": "user", "content": complaint}]


async def _tool_results(tools: Toolbox, calls: list[Json], turn: int) -> list[Json]:
    results = []
    for number, call in enumerate(calls):
        if number < CALLS_PER_TURN and turn <= TOOL_TURNS:
            text = await tools.call(call["function"]["name"], call["function"]["arguments"])
        else:
            text = "Not run: too many tool calls."
        results.append(_result(call, text))
    if turn >= TOOL_TURNS:  # said in words: taking the tools away would lose the cache
        results[-1]["content"] += LAST_TURN
    return results


def _result(call: Json, text: str) -> Json:
    return {"role": "tool", "tool_call_id": call["id"], "content": text}


def _parse(shape: type[Answer], text: str) -> Answer:
    text = text.rpartition("</think>")[2].strip() if text.startswith("<think>") else text.strip()
    fenced = None if text.startswith("{") else re.search(r"```\w*\s*(\{.*\})\s*```", text, re.S)
    try:
        return shape.model_validate_json(fenced[1] if fenced else text)
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, problem['loc'])) or 'the reply'}: {problem['msg']}"
            for problem in error.errors()[:5]
        )
        raise BadAnswer("; ".join(problems)) from None
