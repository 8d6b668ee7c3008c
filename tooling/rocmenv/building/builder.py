"""What every build of one run shares: the toolchain, the cache, and how a failure becomes findings."""

import os
import re
import shlex
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rocmenv.base import process
from rocmenv.base.errors import UserError
from rocmenv.building import code
from rocmenv.building.cache import identity
from rocmenv.building.cache.store import Store
from rocmenv.building.cache.witness import Files, Trace
from rocmenv.building.code import Code, EmptyKernel
from rocmenv.findings.model import Finding
from rocmenv.toolchain.advice import Advice
from rocmenv.toolchain.model import Toolchain

# A failure is cached only if it is the source's fault: a crash or a full disk may not happen again.
_SOURCE_ERROR = re.compile(r"(?m):\d+:\d+: (fatal )?error: ")
_ACCIDENT = re.compile(
    r"PLEASE submit a bug report|No space left|out of memory|Killed|Permission denied|IO failure"
)


@dataclass(slots=True)
class Made:
    """What a command made."""

    status: int
    log: str
    timed_out: bool = False
    code: list[Code] = field(default_factory=list)
    product: Path | None = None
    contains: list[str] = field(default_factory=list)
    """The headers in a precompiled one."""
    host_files: list[str] = field(default_factory=list)
    """What a link read from the host's own folders."""
    trace: Trace | None = None
    cached: bool = False

    @classmethod
    def of(cls, result: process.Result) -> "Made":
        return cls(result.status, result.output, result.timed_out)

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.timed_out

    def read_code(self, path: Path) -> None:
        try:
            self.code = code.read(path)
        except UserError as error:
            self.status, self.log = 1, f"{self.log}error: {error.message}\n"

    def is_repeatable(self) -> bool:
        blames_source = self.status == 1 and _SOURCE_ERROR.search(self.log) and not _ACCIDENT.search(self.log)
        return self.ok or bool(blames_source and not self.timed_out)


class Builder:
    def __init__(self, toolchain: Toolchain, store: Store, jobs: int, timeout: float | None = None) -> None:
        self.toolchain, self.store, self.jobs = toolchain, store, jobs
        self.advice = Advice(toolchain)
        self.files = Files()
        self._timeout = timeout
        self._identity: identity.Identity | None = None
        self._asking = threading.Lock()

    @property
    def identity(self) -> identity.Identity:
        with self._asking:
            self._identity = self._identity or identity.of(self.toolchain)
            return self._identity

    def forget_files(self) -> None:
        """Look at the file system afresh: a command of this run has written sources."""
        # A file is cached only if it is older than the look, by the kernel's coarse clock.
        time.sleep(0.02)
        self.files = Files()
        self.store.forget_files()

    def timeout(self, configured: float = 1800) -> float:
        return self._timeout or configured

    def run(
        self, argv: process.Argv, cwd: Path, timeout: float, scratch: Path, stdin: str = "", **variables: str
    ) -> Made:
        """Run a build tool. Its temporary files go in `scratch`, where a killed one cannot leave them."""
        env = {**self.toolchain.env, "TMPDIR": str(scratch), "LC_MESSAGES": "C", **variables}
        result = process.run(argv, cwd=cwd, env=env, timeout=timeout, stdin=stdin, merge_stderr=True)
        return Made.of(result)

    def cached(self, key: Sequence[object], near: Path, make: Callable[[Path], Made]) -> Made:
        """What `make` made before from the same inputs, else what it makes now in a scratch folder."""
        name = identity.digest(self.identity.digest, *key) if self.store.reuse else ""
        if value := self.store.get(name, self.files):
            codes = [
                Code(a, k, [EmptyKernel(*e) for e in empty], u, b) for a, k, empty, u, b in value["code"]
            ]
            product = value["product"] and self.store.folder / value["product"]
            return Made(
                value["status"],
                value["log"],
                code=codes,
                product=product,
                contains=value["contains"],
                host_files=value["host_files"],
                cached=True,
            )
        with self.store.task_folder() as scratch:
            made = make(scratch)
            made.product = self.store.keep(made.product) if made.product and made.ok else None
        if self.store.reuse and made.trace and made.is_repeatable():
            witness = self.files.witness(made.trace)
            value = {
                "status": made.status,
                "log": made.log,
                "code": made.code,
                "contains": made.contains,
                "host_files": made.host_files,
                "product": made.product and made.product.name,
            }
            if witness is not None:
                self.store.put(name, value, witness, os.path.join(near, ""), made.product)
        return made

    def findings(self, made: Made, rerun: str, cwd: Path, sources: Sequence[Path] = ()) -> list[Finding]:
        """The causes of a failure, or the warnings of a success. `sources` help to place them."""
        if made.ok and "redefined" not in made.log:
            return []
        # Imported here: a run that passes needs no rules.
        from rocmenv.causes import build

        if made.ok:
            return build.warnings(made.log, self.advice, cwd)
        log = made.log
        if made.timed_out:
            fix = "raise the target's timeout, or give --timeout"
            found = [Finding(code="timeout", message="the build ran past its time limit", fix=fix)]
        else:
            if made.status < 0 or not log.strip():
                how = f"signal {-made.status}" if made.status < 0 else f"status {made.status}"
                log += f"error: the command ended with {how}\n"
            found = build.diagnose(log, self.advice, cwd, sources)
        receipt = self.receipt(log, rerun, cwd)
        return [finding.model_copy(update=receipt) for finding in found]

    def receipt(self, log: str, rerun: str, cwd: Path) -> dict[str, str | None]:
        """The `log` and `rerun` of a finding."""
        rerun = f"cd {shlex.quote(str(cwd))} && {rerun}"
        return {"log": self.store.write_log(f"$ {rerun}\n{log}"), "rerun": rerun}
