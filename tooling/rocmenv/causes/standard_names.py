"""Names of the standard library that code uses without their header, which another header once brought."""

import re

# By the names that C has too.
_HEADERS = {
    "assert.h": "assert",
    "string.h": "memcpy memset memcmp memmove strcmp strncmp strcpy strncpy strlen strcat strstr",
    "stdio.h": "printf fprintf snprintf sprintf stderr stdout FILE",
    "stdint.h": "uint8_t uint16_t uint32_t uint64_t int8_t int16_t int32_t int64_t uintptr_t",
    "limits.h": "INT_MAX INT_MIN UINT_MAX",
    "float.h": "FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON",
}
_IN_STD = {
    "chrono": "chrono",
    "thread": "thread this_thread",
    "iostream": "cout cerr",
    "string": "string to_string",
    "vector": "vector",
    "memory": "unique_ptr shared_ptr make_shared",
    "stdexcept": "runtime_error logic_error invalid_argument",
    "tuple": "tuple",
    "mutex": "mutex",
    "atomic": "atomic",
}
_UNDECLARED = re.compile(r"(?:undeclared identifier|unknown type name) '(\w+)'")
_NOT_IN_STD = re.compile(r"no (?:member|type|template) named '(\w+)' in namespace 'std'")
# HIP declares these for the device alone.
_ONLY_FOR_THE_DEVICE = re.compile(r"no matching function for call to '(memcpy|memset)'")
_HOST_CALL = "call to __device__ function from __host__ function"


def fix_for(message: str, log: str) -> str | None:
    """`message` is the first error of `log`."""
    if found := _NOT_IN_STD.search(message):
        header = _header_of(found[1], _IN_STD)
    elif found := _UNDECLARED.search(message):
        header = _header_of(found[1], _HEADERS)
    else:
        # With its header there, a wrong call also has the host's function among its candidates.
        is_absent = _HOST_CALL in log and "string.h" not in log
        header = "string.h" if _ONLY_FOR_THE_DEVICE.search(message) and is_absent else None
    return header and f"add `#include <{header}>`: newer HIP and C++ headers no longer bring it along"


def _header_of(name: str, table: dict[str, str]) -> str | None:
    return next((header for header, names in table.items() if name in names.split()), None)
