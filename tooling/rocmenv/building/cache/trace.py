"""Makes a compiler say which headers it read and where it searched, and takes that out of its log."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from rocmenv.building.cache.inputs import Trace
from rocmenv.project import flags

_SEARCH = re.compile(
    r"(?m)^(?:clang -cc1 version .*\n)?(?:ignoring \w+ directory .*\n(?:  as it is .*\n)?)*"
    r'#include "\.\.\." search starts here:\r?\n(?:(?: |#include <).*\n)*End of search list\.\r?\n'
)
_FOLDER = re.compile(r'(?m)^(?: (?! )(.*?)|ignoring nonexistent directory "(.*)")\r?$')
_GCC_HEADER = re.compile(r"(?m)^\.+ (.*)\n")
_GCC_GUARDS = re.compile(r"(?m)^Multiple include guards may be useful for:\n(?:/[^:\n]*\n)*")
_NOT_FOUND = re.compile(r"'([^'\n]+)' file not found|fatal error: (.+): No such file")
_HEADERS = "headers.txt"

GCC_FLAGS = ["-H", "-Wp,-v"]


def clang_flags(scratch: Path, lists_skipped: bool = True) -> list[str]:
    # Unlike a depfile, this list is written for a compile that fails, and needs no unescaping.
    options = ["-header-include-file", str(scratch / _HEADERS), "-sys-header-deps", "-v"]
    if lists_skipped:
        options.append("-fshow-skipped-includes")
    return flags.for_clang(options)


def of_compile(
    log: str, scratch: Path, cwd: Path, words: Sequence[str], sources: Sequence[str] = ()
) -> tuple[str, Trace | None]:
    """`extract`, with the files that the flags `words` name."""
    log, found = extract(log, scratch, cwd, [*sources, *flags.named_files(words, cwd)])
    if found and (forced := flags.forced_includes(words)):
        found.search_dirs.append(str(cwd))
        found.sought.extend(name + end for name in forced for end in ("", ".pch", ".gch"))
    return log, found


def extract(log: str, scratch: Path, cwd: Path, inputs: Iterable[str]) -> tuple[str, Trace | None]:
    """The log without what tracing added, and the trace, if the compiler got as far as searching."""
    blocks = _SEARCH.findall(log)
    if not blocks:
        return log, None
    log = _SEARCH.sub("", log)
    if (scratch / _HEADERS).exists():
        listed = dict.fromkeys(os.fsdecode((scratch / _HEADERS).read_bytes()).splitlines())
        (scratch / _HEADERS).unlink()  # clang appends, and the folder may serve another compile.
        headers = [re.sub(r'\\([\\"])', r"\1", name) if "\\" in name else name for name in listed]
    else:
        headers = _GCC_HEADER.findall(log)
        log = _GCC_GUARDS.sub("", _GCC_HEADER.sub("", log))
    folders = [found or absent for block in blocks for found, absent in _FOLDER.findall(block)]
    return log, Trace(
        read=[os.path.join(cwd, name) for name in (*inputs, *headers)],
        search_dirs=[os.path.join(cwd, folder) for folder in folders],
        sought=[clang or gcc for clang, gcc in _NOT_FOUND.findall(log)],
    )
