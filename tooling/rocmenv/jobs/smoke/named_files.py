"""FILE arguments: each is built with the settings of every target that builds it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.building.cell import Cell
from rocmenv.findings.model import Finding
from rocmenv.kinds.kind import kind_of_target, target_of_file
from rocmenv.project.config import Target
from rocmenv.project.file_types import kind_of
from rocmenv.project.root import working_directory


class NamedFile(NamedTuple):
    given: str
    path: Path
    targets: list[Target]
    """Those that may build it."""

    def label(self, target: Target) -> str:
        return f"{self.given} ({target.name})" if len(self.targets) > 1 else self.given

    def alone(self) -> Target:
        """For a file that no target builds."""
        target = target_of_file(self.given, self.path)
        if target is None:
            raise _no_source(self.given)
        return target

    def claim(self, cells: list[Cell]) -> list[Cell]:
        """Its own of `cells`. Where only one target built it, they take its plain name."""
        labels = {self.label(target) for target in self.targets}
        own = [cell for cell in cells if cell.target in labels]
        if len({cell.target for cell in own}) == 1:
            for cell in own:
                cell.target = self.given
        return own

    def claim_alone(self, cells: list[Cell]) -> list[Cell]:
        """Its own of `cells`, which were built with no target's settings. A failure may be for that."""
        own = [cell for cell in cells if cell.target == self.given]
        for cell in own:
            if self.targets and cell.status == "failed":
                note = Finding(
                    code="default-flags",
                    severity="info",
                    message=f"no target compiles {self.given} for this arch, so it has default flags",
                    fix="if it needs others, give it a target that has this arch",
                    archs=[cell.arch],
                )
                cell.findings = [*cell.findings, note]
        return own


def find(given: str, configured: list[Target], root: Path) -> NamedFile:
    path = Path(os.path.normpath(working_directory() / given))
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise UserError(
            "usage", f"{given} {problem}", "name a HIP source, a header or a file of Triton kernels"
        )
    targets = [target for target in configured if kind_of_target(target).may_compile(target, path, root)]
    if not targets and target_of_file(given, path) is None:
        raise _no_source(given)
    return NamedFile(given, path, targets)


@contextlib.contextmanager
def blamed(files: list[NamedFile]) -> Iterator[None]:
    """While they are built alone, a Triton target with no kernel is not the config's fault."""
    try:
        yield
    except UserError as error:
        modules = [file.given for file in files if kind_of(file.given) == "python"]
        if error.code != "target-invalid" or error.subject not in modules:
            raise
        fix = "name a file that launches a kernel, or defines one that is launched"
        raise UserError("usage", f"no Triton kernel is launched in {error.subject}", fix) from None


def _no_source(given: str) -> UserError:
    fix = "name a .hip, .cu or C++ file, a header, or a .py file of Triton kernels"
    return UserError("usage", f"{given} is no source, and no target builds it", fix)
