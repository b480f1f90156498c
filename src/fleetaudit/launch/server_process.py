"""The program that `launch.server` runs: Prefect's server, for as long as its parent lives.

It prints its port and then serves. The system closes its standard input however the parent ends,
so even `kill -9` leaves no server behind.
"""

import os
import shutil
import signal
import socket
import sys
import threading
import time
from pathlib import Path

from fleetaudit.process.memory import collect_seldom

GRACE_SECONDS = 10


def end_with_parent(temporary: bool) -> None:
    os.read(sys.stdin.fileno(), 1)
    if temporary:
        shutil.rmtree(Path.cwd(), ignore_errors=True)
    else:
        signal.raise_signal(signal.SIGTERM)  # lets the recorder write its last batch
        time.sleep(GRACE_SECONDS)
    os._exit(0)


def main(port: int, temporary: bool) -> None:
    collect_seldom()
    threading.Thread(target=end_with_parent, args=[temporary], daemon=True).start()
    # Listening at once makes early requests wait in the queue, so nobody has to poll.
    listener = socket.create_server(("127.0.0.1", port))
    # asyncio sees to this only for its own sockets. Without it, each answer comes 40 ms late.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    port = listener.getsockname()[1]
    print(port, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nobody reads the pipe any more
    os.environ["PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS"] = f"http://127.0.0.1:{port}"

    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=temporary, final=True)
    config = uvicorn.Config(app, log_level="warning", lifespan="on", timeout_graceful_shutdown=3)
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "temporary")
