"""How long `fleetaudit mcp` takes to answer a client. Run it in any project's folder."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

CLIENT = {"name": "benchmark", "version": "1"}
GREETING = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT}


def seconds_to_answer() -> float:
    words, start = [Path(sys.executable).with_name("fleetaudit"), "mcp"], time.monotonic()
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": GREETING}
        print(json.dumps(request), file=server.stdin, flush=True)
        assert "result" in json.loads(server.stdout.readline())
        return time.monotonic() - start


if __name__ == "__main__":
    print(f"Median of 5 starts: {statistics.median(seconds_to_answer() for _ in range(5)):.2f} s")
