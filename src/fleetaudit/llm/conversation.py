"""One agent's conversation: tool turns, then an answer that fits its schema."""

import json
import logging
import math
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache
from importlib.resources import files
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from fleetaudit.config.model_settings import AgentRole
from fleetaudit.config.settings import Settings
from fleetaudit.domain.terms import Subject
from fleetaudit.domain.text import digest, one_line
from fleetaudit.llm.calls import (
    ANSWER_TOOL,
    Declined,
    Json,
    Label,
    ProviderError,
    Rejected,
    Request,
    WorkFailure,
)
from fleetaudit.llm.effort import effort_for, role_of, room_for
from fleetaudit.llm.gateway import Gateway
from fleetaudit.llm.models import Model, context_of, lookup
from fleetaudit.llm.schema import strict_schema, tool_definition
from fleetaudit.llm.tools import Toolbox
from fleetaudit.snapshot.masking import MASK, mask

TOOL_TURNS = 8
BYTES_PER_TURN = 150_000
BYTES_PER_TOKEN = 3
LEAST_ROOM = 1024
"""The tokens of a small context that are kept for the answer."""
LAST_TURN = "\n\nThat was your last tool turn. Give your answer now."
NOT_ALONE = f"Not taken: {ANSWER_TOOL} must be the only call of its turn. Give one whole answer."
RUN_AGAIN = "Run again, or choose a stronger model."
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
    follow_up: Callable[[Answer], Awaitable[str]] | None = None
    """What to tell the model of a usable answer, so that it answers again. Empty to accept it."""


@cache
def prompt(package: str, role: str, subject: Subject = Subject.CODE) -> str:
    """A role's system text, which lies beside its code: finder.md, or finder.docs.md."""
    file = files(package) / (f"{role}.md" if subject is Subject.CODE else f"{role}.{subject}.md")
    return file.read_text(encoding="utf-8").replace("{mask}", MASK)


async def converse(gateway: Gateway, job: Job[Answer]) -> Answer:
    """Raises WorkFailure or Stopped; never gives an empty answer in place of a failed one."""
    try:
        return await _converse_with(gateway, job)
    except Declined as refusal:
        settings = gateway.settings
        fallback = lookup(settings.fallback, settings) if settings.fallback else job.model
        judges = role_of(job.label.role) is AgentRole.VERIFIER  # only the interviewed may vote
        if judges or fallback == job.model:
            setting = "--verifier" if judges else "the fallback setting"
            refusal.args = (f"{refusal} Name another model with {setting}.",)
            raise
    answer = await converse(gateway, replace(job, model=fallback))
    gateway.remark(f"{job.model.name} declined some work, which {fallback.name} did in its place.")
    return answer


async def _converse_with(gateway: Gateway, job: Job[Answer]) -> Answer:
    name, rejections = job.model.name, []
    for style in _styles(job):
        if style < gateway.downgrades[name]:
            continue
        try:
            answer = await _converse_in(style, gateway, job)
        except ProviderError as error:
            log.warning("Asking more plainly: %s", error)
            rejections.append(error.with_advice)
            continue
        if rejections:  # only now is it known that the way of asking was at fault
            gateway.downgrades[name] = max(gateway.downgrades[name], style)
        if job.tools and style > Style.ANSWER_TOOL:
            gateway.remark(
                f"The agents of {name} had no tools, because it refused them: they could not read "
                "other files, search or run a reproduction. `fleetaudit doctor` shows the refusal."
            )
        return answer
    raise Rejected(rejections[0])


def _styles(job: Job[Answer]) -> list[Style]:
    model = job.model
    if model.program:
        return [Style.SCHEMA_AND_TOOLS]
    # A local server holds every reply to the schema, so that no tool could be called.
    if model.local:
        return list(Style)[Style.ANSWER_TOOL if job.tools else Style.SCHEMA_ONLY :]
    # litellm turns a schema into a forced tool for some Claudes.
    native = model.host.output_config and model.listing.get("supports_native_structured_output")
    if not model.host.schemas or (model.claude and not native):
        return list(Style)[Style.ANSWER_TOOL :]
    return list(Style)


def _opening(style: Style, job: Job[Answer], settings: Settings) -> Request:
    schema = strict_schema(job.answer)
    tools = job.tools.definitions() if job.tools and style <= Style.ANSWER_TOOL else []
    system = job.system
    if style is Style.ANSWER_TOOL:
        tools = [*tools, tool_definition(ANSWER_TOOL, job.answer)]
        system += f"\nWhen you are done, call {ANSWER_TOOL} with your {schema['title']}."
    elif style is not Style.SCHEMA_AND_TOOLS:
        system += _json_alone(job)
    native = schema if style in (Style.SCHEMA_AND_TOOLS, Style.SCHEMA_ONLY) else None
    shares = job.tools and not job.model.program
    prefix = digest(job.model.name, system, tools, job.shared) if shares else ""
    # Some providers join the blocks with nothing between them.
    blocks = [{"type": "text", "text": text} for text in (job.shared + "\n\n", job.task) if text]
    messages: list[Json] = [
        {"role": "system", "content": system},
        {"role": "user", "content": blocks},
    ]
    room = room_for(settings, job.model, job.label.role)
    effort = effort_for(settings, job.model, job.label.role)
    return Request(job.label, job.model, messages, tools, native, room, prefix, effort)


async def _converse_in(style: Style, gateway: Gateway, job: Job[Answer]) -> Answer:
    request, turns, mended = _opening(style, job, gateway.settings), 0, False
    while True:
        message = await _whole_message(gateway, request)
        calls = message.get("tool_calls") or []
        if [call["function"]["name"] for call in calls] not in ([], [ANSWER_TOOL]):
            turns += 1
            if turns > (TOOL_TURNS + 1 if job.tools else 1):
                problem = f"the model kept calling tools and gave no answer. {RUN_AGAIN}"
                raise WorkFailure(problem, retry=False)
            request = _followed_by(request, message)
            request = _followed_by(request, *await _tool_results(job.tools, request, turns))
            continue
        text = calls[0]["function"]["arguments"] if calls else message.get("content") or ""
        try:
            answer = _parse(job.answer, text)
            job.check(answer)
            if not (complaint := job.follow_up and await job.follow_up(answer)):
                return answer
        except BadAnswer as error:
            if mended:
                problem = one_line(str(error), 300).rstrip(".")
                raise WorkFailure(f"unusable answer: {problem}. {RUN_AGAIN}") from None
            mended = True
            complaint = f"That answer cannot be used: {error}\nGive the whole answer again."
        if job.model.local and style is Style.ANSWER_TOOL:
            # Spelled out too: llama.cpp drops the tools of a model that has no template for them.
            request = replace(request, tools=[], schema=strict_schema(job.answer))
            complaint += _json_alone(job)
        if calls:
            request = _followed_by(request, message, _result(calls[0], complaint))
        else:
            said = message | {"content": text.strip() or "(nothing)"}
            request = _followed_by(request, said, {"role": "user", "content": complaint})


def _json_alone(job: Job[Answer]) -> str:
    schema = json.dumps(strict_schema(job.answer))
    return f"\nYou have no tools. Answer with JSON alone, in this schema:\n{schema}"


def _followed_by(request: Request, *messages: Json) -> Request:
    return replace(request, messages=[*request.messages, *messages])


def _space(request: Request) -> float:
    """The tokens of the model's context that the prompt leaves free."""
    return (context_of(request.model) or math.inf) - request.size // BYTES_PER_TOKEN


async def _whole_message(gateway: Gateway, request: Request) -> Json:
    """A reply that is cut off is asked for once more, with twice the room if there is that much."""
    listed = request.model.listing.get("max_output_tokens") or math.inf
    most = min(listed, max(_space(request), LEAST_ROOM))
    for room in sorted({int(min(times * request.max_tokens, most)) for times in (1, 2)}):
        reply = await gateway.complete(request.with_room(room))
        if reply.finish == "content_filter" or reply.message.get("refusal"):
            reason = one_line(mask(reply.message.get("refusal") or "it gave no reason"), 240)
            raise Declined(f"{request.model.name} declined to answer: {reason.rstrip('.')}.")
        if reply.finish != "length":
            return reply.message
    problem = f"the answer was cut off at {room:,} tokens, "
    if room == most:
        problem += "all that the model has room for. Lower effort or shard_tokens."
    else:
        problem += "twice the usual limit. Lower effort, or set max_output_tokens above that limit."
    raise WorkFailure(problem, retry=False)


async def _tool_results(tools: Toolbox | None, request: Request, turn: int) -> list[Json]:
    results, free_bytes = [], (_space(request) - LEAST_ROOM) * BYTES_PER_TOKEN
    turn_bytes = BYTES_PER_TURN
    for call in request.messages[-1]["tool_calls"]:
        if call["function"]["name"] == ANSWER_TOOL:  # a part of the answer, or a placeholder
            text = NOT_ALONE
        elif turn_bytes <= 0:
            text = "Not run: this turn's results are too long already. Ask again if you need it."
        elif tools and turn <= TOOL_TURNS:
            text = await tools.call(call["function"]["name"], call["function"]["arguments"])
        else:
            text = "Not run: you have no tool turn left. Answer now."
        if len(text.encode()) > free_bytes:
            text = "Not shown: it would not fit in your context. Ask for less, or answer now."
        free_bytes -= len(text.encode())
        turn_bytes -= len(text.encode())
        results.append(_result(call, text))
    if turn >= TOOL_TURNS:  # said in words: taking the tools away would lose the cache
        results[-1]["content"] += LAST_TURN
    return results


def _result(call: Json, text: str) -> Json:
    return {"role": "tool", "tool_call_id": call["id"], "content": text}


def _parse(shape: type[Answer], text: str) -> Answer:
    text = re.sub(r"(?s)^\s*<think>.*?</think>", "", text).strip()
    if not text:
        raise BadAnswer("the reply held no answer")
    fenced = None if text.startswith("{") else re.search(r"```\w*\s*(\{.*\})\s*```", text, re.S)
    try:
        return shape.model_validate_json(fenced[1] if fenced else text)
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, problem['loc'])) or 'the reply'}: {problem['msg']}"
            for problem in error.errors()[:5]
        )
        raise BadAnswer("; ".join(problems)) from None
