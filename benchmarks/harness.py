"""What the benchmarks share: real commands, timed in turn, and a figure set against its target."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parents[1]
Env = Mapping[str, str]


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    basis: str = ""
    """The raw measurements behind a ratio."""

    @property
    def met(self) -> bool:
        return (self.at_most is None or self.value <= self.at_most) and self.value >= (self.at_least or 0)


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    """Of the largest single process."""
    cpu_seconds: float


def measure(argv: Sequence[str | Path], cwd: Path, env: Env | None = None, status: int = 0) -> Cost:
    """Run a command, which must exit with `status`."""
    with open(cwd / ".benchmark-stderr", "w+b") as errors:
        started = time.perf_counter()
        child = subprocess.Popen(argv, cwd=cwd, env=env, stdout=subprocess.DEVNULL, stderr=errors)
        _, raw, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(raw)
        if child.returncode != status:
            errors.seek(0)
            raise RuntimeError(f"{argv} exited with {child.returncode}:\n{errors.read().decode()[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def best_of(rounds: int, contenders: Mapping[str, Callable[[], Cost]]) -> dict[str, Cost]:
    """Each contender's fastest run. They take turns, so that all meet the same machine."""
    costs = [{name: contender() for name, contender in contenders.items()} for _ in range(rounds)]
    return {name: min(cost[name] for cost in costs) for name in contenders}


def make_project(folder: Path, config: str) -> tuple[Path, dict[str, str]]:
    """A git repository with a rocm-shell, and an environment outside that shell with a cache of its own."""
    source, root = folder / "rocmenv", folder / "project"
    for name in ("overlays", "templates", "tooling"):
        shutil.copytree(CHECKOUT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("flake.nix", "flake.lock", "rocmenv.toml", "pyproject.toml"):
        shutil.copy(CHECKOUT / name, source)
    root.mkdir()
    flake = (CHECKOUT / "templates/default/flake.nix").read_text()
    (root / "flake.nix").write_text(flake.replace('"flake:rocmenv"', json.dumps(f"path:{source}")))
    (root / "rocmenv.toml").write_text(config)
    for command in (["git", "init", "-q"], ["git", "add", "-A"]):
        subprocess.run(command, cwd=root, check=True)
    return root, {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}


def commit(root: Path) -> None:
    (root / ".gitignore").write_text(".benchmark-stderr\ncalls\n")
    for arguments in (["add", "-A"], ["-c", "user.name=a", "-c", "user.email=a@invalid", "commit", "-qm."]):
        subprocess.run(["git", *arguments], cwd=root, check=True)


def copy_in(project: Path, root: Path) -> None:
    shutil.copytree(project, root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git", "flake.*"))


def faster(name: str, ours: Cost, other: Cost, least: float | None = None) -> Figure:
    basis = f"{ours.seconds:.2f} s against {other.seconds:.2f} s"
    return Figure(name, other.seconds / ours.seconds, "x faster", at_least=least, basis=basis)


def on_every_core(calls: Sequence[str], cwd: Path, env: Env) -> Cost:
    """Each of `calls` is a line for the shell."""
    (cwd / "calls").write_text("\0".join(calls))
    cores = len(os.sched_getaffinity(0))
    return measure(["xargs", "-0", "-a", "calls", "-n1", f"-P{cores}", "sh", "-c"], cwd, env)


def inside_shell(root: Path, env: Env) -> dict[str, str]:
    """The environment in the project's rocm-shell, where `rocmenv` is the one that Nix built."""
    command = ["nix", "develop", ".#rocm-shell", "-c", "env", "-0"]
    dump = subprocess.run(command, cwd=root, env=env, check=True, capture_output=True, text=True).stdout
    return dict(entry.split("=", 1) for entry in dump.split("\0") if entry)
