"""The process behind `fleetaudit.audit()`: a request on standard input, the result on output."""

import json
import sys
from dataclasses import replace
from typing import Any

from fleetaudit.app.request import RunRequest
from fleetaudit.errors import UsageError
from fleetaudit.launch.audit import carry_out
from fleetaudit.process.signals import on_stop
from fleetaudit.reports.json_report import as_json


def _audit(
    target: str, since: str | None, new_only: bool, around: list[str], settings: dict[str, Any]
) -> object:
    try:
        request = replace(
            RunRequest.of(target, settings, since=since), new_only=new_only, around=tuple(around)
        )
        summary = carry_out(request)
    except UsageError as error:
        return {"error": str(error)}
    return as_json(summary) | {
        "exit_status": summary.exit_status(request.settings.fail_on, new_only)
    }


if __name__ == "__main__":
    with on_stop():
        print(json.dumps(_audit(**json.load(sys.stdin))))
