import json
import re
import subprocess
from pathlib import Path

from fleetaudit.launch.demo import show_demo
from fleetaudit.sandbox.confine import sandbox_problem
from tests.audit.test_commands import command


def test_the_demo_needs_no_key_and_leaves_a_ledger(prefect_server, monkeypatch, own_home, capfd):
    for name, value in prefect_server.items():
        monkeypatch.setenv(name, value)

    assert show_demo() == 0

    shown = capfd.readouterr().out
    assert "Dry" in shown
    assert "This is a replay" in shown
    assert ("confirmed, reproduced" in shown) == (sandbox_problem() is None)
    in_full = re.search(r"One finding in full\n(F-\w+)(.*?)\nHistory", shown, re.S)
    assert in_full[1] not in in_full[2].partition("The same defect elsewhere")[2]
    project = str(own_home.data / "demo" / "beanbox")
    report = json.loads(command("report", "--format", "json", "--project", project).stdout)
    changed = {f["file"]: f["status"] for f in report["findings"] if "fixed" in f["status"]}
    assert changed == {"beanbox/support.py": "fixed", "beanbox/catalog.py": "half-fixed"}

    [bug] = [each for each in report["findings"] if each["patch"]]
    assert bug["patch"]["state"] == ("reasoned" if sandbox_problem() else "proven")
    assert "An attempt was rejected (half-fix hunt)" in shown
    printed = command("patch", bug["id"], "--project", project).stdout
    subprocess.run(["git", "apply"], input=printed, text=True, cwd=project, check=True)
    assert 'first["pages"] + 1' in Path(project, "beanbox/orders.py").read_text()
