"""Imports each package once, and forks from there for each kernel and arch."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import re
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from . import attempts, isolation, loading
from .absent import MissingModules
from .compiling import Compiler
from .inputs import Inputs
from .machine import Machine, why_not
from .messages import Job, Reply, Request, Work

# A crash or a full disk may not happen again, so it is not cached.
_ACCIDENT = re.compile(r"No space left|out of memory|MemoryError|bad_alloc|Permission denied|OSError")


class Batch:
    def __init__(self, request: Request, folder: Path) -> None:
        self.request, self.folder = request, folder
        self.jobs: dict[int, Job] = dict(enumerate(request["jobs"]))
        self.timeout = request["timeout"]
        self.inputs, self.machine = Inputs(str(folder)), Machine()
        self.stubs = MissingModules(str(folder))
        self.with_stubs: dict[str, Any] = {}
        """The modules that could be imported only so, by their files."""
        self.lost_with_stubs: set[str] = set()
        self._started = 0.0

    def run(self) -> None:
        # Line tables would put the checkout's path in the code object.
        os.environ.update(TRITON_INTERPRET="0", TRITON_DISABLE_LINE_INFO="1")
        os.environ["TRITON_CACHE_DIR"] = str(self.folder / "cache")
        self.inputs.watch()
        if problem := why_not():
            for number in self.jobs:
                self._answer(number, {"state": "absent", "error": problem})
            return
        self._import_tools()
        self.machine.take_over()
        launched = [
            partial(self._compile_variant, number) for number, job in self.jobs.items() if job["variant"]
        ]
        isolation.together(launched, self.request["cores"])
        packages: dict[Path, list[int]] = {}
        for number, job in self._of_files().items():
            packages.setdefault(loading.package_of(Path(job["file"]), self.request["paths"]), []).append(
                number
            )
        for numbers in packages.values():
            self._finish(numbers)

    def _of_files(self) -> dict[int, Job]:
        return {number: job for number, job in self.jobs.items() if not job["variant"]}

    def _import_tools(self) -> None:
        importlib.import_module("triton.compiler.code_generator")
        # It hashes all of Triton, in every fork, to key a cache that is thrown away.
        cache: Any = importlib.import_module("triton.runtime.cache")
        cache.triton_key = lambda: ""
        self.machine.watch_for_torch()
        files = {file for job in self._of_files().values() for file in self._files(job)}
        if any(re.search(rb"(?m)^(import|from) torch\b", Path(file).read_bytes()) for file in files):
            # Here, all packages and archs share its seconds. If it fails, so will their own import.
            with contextlib.suppress(Exception):
                importlib.import_module("torch")

    def _finish(self, numbers: list[int]) -> None:
        """Each round answers for one arch, or for all if no import asked which, or loses one file."""
        importing = self.folder / "importing.json"
        lost: dict[tuple[str, str], Reply] = {}
        while pending := self._unanswered(numbers):
            importing.unlink(missing_ok=True)
            status = isolation.apart(partial(self._import_and_compile, pending, lost))
            if importing.exists():
                file, arch, has_stubs = json.loads(importing.read_bytes())["at"]
                if has_stubs:
                    self.lost_with_stubs.add(file)
                else:
                    lost[file, arch] = {
                        **isolation.death(status, self.folder / "import.log"),
                        "unsteady": True,
                    }
            elif self._unanswered(numbers) == pending:
                return

    def _unanswered(self, numbers: list[int]) -> list[int]:
        return [number for number in numbers if not (self.folder / f"{number}.json").exists()]

    def _import_and_compile(self, numbers: list[int], lost: dict[tuple[str, str], Reply]) -> None:
        first, paths = self.jobs[numbers[0]], self.request["paths"]
        self.machine.aim_at(first["arch"], first["wave_size"], first["lds_bytes"])
        modules: dict[str, Any] = {}
        failures: dict[str, Reply] = {}
        for file in dict.fromkeys(file for number in numbers for file in self._files(self.jobs[number])):
            if (file, first["arch"]) in lost:
                failures[file] = lost[file, first["arch"]]
                self.machine.was_asked = True  # It may have asked before it died.
                continue
            with self._importing(file, first["arch"], has_stubs=False):
                try:
                    modules[file] = loading.load(Path(file), paths)
                except (Exception, SystemExit) as error:
                    failures[file] = {
                        **loading.failure(error, Path(file), paths),
                        "log": traceback.format_exc(),
                    }
                    modules[file] = loading.so_far(error, Path(file))
        # Last, so that the files which need no stub meet none.
        for file, failure in failures.items():
            if failure.get("lacks_a_module") and file not in self.lost_with_stubs:
                with self._importing(file, first["arch"], has_stubs=True):
                    self._import_with_stubs(file)
        if self.machine.was_asked:
            numbers = [number for number in numbers if self.jobs[number]["arch"] == first["arch"]]
        work = [partial(self._compile, number, modules, failures) for number in numbers]
        isolation.together(work, self.request["cores"])

    @contextlib.contextmanager
    def _importing(self, file: str, arch: str, has_stubs: bool) -> Iterator[None]:
        isolation.write(self.folder / "importing.json", {"at": [file, arch, has_stubs]})
        seconds = self.timeout and max(self.timeout, 1)
        with isolation.watched(self.folder / "import.log", min(seconds, 60) if has_stubs else seconds):
            yield
        (self.folder / "importing.json").unlink()

    def _import_with_stubs(self, file: str) -> None:
        try:
            self.with_stubs[file] = self.stubs.load(partial(loading.load, Path(file), self.request["paths"]))
        except (Exception, SystemExit) as error:
            if so_far := loading.so_far(error, Path(file)):
                self.with_stubs[file] = so_far

    def _files(self, job: Job) -> list[str]:
        """The kernel's, and launchers in its package or the target. Another script may do anything."""
        paths = self.request["paths"]
        package = loading.package_of(Path(job["file"]), paths)
        launchers = [
            file
            for file, _, _, listed in job["sites"]
            if listed or loading.package_of(Path(file), paths) == package
        ]
        return [job["file"], *launchers]

    def _start(self, number: int) -> tuple[Work, Compiler]:
        job: Work = {**self.request, **self.jobs[number]}
        self.machine.aim_at(job["arch"], job["wave_size"], job["lds_bytes"])
        (self.folder / str(number)).mkdir(exist_ok=True)
        self._started = time.monotonic()
        return job, Compiler(job, self.machine.target, self.folder / str(number), self.inputs)

    def _compile_variant(self, number: int) -> None:
        job, compiler = self._start(number)
        self.inputs.pass_over(os.path.dirname(job["variant"]))
        self._answer(number, compiler.of_variant(Path(job["variant"])), compiler)

    def _compile(self, number: int, modules: dict[str, Any], failures: dict[str, Reply]) -> None:
        job, compiler = self._start(number)
        own = {file: modules[file] for file in self._files(job) if file in modules}
        # How a test or a benchmark launches it counts only if the library itself does not.
        job["sites"] = [site for site in job["sites"] if site[0] in self._files(job)] or job["sites"]
        reply = failure = failures.get(job["file"], {})
        if job["file"] in self.with_stubs:
            own |= {file: self.with_stubs[file] for file in own if file in self.with_stubs}
        # A script may stop at its first use of the GPU, after it has defined its kernels.
        if not failure or (failure["state"] == "skipped" and own.get(job["file"])):
            with contextlib.suppress(Exception) if failure else contextlib.nullcontext():
                reply = attempts.answer(job, own, compiler)
        # What the import would have defined may be the cause of any fault, but for what Triton has removed.
        is_sure = reply.get("is_removed") and not reply["blamed"]
        if failure and reply["state"] != "built" and not is_sure:
            reply = _with_the_error_of(reply, failure)
            if job["file"] in self.with_stubs and len(self.stubs.names) > 1:
                reply = {**reply, "fix": f"{reply['fix']}. It lacks {', '.join(sorted(self.stubs.names))}"}
        elif job["file"] in self.with_stubs:
            reply["stubs"] = self.stubs.names
        self._answer(number, reply, compiler)

    def _answer(self, number: int, reply: Reply, compiler: Compiler | None = None) -> None:
        reply, inputs = reply.copy(), self.inputs.so_far()
        if compiler:
            reply["seconds"], reply["version"] = (
                time.monotonic() - self._started,
                sys.modules["triton"].__version__,
            )
            reply["unsteady"] = reply.get("unsteady") or compiler.is_unsteady
            for kind, later in compiler.read.items():
                inputs[kind] = sorted({*inputs[kind], *later})
        if not reply.get("unsteady") and not _ACCIDENT.search(reply.get("log", "")):
            reply["inputs"] = inputs
        isolation.write(self.folder / f"{number}.json", reply)


def _with_the_error_of(attempt: Reply, failure: Reply) -> Reply:
    """The import's failure, whose log also tells how the kernel fared without the rest."""
    if attempt is failure or not attempt.get("error"):
        return failure
    return {**failure, "log": f"{failure['log']}\nWithout the whole import: {attempt['error']}\n"}


def main(arguments: list[str]) -> int:
    if arguments[0] == "--in":
        folder = Path(arguments[1])
        Batch(json.loads((folder / "request.json").read_bytes()), folder).run()
        return 0
    with tempfile.TemporaryDirectory() as spare:
        Batch(json.loads(arguments[0]), Path(spare)).run()
        reply = json.loads(Path(spare, "0.json").read_bytes())
    print(reply.get("log", ""), *reply.get("launches", ()), reply.get("error", reply["state"]), sep="\n")
    return 0 if reply["state"] == "built" else 1
