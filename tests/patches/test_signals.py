"""A command that is told to stop leaves no copy of the project behind."""

import os
import signal
import subprocess
import sys
import time

import pytest

from tests.patches.shop import BOXES

pytestmark = pytest.mark.slow
COMMAND = "from fleetaudit.cli.main import main; main()"
# The signal comes just as the first folder is being removed.
WHILE_TIDYING = f"""import shutil, signal, os
def interrupted(path, *given, real=shutil.rmtree, **named):
    if any("packing.py" in names for _, _, names in os.walk(path)):
        shutil.rmtree = real
        signal.raise_signal(signal.SIGTERM)
    real(path, *given, **named)
shutil.rmtree = interrupted
{COMMAND}"""


@pytest.fixture
def reproduce(shop, tmp_path):
    [bug] = shop.audit().findings
    (temporary := tmp_path / "temporary").mkdir()

    def start(program):
        words = [sys.executable, "-P", "-c", program, "reproduce", bug.id]
        variables = os.environ | {"TMPDIR": str(temporary)}
        return subprocess.Popen(words, cwd=shop.repository.root, env=variables)

    return start, temporary


def test_reproduce_tidies_up_whenever_it_is_stopped(shop, reproduce):
    start, temporary = reproduce
    assert (start(WHILE_TIDYING).wait(60), list(temporary.iterdir())) == (130, [])
    shop.repository.write({"packing.py": f"{BOXES}__import__('time').sleep(60)\n"})
    process = start(COMMAND)
    while process.poll() is None and not any("packing.py" in it[2] for it in os.walk(temporary)):
        time.sleep(0.05)
    process.send_signal(signal.SIGTERM)
    assert (process.wait(30), list(temporary.iterdir())) == (130, [])


def test_a_flow_leaves_the_handlers_as_it_found_them(shop, prefect_server):
    """`fix --branch` uses the sandbox after its flow has ended."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    shop.audit()
    assert signal.signal(signal.SIGTERM, earlier) is signal.default_int_handler
