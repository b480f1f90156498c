"""The shapes of the settings that say how models are asked, and what they cost."""

import json
from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Effort(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    XHIGH = "xhigh"
    MAX = "max"


class Tier(StrEnum):
    STANDARD = "standard"
    FLEX = "flex"


class AgentRole(StrEnum):
    FINDER = "finder"
    VERIFIER = "verifier"
    PLANNER = "planner"
    MERGER = "merger"
    WRITER = "writer"


class ModelFacts(BaseModel):
    """What the user knows of a model. Prices are in US dollars for a million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    like: str = ""
    """A listed model, whose prices and abilities it shares."""
    input: Price | None = None
    output: Price | None = None
    cache_read: Price | None = None
    cache_write: Price | None = None
    context: int | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _whole_price(self) -> "ModelFacts":
        prices = {self.input, self.output, self.cache_read, self.cache_write}
        if prices != {None} and None in (self.input, self.output):
            raise ValueError("give the price of both input and output")
        return self


def _effort_choices(value: object) -> object:
    if isinstance(value, Mapping):
        value = [f"{role}={level}" for role, level in value.items()]
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    choices = list(filter(None, text.lower().replace(" ", "").split(",")))
    for role, _, level in (choice.rpartition("=") for choice in choices):
        if role not in ("", *AgentRole) or level not in list(Effort):
            raise ValueError(
                f"write LEVEL or ROLE=LEVEL. The levels are {', '.join(Effort)}; "
                f"the roles are {', '.join(AgentRole)}"
            )
    return choices


EffortChoices = Annotated[list[str], BeforeValidator(_effort_choices)]
"""Each is a level for every role, or ROLE=LEVEL."""
FactsByModel = Annotated[
    dict[str, ModelFacts],
    BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value),
]
