"""Compiles one file of a candidate, the way `smoke FILE` would."""

import re
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.text import counted
from rocmenv.building.matrix import Row
from rocmenv.building.targets.compiles import Source
from rocmenv.building.targets.order import Order
from rocmenv.findings.model import Finding
from rocmenv.jobs.init import needs
from rocmenv.jobs.init.bench import Bench, Found
from rocmenv.jobs.init.settings import Values
from rocmenv.project.config import Target
from rocmenv.project.kinds import GPU_SUFFIXES
from rocmenv.project.root import shown
from rocmenv.sources import c_text

_KERNEL = re.compile(r"__global__|__attribute__\(\(global")
_LAUNCH = re.compile(r"<<<|\bhipLaunchKernelGGL\b")
_FOR_NVIDIA = re.compile(
    r"(?<!\S)(--?(gpu-architecture|gencode|generate-code)\S*|-arch[= ](sm_|compute_|native)\w*)"
)
# These parts of ROCm may not be in the shell yet, so the compiler cannot be asked about them.
_OF_KERNEL_TEMPLATES = re.compile(r"(thrust|hipcub|rocprim|rocwmma|ck|ck_tile)/")
_MOST_ASKED = 5


class Proof(NamedTuple):
    errors: list[Finding]

    @property
    def blames_settings(self) -> bool:
        """Whether it failed as a build with the wrong switches or folders would, and not for its code."""
        return any(
            error.code in ("cuda-header", "wrong-arch", "no-gpu-code", "target-invalid", "command-failed")
            or "file not found" in error.message
            for error in self.errors
        )

    def misses_one_of(self, files: list[Path]) -> bool:
        missed = (re.match(r"'(.+)' file not found", error.message) for error in self.errors)
        return any(file.as_posix().endswith(f"/{name[1]}") for name in missed if name for file in files)


def has_kernel(file: Path) -> bool:
    return _has(_KERNEL, file)


def has_or_launches_a_kernel(file: Path) -> bool:
    return has_kernel(file) or _has(_LAUNCH, file)


def _has(pattern: re.Pattern[str], file: Path) -> bool:
    """Not in a string or a comment, as a program that writes kernels has them."""
    try:
        text = c_text.read(file)
    except OSError:
        return False
    return bool(pattern.search(text) and pattern.search(c_text.blank(text)))


def have_gpu_code(order: Order, sources: list[Source]) -> bool:
    """In themselves or the project's headers, or from a library whose templates are kernels."""
    own = (Path(file) for source in sources for file in needs.own_files(order, source))
    if any(source.path.suffix in GPU_SUFFIXES for source in sources) or any(map(has_kernel, own)):
        return True
    seen: set[str] = set()
    for source in sources:
        new = needs.names_included(order, source) - seen
        seen |= new
        if new and (any(map(_OF_KERNEL_TEMPLATES.match, new)) or _includes_a_kernel(order, source)):
            return True
    return False


def _includes_a_kernel(order: Order, source: Source) -> bool:
    with order.builder.store.task_folder() as scratch:
        text = scratch / "preprocessed"
        needs.preprocess(order, source, None, ["-o", str(text)], scratch)
        return has_kernel(text)


def flag_of_nvcc(found: Found) -> str | None:
    """One that names NVIDIA's GPU, if every compile has one: hipcc calls nvcc on that platform."""
    named = [_FOR_NVIDIA.search(" ".join(source.flags)) for source in found.hip]
    return named[0][0] if named[0] and all(named) else None


def file_for(order: Order, found: Found) -> Path | None:
    """A small source with GPU code. None if the build only hands plain C++ to hipcc."""
    files = order.builder.files

    def rank(source: Source) -> tuple[int, int]:
        text = files.text(str(source.path))
        if has_kernel(source.path):
            return 0, len(text)
        if source.path.suffix in GPU_SUFFIXES:
            return 1, len(text)
        return 2 if b"hip" in text.lower() else 3, len(text)

    for source in sorted(found.hip, key=rank)[:_MOST_ASKED]:
        if rank(source)[0] < 2 or "hip/hip_runtime_api.h" in needs.included(order, source, None)[0]:
            return source.original or source.path
    return None


def misses_a_header(order: Order, found: Found, file: Path) -> bool:
    source = next(each for each in found.hip if (each.original or each.path) == file)
    return bool(needs.included(order, source, order.archs[0])[1])


def compile_one(bench: Bench, values: Values, file: Path) -> Proof:
    arch = bench.archs[0]
    name = shown(file) if file.is_relative_to(bench.root) else f"the generated {file.name}"
    bench.tell(f"compiling {name} for {arch}")
    row = Row(Target.model_validate(values), [arch], only=frozenset([file]), links=False)
    while True:
        cells = bench.matrix.build(bench.root, [row])
        errors = [finding for cell in cells for finding in cell.findings if finding.severity == "error"]
        if not bench.grow(needs.of_failure(errors)):
            break
    if errors:
        result = f"failed: {errors[0].message}"
    elif cells and cells[0].status == "passed":
        result = f"passed, with {counted(cells[0].kernels, 'kernel')}" if cells[0].kernels else "passed"
    else:
        result = f"not compiled: {cells[0].reason if cells else 'the target does not build it'}"
    bench.note(f"{name} for {arch}", result)
    return Proof(errors)
