"""Writes one file's change in git's patch format, without any line that holds a secret."""

import base64
import os
import re
import zlib
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from fleetaudit.delivery.repository import Repository
from fleetaudit.delivery.stack import Change
from fleetaudit.snapshot.masking import MASK

CONTEXT = 3
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_LENGTHS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_LONGEST_INSERT = 127
_LONGEST_MARK = 4


class FilePatch(NamedTuple):
    data: bytes
    why_binary: str = ""


def file_patch(repository: Repository, change: Change) -> FilePatch:
    path = change.path
    old, new = repository.stored(path, change.old or b""), repository.stored(path, change.new)
    name = os.fsencode(repository.name_from_top(path))
    a, b = _quoted(b"a/" + name), _quoted(b"b/" + name)
    header, old_id = b"diff --git %b %b\n" % (a, b), old.id
    if change.old is None:
        header, old_id, a = header + b"new file mode 100644\n", "0" * len(old.id), b"/dev/null"
    before, after = old.data, new.data
    if change.old and change.old != old.data and repository.has_crlf_in_index(path):
        before, after = change.old, change.new
    index = f"index {old_id}..{new.id}\n".encode()
    if b"\0" in before + after:
        why = "is not text to git"
    elif (hunks := _hunks(before, after, change.old_lines)) is not None:
        return FilePatch(
            header + index * (before is old.data) + b"--- %b\n+++ %b\n" % (a, b) + hunks
        )
    else:
        why = "has a secret on a line that git would need as context"
    both_ways = _delta(old.data, new.data) + _delta(new.data, old.data)
    return FilePatch(header + index + b"GIT binary patch\n" + both_ways, why)


def _quoted(name: bytes) -> bytes:
    escaped = re.sub(rb'[^ -~]|["\\]', lambda byte: b"\\%03o" % ord(byte[0]), name)
    return name if escaped == name and b" " not in name else b'"%b"' % escaped


def _hunks(before: bytes, after: bytes, masked: list[str]) -> bytes | None:
    """None if git could not apply them without being shown a secret."""
    old, new = _LINE.findall(before), _LINE.findall(after)
    hidden = {number for number, line in enumerate(masked) if MASK in line}
    if hidden and len(masked) != len(old):  # its lines end in a lone CR
        return None
    secrets, rows = {old[number].rstrip(b"\r\n") for number in hidden}, []
    for blocks in _groups(old, new, hidden):
        start, end, new_start, new_end = blocks[0][1], blocks[-1][2], blocks[0][3], blocks[-1][4]
        # Git takes a hunk with no context after it to be at the file's end, and one that is
        # numbered 1 to be at its start.
        if (blocks[-1][0] != "equal" and end < len(old)) or (start == end and old):
            return None
        rows.append(b"@@ -%b +%b @@\n" % (_span(start, end), _span(new_start, new_end)))
        for tag, a, b, c, d in blocks:
            rows += [(b" " if tag == "equal" else b"-") + line for line in old[a:b]]
            rows += [b"+" + line for line in new[c:d] if tag != "equal"]
    if any(row[1:].rstrip(b"\r\n") in secrets for row in rows):
        return None
    unended = b"\n\\ No newline at end of file\n"
    return b"".join(row if row.endswith(b"\n") else row + unended for row in rows)


def _groups(
    old: list[bytes], new: list[bytes], hidden: Collection[int]
) -> Iterator[list[tuple[str, int, int, int, int]]]:
    """As difflib groups its blocks, but the context stops short of a hidden line."""
    for blocks in SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT):
        group: list[tuple[str, int, int, int, int]] = []
        for tag, a, b, c, d in blocks:
            if tag == "equal" and (cuts := [n for n in range(a, b) if n in hidden]):
                if group:
                    yield group + [(tag, a, cuts[0], c, c + cuts[0] - a)] * (cuts[0] > a)
                group, a, c = [], cuts[-1] + 1, c + cuts[-1] + 1 - a
            group.append((tag, a, b, c, d))
        if any(tag != "equal" for tag, *_ in group):
            yield group


def _span(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _delta(old: bytes, new: bytes) -> bytes:
    """Git's binary form. Every line that the old file has is named by its offset, never spelled."""
    pieces: list[range | bytes] = []
    for line in new.splitlines(keepends=True):
        last = pieces[-1] if pieces else None
        if isinstance(last, range) and old.startswith(line, last.stop):
            pieces[-1] = range(last.start, last.stop + len(line))
            continue
        # A line gains or loses a byte order mark when another comes or goes before it.
        known = next((line[n:] for n in range(_LONGEST_MARK + 1) if line[n:] in old), b"")
        pieces += _chunks(line.removesuffix(known), _LONGEST_INSERT)
        pieces += [range(at := old.find(known), at + len(known))] * bool(known)
    delta = _size(len(old)) + _size(len(new)) + b"".join(map(_instruction, pieces))
    rows = (
        _LENGTHS[len(chunk) - 1 : len(chunk)] + base64.b85encode(chunk, pad=True) + b"\n"
        for chunk in _chunks(zlib.compress(delta), len(_LENGTHS))
    )
    return b"delta %d\n%b\n" % (len(delta), b"".join(rows))


def _instruction(piece: range | bytes) -> bytes:
    if isinstance(piece, bytes):
        return bytes([len(piece)]) + piece
    return b"\xff" + piece.start.to_bytes(4, "little") + len(piece).to_bytes(3, "little")


def _size(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + _size(number // 128)


def _chunks(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]
