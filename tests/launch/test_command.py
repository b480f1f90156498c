import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("typed", "offered"), [("doct", "doctor"), ("doctor --fi", "--finder")])
def test_bash_completes(typed, offered):
    script = f"""
        eval "$(fleetaudit --show-completion)"
        COMP_WORDS=(fleetaudit {typed}) COMP_CWORD={len(typed.split())}
        _fleetaudit_completion fleetaudit
        echo "${{COMPREPLY[@]}}"
    """
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(["bash", "-c", script], env=os.environ | path, text=True)
    assert printed.split() == [offered]


def test_help_imports_nothing_slow():
    program = "import sys, fleetaudit.cli.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert not loaded & {"prefect", "litellm", "duckdb", "pydantic", "httpx"}
