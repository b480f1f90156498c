"""What a verifier is told about running code against a finding."""

from dataclasses import replace

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.domain.findings import Finding
from fleetaudit.process.background import in_sandbox
from fleetaudit.sandbox.reproduce import Reproducer, SandboxAccess

EXAMPLE_CHARACTERS = 2500


async def access_to(
    reproducer: Reproducer, code: Codebase, finding: Finding, how: str
) -> SandboxAccess:
    place = finding.place
    access = await in_sandbox(reproducer.access, place.file, place.line, finding.id)
    if not access.run:
        return replace(access, instructions="\n\nNo program can be run here. Decide from the code.")
    told = f"\n\n# Reproduction\n{how} {access.instructions}"
    if (example := access.nearest_test) in code.snapshot.files:
        text = "\n".join(code.snapshot.blanked_lines(example))[:EXAMPLE_CHARACTERS]
        lines = filter(
            str.strip, text.split("\n")[: -1 if len(text) == EXAMPLE_CHARACTERS else None]
        )
        told += f"\nFollow the imports and fixtures of {example}, which begins:\n"
        told += "\n".join(f"|{line}" for line in lines)
    return replace(access, instructions=told)
