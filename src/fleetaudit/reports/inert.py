"""Untrusted text as Markdown in which no mention, link, image or HTML takes effect.

GitHub finds mentions and references after it has removed backslashes, so escaping is not enough.
It looks for none inside code. What is set as code keeps every character, and gains none.
"""

import re
from collections.abc import Iterator

from fleetaudit.domain.text import clipped, printable

_VERBATIM = re.compile(
    r"(?<!`)(?P<fence>`+)(?!`)(?P<code>.+?)(?<!`)(?P=fence)(?!`)"
    r"""|(?<![^ (])(?P<mark>["'])[^"'`]{0,60}(?:  |\t)[^"'`]{0,60}(?P=mark)(?!\w)"""
)
_FENCED = re.compile(r"^ *(`{3,})[\w+-]*\n(.*?)\n *\1 *$", re.M | re.S)
_PLAIN = re.compile(
    r"""[("']*(?:[^\W_]+(?:(?:[-'\u2019,/—]|[.:](?=\d))[^\W_]+)*%?|—)?[)"'.,;:!?…]*"""
)
_REFERENCE = re.compile(r"(?i)gh-\d|www\.|\b[0-9a-f]{7,40}\b")


def prose(text: str, limit: int = 2000) -> str:
    """One line, with every word that is more than letters and punctuation set as code."""
    line = ""
    for piece in filter(None, _pieces(clipped(_unbroken(text).strip(" \t"), limit))):
        line += " " * (line[-1:] == piece[0] == "`") + piece  # or their fences would join
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", line)  # or it would start a list


def paragraphs(text: str, limit: int = 20_000) -> str:
    """As `prose`, but its paragraphs and blocks of code stay apart. To stand alone."""
    pieces, parts = _FENCED.split(clipped(text, limit)), []
    for words, fenced in zip(pieces[::3], [*pieces[2::3], None], strict=True):
        parts += [prose(each, limit) for each in re.split(r"\n\s*\n", words)]
        parts.append(block(fenced) if fenced else "")
    return "\n\n".join(filter(None, parts))


def code(text: str, limit: int = 300) -> str:
    return _span(clipped(_unbroken(text), limit) or " ")


def block(text: str, language: str = "") -> str:
    """To stand alone, at the start of a line."""
    fence, body = "`" * max(_longest_fence(text) + 1, 3), printable(text).rstrip("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def _unbroken(text: str) -> str:
    return printable(" ".join(re.split(r"\r?\n\s*", text.strip("\r\n"))))


def _pieces(line: str) -> Iterator[str]:
    done = 0
    for match in _VERBATIM.finditer(line):
        yield from _words(line[done : match.start()], after_code=done > 0, before_code=True)
        value = match["code"] or match[0]
        is_padded = "`" in value and value[0] == value[-1] == " "
        yield _span(value[1:-1] if is_padded else value)
        done = match.end()
    yield from _words(line[done:], after_code=done > 0, before_code=False)


def _words(text: str, *, after_code: bool, before_code: bool) -> Iterator[str]:
    """A hyphen or a slash that touches code is harmless, as in "non-`null`"."""
    first = text[:1] if after_code and text.startswith(("-", "/")) else ""
    text = text.removeprefix(first)
    last = text[-1:] if before_code and text.endswith(("-", "/")) else ""
    yield first
    for word in re.findall(r"[ \t]+|[^ \t]+", text.removesuffix(last)):
        if word[0] in " \t":
            yield " "
        elif _PLAIN.fullmatch(word) and not _REFERENCE.search(word):
            yield word
        else:
            yield _set_apart(word)
    yield last


def _set_apart(word: str) -> str:
    """As code, less the punctuation that belongs to the sentence."""
    start, end = 0, len(word)
    while end > 1:
        mark, before = word[end - 1], word[: end - 1]
        closes_nothing = (mark == ")" and before.count("(") <= before.count(")")) or (
            mark in "\"'" and mark not in before
        )
        if not (closes_nothing or (mark in ".,;:!?" and before[-1] != mark)):
            break
        end -= 1
    while start < end - 1:
        mark, after = word[start], word[start + 1 : end]
        opens_nothing = (mark == "(" and after.count(")") <= after.count("(")) or (
            mark in "\"'" and mark not in after
        )
        if not opens_nothing:
            break
        start += 1
    return word[:start] + _span(word[start:end]) + word[end:]


def _span(value: str) -> str:
    """A renderer takes one space off each end, if both have one."""
    fence = "`" * (_longest_fence(value) + 1)
    needs_padding = "`" in value or (value[0] == value[-1] == " " and value.strip(" "))
    return f"{fence} {value} {fence}" if needs_padding else f"{fence}{value}{fence}"


def _longest_fence(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
