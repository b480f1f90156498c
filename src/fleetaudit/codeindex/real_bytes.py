"""Makes a patch's changes in a file's own bytes, which keep their encoding and line endings."""

import codecs
import re
from collections.abc import Sequence

from fleetaudit.codeindex.hunks import DoesNotApply, Replacement
from fleetaudit.snapshot.reading import decode

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def spliced(path: str, data: bytes, replacements: Sequence[Replacement]) -> bytes:
    """Masking adds and removes no line, so a line has one number in the view and in the file."""
    mark = next((each for each in _MARKS if data.startswith(each)), b"")
    encoding = _MARKS.get(mark) or decode(data, is_source=True)[1] or "utf-8"
    try:
        text = data.removeprefix(mark).decode(encoding, "surrogateescape")
        if mark + text.encode(encoding, "surrogateescape") != data:
            raise DoesNotApply(f"{path} cannot be written back unchanged as {encoding}")
        return mark + _replaced(text, replacements).encode(encoding, "surrogateescape")
    except UnicodeError as error:
        raise DoesNotApply(f"{path} is in {encoding}, which lacks one of the characters") from error


def _replaced(text: str, replacements: Sequence[Replacement]) -> str:
    separator = "\r" if "\r" in text and "\n" not in text else "\n"
    lines = re.findall(f"[^{separator}]*{separator}|[^{separator}]+", text)

    def ending_near(number: int) -> str:
        near = [line for line in lines[: number + 1] if line.endswith(separator)][-1:]
        return "\r\n" if near and near[0].endswith("\r\n") else separator

    ends_open = bool(lines) and not lines[-1].endswith(separator)
    if ends_open:
        lines[-1] += ending_near(len(lines))
    for start, end, added in reversed(replacements):
        lines[start:end] = [line + ending_near(start) for line in added]
    return re.sub(r"(\r\n|\r|\n)\Z", "", "".join(lines)) if ends_open else "".join(lines)
