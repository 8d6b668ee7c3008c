"""Inspects what a project's own build made."""

from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.building import code, device_link
from rocmenv.building.builder import Builder
from rocmenv.building.work import Outcome
from rocmenv.findings.model import Finding
from rocmenv.gpu import archs


def inspect(builder: Builder, built: dict[Path, Path], arch: str, timeout: float) -> Outcome:
    """The code in each file of `built`, under the name that it maps to. Bitcode is linked first."""
    found, launched = [], []
    bitcode: dict[str, dict[Path, Path]] = {}
    for path, name in built.items():
        try:
            codes = builder.code_in(path)
            own = [each for each in codes if archs.serves(each.arch, arch)]
            if any(each.bitcode for each in own):
                linked_later = {each.part for each in own if each.bitcode}
                codes = [each for each in codes if each.part not in linked_later]
                for target, file in device_link.unpacked(builder, path, arch):
                    bitcode.setdefault(target, {}).setdefault(file, name)
            found.append((str(name), codes))
            launched.append((str(name), code.launched(path) if own else []))
        except UserError as error:
            return Outcome([Finding.of(error)])
    links = [
        device_link.link_programs(builder, [(name, file) for file, name in files.items()], target, timeout)
        for target, files in bitcode.items()
    ]
    return Outcome(
        [f for link in links for f in link.findings],
        [*found, *(c for link in links for c in link.code)],
        launched,
        is_link=bool(links),
    )


def no_gpu_code(message: str, fix: str) -> Finding:
    return Finding(code="no-gpu-code", message=message, fix=fix)
