"""A reading, a tool turn, a cache hit and a vote: at real vendors on request, else scripted.

    LIVE_MODELS=all bin/test tests/llm/test_live.py -k real -rP

`all` is the usual model of each vendor that has a key; or list models, with commas between them.
"""

import os

import pytest

from fleetaudit.codeindex.view import View
from fleetaudit.config.home import Home
from fleetaudit.config.settings import load_settings
from fleetaudit.domain.terms import Verdict
from fleetaudit.llm.models import has_key, require_key
from fleetaudit.llm.tools import Toolbox
from fleetaudit.llm.vendors import VENDORS
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.stages.vote.answer import VerifierAnswer
from tests.llm.rig import CART, CLAUDE, DEEPSEEK, FOUND, GEMINI, GPT
from tests.provider import Tools

# Taken on import, because the fixtures hide the user's keys from every test.
USERS_ENVIRONMENT = dict(os.environ)
WANTED = os.environ.get("LIVE_MODELS", "").replace(",", " ").split()
if WANTED == ["all"]:
    WANTED = [each.usual_model for name, each in VENDORS.items() if has_key(name)]
FRUGAL = {"effort": "low", "budget": 0.5, "max_output_tokens": 4000, "tier": "standard"}
# Long enough for every vendor's cache: Gemini's takes 4,096 tokens or more.
SOURCE = "=== fees.py\n" + "".join(
    f"{n}|FEE_OF_ZONE_{n} = {n}  # in cents\n" for n in range(1, 551)
)
READ = "fees.py is sound. Read cart.py with your tool, and report the bugs in it."
VOTE = "Claim: total() in cart.py leaves out the first price. Read the file. Does the claim stand?"


def take_through_an_audit(rig, model):
    def tools():
        return Toolbox(View(Snapshot.of({"cart.py": CART})))

    reading = rig.job(model, READ, SOURCE, tools=tools())
    findings = rig.answer(reading)["findings"]
    assert reading.tools.traces, "it called no tool"
    assert any("cart.py" in each["file"] for each in findings), "it missed the planted bug"

    vote = rig.ask(model, VOTE, "cart.py", role="vote", answer=VerifierAnswer, tools=tools())
    assert vote["verdict"] == Verdict.STANDS

    for lens in range(3):  # DeepSeek and Gemini do not promise a hit at the first chance
        if not any(call.cached_tokens for call in rig.calls):
            rig.ask(model, f"Lens {lens}. {READ}", SOURCE, tools=tools())
    assert any(call.cached_tokens for call in rig.calls), "nothing was read from the cache"
    assert not rig.gateway.remarks
    print(f"\n{model}: {len(rig.calls)} calls, ${rig.gateway.budget.spent:.3f}")


class TestRealVendors:
    @pytest.fixture
    def no_real_provider(self):
        """Lifts the guard that keeps every other test on loopback."""

    @pytest.mark.skipif(not any(WANTED), reason="it spends money: set LIVE_MODELS and a key")
    @pytest.mark.parametrize("model", list(filter(None, WANTED)) or [None])
    def test_a_real_vendor(self, rig, monkeypatch, model):
        monkeypatch.delenv("FLEETAUDIT_HOME")
        rig.set(**USERS_ENVIRONMENT)
        rig.new_run(models=load_settings(Home.find()).models, **FRUGAL)
        require_key(rig.job(model).model)
        take_through_an_audit(rig, model)


@pytest.mark.parametrize("model", [CLAUDE, GPT, GEMINI, DEEPSEEK])
def test_a_scripted_vendor(rig, model):
    def script(asked):
        if not asked.tool_results:
            return Tools(("read", {"path": "cart.py"}))
        stands = {"reason": "It does.", "citations": [], "verdict": "stands"}
        return FOUND if asked.schema == "FinderAnswer" else stands

    take_through_an_audit(rig.start(script, thinking=200, **FRUGAL), model)
