"""Model keys from Secret blocks, read as a run starts, so that no deployment holds one."""

import os
import re

from prefect import get_client

BLOCK_NAME = re.compile(r"fleetaudit-([a-z0-9-]+-api-key)")


async def secret_keys() -> dict[str, str]:
    """The block fleetaudit-openai-api-key stands for OPENAI_API_KEY, unless that is set."""
    keys = {}
    async with get_client() as client:
        for block in await client.read_block_documents_by_type("secret", include_secrets=False):
            if named := BLOCK_NAME.fullmatch(block.name or ""):
                variable = named[1].upper().replace("-", "_")
                if not os.environ.get(variable):
                    keys[variable] = str((await client.read_block_document(block.id)).data["value"])
    return keys
