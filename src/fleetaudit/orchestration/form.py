"""The fields of the deployments' forms. One that is left empty takes the worker's setting."""

from typing import Annotated, Literal

from pydantic import Field, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from fleetaudit.domain.terms import Policy

Unset = SkipJsonSchema[None]  # a plain None gives the field a pair of tabs in the UI


def one_of(*choices: str) -> WithJsonSchema:
    """A drop-down list. An optional one offers "", as the server refuses the UI's null."""
    return WithJsonSchema({"type": "string", "enum": list(map(str, choices))})


Target = Annotated[str, Field(description="A git URL, or the absolute path of a folder.")]
Since = Annotated[
    str, Field(description="Audit only what changed since this commit, with its callers.")
]
Around = Annotated[
    str,
    Field(description="Read only the shards that hold these places: FILE or FILE:LINE, by commas."),
]
Findings = Annotated[str, Field(description="Their ids, such as F-3a9c, separated by commas.")]
Fix = Annotated[
    int | Unset, Field(description="Write patches for this many of the worst open bugs.")
]
PauseForFixes = Annotated[
    bool,
    Field(description="Pause after each round that confirms bugs; check the fixes on resuming."),
]
Finder = Annotated[str, Field(description="The model that reads, by its litellm name.")]
Verifier = Annotated[str, Field(description="The models that vote, separated by commas.")]
Budget = Annotated[
    float | Unset, Field(description="The most that this run may spend, in US dollars.")
]
MaxTime = Annotated[str, Field(description="Start no call after this long, such as 20m or 1h30m.")]
MaxRounds = Annotated[int | Unset, Field(description="Stop after this round.")]
Limit = Annotated[
    int | Unset, Field(description="Read at most this many shards, the most pressing first.")
]
Include = Annotated[str, Field(description="Audit only these globs, separated by commas.")]
Exclude = Annotated[str, Field(description="Do not audit these globs, separated by commas.")]
SplitVotes = Annotated[
    Policy | Literal[""],
    one_of("", *Policy),
    Field(description="When verifiers disagree: escalate to a person, or go by the majority."),
]
