"""The models of one run, as a stage asks them."""

from dataclasses import dataclass, replace

from fleetaudit.domain.terms import Subject
from fleetaudit.llm.conversation import Answer, Job, converse
from fleetaudit.llm.gateway import Gateway
from fleetaudit.llm.models import Roster, Tokens


@dataclass(frozen=True)
class Fleet:
    gateway: Gateway
    roster: Roster
    subject: Subject = Subject.CODE
    language: str = ""
    calibrated: bool = False
    """The verifiers have been interviewed."""
    queue_position: int = 0
    patch: str = ""
    """Names the patch that the calls are for. No lens bears their cost."""

    def queued_at(self, position: int) -> "Fleet":
        return replace(self, queue_position=position)

    def working_on(self, patch: str) -> "Fleet":
        return replace(self, patch=patch)

    def as_judges(self) -> "Fleet":
        """Of what the finder's model wrote: verifiers alone, and of another vendor if any is."""
        own, verifiers = self.roster.finder.vendor, self.roster.verifiers
        judges = tuple(each for each in verifiers if each.vendor != own) or verifiers
        return replace(self, roster=Roster(judges[-1], judges))

    async def ask(self, job: Job[Answer]) -> Answer:
        label = replace(job.label, queue_position=self.queue_position)
        if self.patch:
            label = replace(label, place=f"{self.patch} {label.place}".strip(), charged_to="")
        return await converse(self.gateway, replace(job, label=label))

    @property
    def stopped(self) -> bool:
        return self.gateway.closed or self.gateway.budget.exhausted

    @property
    def unpriced(self) -> list[str]:
        return [model.name for model in self.roster.models if model.cost(Tokens()) is None]

    @property
    def vendors(self) -> list[str]:
        return sorted({model.vendor for model in self.roster.models})

    @property
    def language_note(self) -> str:
        return f"\n\nWrite your prose in this language: {self.language}." if self.language else ""
