"""What rocmenv and the modules beside this one say to each other: request.json, and a reply for each job."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

OPTIONS = ("num_warps", "num_stages", "waves_per_eu", "matrix_instr_nonkdim", "kpack")
"""Those that a target's constants may give."""


class Gpu(TypedDict):
    arch: str
    wave_size: int
    lds_bytes: int | None


class Job(Gpu):
    file: str
    kernel: str
    nested: bool
    named: bool
    sites: list[tuple[str, int, int, bool]]
    """Where it is launched: file, line, column, and whether the target names that file."""
    only_lists: bool
    """Say how it is launched, and compile nothing."""
    variant: str
    """For a launch that a test has made: the file of its IR. The kernel's file is then not imported."""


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
    state: Literal["built", "broken", "lds", "threads", "skipped", "option", "invalid", "unused", "absent"]
    """"unused" if this arch never launches the kernel, and "absent" if there is no Triton."""
    codes: list[tuple[str, str]]
    """For each variant that was built: what sets it apart, and its file."""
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
    also: list[Reply]
    """What else is wrong with a kernel that has an unknown option."""
    has_guesses: bool
    """Of values or of types."""
    assembly: tuple[str, int] | None
    """Where it has inline assembly that is not AMD's."""
    launches: list[str]
    stubs: list[str]
    persists: bool
    """The other branch of each guessed flag fails too."""
    is_removed: bool
    seconds: float
    version: str
    inputs: dict[str, list[str]]
    """What it read. Only a reply that has this may be cached."""
    # The rest stay among these modules.
    suspects: list[str]
    unsteady: bool
    is_crash: bool
    front_end: bool
    assertion: bool
    not_there: bool
    lacks_a_module: bool


class Tests(Gpu):
    """tests.json, for a run of a target's tests."""

    runtime: str
    """The HIP library that executes the launches. Empty if they are only noted."""


class Event(TypedDict, total=False):
    """A line in a file PID.events, which each process of such a run writes."""

    kind: Literal[
        "start",
        "end",
        "absent",
        "broken",
        "begin",
        "passed",
        "failed",
        "not-run",
        "variant",
        "launch",
        "refused",
    ]
    """"broken" is a file of tests that cannot be imported, and "refused" a launch that Triton turns down."""
    test: str
    why: str
    site: tuple[str, int]
    """The line that makes a launch, or the test that has failed."""
    file: str
    kernel: str
    line: int
    variant: str
    label: str
    num_warps: int
    assembly: tuple[str, int] | None
    has_tiny_size: bool
    """A constant is 0 or 1, as it would be if it were worked out from a made-up number."""
    variants: list[str]
    """Of a launch: several, if the autotuner chooses between them."""
    grid: list[int]
    times: int
    is_made_up: bool
    """The test has been given an integer that no kernel has computed."""
    is_sure: bool
    """The autotuner would have raised the error, whatever the test then does."""
    reply: Reply
