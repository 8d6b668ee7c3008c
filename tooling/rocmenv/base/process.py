"""The only module that starts programs. Every child has a time limit and stops when we are interrupted."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, NamedTuple, NoReturn

from rocmenv.base.ends import Ends

Argv = Sequence[str | os.PathLike[str]]
Env = Mapping[str, str]

_GRACE_SECONDS, _POLL_SECONDS = 0.4, 0.02
Until = Callable[[Callable[[], str]], bool]


class _Manner(NamedTuple):
    has_own_group: bool
    grace: float


_children: dict[subprocess.Popen[bytes], _Manner] = {}
_registry = threading.RLock()
_stopping = threading.Event()


class Result(NamedTuple):
    status: int
    """Negative for a signal; 127 for a program that could not be started."""
    stdout: str
    stderr: str
    timed_out: bool = False

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.timed_out

    @property
    def output(self) -> str:
        return self.stdout + self.stderr


def run(
    argv: Argv,
    *,
    timeout: float,
    env: Env | None = None,
    cwd: str | os.PathLike[str] | None = None,
    stdin: str = "",
    merge_stderr: bool = False,
    on_stderr: Callable[[str], None] | None = None,
    keep_terminal: bool = False,
    most_bytes: int | None = None,
    until: Until | None = None,
    grace: float = _GRACE_SECONDS,
) -> Result:
    """Run `argv` to its end and capture its output; bytes that are not UTF-8 survive as surrogates.

    `on_stderr` sees each line as it comes. `keep_terminal` leaves the child in our process group,
    where it can ask for a passphrase; otherwise it gets its own, so that its children stop with it.
    With `most_bytes`, only the start and the end of a longer output are kept; it needs `merge_stderr`.
    With that, `until` is asked now and then, and given a way to the output so far. True stops the child.
    A child that is told to stop has `grace` seconds before it is killed.
    """
    with _registry:
        if _stopping.is_set():
            raise KeyboardInterrupt
        try:
            child = subprocess.Popen(
                [os.fspath(word) for word in argv],
                env=env,
                cwd=cwd,
                stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
                start_new_session=not keep_terminal,
            )
        except (OSError, ValueError) as error:
            return Result(127, "", f"cannot run {os.fspath(argv[0])}: {error}\n")
        _children[child] = _Manner(not keep_terminal, grace)
    try:
        with _following(child, on_stderr) as followed:
            data = stdin.encode("utf-8", "surrogateescape") or None
            if most_bytes is None:
                out, err, timed_out = _wait(child, data, timeout)
            else:
                out, err, timed_out = _wait_bounded(child, data, timeout, most_bytes, until)
    except BaseException:
        _stop([child])
        raise
    finally:
        with _registry:
            del _children[child]
    if _stopping.is_set():
        raise KeyboardInterrupt
    return Result(child.returncode, _text(out), "".join(followed) or _text(err), timed_out)


def _text(data: bytes | None) -> str:
    return (data or b"").decode("utf-8", "surrogateescape")


def _wait(
    child: subprocess.Popen[bytes], stdin: bytes | None, timeout: float
) -> tuple[bytes | None, bytes | None, bool]:
    try:
        return *child.communicate(stdin, timeout), False
    except subprocess.TimeoutExpired:
        _stop([child])
    try:
        return *child.communicate(timeout=_GRACE_SECONDS), True
    except subprocess.TimeoutExpired as late:  # A daemon that the child started still holds the pipe.
        return late.stdout, late.stderr, True


def _wait_bounded(
    child: subprocess.Popen[bytes], stdin: bytes | None, timeout: float, most: int, until: Until | None
) -> tuple[bytes | None, None, bool]:
    deadline, ends = time.monotonic() + timeout, Ends(most)
    reader = threading.Thread(target=ends.read, args=(child.stdout,), daemon=True)
    child.stdout = None
    reader.start()
    if child.stdin:
        with contextlib.suppress(OSError), child.stdin:
            child.stdin.write(stdin or b"")
        child.stdin = None
    while reader.is_alive() and (left := deadline - time.monotonic()) > 0:
        reader.join(min(left, _POLL_SECONDS) if until else left)
        if until and reader.is_alive() and until(lambda: _text(ends.joined())):
            _signal(child, hard=True)
            until = None
    timed_out = _wait(child, None, max(deadline - time.monotonic(), 0))[2]
    if reader.is_alive():  # Something that the child started still holds the pipe.
        _stop([child])
        reader.join(_GRACE_SECONDS)
        timed_out = True
    return ends.joined(), None, timed_out


@contextlib.contextmanager
def _following(child: subprocess.Popen[bytes], on_line: Callable[[str], None] | None) -> Iterator[list[str]]:
    lines: list[str] = []
    if on_line is None or child.stderr is None:
        yield lines
        return

    def follow(pipe: IO[bytes]) -> None:
        with pipe:
            for line in map(_text, pipe):
                lines.append(line)
                on_line(line)

    reader = threading.Thread(target=follow, args=(child.stderr,), daemon=True)
    child.stderr = None
    reader.start()
    yield lines
    reader.join(timeout=2)


def _signal(child: subprocess.Popen[bytes], hard: bool) -> None:
    with contextlib.suppress(OSError):
        if sys.platform != "win32" and _children[child].has_own_group:
            os.killpg(child.pid, signal.SIGKILL if hard else signal.SIGTERM)
        elif hard:
            child.kill()
        else:
            child.terminate()


def _lives(child: subprocess.Popen[bytes]) -> bool:
    """Whether it, or anything that it started, is still there: a script dies before the program in it."""
    if child.poll() is None:
        return True
    if sys.platform != "win32" and _children[child].has_own_group:
        with contextlib.suppress(OSError):
            os.killpg(child.pid, 0)
            return True
    return False


def _stop(children: Sequence[subprocess.Popen[bytes]]) -> None:
    for child in children:
        _signal(child, hard=False)
    started = time.monotonic()

    def is_stopping(child: subprocess.Popen[bytes]) -> bool:
        return _lives(child) and time.monotonic() - started < _children[child].grace

    try:
        while any(map(is_stopping, children)):
            time.sleep(0.01)
    finally:  # A second Ctrl-C ends the wait.
        for child in children:
            _signal(child, hard=True)


def stop_all() -> None:
    """Stop every child and start no more. Threads waiting in `run` get KeyboardInterrupt."""
    with _registry:
        _stopping.set()
        _stop(list(_children))


def callers_environment() -> dict[str, str]:
    """Our environment as we were given it. In the C locale, Python adds LC_CTYPE to its own."""
    try:
        with open("/proc/self/environ", "rb") as file:
            entries = os.fsdecode(file.read()).split("\0")
    except OSError:
        return dict(os.environ)
    return dict(entry.split("=", 1) for entry in entries if "=" in entry[1:] and entry[0] != "=")


def replace(argv: Sequence[str], env: Env) -> NoReturn:
    """Become `argv`, so that signals, the terminal and the exit status are its own."""
    for name in ("SIGPIPE", "SIGXFSZ"):  # Python ignores these, and that would be inherited.
        signal.signal(getattr(signal, name), signal.SIG_DFL)
    os.execve(argv[0], list(argv), dict(env))
