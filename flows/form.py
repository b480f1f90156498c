"""The fields of the deployments' forms. One that is left empty takes the worker's setting."""

from typing import Annotated

from pydantic import Field

from fleetaudit.domain.terms import Policy

Target = Annotated[str, Field(description="A git URL, or the absolute path of a folder.")]
Since = Annotated[
    str, Field(description="Audit only what changed since this commit, with its callers.")
]
PauseForFixes = Annotated[
    bool,
    Field(description="Pause after each round that confirms bugs; check the fixes on resuming."),
]
Finder = Annotated[str, Field(description="The model that reads, by its litellm name.")]
Verifier = Annotated[str, Field(description="The models that vote, separated by commas.")]
Budget = Annotated[
    float | None, Field(description="The most that this run may spend, in US dollars.")
]
MaxTime = Annotated[str, Field(description="Start no call after this long, such as 20m or 1h30m.")]
MaxRounds = Annotated[int | None, Field(description="Stop after this round.")]
Limit = Annotated[
    int | None, Field(description="Read at most this many shards, the most pressing first.")
]
Include = Annotated[str, Field(description="Audit only these globs, separated by commas.")]
Exclude = Annotated[str, Field(description="Do not audit these globs, separated by commas.")]
SplitVotes = Annotated[
    Policy | None,
    Field(description="When verifiers disagree: escalate to a person, or go by the majority."),
]
