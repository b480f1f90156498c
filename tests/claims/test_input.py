import io
import re
import subprocess
import sys
import unicodedata
from pathlib import Path
from shutil import which

import pytest

from fleetaudit.claims.assignment import MAX_CHARACTERS, read_text
from fleetaudit.errors import UsageError

TEXT = (
    "# 완료 보고\n\n- [x] 이메일 주소는 공백을 제거하고 소문자로 바꿉니다\n"
    "- [x] 중복된 주문은 내보내기 전에 모두 삭제합니다\n\n| Tests | 2 pass |"
)
SAVED = {
    "plain": TEXT.encode(),
    "mark and CRLF": (TEXT + "\n").replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": TEXT.replace("\n", "\r").encode(),
    "UTF-16": TEXT.encode("utf-16"),
    "CP949": TEXT.encode("cp949"),
    "decomposed": unicodedata.normalize("NFD", TEXT).encode(),
    "coloured": f"\x1b[1;32m{TEXT}\x1b[0m".encode(),
    "pasted": (TEXT.replace(" ", "\xa0").replace("\n", " \t\n") + "\n\n").encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_text_is_the_same_however_it_was_saved(form, tmp_path, monkeypatch):
    (file := tmp_path / "report.md").write_bytes(SAVED[form])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED[form])))
    assert read_text(str(file)) == read_text("-") == TEXT


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
        (b"PK\x03\x04\0\0", "is not text"),
        (b"a" * (MAX_CHARACTERS + 1), "over the limit"),
        (b"a" * (MAX_CHARACTERS * 9), "over the limit"),
        (None, "Cannot read"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_unusable_input_is_refused(content, message, tmp_path):
    if content is not None:
        (tmp_path / "report.md").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        read_text(str(tmp_path / "report.md"))


@pytest.mark.skipif(not which("jq"), reason="no jq")
@pytest.mark.parametrize(
    ("status", "answer"),
    [
        (0, ""),
        (1, '{"decision":"block","reason":"It is \\"done\\"."}'),
        *((n, '{"systemMessage":"fleetaudit: It is \\"done\\"."}') for n in (2, 3, 4)),
    ],
)
def test_the_documented_stop_hook_blocks_only_on_a_failure(status, answer, tmp_path):
    page = (Path(__file__).parents[2] / "docs/claims.md").read_text()
    recipe = re.search(r"```sh\n(#!/bin/sh.*?)```", page, re.S)[1]
    stand_in = f"fleetaudit() {{ cat; return {status}; }}\nCLAUDE_PROJECT_DIR=.\n"
    event = r'{"stop_hook_active": false, "last_assistant_message": "It is \"done\"."}'
    hook = subprocess.run(
        ["sh", "-c", stand_in + recipe], input=event, capture_output=True, text=True, cwd=tmp_path
    )
    assert (hook.returncode, hook.stdout.strip()) == (0, answer)
