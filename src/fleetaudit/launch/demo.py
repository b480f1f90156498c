"""The demo: audit a sample app from recorded answers, apply two fixes, and check them."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from fleetaudit.demo.replay import RECORDING, Replay
from fleetaudit.engine.session import Order
from fleetaudit.home import Home
from fleetaudit.launch.run import carry_out
from fleetaudit.launch.runtime import prefect_runtime
from fleetaudit.reports.summary import Summary
from fleetaudit.settings import Settings
from fleetaudit.workspace import Workspace

SETTINGS = Settings(
    finder="openai/finder",
    verifier=["openai/first", "openai/second", "openai/third"],
    interview=False,
)


def fresh_sample(home: Home) -> Workspace:
    """A copy of the sample app with no history, in a place where the other commands can find it."""
    root = home.folder("demo") / "beanbox"
    shutil.rmtree(root, ignore_errors=True)
    _copy("app", root)
    workspace = Workspace.find(str(root), home=home)
    shutil.rmtree(workspace.folder, ignore_errors=True)
    return workspace


def stages(workspace: Workspace, replay: Replay) -> Iterator[Summary]:
    """The audit, then the check of the fixes."""
    with prefect_runtime(workspace.home):  # one server for both
        replay.stage = "audit"
        yield carry_out(Order(workspace, SETTINGS, "run", replay=replay))
        _copy("fixes", workspace.checkout.root)
        replay.stage = "fixes"
        yield carry_out(Order(workspace, SETTINGS, "reverify", replay=replay))


def _copy(folder: str, root: Path) -> None:
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(RECORDING.with_name(folder), root, ignore=ignored, dirs_exist_ok=True)
