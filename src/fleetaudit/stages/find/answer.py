"""What a finder of code returns."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from fleetaudit.domain.terms import Severity
from fleetaudit.llm.answers import Line, Text

STAND_INS = {"severity": Severity.MED, "title": "A finding with no title", "line": 0}


def _first_word(name: str) -> str:
    """A model may write `Crash`, or `siblings (F-1a2b3c)`."""
    return next(iter(re.findall("[a-z0-9][a-z0-9-]*", name.lower())), "")


LensId = Annotated[str, AfterValidator(_first_word)]


class Pass(BaseModel):
    lens: LensId
    examined: str


class Reported(BaseModel):
    lens: LensId = ""
    severity: Severity
    title: Text
    file: str
    line: Line
    description: Text
    evidence: Text
    pattern: Text = ""
    copy_of: str = ""


def _keeping_damaged(items: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """One damaged finding does not sink the sound ones. Grounding decides what becomes of it."""
    try:
        return validate(items)
    except ValidationError as error:
        places = [problem["loc"] for problem in error.errors()]
        if any(len(place) != 2 for place in places) or len({i for i, _ in places}) == len(items):
            raise
    mended = [dict(item) for item in items]
    for index, name in places:
        mended[int(index)][name] = STAND_INS.get(str(name), "")
    return validate(mended)


class FinderAnswer(BaseModel):
    passes: list[Pass] = []
    findings: Annotated[list[Reported], WrapValidator(_keeping_damaged)]

    def passed_over(self, lenses: Sequence[str]) -> set[str]:
        """Of several lenses, those of which it says nothing."""
        named = {each.lens for each in self.passes} | {each.lens for each in self.findings}
        return set(lenses) - named if len(lenses) > 1 else set()
