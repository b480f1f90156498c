"""Every model call passes here: the limits, the retries of the transport, and the bill."""

import asyncio
import json
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    wait_random_exponential,
)

from fleetaudit.domain.text import digest
from fleetaudit.gateway.budget import Budget
from fleetaudit.gateway.calls import (
    ANSWER_TOOL,
    Fault,
    Json,
    PromptTooLong,
    ProviderError,
    Reply,
    Request,
    Stopped,
    Transport,
    WorkFailure,
)
from fleetaudit.gateway.models import Tokens
from fleetaudit.gateway.slots import Slots
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.journal import Journal
from fleetaudit.settings import Settings

TRIES = 6
TIMEOUT_TRIES = 2
LONGEST_WAIT_S = 120
OUTAGES_BEFORE_HALT = 3
log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, settings: Settings, journal: Journal, transport: Transport) -> None:
        self.journal, self.transport = journal, transport
        self.max_output_tokens = settings.max_output_tokens
        self.budget = Budget(settings.budget, settings.token_limit)
        self.slots = Slots(settings.concurrency)
        self.deadline = time.monotonic() + (settings.max_time or float("inf"))
        self.out_of_time = False
        self.halted = ""
        """Why no call can succeed any more, if none can."""
        self.answered = 0
        self.downgrades: Counter[str] = Counter()
        """For each model, how many of the richer ways of asking it has turned down."""
        self._outages: Counter[str] = Counter()
        self._warming: dict[str, asyncio.Event] = {}
        self._kept = _unfinished_turns(journal)

    @property
    def closed(self) -> bool:
        self.out_of_time |= time.monotonic() > self.deadline
        return bool(self.halted) or self.out_of_time

    async def complete(self, request: Request) -> Reply:
        """Raises Stopped, WorkFailure, or ProviderError for a feature that the model lacks."""
        text = json.dumps([request.messages, request.tools, request.schema], ensure_ascii=False)
        key = digest(request.model.name, text)
        if key in self._kept:
            return Reply(self._kept[key], "tool_calls", Tokens())
        patiently = AsyncRetrying(
            retry=retry_if_exception(lambda e: isinstance(e, ProviderError) and e.transient),
            wait=_pause,
            stop=lambda state: stop_after_attempt(_tries(state))(state),
            before_sleep=lambda state: log.warning("Trying again: %s", _error(state)),
            reraise=True,
        )
        try:
            async with self._first_alone(request.prefix):
                reply: Reply = await patiently(
                    self._call, request, len(text.encode(errors="replace"))
                )
        except ProviderError as error:
            if error.fault is Fault.UNSUPPORTED:
                raise
            raise self._give_up(request, error) from None
        if reply.finish == "tool_calls" and _only_looks(reply.message):
            self._kept[key] = reply.message
            self.journal.record(ev.TurnKept(request=key, message=reply.message))
        return reply

    @asynccontextmanager
    async def _first_alone(self, prefix: str) -> AsyncIterator[None]:
        """Hold back calls that share a prefix until the first has put it in the cache."""
        if prefix in self._warming:
            await self._warming[prefix].wait()
            yield
            return
        warm = asyncio.Event()
        if prefix:
            self._warming[prefix] = warm
        try:
            yield
        finally:
            warm.set()

    async def _call(self, request: Request, size: int) -> Reply:
        model = request.model
        # Code runs to three or four bytes a token, so two is a ceiling.
        worst = self.budget.price(model, Tokens(size // 2, request.max_tokens, written=size // 2))
        async with self.slots.take(), self.budget.reserve(worst):
            self._require_open()
            started = time.monotonic()
            try:
                reply = await self.transport.send(request)
            except ProviderError as error:
                if error.fault is Fault.RATE_LIMIT:
                    self.slots.back_off()
                if error.fault is Fault.TIMEOUT:  # the provider may have billed it all the same
                    self.budget.spent += worst
                if error.fault is Fault.SET_UP:
                    self.halted = self.halted or str(error)
                self._bill(request, Tokens(), started, str(error))
                raise
            guess = Tokens(size // 4, len(json.dumps(reply.message)) // 4)
            self._bill(request, reply.tokens if reply.tokens.input else guess, started)
        self.answered += 1
        self._outages[model.name] = 0
        self.slots.recover()
        return reply

    def _require_open(self) -> None:
        if self.journal.error:  # an answer that cannot be stored would be paid for twice
            self.halted = self.halted or str(self.journal.error)
        if self.closed:
            raise Stopped(self.halted or "the time is up")

    def _give_up(self, request: Request, error: ProviderError) -> Exception:
        if error.transient:
            self._outages[request.model.name] += 1
            if self._outages[request.model.name] >= OUTAGES_BEFORE_HALT:
                self.halted = self.halted or str(error)
        if error.fault is Fault.SET_UP:
            return Stopped(str(error))
        if error.fault is Fault.TOO_LONG:
            return PromptTooLong(str(error))
        retry = error.transient and not self.halted
        return WorkFailure(str(error), lasting=not error.transient, retry=retry)

    def _bill(self, request: Request, tokens: Tokens, started: float, error: str = "") -> None:
        self.budget.spent += self.budget.price(request.model, tokens)
        self.journal.record(
            ev.Called(
                role=request.label.role,
                model=request.model.name,
                work=str(request.label),
                round=request.label.round,
                lens=request.label.charged_to,
                input_tokens=tokens.input,
                cached_tokens=tokens.cached,
                written_tokens=tokens.written,
                output_tokens=tokens.output,
                cost=request.model.cost(tokens),
                seconds=time.monotonic() - started,
                error=error,
            )
        )


def _only_looks(message: Json) -> bool:
    calls = message.get("tool_calls") or []
    return bool(calls) and all(call["function"]["name"] != ANSWER_TOOL for call in calls)


def _unfinished_turns(journal: Journal) -> dict[str, Json]:
    """Tool turns since the last run that left no work half done."""
    since = """seq > (SELECT coalesce(max(seq), 0) FROM events WHERE kind = 'RunFinished'
        AND NOT (body ->> 'interrupted')::BOOLEAN)"""
    turns = (entry.event for entry in journal.ledger.read([ev.TurnKept], since))
    return {turn.request: turn.message for turn in turns if isinstance(turn, ev.TurnKept)}


def _error(state: RetryCallState) -> ProviderError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, ProviderError)
    return error


def _tries(state: RetryCallState) -> int:
    return TIMEOUT_TRIES if _error(state).fault is Fault.TIMEOUT else TRIES


def _pause(state: RetryCallState) -> float:
    asked = _error(state).retry_after
    return min(wait_random_exponential()(state) if asked is None else asked, LONGEST_WAIT_S)
