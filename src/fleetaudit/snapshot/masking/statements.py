"""Passwords known by their place in a command, a SQL statement or a call."""

import re
from collections.abc import Iterator

import re2

from fleetaudit.snapshot.masking.values import (
    QUOTED,
    WORD,
    Span,
    is_expression,
    is_literal,
    is_password,
    is_random,
    is_scrambled,
)

_VALUE = rf"(?:{QUOTED}|{WORD})"
_OPTIONS = r"(?:[^\n|;&]{0,200}?(?:\\\n[^\n|;&]{0,200}?){0,5}?)"
_USER = r"[\w.@$\\{}-]{1,60}"
_ARGUMENT = r"""\s{0,40}(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|[\w.$]{1,40}+)\s{0,9},"""
_IDENTIFIED = r"\s[^;]{0,200}?identified(?: with \S{1,40})? (?:by|as)(?: password)? "
_LAST_OF_TWO = rf"\({_ARGUMENT}\s{{0,40}}{QUOTED}\s{{0,40}}\)"
_THIRD = rf"\((?:{_ARGUMENT}){{2}}\s{{0,40}}{QUOTED}"

# Opening words, and what follows them, in lower case.
# Here even a plain word is a password.
_CERTAIN = {
    r"create\suser alter\suser grant": rf"{_IDENTIFIED}{QUOTED}",
    "curl": rf" {_OPTIONS}(?<= )(?:-u ?|--(?:proxy-)?user[ =])[\"']?{_USER}:{WORD}",
    "sshpass": rf" -p ?{_VALUE}",
    "convertto-securestring": rf"(?: -[a-z]{{1,12}}){{0,3}} {_VALUE}",
    "sqlplus": rf" (?:-\w )?{_USER}/([^\s@\"']{{4,100}})",
    "jdbc:oracle:": rf"\w{{3,4}}:{_USER}/([^\s@\"']{{4,100}})@",
    "echo": rf" [\"']?{_USER}:([^\s\"']{{4,100}})[\"']? ?\| ?(?:sudo )?chpasswd",
    "psexec": rf"\S{{0,6}} {_OPTIONS}(?<= )-p {_VALUE}",
    "redis-cli": rf" {_OPTIONS}(?<= )-a {_VALUE}",
    "getconnection mysqli_connect mysql_connect mysqli directoryentry": _THIRD,
    "networkcredential basicauth digestauth passwordcredentials": _LAST_OF_TWO,
}
# Here the same place may hold a port, a path or a name.
_LIKELY = {
    "identified": rf" by {WORD}",
    "mysql mariadb": rf"\w{{0,6}} {_OPTIONS}(?<= )-p{_VALUE}",
    "login mongo sqlcmd mosquitto_": rf"\w{{0,8}} {_OPTIONS}(?<= )-p {_VALUE}",
    "ldap": rf"\w{{3,8}} {_OPTIONS}(?<= )-w {_VALUE}",
    "htpasswd": rf" -\w{{0,4}}b\w{{0,4}} (?:\S{{1,99}} ){{1,2}}{_VALUE}(?! \w)",
    "login auth credential": rf"(?:s|enticate)?(?: ?= ?)?{_LAST_OF_TWO}",
    "pdo": _THIRD,
}
_RULES = [
    (word, word + rest, rules is _CERTAIN)
    for rules in (_CERTAIN, _LIKELY)
    for words, rest in rules.items()
    for word in words.split()
]
_RULES.append((r"@tcp\(", r":([^\s:\"'`]{4,100})@tcp\(", False))  # Go's addresses
_OPENINGS = re2.Set.SearchSet()  # one pass tells which rules can match at all
for _word, *_ in _RULES:
    _OPENINGS.Add(_word)
_OPENINGS.Compile()


def by_statement(text: str, lowered: str) -> Iterator[Span]:
    for number in _OPENINGS.Match(lowered.encode("ascii", "replace")) or ():
        _, pattern, certain = _RULES[number]
        for found in re.finditer(pattern, lowered):  # compiled only if it is ever needed
            start, end = found.span(found.lastindex or 0)
            value = text[start:end]
            is_likely = certain or is_password(value, False) or is_random(value)
            is_plain = is_likely and is_literal(value)
            if is_plain or (is_scrambled(value) and not is_expression(value)):
                yield start, end
