"""landlock.py WRITABLE... -- PROGRAM ARG...: becomes PROGRAM, which can then write only in those places."""

import ctypes
import os
import signal
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_FOR_VERSION, _PATH_BENEATH, _NO_NEW_PRIVILEGES = 1, 1, 38
_WRITE_FILE, _REMOVE_AND_MAKE, _REFER, _TRUNCATE = 1 << 1, 0b1_1111_1111 << 4, 1 << 13, 1 << 14


def _call(number: int, *arguments: int | bytes | None) -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result: int = ctypes.CDLL(None, use_errno=True).syscall(ctypes.c_long(number), *words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result


def version() -> int:
    """0 where this kernel has no Landlock, or a container refuses it."""
    try:
        return _call(_CREATE_RULESET, None, 0, _ASK_FOR_VERSION) if sys.platform == "linux" else 0
    except OSError:
        return 0


def _restrict(writable: list[str]) -> None:
    on_files = _WRITE_FILE | (_TRUNCATE if version() >= 3 else 0)
    on_folders = on_files | _REMOVE_AND_MAKE | (_REFER if version() >= 2 else 0)
    rules = _call(_CREATE_RULESET, struct.pack("=Q", on_folders), 8, 0)
    for path in filter(os.path.exists, writable):
        rule = struct.pack("=Qi", on_folders if os.path.isdir(path) else on_files, os.open(path, os.O_PATH))
        _call(_ADD_RULE, rules, _PATH_BENEATH, rule, 0)
    ctypes.CDLL(None).prctl(*map(ctypes.c_long, (_NO_NEW_PRIVILEGES, 1, 0, 0, 0)))
    _call(_RESTRICT_SELF, rules, 0)


def main() -> None:
    end = sys.argv.index("--")
    _restrict(sys.argv[1:end])
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and that would be inherited.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(sys.argv[end + 1], sys.argv[end + 1 :])
    except OSError as error:
        print(f"cannot run {sys.argv[end + 1]}: {error}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    main()
