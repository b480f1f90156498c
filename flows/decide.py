"""A person's word on findings."""

import asyncio
from datetime import date
from typing import Annotated, Any, Literal

from prefect import State, flow
from prefect.states import Completed
from pydantic import Field

from fleetaudit.app import decisions
from fleetaudit.app.summary import load_summary
from fleetaudit.domain.terms import Action, Dismissal, Subject
from fleetaudit.errors import UsageError
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.orchestration import form
from fleetaudit.orchestration.artifacts import publish
from fleetaudit.orchestration.flow_context import fail_on_usage_error, form_target
from fleetaudit.orchestration.naming import name_for, run_name


@flow(flow_run_name=run_name("decide"), persist_result=False)
async def decide(
    target: form.Target,
    findings: form.Findings,
    decision: Annotated[Action, form.one_of(*Action), Field(description="It outranks the votes.")],
    why: Annotated[
        Dismissal | Literal[""],
        form.one_of("", *Dismissal),
        Field(description="The reason for a dismissal. Leave it empty to confirm."),
    ],
    by: Annotated[str, Field(description="Your name, for the ledger.")],
    note: Annotated[str, Field(description="What the next reader should know.")] = "",
    until: Annotated[str, Field(description="The last day of a dismissal, as YYYY-MM-DD.")] = "",
    subject: Annotated[
        Subject, form.one_of(*Subject), Field(description="The audit that found them.")
    ] = Subject.CODE,
) -> State[Any]:
    """Confirm or dismiss findings."""
    ids = findings.replace(",", " ").split()
    return await fail_on_usage_error(settle(subject, ids, decision, why or None, by, note, until))


async def settle(
    subject: Subject,
    ids: list[str],
    action: Action,
    why: Dismissal | None,
    by: str,
    note: str,
    until: str,
) -> State[Any]:
    if not by.strip():  # or the ledger would name the worker's account
        raise UsageError("Say who you are in the field `by`.")
    if action is Action.DISMISS and not why:
        raise UsageError(f"Choose one of {', '.join(Dismissal)} in the field `why`.")
    try:
        last_day = date.fromisoformat(until.strip()) if until.strip() else None
    except ValueError:
        raise UsageError("Write the field `until` as YYYY-MM-DD, or leave it empty.") from None
    workspace = Workspace.find(await form_target(), subject)
    await name_for(workspace.checkout, f"{action} {', '.join(ids)}")
    settled = await asyncio.to_thread(
        decisions.decide, workspace, ids, action, why, by, note, last_day
    )
    await publish(workspace, load_summary(workspace))
    return Completed(message=" ".join(f"{each.id} is {each.status}." for each in settled))
