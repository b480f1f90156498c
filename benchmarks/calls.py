"""The calls of an audit to dry, by role, and then the times of the commands that call no model.

python -m benchmarks.calls REPOSITORY [--thinking TOKENS] [FLAGS FOR RUN...]
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from statistics import median

from benchmarks.commands import TIMES
from benchmarks.rig import dollars, rig_for, row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--thinking", type=int, default=0)
    given, flags = parser.parse_known_args()
    with rig_for(given.repository, latency=0) as rig:
        rig.provider.thinking = given.thinking
        rig.provider.empty_cache()
        plan = json.loads(rig.fleetaudit("plan", "--json", *flags).output)
        run = rig.audit(*flags)
        result = json.loads(run.output)
        row("Outcome", result["outcome"], [each["confirmed"] for each in result["rounds"]])
        row("Findings", dict(Counter(each["status"] for each in result["findings"])))
        for role, calls in Counter(call.role for call in run.calls).most_common():
            row(role, calls, f"${dollars(run.of(role)):.2f}")
        row("All", len(run.calls), f"${dollars(run.calls):.2f}", f"{run.cpu_seconds:.1f} s of CPU")
        row("`plan` expected", plan.get("expected_calls"), f"${plan['dollars']:.2f}")
        for words in (["plan", *flags], ["findings"], ["run", *flags]):
            runs = [rig.fleetaudit(*words) for _ in range(TIMES)]
            wall, cpu = median(r.seconds for r in runs), median(r.cpu_seconds for r in runs)
            row(f"`{words[0]}`, with no change", f"{wall:.2f} s", f"{cpu:.2f} s of CPU")


if __name__ == "__main__":
    main()
