"""What rocmenv and the modules beside this one say to each other: request.json, and a reply for each job."""

from __future__ import annotations

from typing import Any, Literal, TypedDict


class Job(TypedDict):
    file: str
    kernel: str
    nested: bool
    named: bool
    sites: list[tuple[str, int, int, bool]]
    """Where it is launched: file, line, column, and whether the target names that file."""
    arch: str
    wave_size: int
    lds_bytes: int | None


class Settings(TypedDict):
    root: str
    paths: list[str]
    signature: dict[str, str]
    constants: dict[str, Any]
    threads: int


class Limits(TypedDict):
    cores: int
    timeout: float


class Request(Settings, Limits):
    jobs: list[Job]


class Work(Request, Job):
    """One job, with the rest of the request."""


class Reply(TypedDict, total=False):
    state: Literal["built", "broken", "lds", "threads", "skipped", "invalid", "unused", "absent"]
    """"unused" if this arch never launches the kernel, and "absent" if there is no Triton."""
    code: str
    status: int
    timed_out: bool
    log: str
    error: str
    fix: str
    file: str
    line: int | None
    threads: int
    lds_bytes: int
    limit: int
    blamed: dict[str, dict[str, Any]]
    """The guesses that could be the cause, as rocmenv.toml would have them."""
    guessed: dict[str, Any]
    launches: list[str]
    stubs: list[str]
    persists: bool
    """The other branch of each guessed flag fails too."""
    is_removed: bool
    seconds: float
    version: str
    inputs: dict[str, list[str]]
    """What it read. Only a reply that has this may be cached."""
    # The rest are for the search for values that build.
    suspects: list[str]
    launch: str
    unsteady: bool
    front_end: bool
    assertion: bool
    not_there: bool
    reached: list[list[int]]
    lacks_a_module: bool
