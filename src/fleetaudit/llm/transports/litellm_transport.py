"""The transport over litellm. It learns from an endpoint's refusals how to ask it."""

import asyncio
import json
import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from typing import Any

from fleetaudit.errors import UsageError
from fleetaudit.llm.calls import Fault, Json, ProviderError, Reply, Request
from fleetaudit.llm.faults import credentials, explain, no_credentials, timed_out, unreachable
from fleetaudit.llm.models import Model
from fleetaudit.llm.network import authorities, behind_socks, hide_headers
from fleetaudit.llm.transports.litellm_reply import NOTHING, billed_in, reply_from
from fleetaudit.llm.transports.litellm_request import Quirk, arguments_for
from fleetaudit.process.memory import no_collections

# The status and words of a refusal that shows each quirk, in the order in which they are tried.
SIGNS = {
    Quirk.NEWER_LIMIT_NAME: "^400 .*max_completion_tokens",
    Quirk.RESPONSES_ONLY: "^40[04] .*v1/responses",
    Quirk.CHAT_ONLY: "^(403|404|405|501) |^400 .*responses api",
    Quirk.NO_EFFORT: r"^4(00|22) (?!.*v1/responses).*(effort|thinking.?(level|config|type))",
    Quirk.NO_FLEX: "^4(00|22) .*service.?tier",
    Quirk.NO_CACHE_MARKS: "^4(00|22) .*(prompt_cache|cache_control)",
    Quirk.NO_STORE_FLAG: r"^4(00|22) .*\bstore\b",
}
REMARKS = {
    Quirk.NO_EFFORT: "{} refused the effort that was asked for, and thought as it does by default.",
    Quirk.NO_CACHE_MARKS: "{} refused cache marks, so its calls may have cost more.",
    Quirk.NO_STORE_FLAG: "{} refused store=false, so ask its operator whether it keeps your code.",
}
NO_CONNECTION = re.compile("Connect(or)?(DNS|Certificate|SSL)?Error|Proxy\\w*Error|SOCKS")
NO_SIGN_IN = re.compile(r"\w*Credentials?\w*Error|RefreshError|\w*SSOToken\w*Error")
UNREADABLE = re.compile("validation error|invalid response|no 'choices'|completion_response")

_raw_reply: ContextVar[Json] = ContextVar("raw_reply")


@cache
def load_litellm() -> Any:
    # Without these, litellm loads a .env file and fetches price lists from GitHub.
    os.environ["LITELLM_MODE"] = "PRODUCTION"
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"
    os.environ.setdefault("LITELLM_LOG", "CRITICAL")
    warnings.filterwarnings("ignore", ".*`ReadOnly` qualifier")  # pydantic, on litellm's types
    with no_collections():
        import litellm

    class RawReplyKeeper(litellm.CustomLogger):  # type: ignore[misc]
        def log_post_api_call(self, kwargs: Json, *_: object, **__: object) -> None:
            with suppress(LookupError, TypeError, ValueError):
                _raw_reply.get().update(json.loads(kwargs["original_response"]))

    litellm.suppress_debug_info = True
    litellm.openai_key = "none"  # or a provider that has no key of its own is sent OPENAI_API_KEY
    litellm.input_callback.append(RawReplyKeeper())
    return litellm


class LitellmTransport:
    def __init__(self, timeout: Callable[[Request], float]) -> None:
        self.timeout = timeout
        self._socks = False
        self._prepared: set[str] = set()
        self._quirks: dict[str, Quirk] = {}
        """Of each model that has answered."""

    async def send(self, request: Request) -> Reply:
        model, seconds = request.model, self.timeout(request)
        try:
            self._prepare(model)
            async with asyncio.timeout(seconds):  # litellm's own restarts at every byte
                return await self._adapting(request, seconds + 1)
        except TimeoutError:
            raise timed_out(model, seconds) from None
        except UsageError as error:
            raise ProviderError(Fault.SET_UP, str(error)) from None

    def _prepare(self, model: Model) -> None:
        if model.name not in self._prepared:
            if not re.fullmatch("[ -~]*", model.key):
                raise UsageError(
                    f"{credentials(model)} holds a character that no key has. Copy the key again."
                )
            # OpenAI's client reads these itself, and litellm uses it for other providers too.
            hide_headers("OPENAI_CUSTOM_HEADERS")
            litellm = load_litellm()
            litellm.ssl_verify = authorities()
            self._socks |= behind_socks(model.endpoint)
            litellm.disable_aiohttp_transport = self._socks  # only httpx speaks SOCKS
            if model.like:
                name = f"{model.vendor}/{model.name.removeprefix(f'{model.vendor}/')}"
                litellm.register_model({name: {**model.listing, "litellm_provider": model.vendor}})
            self._prepared.add(model.name)

    async def _adapting(self, request: Request, seconds: float) -> Reply:
        model = request.model
        quirks, settled = self._quirks.get(model.name, Quirk(0)), model.name in self._quirks
        while True:
            arguments, raw = arguments_for(request, quirks), Json()
            _raw_reply.set(raw)
            try:
                response = await load_litellm().acompletion(
                    **arguments, timeout=seconds, max_retries=0
                )
                reply = reply_from(response, raw)
                break
            except Exception as error:  # litellm's errors share no base class
                failure, refusal = _explained(model, error)
            if (billed := billed_in(raw)).input:
                if not raw.get("error"):
                    reply = Reply(NOTHING, "stop", billed, raw.get("service_tier") == "flex")
                    break
                failure.tokens = billed
            shown = (
                quirk
                for quirk, sign in SIGNS.items()
                if failure.fault is not Fault.DECLINED and re.search(sign, refusal)
                if quirk is not Quirk.CHAT_ONLY or (model.endpoint and not settled)
                if arguments_for(request, quirks | quirk) != arguments
            )
            if not (quirk := next(shown, None)):
                raise failure
            quirks |= quirk
        self._quirks[model.name] = quirks
        remarks = (text.format(model.name) for quirk, text in REMARKS.items() if quirk in quirks)
        return replace(reply, remarks=tuple(remarks))


def _explained(model: Model, error: Exception) -> tuple[ProviderError, str]:
    """Also gives the status and words of the refusal, if it was one."""
    causes = list(_causes(error))
    # litellm rewrites statuses, and makes one up for a dropped connection.
    for cause in causes:
        if type(cause).__name__.endswith("HTTPStatusError"):
            response = cause.response
            status, body = response.status_code, " ".join(response.text.split())
            header = response.headers.get("retry-after", "")
            wait = re.fullmatch(r"(\d+\.?\d*)", header) or re.search(r"retryDelay\W+(\d+)", body)
            said = body or response.reason_phrase
            return explain(model, status, said, wait and float(wait[1])), f"{status} {body.lower()}"
    said = next(filter(None, map(_words, reversed(causes))), "The connection was closed")
    if failed := [cause for cause in causes if NO_CONNECTION.search(type(cause).__name__)]:
        if any(re.match("407", str(cause)) for cause in failed):
            return explain(model, 407, "Proxy Authentication Required"), ""
        return unreachable(model, said), ""
    status = getattr(error, "status_code", 500)
    if status == 401 or any(NO_SIGN_IN.fullmatch(type(cause).__name__) for cause in causes):
        return no_credentials(model, said), ""
    if isinstance(causes[-1], (LookupError, TypeError)) or UNREADABLE.search(said):
        return explain(model, None, "What came back is not in the form of a model's reply"), ""
    # Below 500, litellm itself refused to send the request.
    status = status if 400 <= status < 500 else None
    return explain(model, status, said), f"{status} {' '.join(said.lower().split())}"


def _causes(error: BaseException | None) -> Iterator[Any]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _words(error: BaseException) -> str:
    """Without litellm's prefixes, and its notes to programmers."""
    said = re.sub(r"^(litellm\.\w+: |\w+Error: |\w+Exception ?[-:] )+", "", str(error))
    return re.split(r"\nTraceback|Give Feedback|LiteLLM\.Info|To drop these|Handle with", said)[0]
