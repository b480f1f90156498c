"""Vendors' token formats, from the rules that the Kingfisher scanner maintains.

Only its offline scan is used: no secret is ever tried against a service.
"""

import re
from collections.abc import Iterator
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

import re2

from fleetaudit.snapshot.masking.values import MASK, Span, is_dense, is_random

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_LONG_WORD = re2.compile(rb"[0-9][A-Za-z0-9]{11}|[A-Za-z0-9]{15}[0-9]")
_TOKEN = re.compile(r"[\w.~+/=:%$!|-]+", re.A)
_RUN = re.compile(r"[\w-]{20,}", re.A)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{30}")
_LOADING = Lock()


def by_catalogue(text: str) -> Iterator[Span]:
    data = text.encode("ascii", "replace").replace(b"\0", b"?")  # so that the offsets agree
    if not _LONG_WORD.search(data):  # spares most commands the loading of the rules
        return
    with _LOADING:
        scanner = _scanner()
    places = (found.to_dict()["location"] for found in scanner.scan(data) if found.visible)
    for start, end in ((place["start_offset"], place["end_offset"]) for place in places):
        value = text[start:end]
        around = text[max(0, start - 30) : start], text[end : end + 30]
        if MASK in value or any(map(_BASE64.fullmatch, around)):
            continue
        if "://" in value or not _TOKEN.fullmatch(value):  # only a part of it is secret
            yield from (run.span() for run in _RUN.finditer(text, start, end) if is_dense(run[0]))
        elif is_random(value):
            yield start, end


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)
