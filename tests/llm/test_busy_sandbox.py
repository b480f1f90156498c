import asyncio
import threading
from types import SimpleNamespace

from fleetaudit.domain.reproduction import Reproduction, ReproState
from fleetaudit.domain.terms import Verdict
from fleetaudit.llm.conversation import converse
from fleetaudit.llm.tools import Toolbox
from fleetaudit.stages.vote.trial import surprise
from tests.llm.rig import CLAUDE, FOUND, in_turn, job


def test_running_reproductions_hold_up_no_model_call(rig, runner):
    answered = threading.Event()
    gateway = rig.start(in_turn(FOUND)).gateway

    def run(program):
        state = ReproState.passes if answered.wait(60) else ReproState.inconclusive
        answered.set()
        return Reproduction(runtime="python", program=program, state=state, reason="")

    async def ask_meanwhile():
        boxes = [Toolbox(None, run=run) for _ in range(40)]
        answer = SimpleNamespace(test="pass", verdict=Verdict.REFUTED)
        runs = asyncio.gather(*(surprise(box, answer) for box in boxes))
        await asyncio.sleep(0)
        await converse(gateway, job(CLAUDE))
        answered.set()
        return await runs

    assert set(runner.run(ask_meanwhile())) == {""}
