import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel

from fleetaudit.codeindex import lookups
from fleetaudit.llm import tools
from fleetaudit.llm.schema import strict_schema
from fleetaudit.stages.dedup import merger
from fleetaudit.stages.find import answer, documents
from fleetaudit.stages.plan import inventor, mapper
from fleetaudit.stages.reverify import hunter, reviewer
from fleetaudit.stages.vote import verifier

STAGES = (mapper, inventor, answer, documents, merger, verifier, hunter, reviewer)
SHAPES = [
    shape
    for module in (lookups, tools, *STAGES)
    for shape in vars(module).values()
    if isinstance(shape, type) and issubclass(shape, BaseModel)
    if shape.__module__ == module.__name__
]
COMMON_KEYWORDS = {"title", "description", "type", "enum", "items"}


def assert_strict(node):
    assert node["type"] in ("object", "array", "string", "integer", "number", "boolean")
    if node["type"] == "object":
        assert node["additionalProperties"] is False
        assert node["required"] == list(node["properties"])
        for each in node["properties"].values():
            assert_strict(each)
    else:
        assert node.keys() <= COMMON_KEYWORDS
    if node["type"] == "array":
        assert_strict(node["items"])


@pytest.mark.parametrize("shape", SHAPES)
def test_every_answer_and_tool_has_a_schema_that_all_vendors_take(shape):
    Draft202012Validator.check_schema(strict_schema(shape))
    assert_strict(strict_schema(shape))


def test_a_verifier_reasons_before_it_decides():
    fields = list(strict_schema(verifier.VerifierAnswer)["properties"])
    assert fields[0] == "reason" and fields.index("odds") < fields.index("verdict")
