"""Which transport carries each model's calls."""

from collections.abc import Callable
from pathlib import Path

from fleetaudit.gateway.calls import Transport
from fleetaudit.gateway.wire import Wire
from fleetaudit.settings import Settings


def transport_for(settings: Settings, tree: Callable[[bool], Path] | None = None) -> Transport:
    return Wire(settings.timeout)
