"""The entry point and its one error handler. A command's module is imported only when it is used."""

import gc
import importlib
import os
import signal
import sys
from typing import NoReturn

import click

from rocmenv import __version__
from rocmenv.base import process
from rocmenv.base.errors import UserError

GROUPS = {
    "Every day": ("smoke", "diff", "doctor", "rebuild-overlay"),
    "Setting up": ("init", "archs", "cmake-guard"),
    "Reading logs, sources and built files": ("explain", "scan", "inspect"),
    "The shell and the cache": ("exec", "env", "gc"),
}
COMMANDS = tuple(name for names in GROUPS.values() for name in names)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in GROUPS.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            rows = [
                (name.ljust(width), each.get_short_help_str(80)) for name, each in commands.items() if each
            ]
            with formatter.section(title):
                formatter.write_dl(rows)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in (*COMMANDS, "internal"):
            gc.disable()  # Imports make many objects and no garbage.
            command: click.Command = importlib.import_module(
                f"rocmenv.cli.{cmd_name.replace('-', '_')}"
            ).command
            gc.freeze()
            gc.enable()
            return command
        if not ctx.resilient_parsing:
            from rocmenv.base.spelling import nearest

            close = nearest(cmd_name, COMMANDS)
            ctx.fail(f'no such command "{cmd_name}"' + (f'. Did you mean "{close}"?' if close else ""))
        return None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="rocmenv", message="%(prog)s %(version)s")
def cli() -> None:
    """A ROCm shell for HIP projects, proved for every target GPU on a machine with none.

    \b
    Example:
      rocmenv init --arch gfx1100 --arch gfx1200
      rocmenv smoke
    """


def _terminated(number: int, _frame: object) -> NoReturn:
    raise SystemExit(128 + number)


def _as_user_error(error: Exception) -> UserError:
    if isinstance(error, UserError):
        return error
    if isinstance(error, click.ClickException):
        context = getattr(error, "ctx", None)
        return UserError("usage", error.format_message(), context and f"see `{context.command_path} --help`")
    if isinstance(error, OSError):
        return UserError(
            "io-error",
            ": ".join(str(part) for part in (error.filename, error.strerror or error) if part),
            "check the path, its permissions, and the free space",
        )
    return UserError(
        "internal-error",
        f"rocmenv failed: {type(error).__name__}: {error}",
        "this is a bug in rocmenv; run it again with ROCMENV_DEBUG=1 and report the traceback",
    )


def _run() -> int:
    try:
        status = cli.main(sys.argv[1:] or ["--help"], "rocmenv", standalone_mode=False)
        sys.stdout.flush()
    except (click.Abort, KeyboardInterrupt):
        return 130
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        return 1
    except Exception as error:
        if os.environ.get("ROCMENV_DEBUG"):
            raise
        from rocmenv.cli.render.output import show_error

        ours = sys.argv[: sys.argv.index("--")] if "--" in sys.argv else sys.argv
        show_error(_as_user_error(error), as_json="--json" in ours)
        return 2
    return status if isinstance(status, int) else 0


def main() -> NoReturn:
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), _terminated)
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115 - the caller closed ours
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        sys.exit(_run())
    finally:
        process.stop_all()
        try:
            sys.stdout.flush()
        except OSError:  # Python would try again as it exits, print the exception and change the status.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
