"""The process behind one slow tool call: an order on standard input, a receipt on output.

A run changes folder, sets variables and takes over signals, which a server cannot allow.
"""

import os
import signal
import sys
import threading
from contextlib import suppress
from typing import Any

from fleetaudit.app.findings import findings_here
from fleetaudit.app.reproduce import rerun
from fleetaudit.app.request import RunRequest
from fleetaudit.app.run import Run
from fleetaudit.domain.terms import Severity
from fleetaudit.domain.text import clipped
from fleetaudit.errors import UsageError
from fleetaudit.launch.mcp.jobs import Order, Receipt
from fleetaudit.launch.mcp.pages import PAGE, as_row, rows_that_fit
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.process.signals import on_stop
from fleetaudit.reports import wording

OUTCOMES = {0: "fixed", 1: "still open"}


def _reproduce(order: Order) -> dict[str, Any]:
    workspace = Workspace.find(order.project, order.subject)
    result = rerun(workspace, findings_here(workspace).book.lookup(order.ids[0]))
    return {"state": result.state, "reason": result.reason, "output": clipped(result.output, PAGE)}


def _reverify(order: Order, opened: list[Run]) -> dict[str, Any]:
    from fleetaudit.launch.audit import carry_out

    request = RunRequest.of(
        order.project, order.flags, "reverify", subject=order.subject, findings=order.ids
    )
    summary = carry_out(request, opened.append)
    rows = [as_row(each) | {"reason": wording.status_reason(each)} for each in summary.asked_about]
    outcome = OUTCOMES.get(summary.exit_status(Severity.LOW, False), "not checked")
    if outcome == "fixed" and any(row["status"] != "fixed" for row in rows):
        outcome = "not open"
    return {"outcome": outcome, "findings": rows_that_fit(rows), "audit": summary.verdict}


def _end_with_the_server() -> None:
    while os.read(sys.stdin.fileno(), 1):  # the pipe closes however the server ends
        pass
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    order, receipt = Order.model_validate_json(sys.stdin.readline()), Receipt()
    opened: list[Run] = []
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    try:
        with on_stop():
            receipt.result = _reverify(order, opened) if order.spends else _reproduce(order)
    except UsageError as error:
        receipt.error = str(error)
    except KeyboardInterrupt:
        receipt.error = "It was interrupted. Call the tool again to go on."
    finally:
        for budget in (run.fleet.gateway.budget for run in opened):
            receipt.spent, receipt.ran_out = budget.spent, budget.exhausted
        with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
            pipe.write(f"\n{receipt.model_dump_json()}\n".encode())


if __name__ == "__main__":
    main()
