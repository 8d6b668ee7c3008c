"""`inspect --isa`: the disassembly of some kernels."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import Field

from rocmenv.base.errors import UserError
from rocmenv.findings.model import Model, Report
from rocmenv.gpu.archs import serves


class Listing(Model):
    file: str
    arch: str
    kernel: str
    isa: str


class IsaReport(Report):
    listings: list[Listing] = Field(default_factory=list)


def of(paths: Sequence[Path], glob: str, archs: Sequence[str]) -> IsaReport:
    from rocmenv.binaries import code_objects
    from rocmenv.toolchain import disassembler

    report, names = IsaReport(), set[str]()
    for path in dict.fromkeys(paths):
        linked = (code for code in code_objects.read(path) if not code.bitcode)
        for code, (_, image) in zip(linked, code_objects.images(path), strict=True):
            if archs and not any(serves(code.arch, arch) for arch in archs):
                continue
            names.update(kernel.bare_name for kernel in code.kernels)
            if wanted := [kernel for kernel in code.kernels if fnmatchcase(kernel.bare_name, glob)]:
                texts = disassembler.listings(image, [kernel.symbol for kernel in wanted], None)
                report.listings += [
                    Listing(file=str(path), arch=code.arch, kernel=k.name, isa=texts.get(k.symbol, ""))
                    for k in wanted
                ]
    if not report.listings:
        from rocmenv.base.spelling import suggestion

        where = f" for {', '.join(archs)}" if archs else ""
        fix = suggestion(glob, names) if names else "see what it holds without --isa"
        raise UserError("usage", f'no kernel{where} has a bare name that matches "{glob}"', fix)
    return report
