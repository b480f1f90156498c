"""Secrets known by the name that they are given."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache, lru_cache

import re2

from fleetaudit.snapshot.masking import values
from fleetaudit.snapshot.masking.carriers import CARRIERS, Carrier
from fleetaudit.snapshot.masking.values import MASK, Span


class _Holds(Enum):
    PASSWORD = auto()  # a person may have chosen it
    TOKEN = auto()  # generated
    UNSURE = auto()  # other words follow the telling one, as in `password_for_reports`
    ANYTHING = auto()  # a plain `key` is as often a dictionary's or a cache's


@cache
def _patterns() -> list[tuple[Carrier, re.Pattern[str], re.Pattern[str]]]:
    return [(c, re.compile(c.after), re.compile(rf"(?:{c.before})\Z")) for c in CARRIERS]


_NAME_END = re2.compile(
    rb"(?:p(?:ass|w|s+w|asw)|secret|token|cred|key|auth|bearer|salt|licen|pat\b)(?:\.?[\w-]){0,40}"
)
_UNBROKEN = re.compile(r"""[^\s"'`;&,<>]*+""")
_VALUE_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_NAME_START = re.compile(r"[\w.-]{0,40}")  # matched backwards
_PASSWORD_NAME = re.compile(
    r"(pass(word|wd|phrase)|pwd|secret([_.-]?key)?|api[_.-]?key|pa?s+wo?r?d"
    r"|((?<![a-z])|(?-i:(?<=[a-z])(?=P))|db|sql|user|admin|root|require|store|key|smtp|ftp|ssh|bind)"
    r"(pass|pw)|masterauth)\Z",
    re.I,
)
_TOKEN_NAME = re.compile(
    r"(token|cred(ential)?s?|auth(orization)?|bearer|salt|(secret|access|private|signing|encryption"
    r"|master|account|auth|app|client|license|session|service|subscription|hmac|aes|jwt|admin"
    r"|consumer|shared)[_.-]?key(_base)?|(?-i:[A-Z](?<!PUBLIC)_KEY))\Z",
    re.I,
)
_QUALIFIERS = re.compile(
    r"([_.-]?(prod(uction)?|dev(elopment)?|stag(e|ing)|test|qa|uat|live|local|old|new|default"
    r"|value|str(ing)?|plain|b64|base64|hex|equals|\d)){1,3}\Z",
    re.I,
)
_HINTS = {
    "key",
    "keys",
    "token",
    "tokens",
    "secrets",
    "auth",
    "authentication",
    "credential",
    "pat",
    "license",
}
_PLAIN_WORD = re.compile(r"[a-z]{6,}|[A-Za-z]{6,}[!$#@]+")
_CHOSEN_WORDS = re.compile(r"(?=.*\d)(?=.{6})[A-Za-z\d]+(?:[_-][A-Za-z\d]+)*")
# A switch, a code, a pass over something or a reference. A plain word is its ordinary value.
_ONLY_NAMED_SO = re.compile(
    r"((use|ask|show|hide|forgot|icon|invalid)[_-]?pass(word)?|oldpwd|(existing|pull)[_-]?secret"
    r"|(render|first|second|final|shadow|depth|compiler)[_-]?pass)\Z",
    re.I,
)
_ONE_WORD = re.compile(r"\s*+(\S{4,4000}+)\s*+")
_PLAIN_FILE_SUFFIX = re.compile(r"\.txt\Z", re.I)
_SECRETS_FOLDER = re.compile(r"(.*[._-])?secrets?", re.I)
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Such a word makes it the name of something about a secret.
_ABOUT = re.compile(
    r"(id|arn|name|file|path|dir|url|uri|endpoint|field|label|header|prefix|suffix|type|kind|format"
    r"|pattern|regexp?|re|char|character|charset|alphabet|symbol|special|length|len|size|min|max"
    r"|algo?|algorithm|method|scheme|version|ref|error|message|msg|text|hint|policy|rule|public|pub"
    r"|fingerprint|digest|checksum|sha|hash|hasher|guid|uuid|oid|cache|ttl|timeout|expiry|date"
    r"|stdin|command|cmd|used|changed)s?"
)


def by_name(text: str, lowered: str, configuration: bool) -> Iterator[Span]:
    unbroken_to = 0
    for keyword in _NAME_END.finditer(lowered.encode("ascii", "replace")):
        first, stop = keyword.span()
        if stop > unbroken_to and (run := _UNBROKEN.match(text, stop)):
            unbroken_to = run.end()
        if unbroken_to - stop >= 4010:  # too long for a value, and slow for every carrier to scan
            continue
        head = _NAME_START.match(text[max(0, first - 40) : first][::-1])
        start = first - (head.end() if head else 0)
        if not (holds := _holds(name := text[start:stop])):
            continue
        for carrier, after, before in _patterns():
            if not (configuration or carrier.in_code) or not (found := after.match(lowered, stop)):
                continue
            line = text[max(0, start - 120) : start].rpartition("\n")[2]
            if not re.match(carrier.name, name) or (carrier.before and not before.search(line)):
                continue
            begin, end = found.span(found.lastindex or 0)
            lines = list(_VALUE_LINE.finditer(text, begin, end))
            value = "".join(part[0] for part in lines)
            quoted = text[begin - 1] in "\"'`>"
            is_code = values.is_expression(text[begin:end], quoted=quoted)
            if not is_code and _is_secret(value, name, holds, carrier, configuration):
                yield from (part.span() for part in lines)


def as_whole_file(path: str, text: str) -> Span | None:
    """The one word in a file such as `db_password.txt` or `secrets/db`, as Docker mounts them."""
    if not (found := _ONE_WORD.fullmatch(text)) or MASK in text:
        return None
    *folders, name = path.split("/")
    stem = _PLAIN_FILE_SUFFIX.sub("", name)
    is_kept_apart = "." not in stem and folders and _SECRETS_FOLDER.fullmatch(folders[-1])
    holds, value = _holds(stem.lstrip(".")), found[1]
    if is_kept_apart or holds in (_Holds.PASSWORD, _Holds.TOKEN):
        is_secret = not values.is_stand_in(value)
    else:
        is_secret = holds is not None and values.is_dense(value)
    return found.span(1) if is_secret else None


@lru_cache(maxsize=4096)
def _holds(name: str) -> _Holds | None:
    if MASK in name:
        return None
    plain = _QUALIFIERS.sub("", name)
    if _PASSWORD_NAME.search(plain):
        return _Holds.PASSWORD
    if _TOKEN_NAME.search(plain):
        return _Holds.TOKEN
    words = [word.lower() for word in _WORDS.findall(plain)]
    if any(map(_ABOUT.fullmatch, words)):
        return None
    if any(map(_PASSWORD_NAME.fullmatch, words)):
        return _Holds.UNSURE
    return _Holds.ANYTHING if _HINTS.intersection(words) else None


def _is_secret(value: str, name: str, holds: _Holds, carrier: Carrier, configuration: bool) -> bool:
    if MASK in value:
        return False
    if holds is _Holds.UNSURE and not (carrier.loose or carrier.is_call):
        is_chosen = values.is_password(value, False) and values.is_literal(value)
        return values.is_dense(value) or (is_chosen and len(value) >= 8)
    if holds in (_Holds.UNSURE, _Holds.ANYTHING) or carrier.loose:
        return bool(re.fullmatch(r"[\w+/=.~%-]+", value)) and values.is_dense(value)
    if values.is_noise(value):
        return True
    if carrier.is_call and not name.lower().endswith(("password", "password.equals")):
        holds = _Holds.TOKEN
    if holds is _Holds.PASSWORD and values.is_scrambled(value):
        return True
    if values.TEMPLATE.search(value) or re.search(r"\s", value):
        return False
    if values.is_random(value):
        return True
    if holds is not _Holds.PASSWORD:
        is_token = values.is_short_token(value) or (configuration and values.is_numbered(value))
        return is_token and not carrier.is_call
    if _ONLY_NAMED_SO.search(name):
        return len(value) >= 6 and values.is_password(value, False)
    takes_word = (configuration and carrier.is_setting) or (
        carrier.is_variable and not _echoes(value, name)
    )
    is_plain = _PLAIN_WORD.fullmatch(value)
    if name.lower().endswith(("password", "passwd")) and (configuration or value.isdigit()):
        is_plain = is_plain or _CHOSEN_WORDS.fullmatch(value)
    if carrier.certain or (takes_word and is_plain):
        return values.is_literal(value) or values.is_password(value, False)
    in_environment = configuration and name.isupper() and not values.PLACEHOLDER.fullmatch(value)
    return len(value) >= 6 and values.is_password(value, in_environment)


def _echoes(value: str, name: str) -> bool:
    """As in `RESET_PASSWORD = "resetpassword"`."""
    words = (word.lower() for word in _WORDS.findall(name))
    return any(word in value for word in words if len(word) > 2 and word != "password")
