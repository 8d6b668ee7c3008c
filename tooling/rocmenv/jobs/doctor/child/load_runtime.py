"""Loads the HIP runtime and prints, as lines of JSON, how far it got: load_runtime.py LIBRARY...

It runs in a child process, since a broken driver can crash or hang it, and on any Python 3.6 or later.
"""

import ctypes
import json
import os
import re
import sys

MARK = "rocmenv:"


def tell(**facts: object) -> None:
    # On a line of its own, whatever the runtime has logged.
    print("\n" + MARK + json.dumps(facts), flush=True)


def is_absent(name: str, error: OSError) -> bool:
    if os.path.isabs(name):
        return not os.path.exists(name)
    if sys.platform == "win32":  # Windows says the same of a DLL and of its dependency.
        folders = [os.path.join(os.environ.get("SYSTEMROOT", ""), "System32"), *os.get_exec_path()]
        return not any(os.path.exists(os.path.join(folder, name)) for folder in folders)
    return str(error).startswith(name + ": cannot open shared object file")


def arch_of(library: ctypes.CDLL, device: int) -> str:
    """hipDeviceProp_t changes with the release, so gcnArchName is found by its look."""
    for name in ("hipGetDevicePropertiesR0600", "hipGetDeviceProperties"):
        properties = ctypes.create_string_buffer(1 << 14)
        if hasattr(library, name) and getattr(library, name)(properties, device) == 0:
            found = re.findall(rb"(gfx[0-9a-f]{3,4}(?:-strict)?(?::[a-z]+[+-])*)\0", properties.raw)
            return str(found[-1].decode()) if found else ""
    return ""


def start(library: ctypes.CDLL) -> None:
    for symbol in ("hipInit", "hipGetDeviceCount"):
        if not hasattr(library, symbol):
            tell(stage="unloadable", error="undefined symbol: " + symbol)
            return
    tell(stage="starting")
    count = ctypes.c_int(0)
    call, status = "hipInit", library.hipInit(0)
    if status == 0:
        call, status = "hipGetDeviceCount", library.hipGetDeviceCount(ctypes.byref(count))
    name = ""
    if status and hasattr(library, "hipGetErrorName"):
        library.hipGetErrorName.restype = ctypes.c_char_p
        name = (library.hipGetErrorName(status) or b"").decode("ascii", "replace")
    archs = [] if status else [arch_of(library, device) for device in range(min(count.value, 1024))]
    tell(stage="done", call=call, status=status, error=name, archs=archs)


def main() -> None:
    for name in sys.argv[1:]:
        tell(stage="loading", library=name)
        try:
            # winmode=0 searches as a program does, PATH included.
            library = ctypes.CDLL(name, winmode=0) if sys.platform == "win32" else ctypes.CDLL(name)
        except OSError as error:
            if is_absent(name, error):
                continue
            tell(stage="unloadable", error=str(error))
            return
        start(library)
        return
    tell(stage="absent")


if __name__ == "__main__":
    main()
    os._exit(0)  # The runtime's exit handlers can hang, and that is not what is asked here.
