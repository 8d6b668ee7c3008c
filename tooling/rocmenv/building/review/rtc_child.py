"""Compiles one text with hipRTC: rtc_child.py LIBRARY OUTPUT, with the request as JSON on standard input.

It has a process of its own, since hipRTC is a whole compiler and may crash. It imports nothing of rocmenv.
"""

import ctypes
import json
import sys
from pathlib import Path

REFUSED, UNUSABLE = 10, 11
_HIPRTC_ERROR_COMPILATION = 6


def _fetch(library: ctypes.CDLL, program: ctypes.c_void_p, what: str) -> bytes:
    size = ctypes.c_size_t(0)
    getattr(library, f"hiprtcGet{what}Size")(program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value + 1)
    if size.value:
        getattr(library, f"hiprtcGet{what}")(program, buffer)
    return buffer.raw[: size.value]


def main(library_path: str, output: str) -> int:
    request = json.load(sys.stdin)
    try:
        library = ctypes.CDLL(library_path)
    except OSError as error:
        print(error)
        return UNUSABLE
    program = ctypes.c_void_p()
    text, name = request["text"].encode(), request["name"].encode()
    if status := library.hiprtcCreateProgram(ctypes.byref(program), text, name, 0, None, None):
        print(f"hiprtcCreateProgram returned {status}")
        return UNUSABLE
    for instance in request["instances"]:
        library.hiprtcAddNameExpression(program, instance.encode())
    options = [option.encode() for option in request["options"]]
    status = library.hiprtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    sys.stdout.buffer.write(_fetch(library, program, "ProgramLog").rstrip(b"\0"))
    if status:
        return REFUSED if status == _HIPRTC_ERROR_COMPILATION else UNUSABLE
    Path(output).write_bytes(_fetch(library, program, "Code"))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
