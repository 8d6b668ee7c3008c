"""Gets an answer for each kernel and arch: from the cache, else from one run of the user's Python."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rocmenv.building import confined
from rocmenv.building.builder import ToolResult
from rocmenv.building.cache import identity
from rocmenv.building.cache.inputs import InputDigests, Trace
from rocmenv.gpu import archs as arch_names
from rocmenv.kinds import user_python
from rocmenv.kinds.listing import Listing
from rocmenv.kinds.triton.child.messages import Gpu, Job, Reply, Request, Settings
from rocmenv.kinds.triton.kernels import Kernel
from rocmenv.project import files as project_files
from rocmenv.project.sandbox.view import moved

MOST_THREADS = 1024
_READ_BY_TRITON = re.compile(r"(TRITON|PYTHON|MLIR|LLVM|AMDGCN|DISABLE|USE_IR|OPTIMIZE)\w*|HOME")


class Answer(NamedTuple):
    kernel: Kernel
    reply: Reply
    made: ToolResult
    rerun: str


class Wanted(NamedTuple):
    kernel: Kernel
    arch: str
    variant: str = ""
    """For a launch that a test has made, the file of its IR."""
    label: str = ""


class _Job(NamedTuple):
    wanted: Wanted
    request: Job
    key: str


def figures_of(arch: str) -> Gpu:
    facts = arch_names.facts(arch)
    return {
        "arch": arch_names.processor(arch),
        "wave_size": facts.wave_size if facts else 64 if arch.startswith("gfx9") else 32,
        "lds_bytes": facts.lds_kib * 1024 if facts else None,
    }


class Batch:
    def __init__(self, listing: Listing, python: str, files: list[Path], only_lists: bool = False) -> None:
        """`listing` is that of any arch, and `files` are those that the target names whole."""
        self._listing, self._files, self._only_lists = listing, set(files), only_lists
        self._builder = listing.context.builder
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

    def answers(self, wanted: Sequence[Wanted]) -> list[Answer]:
        tools = self._tools() if self._builder.store.reuse else ""
        jobs = [self._job(each, tools) for each in wanted]
        known = {job.key: reply for job in jobs if (reply := self._recall(job))}
        cached, missing = set(known), list({job.key: job for job in jobs if job.key not in known}.values())
        # With no fork, only a process of its own keeps one kernel's crash from the others.
        for group in [missing] if hasattr(os, "fork") else [[job] for job in missing]:
            known |= self._compile(group) if group else {}
        return [self._answer(job, known[job.key], job.key in cached) for job in jobs]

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

    def _job(self, wanted: Wanted, tools: str) -> _Job:
        kernel, variant = wanted.kernel, wanted.variant
        request: Job = {
            **figures_of(wanted.arch),
            "file": str(kernel.file),
            "kernel": kernel.name,
            "nested": kernel.nested,
            "named": kernel.named,
            "sites": [(str(file), line, column, file in self._files) for file, line, column in kernel.sites],
            "only_lists": self._only_lists,
            "variant": variant,
        }
        # An IR is named after its content, so that any revision or checkout finds it.
        what = [Path(variant).name] if variant else [self._settings, request]
        return _Job(wanted, request, identity.digest("triton", tools, what, wanted.arch))

    def _request(self, jobs: list[_Job], cores: int, timeout: float) -> str:
        asked = [job.request for job in jobs]
        request: Request = {**self._settings, "jobs": asked, "cores": cores, "timeout": timeout}
        return json.dumps(request)

    def _state(self, inputs: dict[str, list[str]]) -> str:
        """Of what is no file: the variables that were read, and the names in the folders that were listed."""
        values = [self._builder.toolchain.env.get(name) for name in inputs["variables"]]
        return identity.digest(values, [sorted(project_files.entries(folder)) for folder in inputs["listed"]])

    def _recall(self, job: _Job) -> Reply | None:
        store = self._builder.store
        entry = store.get(job.key, self._builder.files)
        if entry is None or entry["state"] != self._state(entry["reply"]["inputs"]):
            return None
        reply: Reply = entry["reply"]
        return {**reply, "codes": [(label, str(store.folder / name)) for label, name in reply["codes"]]}

    def _compile(self, jobs: list[_Job]) -> dict[str, Reply]:
        builder, context = self._builder, self._listing.context
        timeout = context.timeout(self._listing.target)
        replies = {}
        with builder.store.work.task_folder() as scratch, context.sandbox("triton") as sandbox:
            tops = (self._listing.view.word(str(context.tree.top)), sandbox.inside(context.tree.top))
            here, there = (json.dumps(top)[1:-1] for top in tops)
            (scratch / "request.json").write_text(
                moved(self._request(jobs, builder.jobs, timeout), here, there)
            )
            # The script holds each import and compile to the limit; this one is for the script itself.
            whole = 1e6 if hasattr(os, "fork") else timeout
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
                reply["codes"] = [
                    (label, str(builder.store.keep(Path(code)))) for label, code in reply.get("codes", ())
                ]
                self._remember(job, reply)
                replies[job.key] = reply
        return replies

    def _remember(self, job: _Job, reply: Reply) -> None:
        """The verdict is stored, and not the exit status: an LLVM error stays a failure."""
        store, files, inputs = self._builder.store, self._builder.files, reply.get("inputs")
        if inputs is None:
            return
        if store.reuse and (name := identity.digest(inputs)) not in self._digests:
            sought = {path: files.kind(path) for path in inputs["sought"]}
            self._digests[name] = files.contents(inputs["read"], sought)
        # Only the project's own are of use from here on.
        top = self._listing.view.word(str(self._listing.context.tree.top))
        own = {
            kind: [p for p in inputs[kind] if p.startswith(top) and self._only_lists]
            for kind in ("read", "sought")
        }
        reply["inputs"] = inputs | own
        if store.reuse and (digests := self._digests[name]) is not None:
            products = [Path(code) for _, code in reply["codes"]]
            stored = {**reply, "codes": [(label, Path(code).name) for label, code in reply["codes"]]}
            entry = {"reply": stored, "state": self._state(inputs)}
            store.put(job.key, entry, digests, str(job.wanted.kernel.file), products)

    def _answer(self, job: _Job, reply: Reply, cached: bool) -> Answer:
        made = ToolResult(
            reply.get("status", 0), reply.get("log", ""), reply.get("timed_out", False), cached=cached
        )
        for label, product in reply["codes"]:
            read = self._builder.cached(
                ["triton", Path(product).name, self._builder.isa], Path(product), partial(self._read, product)
            )
            made.status, made.log = made.status or read.status, made.log + read.log
            for code in read.code:
                kernels = [replace(kernel, variant=job.wanted.label or label) for kernel in code.kernels]
                made.code.append(code._replace(kernels=kernels))
        rerun = [*self._command, self._request([job], 1, 0)]
        if job.wanted.variant:
            rerun = [
                "rocmenv",
                "smoke",
                "--launches",
                "--target",
                self._listing.target.name,
                "--arch",
                job.wanted.arch,
            ]
        return Answer(job.wanted.kernel, reply, made, shlex.join(rerun))

    def _read(self, product: str, _scratch: Path) -> ToolResult:
        made = ToolResult(
            0, "", trace=Trace([], [], [])
        )  # A product's name is its own, and it never changes.
        self._builder.read_code(made, Path(product))
        return made
