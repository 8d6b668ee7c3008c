"""What every build of one run shares: the toolchain, the cache, and how a failure becomes findings."""

import json
import os
import re
import shlex
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from rocmenv.base import process
from rocmenv.base.errors import UserError
from rocmenv.building import code
from rocmenv.building.cache import identity
from rocmenv.building.cache import store as results
from rocmenv.building.cache.inputs import Files, Trace
from rocmenv.building.cache.path_map import NO_PATHS, PathMap
from rocmenv.building.cache.store import Store
from rocmenv.building.code import Code
from rocmenv.findings.model import Finding
from rocmenv.project.file_types import kind_of
from rocmenv.project.git import outside_a_hook
from rocmenv.toolchain.advice import Advice
from rocmenv.toolchain.model import Toolchain

# A failure is cached only if it is the source's fault: a crash or a full disk may not happen again.
_SOURCE_ERROR = re.compile(r"(?m):\d+:\d+: (fatal )?error: ")
_NO_SPACE = re.compile(r"No space left on device|Disk quota exceeded")
_ACCIDENT = re.compile(
    r"PLEASE submit a bug report|No space left|out of memory|Killed|Permission denied|IO failure"
)
_STORED = ("status", "log", "contains", "host_files", "launched", "notes", "digest")
MOST_LOG_BYTES = 8 << 20
Purpose = Literal["build", "run", "emulate", "launches"]
"""What is to be done with a target's `run`: nothing, or as smoke's option of that name says."""


@dataclass(slots=True)
class ToolResult:
    """What a command made."""

    status: int
    log: str
    timed_out: bool = False
    code: list[Code] = field(default_factory=list)
    product: Path | None = None
    contains: list[str] = field(default_factory=list)
    """The headers of a preprocessed prefix, as often as each was entered."""
    host_files: list[str] = field(default_factory=list)
    """What a link read from the host's own folders."""
    launched: list[str] = field(default_factory=list)
    """The kernels that a host pass registers."""
    notes: list[dict[str, Any]] = field(default_factory=list)
    """Findings about a source that compiled, with absolute paths."""
    digest: str = ""
    """Of preprocessed text, or of the code of a host pass."""
    is_portable: bool = True
    """False if it holds the project's path, so that another checkout cannot use it."""
    holds_lines: bool = False
    """Its code has a name with a line number in it, as that of a lambda."""
    trace: Trace | None = None
    cached: bool = False
    refused: str | None = None
    """A file that it tried to write, and its sandbox refused."""

    @classmethod
    def of(cls, result: process.Result) -> "ToolResult":
        return cls(result.status, result.output, result.timed_out)

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.timed_out

    def is_repeatable(self) -> bool:
        blames_source = self.status == 1 and _SOURCE_ERROR.search(self.log) and not _ACCIDENT.search(self.log)
        return self.ok or bool(blames_source and not self.timed_out)


def refused_write(made: ToolResult) -> Finding:
    return Finding(
        code="write-refused",
        severity="warning" if made.ok else "error",
        message=f"the build tried to write outside its sandbox, which was refused: {made.refused}",
        fix="have it write within the project, in a folder that is no link; `rocmenv doctor -v` says where "
        "it can. A target's `prepare` runs with no sandbox",
    )


class Builder:
    def __init__(
        self,
        toolchain: Toolchain,
        store: Store,
        jobs: int,
        timeout: float | None = None,
        isa: str | None = None,
        sandboxed: bool = True,
        purpose: Purpose = "build",
    ) -> None:
        self.toolchain, self.store, self.jobs, self.sandboxed = toolchain, store, jobs, sandboxed
        self.advice = Advice(toolchain)
        self.files = Files()
        self._timeout, self.isa, self.purpose = timeout, isa, purpose
        self._identity: identity.Identity | None = None
        self._asking = threading.Lock()

    @property
    def identity(self) -> identity.Identity:
        with self._asking:
            self._identity = self._identity or identity.of(self.toolchain)
            return self._identity

    def with_toolchain(self, toolchain: Toolchain) -> "Builder":
        return Builder(
            toolchain, self.store, self.jobs, self._timeout, self.isa, self.sandboxed, self.purpose
        )

    def code_in(self, path: Path, is_listed: bool = True) -> list[Code]:
        """`is_listed`: with the listings that `isa` asks for, which the key of a cached result must hold."""
        codes = code.read(path)
        return code.with_listings(codes, path, self.isa, self.toolchain) if self.isa and is_listed else codes

    def read_code(self, made: ToolResult, path: Path, is_listed: bool = True) -> None:
        """Give `made` the code in `path`, or make it a failure."""
        try:
            made.code = self.code_in(path, is_listed)
        except UserError as error:
            if error.code == "tool-missing":
                raise
            made.status, made.log = 1, f"{made.log}error: {error.message}\n"

    def forget_files(self) -> None:
        """Look at the file system afresh: a command of this run has written sources."""
        # A file is cached only if it is older than the look, by the kernel's coarse clock.
        time.sleep(0.02)
        self.files = Files()
        self.store.forget_files()

    def timeout(self, configured: float = 1800) -> float:
        return self._timeout or configured

    def run(
        self,
        argv: process.Argv,
        cwd: Path,
        timeout: float,
        scratch: Path,
        stdin: str = "",
        until: process.Until | None = None,
        /,
        **variables: str,
    ) -> ToolResult:
        """Run a build tool. Its temporary files go in `scratch`, where a killed one cannot leave them."""
        env = outside_a_hook({**self.toolchain.env, "TMPDIR": str(scratch), "LC_MESSAGES": "C", **variables})
        result = process.run(
            argv,
            cwd=cwd,
            env=env,
            timeout=timeout,
            stdin=stdin,
            merge_stderr=True,
            most_bytes=MOST_LOG_BYTES,
            until=until,
        )
        if not (result.ok or self.store.problem) and _NO_SPACE.search(result.stdout):
            raise results.Full
        return ToolResult.of(result)

    def cached(
        self,
        key: Sequence[object],
        near: Path,
        make: Callable[[Path], ToolResult],
        path_map: PathMap = NO_PATHS,
    ) -> ToolResult:
        """What `make` made before from the same inputs, else what it makes now in a scratch folder.

        With `path_map`, the same inputs in another checkout will do.
        """
        name = ""
        if self.store.reuse:
            name = identity.digest(self.identity.digest, path_map.hide(json.dumps(key, default=os.fspath)))
        value = self.store.get(name, self.files, path_map)
        if value and value["made_in"] in (None, identity.digest(path_map)):
            return ToolResult(
                **{field: value[field] for field in _STORED},
                code=[Code.restored(stored) for stored in value["code"]],
                product=value["product"] and self.store.folder / value["product"],
                cached=True,
            )
        with self.store.work.task_folder() as scratch:
            made = make(scratch)
            made.product = self.store.keep(made.product) if made.product and made.ok else None
        if self.store.reuse and made.trace and made.is_repeatable():
            digests = self.files.digests(made.trace)
            value = {field: getattr(made, field) for field in _STORED}
            value["code"] = [each.stored() for each in made.code]
            value["product"] = made.product and made.product.name
            value["made_in"] = None if made.is_portable else identity.digest(path_map)
            if digests is not None:
                self.store.put(
                    name,
                    value,
                    digests,
                    os.path.join(near, ""),
                    [made.product] if made.product else [],
                    path_map,
                )
        return made

    def findings(
        self, made: ToolResult, rerun: str, cwd: Path, sources: Sequence[Path] = ()
    ) -> list[Finding]:
        """The causes of a failure, or the warnings of a success. `sources` help to place them."""
        if made.ok and "redefined" not in made.log:
            return []
        # Imported here: a run that passes needs no rules.
        from rocmenv.causes import build

        if made.ok:
            return build.warnings(made.log, self.advice, cwd)
        log = self.store.work.secrets.hidden(made.log)
        if made.timed_out:
            fix = "raise the target's timeout, or give --timeout"
            found = [Finding(code="timeout", message="the build ran past its time limit", fix=fix)]
        else:
            if made.status < 0 or not log.strip():
                how = f"signal {-made.status}" if made.status < 0 else f"status {made.status}"
                log += f"error: the command ended with {how}\n"
            found = build.diagnose(log, self.advice, cwd, sources)
        if made.refused:  # The build's own words for that say less, but it may have met a fault too.
            found = [
                refused_write(made),
                *(f for f in found if kind_of(f.file or "") in ("source", "header")),
            ]
        log_and_rerun = self.log_and_rerun(log, rerun, cwd)
        return [finding.model_copy(update=log_and_rerun) for finding in found]

    def compiler_warnings(self, made: ToolResult, cwd: Path) -> list[Finding]:
        if not made.ok or ": warning: " not in made.log:
            return []
        from rocmenv.causes import warnings

        return warnings.in_own_files(made.log, self.advice, cwd)

    def log_and_rerun(self, log: str, rerun: str, cwd: Path) -> dict[str, str | None]:
        """The `log` and `rerun` of a finding."""
        rerun = self.store.work.secrets.hidden_in_command(f"cd {shlex.quote(str(cwd))} && {rerun}")
        return {"log": self.store.work.write_log(f"$ {rerun}\n{log}"), "rerun": rerun}
