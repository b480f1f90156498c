"""The transport over litellm: each vendor's cache marks, and what each error means."""

import os
import re
from functools import cache
from types import ModuleType
from typing import Any

from fleetaudit.domain.text import one_line
from fleetaudit.gateway.calls import Fault, Json, ProviderError, Reply, Request
from fleetaudit.gateway.models import Model, Tokens, has_key
from fleetaudit.snapshot.masking import mask

CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
NO_CREDIT = re.compile(
    "insufficient_quota|insufficient balance|credit.balance|spend_limit|usage_limit_exceeded"
    "|reached your specified|credits are depleted"
)
TOO_LONG = re.compile("context.?(window|length|size)|prompt is too long")
UNSUPPORTED = re.compile(r"response_format|output_format|schema|grammar|\btools?\b|function.call")


@cache
def load_litellm() -> ModuleType:
    # Without these, litellm loads a .env file and fetches price lists from GitHub.
    os.environ["LITELLM_MODE"] = "PRODUCTION"
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"
    os.environ.setdefault("LITELLM_LOG", "CRITICAL")
    import litellm

    litellm.suppress_debug_info = True
    return litellm


class Wire:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout

    async def send(self, request: Request) -> Reply:
        try:
            response = await load_litellm().acompletion(
                **_arguments(request), timeout=self.timeout, max_retries=0
            )
        except Exception as error:  # litellm's errors share no base class
            raise _explain(request.model, error) from None
        if not response.choices:
            raise ProviderError(Fault.OUTAGE, f"{request.model.name} sent a reply with no message")
        choice, usage = response.choices[0], response.usage
        details = usage.prompt_tokens_details
        tokens = Tokens(
            usage.prompt_tokens,
            usage.completion_tokens,
            getattr(details, "cached_tokens", 0) or 0,
            getattr(details, "cache_write_tokens", 0) or 0,
        )
        return Reply(choice.message.model_dump(exclude_none=True), choice.finish_reason, tokens)


def _arguments(request: Request) -> Json:
    model = request.model
    arguments: Json = {
        "model": model.name,
        "messages": request.messages,
        "max_tokens": request.max_tokens,
    }
    if request.tools:
        arguments["tools"] = request.tools
    if request.schema:
        described = {"name": request.schema["title"], "schema": request.schema, "strict": True}
        arguments["response_format"] = {"type": "json_schema", "json_schema": described}
    if model.vendor == "openai" and not has_key("openai"):
        arguments["api_key"] = "none"  # a local server needs no key, but the client insists
    if request.prefix and (model.vendor == "anthropic" or "claude" in model.name):
        arguments["messages"] = _marked(request.messages, moving=True)
    elif request.prefix and model.vendor == "openai" and model.listing:
        arguments["prompt_cache_key"] = request.prefix
        if model.listing.get("cache_creation_input_token_cost"):
            arguments["messages"] = _marked(request.messages, moving=False)
            arguments["prompt_cache_options"] = {"mode": "implicit"}
    return arguments


def _marked(messages: list[Json], *, moving: bool) -> list[Json]:
    """Mark the end of the shared block and, if `moving`, of the conversation so far."""
    system, opening, *turns = messages
    shared, *rest = opening["content"]
    if moving and turns and turns[-1]["role"] == "tool":
        turns[-1] = turns[-1] | CACHE_MARK
    return [system, opening | {"content": [shared | CACHE_MARK, *rest]}, *turns]


def _explain(model: Model, error: Any) -> ProviderError:
    status = getattr(error, "status_code", None)
    said = re.sub(r"^(litellm\.\w+: |\w+Error: |\w+Exception ?[-:] )+", "", str(error))
    said = one_line(mask(said.partition("\nTraceback")[0]), 400)
    text = f"{error} {getattr(error, 'body', '')}".lower()

    def fault(kind: Fault, cause: str, retry_after: float | None = None) -> ProviderError:
        http = f" (HTTP {status})" if status else ""
        return ProviderError(kind, f"{model.name} {cause}{http}: {said}", retry_after)

    if status == 402 or NO_CREDIT.search(text):
        return fault(Fault.SET_UP, "has no credit left")
    if status in (401, 403):
        return fault(Fault.SET_UP, "refused the key")
    if status == 404:
        return fault(Fault.SET_UP, "was not found")
    if status == 429:
        return fault(Fault.RATE_LIMIT, "is rate-limited", _retry_after(error))
    if status == 408:
        return fault(Fault.TIMEOUT, "timed out")
    if TOO_LONG.search(text):
        return fault(Fault.TOO_LONG, "cannot hold the prompt")
    if status and 400 <= status < 500:
        kind = Fault.UNSUPPORTED if UNSUPPORTED.search(text) else Fault.REJECTED
        return fault(kind, "rejected the request")
    return fault(Fault.OUTAGE, "did not answer", _retry_after(error))


def _retry_after(error: Any) -> float | None:
    header = (getattr(error, "litellm_response_headers", None) or {}).get("retry-after", "")
    seconds = re.fullmatch(r"(\d+\.?\d*)", header) or re.search(r"retryDelay\W+(\d+)", str(error))
    return float(seconds[1]) if seconds else None
