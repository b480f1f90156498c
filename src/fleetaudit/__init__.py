"""Audit a whole codebase with a fleet of language-model agents."""

from typing import TYPE_CHECKING

from fleetaudit.errors import UsageError

if TYPE_CHECKING:
    from fleetaudit.launch.api import Audit, audit

__all__ = ["Audit", "UsageError", "audit"]


def __getattr__(name: str) -> object:
    """Imported on first use, so that the command's help stays quick."""
    if name not in __all__:
        raise AttributeError(name)
    from fleetaudit.launch import api

    return getattr(api, name)
