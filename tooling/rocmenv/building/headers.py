"""What one pass includes, as the preprocessor says. It goes on past a header that it does not find."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from rocmenv.building.builder import Builder, ToolResult
from rocmenv.building.unit import Unit
from rocmenv.project import flags

_C_STANDARD = re.compile(r"-std=(c|gnu)\d\w")


class Headers(NamedTuple):
    present: list[str]
    absent: list[str]
    """As the #include lines write them."""


def of(builder: Builder, unit: Unit) -> Headers:
    # Every source is read as HIP, which a standard of C would forbid.
    unit = unit._replace(flags=tuple(word for word in unit.flags if not _C_STANDARD.fullmatch(word)))

    def make(scratch: Path) -> ToolResult:
        # The driver gives -M to the host pass alone, so the compiler proper is told.
        listed = scratch / "headers.d"
        options = flags.for_clang(["-dependency-file", str(listed), "-MG", "-MT", "RULE", "-sys-header-deps"])
        made = unit.invoke(builder, ["-w", "-E", *options, "-o", os.devnull, *unit.input()], scratch)
        rule = os.fsdecode(listed.read_bytes()).rpartition("RULE:")[2] if listed.is_file() else ""
        made.contains = [
            re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in re.findall(r"(?:\\[ #]|[^\s\\])+", rule)
        ]
        if made.trace:
            made.trace.read.append(str(unit.source))
            made.trace.sought.extend(name for name in made.contains if not os.path.isabs(name))
        return made

    key = ["headers", unit.command(builder), unit.input(), unit.cwd]
    names = builder.cached(key, unit.source.parent, make, unit.path_map).contains
    paths = {name: os.path.normpath(unit.cwd / name) for name in names}
    present = [path for path in paths.values() if builder.files.kind(path)]
    return Headers(present, [name for name, path in paths.items() if not builder.files.kind(path)])
