"""The audit of documents: the audit's own steps, with other shards, lenses and questions."""

from typing import Any

from prefect import State, flow

from fleetaudit.domain.terms import Subject
from fleetaudit.flows.audit import run_audit
from fleetaudit.orchestration import form
from fleetaudit.orchestration.flow_context import from_the_form
from fleetaudit.orchestration.naming import run_name


@flow(flow_run_name=run_name("docs"), persist_result=False)
async def docs(
    target: form.Target,
    budget: form.Budget = None,
    finder: form.Finder = "",
    verifier: form.Verifier = "",
    max_time: form.MaxTime = "",
    include: form.Include = "",
    exclude: form.Exclude = "",
) -> State[Any]:
    """Find where documents contradict each other, the code, or the sources that they cite."""
    return await from_the_form(run_audit, "run", Subject.DOCS)
