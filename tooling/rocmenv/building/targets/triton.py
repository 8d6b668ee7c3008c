"""`triton` targets: compiled ahead of time, with no GPU, by the user's own Python. Never cached."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.base.paths import DATA
from rocmenv.building.builder import Builder, Made
from rocmenv.building.targets.order import Order
from rocmenv.building.work import Outcome, PlannedCell, Task
from rocmenv.findings.model import Finding
from rocmenv.gpu import archs as arch_names
from rocmenv.project.config import Target
from rocmenv.project.root import shown

# Triton can print one of these, exit 0 and return a code object.
_LLVM_ERROR = re.compile(r"(?m)^(?:\S+: )?(?:LLVM ERROR|error): ")
_REFUSED = re.compile(r"(?m)\berror: unsupported target: '\S+'$")
_MOST_THREADS = 1024


def plan(order: Order) -> list[PlannedCell]:
    compiler, target, root, archs, _ = order
    builder = compiler.builder
    name, _, kernel = (target.triton or [""])[0].rpartition(":")
    if not (root / name).is_file():
        raise UserError(
            "target-invalid", f'"{name}" does not exist', "paths are relative to rocmenv.toml", subject=name
        )

    def task(arch: str) -> Task:
        return Task(lambda: _compile(builder, target, root, root / name, kernel, arch))

    return [PlannedCell(target.name, arch, [task(arch)], target.allow_empty) for arch in archs]


def _compile(builder: Builder, target: Target, root: Path, file: Path, kernel: str, arch: str) -> Outcome:
    path = builder.toolchain.env.get("PATH")
    python = shutil.which("python3", path=path) or shutil.which("python", path=path)
    if python is None:
        return Outcome(not_run=("skipped", "there is no python3 on PATH"))
    facts = arch_names.facts(arch)
    request = {
        "file": str(file),
        "kernel": kernel,
        "arch": arch_names.processor(arch),
        "wave_size": facts.wave_size if facts else 64 if arch.startswith("gfx9") else 32,
        "lds_bytes": facts.lds_kib * 1024 if facts else None,
        "threads": _MOST_THREADS,
        "paths": [str(root / folder) for folder in (*target.include_dirs, ".")],
        "signature": target.signature,
        "constants": target.constants,
    }
    command = [python, "-B", str(DATA / "triton" / "compile_kernel.py"), json.dumps(request)]
    with builder.store.task_folder() as scratch:
        made = builder.run([*command, scratch], root, builder.timeout(target.timeout), scratch)
        answer = (
            json.loads((scratch / "answer.json").read_bytes()) if (scratch / "answer.json").exists() else {}
        )
        if answer.get("absent"):
            return Outcome(not_run=("skipped", f"Triton is not installed for {python}"))
        if not made.ok and _REFUSED.search(made.log):
            return Outcome(not_run=("unsupported", f"Triton {answer.get('version', '')} refuses this arch"))
        if made.ok and _LLVM_ERROR.search(made.log):
            made.status = 1
        if made.ok:
            made.read_code(scratch / "kernel.hsaco")
    outcome = Outcome(
        code=[(str(file), made.code)], receipt=lambda: builder.receipt(made.log, shlex.join(command), root)
    )
    place = {"file": shown(answer.get("file", file)), "line": answer.get("line")}
    if not made.ok:
        found = _failure(builder, made, answer, shlex.join(command), root)
        outcome.findings = [
            f if f.line and os.path.exists(f.file or "") else f.model_copy(update=place) for f in found
        ]
    elif answer["threads"] > _MOST_THREADS:
        message = (
            f"{kernel} is launched with {answer['threads']} threads, and a workgroup has {_MOST_THREADS}"
        )
        fix = "lower num_warps: a warp has 64 threads on gfx9"
        outcome.findings = [
            Finding(code="too-many-threads", message=message, fix=fix).model_copy(update=place)
        ]
    elif facts and answer["lds_bytes"] > facts.lds_kib * 1024:
        message = (
            f"{kernel} needs {answer['lds_bytes']} bytes of LDS, and a workgroup has {facts.lds_kib} KiB"
        )
        fix = "use smaller blocks or fewer stages"
        outcome.findings = [Finding(code="lds-overflow", message=message, fix=fix).model_copy(update=place)]
    return outcome


def _failure(builder: Builder, made: Made, answer: dict[str, str], rerun: str, root: Path) -> list[Finding]:
    if "unusable" in answer:
        fix = "correct triton, signature or constants in the target"
        return [Finding(code="target-invalid", message=answer["unusable"], fix=fix)]
    found = builder.findings(made, rerun, root)
    if found[0].code == "compile-error" and "error" in answer:
        assumed = f"; or give the types of {answer['assumed']} in signature" if answer.get("assumed") else ""
        update = {
            "message": answer["error"],
            "fix": f"correct the kernel{assumed}",
            "line": None,
            "excerpt": None,
        }
        return [found[0].model_copy(update=update)]
    return found
