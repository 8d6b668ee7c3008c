"""The `inspect` job: the GPU code in some files, and what is suspect in it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from rocmenv.base.errors import UserError
from rocmenv.base.text import counted
from rocmenv.binaries import code_objects, kpack, missing, registered
from rocmenv.binaries.code_objects import CodeObject
from rocmenv.binaries.kernel import Kernel, stem
from rocmenv.findings import wording
from rocmenv.findings.model import Finding, Model, Report, Severity, merge, worst_first
from rocmenv.gpu.archs import processor, sort_key


# A library has a hundred thousand of these, and a model takes ten times the memory.
@dataclass(slots=True)
class KernelFacts:
    name: str
    symbol: str
    empty: bool
    unoptimised: bool
    from_rocm: bool
    wave_size: int
    lds_bytes: int
    vgprs: int
    spills: int
    sgprs: int
    scratch_bytes: int
    occupancy: int | None
    matrix_ops: int | None
    code_bytes: int
    stub: bool


class CodeObjectFacts(Model):
    file: str
    member: str | None
    """Its place in an archive."""
    arch: str
    bitcode: bool
    kernels: list[KernelFacts]


class InspectReport(Report):
    code_objects: list[CodeObjectFacts] = Field(default_factory=list)
    unreadable: list[str] = Field(default_factory=list)


def inspect(paths: Sequence[Path]) -> InspectReport:
    """Of several files, one that cannot be read is a finding, and the others are still shown."""
    report = InspectReport()
    for path in dict.fromkeys(paths):
        try:
            facts, findings = _inspect_one(path)
        except UserError as error:
            if len(paths) == 1:
                raise
            report.unreadable.append(str(path))
            facts, findings = [], [Finding.of(error)]
        report.code_objects += facts
        report.findings += findings
    report.findings = worst_first(report.findings)
    return report


def _inspect_one(path: Path) -> tuple[list[CodeObjectFacts], list[Finding]]:
    file, facts, seen = str(path), list[CodeObjectFacts](), dict[str, tuple[str, str, bool]]()
    empty: dict[tuple[str, str], list[tuple[str, Kernel]]] = {}
    stubs: list[tuple[str, Kernel]] = []
    bundles: dict[str, dict[int, list[CodeObjectFacts]]] = {}
    for found in code_objects.read(path):
        kernels = [_facts(kernel, seen) for kernel in found.kernels]
        facts.append(_object_facts(file, found, kernels))
        bundles.setdefault(found.file, {}).setdefault(found.bundle, []).append(facts[-1])
        for kernel in found.kernels:
            if kernel.empty and not kernel.from_rocm:
                empty.setdefault((found.file, kernel.template_name), []).append((found.arch, kernel))
            elif kernel.stub and not kernel.from_rocm:
                stubs.append((found.arch, kernel))
    findings = [_empty_kernel(place, cases) for (place, _), cases in empty.items()]
    if stubs:
        names = list(dict.fromkeys(kernel.template_name for _, kernel in stubs))
        said = wording.stub_kernels(names, len({kernel.symbol for _, kernel in stubs}))
        findings.append(Finding.worded(said, "warning", file=file, archs=_sorted(arch for arch, _ in stubs)))
    for place, symbols in registered.read(path).items() if facts else ():
        findings += _missing_kernels(place, symbols, list(bundles.get(place, {}).values()))
    if not facts and (packs := kpack.of(path)):
        return [], [_in_kpack(file, packs)]
    return facts, [*findings, *_unchecked(file, facts)]


def _in_kpack(file: str, packs: kpack.Packs) -> Finding:
    places = ", ".join(packs.places)
    if packs.archs:
        message = f"its GPU code is in kpack files, whose kernels rocmenv does not read: {places}"
    else:
        message = f"its GPU code belongs in kpack files, and there is none: {places}"
    fix = "each arch's file is a package of its own: the wheels' extra device-<arch>, or amdrocm-<arch>"
    severity: Severity = "info" if packs.archs else "warning"
    return Finding(
        code="kpack-code", severity=severity, message=message, fix=fix, file=file, archs=packs.archs
    )


def _missing_kernels(file: str, launched: list[str], bundles: list[list[CodeObjectFacts]]) -> list[Finding]:
    """A library may build some sources for fewer archs. A kernel is due on the archs of its own source."""
    objects = [found for bundle in bundles for found in bundle]
    if not launched or not objects or any(found.bitcode for found in objects):
        return []
    present: dict[str, list[str]] = {}
    due_on: dict[str, set[str]] = {}
    everywhere = {processor(found.arch) for found in objects}
    for bundle in bundles:
        built_for = {processor(found.arch) for found in bundle}
        everywhere &= built_for
        symbols = set()
        for found in bundle:
            own = [kernel.symbol for kernel in found.kernels]
            present.setdefault(processor(found.arch), []).extend(own)
            symbols.update(own)
        for symbol in symbols:
            due_on.setdefault(stem(symbol), set()).update(built_for)
    findings = []
    for arch in _sorted(present):
        due = [symbol for symbol in launched if arch in due_on.get(stem(symbol), everywhere)]
        for absent in missing.find(due, present[arch]):
            findings.append(Finding.worded(absent.wording, file=file, archs=[arch]))
    return merge(findings)


def _object_facts(file: str, found: CodeObject, kernels: list[KernelFacts]) -> CodeObjectFacts:
    member = found.file.removeprefix(file)[1:-1] or None
    return CodeObjectFacts(file=file, member=member, arch=found.arch, bitcode=found.bitcode, kernels=kernels)


def _facts(kernel: Kernel, seen: dict[str, tuple[str, str, bool]]) -> KernelFacts:
    """`seen` keeps one copy of each name, however many archs repeat it."""
    if kernel.symbol not in seen:
        seen[kernel.symbol] = kernel.name, kernel.symbol, kernel.from_rocm
    name, symbol, from_rocm = seen[kernel.symbol]
    return KernelFacts(
        name=name,
        symbol=symbol,
        empty=kernel.empty,
        unoptimised=kernel.unoptimised,
        from_rocm=from_rocm,
        wave_size=kernel.wave_size,
        lds_bytes=kernel.lds_bytes,
        vgprs=kernel.vgprs,
        spills=kernel.spills,
        sgprs=kernel.sgprs,
        scratch_bytes=kernel.scratch_bytes,
        occupancy=kernel.occupancy,
        matrix_ops=kernel.matrix_ops,
        code_bytes=kernel.code_bytes,
        stub=kernel.stub,
    )


def _sorted(archs: Iterable[str]) -> list[str]:
    return sorted(set(archs), key=sort_key)


def _empty_kernel(file: str, cases: list[tuple[str, Kernel]]) -> Finding:
    instances, first = len({kernel.symbol for _, kernel in cases}), cases[0][1]
    said = wording.empty_kernel(first.short_name, first.bare_name, instances)
    return Finding.worded(
        said, "warning", file=file, kernel=first.name, archs=_sorted(arch for arch, _ in cases)
    )


def _unchecked(file: str, facts: list[CodeObjectFacts]) -> Iterator[Finding]:
    def info(code: str, message: str, fix: str, archs: Iterable[str] = ()) -> Finding:
        return Finding(code=code, severity="info", message=message, fix=fix, file=file, archs=_sorted(archs))

    if not facts:
        yield info("no-gpu-code", "it holds no AMD GPU code", "if it should, compile its sources as HIP")
    if bitcode := [found.arch for found in facts if found.bitcode]:
        message = "it holds bitcode, which has no kernels to judge until it is linked for a GPU"
        yield info(
            "device-bitcode", message, "with -fgpu-rdc, inspect the linked program or library", bitcode
        )
    if undecoded := [found.arch for found in facts if found.kernels and found.kernels[0].matrix_ops is None]:
        yield Finding.worded(wording.NOT_DECODED, "info", file=file, archs=_sorted(undecoded))
    hidden = [(found.arch, k.symbol) for found in facts for k in found.kernels if k.unoptimised]
    if hidden:
        kernels = counted(len({symbol for _, symbol in hidden}), "kernel")
        message = f"unoptimised code hides whether {kernels} may be empty"
        yield info("unoptimised", message, "build with -O1 or higher", (arch for arch, _ in hidden))
