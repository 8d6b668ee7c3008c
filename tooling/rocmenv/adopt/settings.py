"""The rocmenv.toml that fits a project."""

import json
import os
from pathlib import Path

from rocmenv.adopt import cmake_files, include_dirs
from rocmenv.catalogue import BASE, DATA
from rocmenv.errors import UserError
from rocmenv.gpu.present import present_archs
from rocmenv.scan import tree
from rocmenv.scan.job import scan

Values = dict[str, str | list[str]]
_MOST_LISTED = 8


class Settings:
    def __init__(self, root: Path, archs: list[str]) -> None:
        self.root = root
        self.files = [Path(path) for path in tree.files(root, {})]
        self.cmake = cmake_files.read(
            sorted(filter(cmake_files.is_cmake_file, self.files), key=lambda p: (len(p.parts), p))
        )
        self.archs, self.archs_from = self._archs(archs)
        self.scanned = scan([root], self.archs, None)
        self.components = [name for name in self.scanned.components if name not in BASE]
        self.cuda_compat = any(
            f.code == "cuda-header" and "math_constants.h" in f.message for f in self.scanned.findings
        )
        self.target = self._target()

    def _archs(self, given: list[str]) -> tuple[list[str], str]:
        for archs, origin in ((given, "--arch"), (self.cmake.archs, "the CMake files")):
            if archs:
                return archs, origin
        if present := present_archs():
            return present, "this machine's GPUs"
        raise UserError(
            "arch-unset",
            "no arch was given, the project's CMake files name none, and this machine has no AMD GPU",
            "name the GPUs, as in `rocmenv init --arch gfx1100,gfx1200`; `rocmenv archs` lists them",
        )

    def _target(self) -> Values:
        target: Values = {"name": self.root.name.encode(errors="replace").decode() or "project"}
        if (self.root / "CMakeLists.txt").is_file() and (
            self.cmake.enables_hip or self.cmake.links_hip_device
        ):
            return target | {"cmake": ".", "cmake_args": self.cmake.arguments}
        sources = [path for path in self.scanned.hip_sources if path.is_relative_to(self.root)]
        if not sources:
            return {}
        folders = [self._relative(folder) for folder in include_dirs.find(sources, self.files)]
        return target | {"sources": self._patterns(sources), "include_dirs": folders}

    def _patterns(self, sources: list[Path]) -> list[str]:
        """A glob where it selects just the sources of a folder, so that a new file joins by itself."""
        patterns: dict[str, None] = {}
        chosen, alike = set(sources), {}
        for source in sources:
            group = (source.parent, source.suffix)
            if group not in alike:
                alike[group] = set(source.parent.glob(f"*{source.suffix}")) <= chosen
            glob = self._relative(source.with_name(f"*{source.suffix}"))
            plain = not set(self._relative(source.parent)) & set("*?[") and not source.name.startswith(".")
            patterns[glob if alike[group] and plain else self._relative(source)] = None
        return list(patterns)

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def text(self) -> str:
        """The template's config, with this project's values."""
        values = {"archs": self.archs, "components": self.components}
        template = (DATA / "template" / "rocmenv.toml").read_text(encoding="utf-8").splitlines()
        lines = [
            _line(key, values[key]) if (key := line.partition(" = ")[0]) in values else line
            for line in template
        ]
        if self.cuda_compat:
            lines += ["", "# Supplies CUDA's <math_constants.h>, which ROCm lacks.", "cuda_compat = true"]
        if self.target:
            lines += ["", "[[target]]", *(_line(key, value) for key, value in self.target.items() if value)]
        return "\n".join(lines) + "\n"


def _line(key: str, value: str | list[str]) -> str:
    # JSON's strings and arrays are TOML's too, but for DEL.
    indent = 2 if isinstance(value, list) and len(value) > _MOST_LISTED else None
    return f"{key} = {json.dumps(value, ensure_ascii=False, indent=indent)}".replace("\x7f", "\\u007f")
