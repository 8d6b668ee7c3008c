"""Shows a run as it goes, on stderr: drawn live on a terminal, and a line now and then elsewhere."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator

from rocmenv.base.text import counted, printable
from rocmenv.building.progress import Progress, State
from rocmenv.cli.render import grid
from rocmenv.cli.render.output import headline, say
from rocmenv.findings.model import Finding, merge

# A run that ends before the first tick says all in its report.
_TICK_SECONDS = 0.25
_FIRST_LINE_SECONDS, _LINE_SECONDS = 5, 20
_MOST_ERRORS, _MOST_NAMES = 20, 3


def status(state: State) -> str:
    parts = [f"{state.files_done} of {counted(state.files, 'file')}"] if state.files else []
    if state.seconds_left is not None:
        minutes, seconds = round(state.seconds_left / 60), max(5, 5 * round(state.seconds_left / 5))
        parts.append(f"about {minutes} min left" if seconds > 90 else f"about {seconds} s left")
    if names := [os.path.basename(file) for file in state.compiling]:
        more = f" and {len(names) - _MOST_NAMES} more" if names[_MOST_NAMES:] else ""
        parts.append(f"compiling {', '.join(names[:_MOST_NAMES])}{more}")
    return printable("; ".join([*parts, *state.doing]))


class _Lines:
    def __init__(self) -> None:
        self._due = time.monotonic() + _FIRST_LINE_SECONDS

    def draw(self, state: State) -> None:
        if time.monotonic() >= self._due and (line := status(state)):
            self._due = time.monotonic() + _LINE_SECONDS
            say(line, err=True)

    def print(self, text: str) -> None:
        say(text, err=True)

    def close(self) -> None: ...


class _Terminal:
    def __init__(self) -> None:
        import rich.console
        import rich.live
        import rich.text

        self._text, self._console = rich.text.Text.from_ansi, rich.console.Console(stderr=True)
        self._live = rich.live.Live(
            console=self._console,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start()

    def draw(self, state: State) -> None:
        table = grid.lines(state.grid, self._console.width) if state.grid else []
        lines = [*table[: max(0, self._console.height - 3)], status(state)]
        self._live.update(self._text("\n".join(lines), no_wrap=True, overflow="ellipsis"), refresh=True)

    def print(self, text: str) -> None:
        self._console.print(self._text(text), soft_wrap=True)

    def close(self) -> None:
        self._live.stop()


def _follow(progress: Progress, has_ended: threading.Event) -> None:
    if has_ended.wait(_TICK_SECONDS):
        return
    seen, told = 0, set[object]()
    with contextlib.closing(_Terminal() if sys.stderr.isatty() else _Lines()) as display:
        while True:
            errors = progress.errors(after=seen)
            seen += len(errors)
            for error in merge(errors):
                if _which(error) not in told and len(told) < _MOST_ERRORS:
                    told.add(_which(error))
                    display.print(headline(error, sys.stderr.isatty()))
            display.draw(progress.state())
            if has_ended.wait(_TICK_SECONDS):
                return


def _which(error: Finding) -> object:
    return error.place if error.line else (error.place, error.cause)


@contextlib.contextmanager
def shown() -> Iterator[Progress]:
    progress, has_ended = Progress(), threading.Event()
    follower = threading.Thread(target=_follow, args=(progress, has_ended), daemon=True)
    follower.start()
    try:
        yield progress
    finally:
        has_ended.set()
        follower.join()
