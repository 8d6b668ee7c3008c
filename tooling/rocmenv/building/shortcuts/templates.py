"""When the templates that an opening uses may be instantiated once, in its precompiled header.

The compiler does that at the end of each source, where a declaration that came after the opening can
still change them. So it is moved only for the C++ library's templates and HIP's, and only for a source
that declares nothing that those look for.
"""

import functools
import re
from pathlib import Path

_EVENT = rb'"ts":(\d+),"ph":"X","dur":\d+,"name":'
_AT_THE_END = re.compile(_EVENT + rb'"PerformPendingInstantiations"')
_FUNCTION = re.compile(
    _EVENT + rb'"InstantiateFunction","args":\{"detail":"(?:[^"\\]|\\.)*+"(?:,"file":"([^"]*)")?'
)
_LIBRARY = re.compile(rb"/include/(?:[\w-]+/)?(?:c\+\+/|hip/amd_detail/)|/lib/clang/\d+/include/")
# What those find by argument-dependent lookup, and their specialisations. Other operators must be members.
_LOOKED_FOR = re.compile(
    rb"operator\s*(?:[-+*/%^&|~!<>,#]|==|new\b|delete\b)"
    rb"|namespace\s+(?:std|hip_impl|__gnu_cxx)\b|(?:struct|class)\s+(?:::)?std::"
    rb"|(?<![.>:\w])(?:(?:iter_)?swap|iter_move|r?begin|r?end|get|make_error_\w+)\s*\("
)
_DEFINITION = re.compile(rb"#[ \t]*define(?:[^\n\\]|\\.)*+", re.DOTALL)


def options(trace: Path) -> list[str]:
    """For the compiler proper, which says in `trace` what it instantiated."""
    listing = [f"-ftime-trace={trace}", "-ftime-trace-granularity=0", "-ftime-trace-verbose"]
    return ["-fpch-instantiate-templates", *listing]


def are_the_libraries(trace: Path) -> bool:
    """Whether all that was left for the end is theirs. False if the trace does not say."""
    events = trace.read_bytes() if trace.is_file() else b""
    ends = [int(start) for start in _AT_THE_END.findall(events)]
    files = [file for start, file in _FUNCTION.findall(events) if ends and int(start) >= min(ends)]
    return bool(files) and all(map(_LIBRARY.search, files))


@functools.lru_cache(maxsize=4096)
def could_change_them(text: bytes) -> bool:
    """Of a file that comes after the opening."""
    return bool(_LOOKED_FOR.search(text))


def has_a_macro_that_could(text: bytes) -> bool:
    """Of a file in the opening, whose macros are expanded after it too."""
    return any(map(_LOOKED_FOR.search, _DEFINITION.findall(text)))
