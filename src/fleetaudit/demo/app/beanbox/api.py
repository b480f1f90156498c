"""Requests to the shop's server."""

from collections.abc import Callable, MutableMapping
from contextlib import suppress
from typing import Any
from uuid import uuid4

Json = dict[str, Any]
Store = MutableMapping[str, Any]
# Takes the method, path, headers and body. Returns the status and the decoded reply, or
# raises OSError.
Transport = Callable[[str, str, dict[str, str], Json | None], tuple[int, Json]]

ATTEMPTS = 3


class ApiError(Exception):
    """The server could not be reached, or refused the request."""


class Api:
    def __init__(self, transport: Transport, store: Store) -> None:
        self._transport = transport
        self._store = store

    def get(self, path: str) -> Json:
        return self._request("GET", path, None)

    def post(self, path: str, body: Json) -> Json:
        return self._request("POST", path, body)

    def track(self, event: str) -> None:
        with suppress(ApiError):
            self.post("/events", {"name": event})

    def _request(self, method: str, path: str, body: Json | None) -> Json:
        for _ in range(ATTEMPTS):
            try:
                status, reply = self._transport(method, path, self._headers(), body)
            except TimeoutError:
                continue
            except OSError as error:
                raise ApiError(f"{method} {path} failed: {error}") from error
            if not 200 <= status < 300:
                raise ApiError(f"{method} {path} failed with status {status}")
            return reply
        raise ApiError(f"{method} {path} timed out {ATTEMPTS} times")

    def _headers(self) -> dict[str, str]:
        headers = {
            "Accept-Language": self._store.get("language", "en"),
            "Idempotency-Key": uuid4().hex,
        }
        if token := self._store.get("token"):
            headers["Authorization"] = f"Bearer {token}"
        return headers
