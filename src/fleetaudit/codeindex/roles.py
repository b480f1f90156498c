"""What a file is to someone who looks something up, judged by its path alone."""

import re
from enum import IntEnum
from functools import lru_cache

from fleetaudit.snapshot.languages import language_of
from fleetaudit.snapshot.selection import is_test, states_intent

_LOCALE = re.compile(
    r"\.(po|pot|xlf|xliff|strings|resx|arb|ftl)$"
    r"|(^|/)(locales?|i18n|l10n|lang|translations?|strings)/.*\.(json|ya?ml|xml|properties)$"
)
_STAND_IN = re.compile(r"(^|[/_.-])(mocks?|fakes?|stubs?|fixtures?)[/_.-]|(^|/)(Mock|Fake)[A-Z]")
_REMOTE = re.compile(r"(^|/)(vendors?|third[-_]?party|libs|dist|migrations?)/")
_MANUAL = re.compile(r"\.[1-8]$|(^|/)man/")


class Role(IntEnum):
    """In the order in which results are shown."""

    CODE = 0
    REMOTE_CODE = 1
    OTHER = 2
    TEST = 3
    DOCUMENT = 4
    LOCALE = 5


@lru_cache(maxsize=200_000)
def role_of(path: str) -> Role:
    if is_test(path) or _STAND_IN.search(path):
        return Role.TEST
    if states_intent(path) or _MANUAL.search(path):
        return Role.DOCUMENT
    if _LOCALE.search(path):
        return Role.LOCALE
    if language_of(path) or path.endswith((".y", ".yy", ".l")):
        return Role.REMOTE_CODE if _REMOTE.search(path) else Role.CODE
    return Role.OTHER
