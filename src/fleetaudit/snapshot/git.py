"""Run git in a tree that is not trusted: nothing that its configuration names is executed."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

_LOCAL_SECONDS = 120
_NETWORK_SECONDS = 1800
_PROTOCOLS = "file:git:http:https:ssh"
_SETTINGS = {
    "blame.showRoot": "false",
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.logAllRefUpdates": "false",  # a reflog would record the URL's credentials
    "core.precomposeUnicode": "false",  # names must match the file system's
    "core.safecrlf": "false",
    "core.splitIndex": "false",  # or a scratch index would leave its other half in the repository
    "gc.auto": "0",
    "i18n.commitEncoding": "UTF-8",
    "i18n.logOutputEncoding": "UTF-8",
    "log.showSignature": "false",
    "maintenance.auto": "false",
    "safe.directory": "*",  # the ownership check guards against what is switched off here
    "submodule.recurse": "false",
}
# The user's own set-up. Other GIT_ variables, as set inside a hook, point at another repository.
_KEPT_VARIABLES = (
    "GIT_ASKPASS",
    "GIT_CEILING_DIRECTORIES",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_SYSTEM",
    "GIT_EXEC_PATH",
    "GIT_SSH",
    "GIT_SSL",
)
_NO_DRIVERS = ("--no-textconv", "--no-ext-diff")
_SAFE_FLAGS = {
    "blame": ("--no-textconv", "--no-ignore-revs-file"),
    "diff": (*_NO_DRIVERS, "--ignore-submodules=dirty"),
    "log": _NO_DRIVERS,
    "show": _NO_DRIVERS,
    "status": ("--ignore-submodules=dirty",),  # or a submodule's own filters would run
}
_NEVER_FILTERS = ("check-ignore", "config", "for-each-ref", "remote", "rev-parse", "symbolic-ref")


class GitError(Exception):
    """Git is missing or failed. The message is git's own."""


def run(
    root: Path,
    command: str,
    *arguments: str,
    network: bool = False,
    given: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> str:
    """The command's output. Allow `network` only in a clone whose configuration is ours."""
    settings = dict(_SETTINGS)
    if command not in _NEVER_FILTERS:
        for key in split(_execute(root, ["config", "--list", "--name-only", "-z"], settings)):
            if key.startswith("filter."):
                settings[key] = ""
            elif key.startswith("hook.") and key.endswith(".event"):  # as git 2.54 allows
                settings[key.removesuffix("event") + "enabled"] = "false"
    words = [command, *_SAFE_FLAGS.get(command, ()), *arguments]
    return _execute(root, words, settings, network, given, variables)


def ask(root: Path, command: str, *arguments: str) -> str:
    """The output without its last newline, or "" where git has no answer."""
    try:
        return run(root, command, *arguments).removesuffix("\n")
    except GitError:
        return ""


def has_commit(root: Path, commit: str) -> bool:
    return bool(
        ask(root, "rev-parse", "--verify", "-q", "--end-of-options", f"{commit}^{{commit}}")
    )


def content(root: Path, commit: str, path: str) -> bytes:
    """The file as it was committed, or nothing if it was not."""
    try:
        return os.fsencode(run(root, "show", "--end-of-options", f"{commit}:./{path}"))
    except GitError:
        return b""


def split(output: str) -> list[str]:
    """The entries that `-z` prints."""
    return [entry for entry in output.split("\0") if entry]


def subfolder(root: Path) -> str | None:
    """Where the folder lies in its repository ("" at the top), or None for a plain folder.

    A folder that the enclosing repository ignores is no part of it.
    """
    inside, _, prefix = ask(root, "rev-parse", "--is-inside-work-tree", "--show-prefix").partition(
        "\n"
    )
    if inside != "true" or (prefix and ask(root, "check-ignore", ".")):
        return None
    return prefix.removesuffix("/")


def spelled(name: str) -> str:
    """The name with any bytes that are not UTF-8 written as escapes, so that it can be stored."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _execute(
    root: Path,
    words: list[str],
    settings: Mapping[str, str],
    network: bool = False,
    given: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> str:
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
    } | {
        "GIT_ALLOW_PROTOCOL": _PROTOCOLS if network else "none",  # a partial clone fetches lazily
        "GIT_CONFIG_COUNT": str(len(settings)),
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_TERMINAL_PROMPT": "0",
        "LC_ALL": "C",
        **(variables or {}),
    }
    for number, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    seconds = _NETWORK_SECONDS if network else _LOCAL_SECONDS
    try:
        done = subprocess.run(
            ["git", "-C", root, *words],
            env=environment,
            input=given,
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"git {words[0]} gave no answer in {seconds} seconds") from None
    except (OSError, ValueError) as error:
        raise GitError(f"git could not be started: {error}") from error
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip())
    return os.fsdecode(done.stdout)
