"""What a verifier returns. All questions share one schema, so that they can share a cache."""

from pydantic import BaseModel

from fleetaudit.domain.terms import Caveat, Harm, Reach, Verdict
from fleetaudit.llm.answers import Cited, Text


class RulingVote(BaseModel):
    reason: Text
    citations: list[Cited]
    verdict: Verdict


class Opinion(BaseModel):
    reason: Text
    citations: list[Cited]
    harm: Harm = Harm.MODERATE
    reach: Reach = Reach.SOME
    silent: bool = False
    breach: bool = False
    caveat: Caveat = Caveat.NONE
    odds: int = 0
    verdict: Verdict
    description: Text = ""


class Named(BaseModel):
    id: str


class OtherOpinion(Opinion, Named):
    pass


class VerifierAnswer(Opinion):
    test: str = ""
    others: list[OtherOpinion] = []
    raised: list[str] = []
