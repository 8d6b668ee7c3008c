"""A c++filt for machines that have a C++ runtime and no binutils. It runs as a script.

Its arguments are libraries to try before the usual ones.
"""

import contextlib
import ctypes
import sys


def main() -> int:
    for library in (*sys.argv[1:], "libstdc++.so.6", "libc++abi.so.1", "libc++abi.dylib"):
        with contextlib.suppress(OSError, AttributeError):
            demangle = ctypes.CDLL(library)["__cxa_demangle"]
            break
    else:
        return 1
    demangle.restype = ctypes.c_char_p
    for symbol in sys.stdin.buffer.read().splitlines():
        sys.stdout.buffer.write((demangle(symbol, None, None, None) or symbol) + b"\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
