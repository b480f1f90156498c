"""A verifier's interview, outside any audit."""

import os
from typing import Annotated, Any

from prefect import State, flow
from prefect.states import Completed, Failed
from pydantic import Field

from fleetaudit.app.interview import sit_alone
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.llm.calls import Stopped, WorkFailure
from fleetaudit.orchestration import form
from fleetaudit.orchestration.flow_context import fail_on_usage_error, form_flags, form_target
from fleetaudit.orchestration.keys import secret_keys
from fleetaudit.orchestration.limits import within_shared_limits
from fleetaudit.orchestration.naming import name_for
from fleetaudit.stages.interview.exam import rates


@flow(flow_run_name="interview {model}", persist_result=False)
async def interview(
    model: Annotated[str, Field(description="The model, by its litellm name.")],
    target: Annotated[
        str, Field(description="The project whose past decisions join the claims: URL or path.")
    ],
    budget: form.Budget = None,
    max_time: form.MaxTime = "",
) -> State[Any]:
    """Test a model as a verifier, on true and subtly false claims."""
    return await fail_on_usage_error(sit(model.strip()))


async def sit(model: str) -> State[Any]:
    workspace = Workspace.find(await form_target(), fetch=True)
    await name_for(workspace.checkout, model)
    os.environ.update(await secret_keys())
    try:
        result = await sit_alone(workspace, model, form_flags(), within_shared_limits)
    except (Stopped, WorkFailure) as error:
        return Failed(message=f"The interview is incomplete: {error}. Run it again to go on.")
    if result.passed:
        return Completed(name="Passed", message=f"{model} passes. {rates(result)}")
    return Failed(name="Refused", message=f"{model} fails. {rates(result)}")
