"""Small helpers for text that came from a repository or a model."""

import hashlib
import re

# C0 and C1 controls other than tab and newline, and the marks that reorder a line on screen.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def digest(*parts: object) -> str:
    joined = "\0".join(map(str, parts))
    return hashlib.sha256(joined.encode(errors="backslashreplace")).hexdigest()[:16]


def squeezed(text: str) -> str:
    return "".join(text.split())


def unformatted(text: str) -> str:
    """Without what formatters change: white space, the kind of quotes, and separators."""
    return re.sub(r"[\s,;()]+", "", text).replace("'", '"')


def printable(text: str) -> str:
    """Spell out control characters, so that no terminal obeys them."""
    return CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = 2000) -> str:
    return clipped(printable(" ".join(text.split())), limit)


def sentence(text: str) -> str:
    """With a full stop, unless it has its own ending."""
    return text if text.endswith((".", "?", "!", "…")) else f"{text}."


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
