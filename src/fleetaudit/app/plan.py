"""`plan`: what a run would do, worked out by the steps that it takes, with no model call."""

from fleetaudit.app.run import Run
from fleetaudit.schedule.forecast import Forecast, forecast
from fleetaudit.stages.interview.exam import exam_for


def plan(run: Run) -> Forecast:
    interviews = []
    if run.config.settings.interview:
        exam = exam_for(run.workspace, run.fleet.gateway, run.interview_catalog)
        interviews = [each for each in {*run.fleet.roster.verifiers} if not exam.remembered(each)]
    return forecast(run.agenda, run.costs, interviews, run.surveyor().readiness())
