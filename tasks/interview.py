"""Test each verifier before its first vote."""

import asyncio

from fleetaudit.app.run import Run
from fleetaudit.domain.text import digest
from fleetaudit.errors import UsageError
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.attempts import Work
from fleetaudit.llm.models import Model
from fleetaudit.orchestration.steps import Output, agent
from fleetaudit.stages.interview.exam import Exam, decided_items, exam_for, rates


@agent("interview")
async def interview(run: Run, work: Work, exam: Exam, model: Output[Model]) -> ev.Interviewed:
    return await exam.sit(model.value, decided_items(run.book, run.code))


async def interview_verifiers(run: Run, after: object) -> list[object] | None:
    """None if an interview could not be finished. Raises UsageError if a verifier has failed."""
    if not run.fleet.calibrated:
        return [after]
    exam = exam_for(run.workspace, run.fleet.gateway, run.interview_catalog)
    models = list(dict.fromkeys(run.fleet.roster.verifiers))

    def refuse_failures() -> None:
        for model in models:
            if (result := exam.remembered(model)) and not result.passed:
                raise UsageError(
                    f"{model.name} failed the verifier's interview, so its votes cannot count.\n"
                    f"{rates(result)}\nName another with --verifier, or let it sit again with "
                    f"`fleetaudit interview {model.name}`. FLEETAUDIT_INTERVIEW=off goes on "
                    "regardless, and labels the results uncalibrated."
                )

    refuse_failures()
    sittings = [
        interview(run, _sitting(model), exam, Output(model), wait_for=[after])
        for model in models
        if not exam.remembered(model)
    ]
    done = await asyncio.gather(*sittings)
    refuse_failures()
    return [after, *done] if all(map(exam.remembered, models)) else None


def _sitting(model: Model) -> Work:
    return Work(digest("interview", model.name), f"interview {model.name}")
