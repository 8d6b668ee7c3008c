"""Gets an answer for each kernel and arch: from the cache, else from one run of the user's Python."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from rocmenv.building import confined
from rocmenv.building.builder import ToolResult
from rocmenv.building.cache import identity
from rocmenv.building.cache.inputs import InputDigests, Trace
from rocmenv.building.work import Outcome
from rocmenv.gpu import archs as arch_names
from rocmenv.kinds import user_python
from rocmenv.kinds.listing import Listing
from rocmenv.kinds.triton.child.messages import Job, Reply, Request, Settings
from rocmenv.kinds.triton.kernels import Kernel
from rocmenv.project.sandbox.view import moved

MOST_THREADS = 1024
_READ_BY_TRITON = re.compile(r"(TRITON|PYTHON|MLIR|LLVM|AMDGCN|DISABLE|USE_IR|OPTIMIZE)\w*|HOME")


class Answer(NamedTuple):
    kernel: Kernel
    reply: Reply
    made: ToolResult
    rerun: str


class _Job(NamedTuple):
    kernel: Kernel
    arch: str
    request: Job
    key: str


class Batch:
    def __init__(
        self, listing: Listing, python: str, wanted: dict[str, list[Kernel]], files: list[Path]
    ) -> None:
        """`wanted` are the kernels for each arch, and `listing` is that of any."""
        self._listing = listing
        self._builder = listing.context.builder
        self._wanted = wanted
        self._files = set(files)
        self._command = user_python.command(python, Path(__file__).parent / "child/batch.py")
        self._settings: Settings = {
            "root": str(listing.root),
            "paths": [
                os.path.normpath(listing.root / folder) for folder in (*listing.target.include_dirs, ".")
            ],
            "signature": listing.target.signature,
            "constants": listing.target.constants,
            "threads": MOST_THREADS,
        }
        self._digests: dict[str, InputDigests | None] = {}
        self.answers: dict[str, list[Answer]] = {arch: [] for arch in wanted}

    def run(self) -> Outcome:
        tools = self._tools() if self._builder.store.reuse else ""
        jobs = [
            self._job(kernel, arch, tools) for arch, kernels in self._wanted.items() for kernel in kernels
        ]
        known = {job.key: answer for job in jobs if (answer := self._recall(job))}
        missing = [job for job in jobs if job.key not in known]
        # With no fork, only a process of its own keeps one kernel's crash from the others.
        for group in [missing] if hasattr(os, "fork") else [[job] for job in missing]:
            known |= self._compile(group) if group else {}
        for job in jobs:
            self.answers[job.arch].append(known[job.key])
        return Outcome()

    def _tools(self) -> str:
        python = Path(self._command[0])
        variables = sorted(
            item for item in self._builder.toolchain.env.items() if _READ_BY_TRITON.fullmatch(item[0])
        )
        return identity.digest(
            self._builder.identity.digest,
            identity.signatures([python, python.parent.parent / "pyvenv.cfg"]),
            variables,
        )

    def _job(self, kernel: Kernel, arch: str, tools: str) -> _Job:
        facts = arch_names.facts(arch)
        request: Job = {
            "file": str(kernel.file),
            "kernel": kernel.name,
            "nested": kernel.nested,
            "named": kernel.named,
            "sites": [(str(file), line, column, file in self._files) for file, line, column in kernel.sites],
            "arch": arch_names.processor(arch),
            "wave_size": facts.wave_size if facts else 64 if arch.startswith("gfx9") else 32,
            "lds_bytes": facts.lds_kib * 1024 if facts else None,
        }
        return _Job(kernel, arch, request, identity.digest("triton", tools, self._settings, request, arch))

    def _request(self, jobs: list[_Job], cores: int, timeout: float) -> str:
        asked = [job.request for job in jobs]
        request: Request = {**self._settings, "jobs": asked, "cores": cores, "timeout": timeout}
        return json.dumps(request)

    def _variables(self, names: list[str]) -> str:
        return identity.digest([self._builder.toolchain.env.get(name) for name in names])

    def _recall(self, job: _Job) -> Answer | None:
        store = self._builder.store
        entry = store.get(job.key, self._builder.files)
        if entry is None or entry["values"] != self._variables(entry["variables"]):
            return None
        return self._answer(job, entry["reply"], entry["product"] and store.folder / entry["product"], True)

    def _compile(self, jobs: list[_Job]) -> dict[str, Answer]:
        builder, context = self._builder, self._listing.context
        timeout = context.timeout(self._listing.target)
        answers = {}
        with builder.store.work.task_folder() as scratch, context.sandbox("triton") as sandbox:
            tops = (self._listing.view.word(str(context.tree.top)), sandbox.inside(context.tree.top))
            here, there = (json.dumps(top)[1:-1] for top in tops)
            (scratch / "request.json").write_text(
                moved(self._request(jobs, builder.jobs, timeout), here, there)
            )
            # The script holds each import and compile to the limit; this one is for the script itself.
            whole = min(max(timeout, 60) * (len(jobs) + 1), 1e6) if hasattr(os, "fork") else timeout
            argv = [*self._command, "--in", str(scratch)]
            variables = user_python.variables(argv[0], builder.toolchain)
            ran = confined.run(builder, sandbox, argv, context.root, whole, variables, [scratch])
            for number, job in enumerate(jobs):
                try:
                    reply: Reply = json.loads(moved((scratch / f"{number}.json").read_text(), there, here))
                except (OSError, ValueError):
                    reply = {
                        "state": "broken",
                        "status": ran.status or 1,
                        "log": ran.log,
                        "timed_out": ran.timed_out,
                    }
                code = reply.pop("code", None)
                product = builder.store.keep(Path(code)) if code else None
                self._remember(job, reply, reply.pop("inputs", None), product)
                answers[job.key] = self._answer(job, reply, product, False)
        return answers

    def _remember(
        self, job: _Job, reply: Reply, inputs: dict[str, list[str]] | None, product: Path | None
    ) -> None:
        """The verdict is stored, and not the exit status: an LLVM error stays a failure."""
        store, files = self._builder.store, self._builder.files
        if not store.reuse or inputs is None:
            return
        name = identity.digest(inputs)
        if name not in self._digests:
            sought = {path: files.kind(path) for path in inputs["sought"]}
            self._digests[name] = files.contents(inputs["read"], sought)
        if (digests := self._digests[name]) is not None:
            entry = {
                "reply": reply,
                "product": product and product.name,
                "variables": inputs["variables"],
                "values": self._variables(inputs["variables"]),
            }
            store.put(job.key, entry, digests, str(job.kernel.file), product)

    def _answer(self, job: _Job, reply: Reply, product: Path | None, cached: bool) -> Answer:
        def read(_: Path) -> ToolResult:
            made = ToolResult(reply.get("status", 0), reply.get("log", ""), reply.get("timed_out", False))
            if product:
                self._builder.read_code(made, product)
                made.trace = Trace([], [], [])  # A product's name is its own, and it never changes.
            return made

        made = self._builder.cached(["triton", product.name], product, read) if product else read(Path())
        made.cached = cached
        rerun = shlex.join([*self._command, self._request([job], 1, 0)])
        return Answer(job.kernel, reply, made, rerun)
