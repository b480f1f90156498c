"""What an audit finds in packages with known bugs, beside one plain prompt to the same model.

    python benchmarks/finding_power.py MANIFEST OUTPUT FOLDER... [--first-read]

MANIFEST has one JSON object a line, with id, package, severity, claim, file, lines and siblings.
Each FOLDER is named for its package. Models and limits come from the usual settings.
OUTPUT/PACKAGE.json lists the findings near each known bug. Whether one describes that bug, and
whether the others are worth fixing, is for a reader to judge.
"""

import argparse
import asyncio
import json
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from fleetaudit.app.request import RunRequest
from fleetaudit.app.run import open_run
from fleetaudit.launch.audit import carry_out
from fleetaudit.llm.calls import Label
from fleetaudit.llm.conversation import Job
from fleetaudit.llm.transports.routing import transport_for
from fleetaudit.reports.json_report import as_json
from fleetaudit.stages.find import finder
from fleetaudit.stages.find.answer import FinderAnswer
from fleetaudit.stages.plan import mapper

PLAIN_PROMPT = "Find the bugs in this code."
NEAR_LINES = 5
INPUT_PRICE, OUTPUT_PRICE, WRITE_FACTOR, READ_FACTOR = 2e-6, 10e-6, 1.25, 0.1


class Meter:
    """Prices each call as if the provider's cache had kept every marked prefix."""

    def __init__(self, transport):
        self.transport, self.seen = transport, set()
        self.bill = {"calls": 0, "uncached": 0.0, "cached": 0.0}

    async def send(self, request):
        system, opening, *turns = request.messages
        shared, task = opening["content"]
        blocks = [[request.model.name, request.tools, request.schema, system, shared], task, *turns]
        prefixes = [json.dumps(blocks[:end]) for end in range(1, len(blocks) + 1)]
        marked = [prefixes[0], *prefixes[2:][-1:]] if request.prefix else []
        reply = await self.transport.send(request)
        read = max((len(each) for each in prefixes if each in self.seen), default=0)
        written = max([read, *map(len, marked)]) - read
        self.seen.update(marked)
        saved = read * (1 - READ_FACTOR) - written * (WRITE_FACTOR - 1)
        sent, answer = reply.tokens.input * INPUT_PRICE, reply.tokens.output * OUTPUT_PRICE
        self.bill["calls"] += 1
        self.bill["uncached"] += sent + answer
        self.bill["cached"] += sent * (1 - saved / len(prefixes[-1])) + answer
        return reply


def audit(request):
    meter = Meter(transport_for(request.settings))
    with patch("fleetaudit.app.run.transport_for", return_value=meter):
        return as_json(carry_out(request)) | {"dollars": meter.bill}


async def first_read(request):
    """Round 1's candidates, with no votes: enough to compare shard sizes."""
    with open_run(replace(request, command="plan")) as run:
        areas = await mapper.name_areas(run.fleet, run.code)
        readings = [each for batch in run.agenda.batches(1) for each in batch.readings]
        asked = (
            finder.read(
                run.fleet,
                run.code,
                finder.Sitting.of([each]),
                run.book,
                mapper.areas_of(areas, each.shard),
            )
            for each in readings
        )
        reads = (read for each in await asyncio.gather(*asked) for read in each)
        return [claim.model_dump() for read in reads for claim in read.claims]


async def plain_prompt(request):
    with open_run(replace(request, command="plan")) as run:
        pieces = [piece for shard in run.code.shards for piece in shard.pieces]
        source, label = run.code.view().source(pieces), Label("plain", "", "")
        job = Job(label, run.fleet.roster.finder, PLAIN_PROMPT, source, PLAIN_PROMPT, FinderAnswer)
        return [each.model_dump() for each in (await run.fleet.ask(job)).findings]


def near(bug, findings):
    return [
        {key: each.get(key) for key in ("id", "status", "severity", "line", "title")}
        for each in findings
        if any(
            each["file"] == place["file"]
            and place["lines"][0] - NEAR_LINES <= each["line"] <= place["lines"][1] + NEAR_LINES
            for place in [bug, *bug["siblings"]]
        )
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--first-read", action="store_true", help="round 1's candidates alone")
    parser.add_argument("--plain-model", help="who gets the plain prompt; by default the finder")
    arguments = parser.parse_args()
    bugs = list(map(json.loads, arguments.manifest.read_text().splitlines()))
    arguments.output.mkdir(parents=True, exist_ok=True)
    for folder in arguments.folders:
        request = RunRequest.of(str(folder), {})
        if arguments.first_read:
            result = {"findings": asyncio.run(first_read(request)), "plain": []}
        else:
            plain = RunRequest.of(str(folder), {"finder": arguments.plain_model})
            result = audit(request) | {"plain": asyncio.run(plain_prompt(plain))}
        result["known"] = [
            {key: bug[key] for key in ("id", "severity", "claim")}
            | {"audit": near(bug, result["findings"]), "plain": near(bug, result["plain"])}
            for bug in bugs
            if bug["package"] == folder.name
        ]
        (arguments.output / f"{folder.name}.json").write_text(json.dumps(result, indent=1))
        print(json.dumps({folder.name: result["known"]}, indent=1))


if __name__ == "__main__":
    main()
