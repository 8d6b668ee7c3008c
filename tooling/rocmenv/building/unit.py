"""One pass of the compiler over one file."""

import os
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.process import Until
from rocmenv.building.builder import Builder, ToolResult
from rocmenv.building.cache import trace
from rocmenv.building.cache.path_map import PathMap


class Unit(NamedTuple):
    source: Path
    flags: tuple[str, ...]
    cwd: Path
    arch: str | None
    """None for the host pass."""
    timeout: float
    path_map: PathMap = PathMap()
    is_header: bool = False
    original: Path | None = None
    """The file to name in findings, if not `source`."""

    @property
    def named(self) -> Path:
        return self.original or self.source

    @property
    def group(self) -> tuple[object, ...]:
        """Equal for the units that can share a prefix."""
        return self.flags, self.cwd, self.arch, self.path_map

    def command(self, builder: Builder) -> list[str]:
        """Without the input and the output."""
        device = [f"--offload-arch={self.arch}", "--cuda-device-only", "--no-gpu-bundle-output"]
        side = device if self.arch else ["--cuda-host-only"]
        # Each pass gets the other's flags too, which -Werror must not hold against it.
        words = [*self.path_map.compiler_flags(), *self.flags, "-Qunused-arguments"]
        return [*builder.toolchain.clang, "-x", "hip", *side, *words]

    def input(self) -> list[str]:
        return ["-include", str(self.source), os.devnull] if self.is_header else [str(self.source)]

    def invoke(
        self,
        builder: Builder,
        arguments: list[str],
        scratch: Path,
        stdin: str = "",
        lists_skipped: bool = True,
        until: Until | None = None,
    ) -> ToolResult:
        """Run the compiler, and find out what it read."""
        tracing = trace.clang_flags(scratch, lists_skipped)
        argv = [*self.command(builder), "-fno-crash-diagnostics", *tracing, *arguments]
        made = builder.run(argv, self.cwd, self.timeout, scratch, stdin, until)
        made.log, made.trace = trace.of_compile(made.log, scratch, self.cwd, self.flags)
        made.trace = made.trace and made.trace._replace(lists_skipped=lists_skipped)
        return made
