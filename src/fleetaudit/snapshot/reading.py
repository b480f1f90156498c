"""Turn one file into masked text, or say why it has none."""

import codecs
import json
import os
import re
from contextlib import suppress

from fleetaudit.snapshot.languages import language_of
from fleetaudit.snapshot.masking import is_secret_file, mask_file
from fleetaudit.snapshot.model import Skip, split_lines
from fleetaudit.snapshot.walk import FileEntry, unreadable

MAX_FILE_BYTES = 2_000_000
MAX_NOTEBOOK_BYTES = 30_000_000  # mostly outputs, which are dropped
BINARY = "binary"

_BINARY_NAME = re.compile(
    r"\.(png|jpe?g|gif|webp|avif|heic|ico|icns|pdf|mp[34]|wav|ogg|mov|webm|woff2?|[ot]tf|eot"
    r"|zip|gz|xz|bz2|zst|jar|whl|class|pyc|so|dylib|dll|exe|[oa]|wasm|parquet|np[yz])\Z",
    re.I,
)
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
# How each report, brief and export begins.
_OWN_OUTPUT = re.compile(
    r"\s*<!doctype html>.{0,1500}? · fleetaudit</title>|## fleetaudit: `|# F-[0-9a-f]{6,}: "
    r'|\{\s*"(fleetaudit_export":|outcome": "\w+",\s*"verdict":|findings": \[\s*\{\s*"id": "F-'
    r'|source": \{\s*"name": "fleetaudit"'
    r'|\$schema": .{0,200}?"driver": \{\s*"name": "fleetaudit")'
    r'|\[\s*\{\s*"description": .{0,700}?"check_name": "fleetaudit/',
    re.S,
)
_CELL_SOURCE = re.compile(r'([ \t]*)"source":')


def reason_not_to_open(entry: FileEntry) -> str | None:
    if is_secret_file(entry.path):
        return "may hold secrets"
    if _BINARY_NAME.search(entry.path):
        return BINARY
    limit = MAX_NOTEBOOK_BYTES if entry.path.endswith(".ipynb") else MAX_FILE_BYTES
    return f"larger than {limit // 1_000_000} MB" if entry.size > limit else None


def read(entry: FileEntry, guessed: dict[str, str] | None = None) -> str | Skip:
    try:
        with open(entry.location, "rb", opener=_open_plainly) as stream:
            return text_of(entry.path, stream.read(entry.size + MAX_FILE_BYTES), guessed)
    except OSError as error:
        return Skip(entry.path, unreadable(error), searchable=False)


def text_of(path: str, data: bytes, guessed: dict[str, str] | None = None) -> str | Skip:
    """An encoding that had to be guessed is noted in `guessed`, under the path."""

    def skip(reason: str) -> Skip:
        return Skip(path, reason, searchable=False)

    if data.startswith(_LFS_POINTER):
        return skip("Git LFS pointer")
    text, encoding = decode(data, is_source=bool(language_of(path)))
    if encoding and guessed is not None:
        guessed[path] = encoding
    if text is None:
        return skip(BINARY)
    text = text.replace("\r\n", "\n")
    if language_of(path) in (None, "html") and _OWN_OUTPUT.match(text):
        return skip("written by fleetaudit")
    if "\n" not in text:
        text = text.replace("\r", "\n")
    if path.endswith(".ipynb"):
        try:
            text = _notebook_code(text)
        except (ValueError, KeyError, TypeError, RecursionError):
            return skip("malformed notebook")
    return mask_file(path, text)


def _open_plainly(path: str, flags: int) -> int:
    """The file may have become a link or a pipe since it was listed."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0))


def decode(data: bytes, *, is_source: bool) -> tuple[str | None, str | None]:
    """The text, or None for a binary; and the encoding, if it is only a guess."""
    zeros = data.count(0)
    if zeros and not is_source and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return None, None
    if zeros * 5 <= len(data):  # more are a sign of UTF-16
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig"), None  # the guess garbles even this: x='🎉'
    from charset_normalizer import from_bytes

    if (guess := from_bytes(data).best()) is not None:
        return str(guess).removeprefix("\ufeff"), None if guess.bom else guess.encoding
    if is_source and not zeros:  # a stray byte must not take code out of the audit
        return data.decode("utf-8-sig", "replace"), "utf-8"
    return None, None


def _notebook_code(text: str) -> str:
    """The code cells, each line where it is in the notebook's JSON, so that citations hold."""
    cells = json.loads(text)["cells"]
    keys = [
        (len(found[1]), number)
        for number, line in enumerate(text.split("\n"))
        if (found := _CELL_SOURCE.match(line))
    ]
    outermost = min(keys, default=(0, 0))[0]
    starts = (number for indent, number in keys if indent == outermost)
    lines: list[str] = []
    for cell in cells:
        start = next(starts, 0)
        if cell["cell_type"] == "code" and (code := split_lines("".join(cell["source"]))):
            lines += [""] * (start - len(lines)) + ["# %%", *code]
    return "".join(line + "\n" for line in lines).encode(errors="replace").decode()
