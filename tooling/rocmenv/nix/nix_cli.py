"""One typed function per Nix operation. None of them writes to the project."""

import json
import os
import re
import shutil
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rocmenv.base import process
from rocmenv.base.errors import UserError
from rocmenv.findings import wording

Progress = Callable[[str], None]
SYSTEM = "x86_64-linux"

_NIX = ["nix", "--extra-experimental-features", "nix-command flakes"]
_QUERY_SECONDS = 3600  # A first evaluation downloads nixpkgs.
_BUILD_SECONDS = 7 * 24 * 3600
_PROGRESS = re.compile(
    r"(copying|downloading|unpacking|fetching|building|waiting|these \d|this (path|deriv))"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def available() -> bool:
    return shutil.which("nix") is not None


def missing() -> UserError:
    return UserError(
        "nix-missing",
        "there is no `nix` on PATH",
        "install Nix, or give `smoke` and `doctor` an installed ROCm with --rocm-path",
    )


def _run(arguments: list[str], cwd: Path | None, timeout: float, progress: Progress) -> process.Result:
    if not available():
        raise missing()

    def forward(line: str) -> None:
        if _PROGRESS.match(line):
            progress(line.rstrip())

    result = process.run([*_NIX, *arguments], cwd=cwd, timeout=timeout, on_stderr=forward, keep_terminal=True)
    if not result.ok:
        raise _failure(arguments[0], _COLOUR.sub("", result.stderr))
    return result


def _failure(operation: str, log: str) -> UserError:
    if untracked := re.search(
        r"""['"]([^'"\n]+)['"][^\n]* is not tracked by Git"""
        r"""|'/nix/store/[^/\n]+-source/([^'\n]+)'(?: does not exist|: No such file)"""
        r"|error: rocmenv: (\S+) is not in the flake",
        log,
    ):
        name = next(filter(None, untracked.groups()))
        return UserError(*wording.untracked_file(name), file=name)
    if ours := re.search(r"error: rocmenv: (?:(\S+\.toml):(\d+): )?(.+)", log):
        message, _, guess = ours[3].partition(". Did you mean ")
        fix = f"did you mean {guess}" if guess else "correct the config or the flake"
        # overlays/manifest.nix words it so, and cannot know the line.
        component = re.match(r'the (?:component|package) "([^"]+)"', message)
        line = int(ours[2]) if ours[2] else None
        return UserError("config-invalid", message, fix, ours[1], line, subject=component and component[1])
    if "does not provide attribute" in log and "devShells" in log:
        return not_a_rocm_flake()
    # The cause is the first build that failed, and else the last error: what precedes that is its trace.
    build = re.search(r"error: (Cannot build|builder for) ", log)
    start = build.start() if build else max(log.rfind("error:"), 0)
    cause = log[log.rfind("\n", 0, start) + 1 :]
    lines = [line for line in textwrap.dedent(cause).splitlines() if line.strip()]
    return UserError(
        "nix-failed",
        "\n".join([f"`nix {operation}` failed:", *(lines[:25] or ["it printed nothing, or timed out"])]),
        "run `nix develop .#rocm-shell --show-trace` for the whole of it",
    )


def not_a_rocm_flake() -> UserError:
    return UserError(
        "no-project",
        f"the flake has no devShells.{SYSTEM}.rocm-shell made by rocmenv's mkRocmShell",
        "run `rocmenv init`, which offers the edit",
    )


def of_shells(flake: Path, function: str, progress: Progress) -> Any:
    """The Nix `function`, applied to the flake's devShells as they are on disk. Nothing is built."""
    # From the flake's own folder, so that no character in its path needs escaping in a flake reference.
    arguments = ["eval", "--json", "--no-write-lock-file", f".#devShells.{SYSTEM}", "--apply", function]
    return json.loads(_run(arguments, flake, _QUERY_SECONDS, progress).stdout)


def holds(expression: str) -> bool:
    """False too if it does not parse."""
    return process.run(["nix-instantiate", "--eval", "-"], stdin=expression, timeout=60).stdout == "true\n"


def would_build(derivation: str) -> set[str]:
    """The derivations that no binary cache has, among those that `derivation` needs."""
    result = _run(
        ["build", "--dry-run", "--no-link", f"{derivation}^*"], None, _QUERY_SECONDS, lambda _: None
    )
    return set(re.findall(r"(?m)^\s+(/\S+\.drv)$", _COLOUR.sub("", result.stderr)))


def development_environment(derivation: str, progress: Progress) -> dict[str, Any]:
    """Build the inputs of a shell, and return its variables and functions. Its hook has not run."""
    output = _run(["print-dev-env", "--json", f"{derivation}^*"], None, _BUILD_SECONDS, progress).stdout
    environment: dict[str, Any] = json.loads(output)
    return environment


def add_root(path: Path, link: Path) -> bool:
    """Keep the store path `path` for as long as `link` exists."""
    return (
        available() and process.run([*_NIX, "build", "--offline", "--out-link", link, path], timeout=600).ok
    )


def version_text() -> str:
    """What `nix --version` prints."""
    return process.run(["nix", "--version"], timeout=20).stdout.partition("\n")[0]


def flakes_enabled() -> bool:
    """Whether the user's own settings allow `nix develop`. Our calls enable flakes for themselves."""
    environment = {**os.environ, "NO_COLOR": "1"}
    result = process.run(["nix", "eval", "--expr", "builtins.getFlake"], env=environment, timeout=20)
    return not re.search(r"feature '[\w-]+' is disabled|'getFlake' missing", _COLOUR.sub("", result.stderr))
