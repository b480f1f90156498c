"""Runs the commands of the recipes in docs/ci.md, as their hosts would.

`fleetaudit` is played by this process, which saves its start-up. With TEST_REAL_COMMAND=1, the
installed command is run instead.
"""

import contextlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from string import Template

import pytest
import yaml

from fleetaudit.cli.main import main
from tests.ci.hosts import TOKEN

MANUAL = (Path(__file__).parents[2] / "docs/ci.md").read_text()
WORKFLOW, PIPELINE = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", MANUAL, re.S))
RELAY = """#!/bin/bash
cd "$(dirname "$0")"
printf '%s\\0' "$FLEETAUDIT_HOME" "$@" > writing && mv writing asked
until [ -f status ]; do sleep 0.02; done
cat printed; status=$(cat status); rm status; exit "$status"
"""
PASSPHRASE = "for-this-test"


class Job:
    """`published` gathers all that the host would show to anyone: logs, artifacts and caches."""

    def __init__(self, host, folder, *, private):
        self.host, self.repository, self.folder = host, host.repository, folder
        self.private, self.published, self.cache = private, b"", None
        self.after_audit = lambda: None
        (folder / "bin").mkdir()
        (folder / "bin/fleetaudit").write_text(RELAY)
        (folder / "bin/fleetaudit").chmod(0o700)

    def shell(self, script, variables):
        own = {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", "GNUPGHOME": str(self.folder)}
        inherited = {k: v for k, v in os.environ.items() if not re.match("GITHUB_|CI_|GH_", k)}
        log, asked = self.folder / "log", self.folder / "bin/asked"
        with log.open("w") as output:
            shell = subprocess.Popen(
                ["bash", "-eo", "pipefail", "-c", script],
                cwd=self.repository.root,
                env=inherited | own | variables,
                stdout=output,
                stderr=output,
            )
        while shell.poll() is None:
            if asked.exists():
                self.answer(asked)
            time.sleep(0.02)
        self.published += log.read_bytes()
        print(log.read_text())
        return shell.returncode

    def answer(self, asked):
        home, *words, _ = asked.read_text().split("\0")
        asked.unlink()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("FLEETAUDIT_HOME", home)
            patch.chdir(self.repository.root)
            status, printed = _fleetaudit(words, patch)
            if words[0] == "run":
                self.after_audit()
        asked.with_name("printed").write_bytes(printed)
        asked.with_name("writing").write_text(str(status))
        asked.with_name("writing").rename(asked.with_name("status"))

    def publish(self, cache, artifacts):
        self.cache = cache.read_bytes()
        self.artifacts = {file.name: file.read_bytes() for file in artifacts.iterdir()}
        self.published += self.cache + b"".join(self.artifacts.values())


def _fleetaudit(words, patch):
    if os.environ.get("TEST_REAL_COMMAND"):
        command = [Path(sys.executable).with_name("fleetaudit"), *words]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return done.returncode, done.stdout
    printed = io.TextIOWrapper(io.BytesIO(), write_through=True)
    patch.setattr(sys, "argv", ["fleetaudit", *words])
    with contextlib.redirect_stdout(printed), pytest.raises(SystemExit) as ending:
        main()
    return ending.value.code, printed.buffer.getvalue()


class Actions(Job):
    def run(self, *, night=False):
        """Gives the audit step's status. The others must succeed."""
        temp = self.folder / "temp"
        shutil.rmtree(temp, ignore_errors=True)
        temp.mkdir()
        if self.cache:
            (temp / "ledger.gpg").write_bytes(self.cache)
        repository = {"name": "shop", "owner": {"login": "team"}}
        side = {"sha": self.repository.git("rev-parse", "HEAD"), "repo": repository}
        event = {"repository": repository, "pull_request": {"number": 7, "head": side}}
        (temp / "event.json").write_text(json.dumps(event))
        known = {
            "github.event.repository.private": json.dumps(self.private),
            "github.base_ref": "" if night else "main",
            "github.token": TOKEN,
            "github.event.pull_request.number": "7",
            "secrets.AUDIT_PASSPHRASE": PASSPHRASE,
            **{f"secrets.{name}": value for name, value in os.environ.items() if "API_KEY" in name},
        }
        variables = {
            "RUNNER_TEMP": str(temp),
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.host.url,
            "GITHUB_REPOSITORY": "team/shop",
            "GITHUB_EVENT_PATH": f"{temp}/event.json",
            "GITHUB_ENV": f"{temp}/variables",
            "GITHUB_OUTPUT": f"{temp}/outputs",
            "GH_ENTERPRISE_TOKEN": TOKEN,  # gh keeps GH_TOKEN for github.com
            "GH_HOST": self.host.url.removeprefix("http://"),
            "GH_CONFIG_DIR": str(temp),
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "0",
        }
        _, *steps = (step for step in WORKFLOW["jobs"]["audit"]["steps"] if "run" in step)
        statuses = {}
        for step in steps[:-1] if night else steps:
            self.outputs = _assigned(temp / "outputs")
            known["steps.audit.outputs.status"] = self.outputs.get("status")
            given = {
                name: known[value[4:-3]] if value.startswith("${{") else value
                for name, value in (WORKFLOW["env"] | step.get("env", {})).items()
            }
            given |= variables | _assigned(temp / "variables")
            statuses[step["name"]] = self.shell(step["run"], given)
        self.outputs, status = _assigned(temp / "outputs"), statuses.pop("Audit")
        assert not any(statuses.values()), statuses
        self.publish(temp / "ledger.gpg", temp / "artifact")
        return status


def _assigned(file):
    return dict(re.findall("(.*?)=(.*)", file.read_text())) if file.exists() else {}


class Pipeline(Job):
    def run(self, *, night=False):
        job, root = PIPELINE["fleetaudit"], self.repository.root
        if self.cache:
            (root / "ledger.gpg").write_bytes(self.cache)
        variables = {
            "AUDIT_PASSPHRASE": PASSPHRASE,
            "REVIEWDOG_GITLAB_API_TOKEN": TOKEN,
            "CI_API_V4_URL": f"{self.host.url}/api/v4",
            "CI_PROJECT_DIR": str(root),
            "CI_PROJECT_NAMESPACE": "team",
            "CI_PROJECT_NAME": "shop",
            "CI_PROJECT_VISIBILITY": "private" if self.private else "public",
            "CI_COMMIT_SHA": self.repository.git("rev-parse", "HEAD"),
        }
        if not night:
            variables |= {
                "CI_MERGE_REQUEST_IID": "7",
                "CI_MERGE_REQUEST_PROJECT_ID": "5",
                "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "topic",
                "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
            }
        variables |= {k: Template(v).substitute(variables) for k, v in job["variables"].items()}
        status = self.shell("\n".join(job["script"]), variables)
        assert self.shell("\n".join(job["after_script"]), variables) == 0
        self.publish(root / "ledger.gpg", root / "fleetaudit-report")
        self.repository.git("clean", "-fdq")
        return status
