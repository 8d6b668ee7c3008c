"""A ROCm whose compilers take notes, and the environment that leads a build to it."""

import hashlib
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rocmenv.kinds.capture.child import record as child
from rocmenv.kinds.capture.child.messages import Call
from rocmenv.project import flags
from rocmenv.project.file_types import SOURCE_SUFFIXES
from rocmenv.project.sandbox.view import View, original
from rocmenv.toolchain.model import Toolchain

_ROCM_COMPILERS = ("hipcc", "clang", "clang++", "amdclang", "amdclang++")
_HOST_COMPILERS = ("cc", "c++", "gcc", "g++")
_ASK_FOR_THE_GPU = ("rocm_agent_enumerator", "amdgpu-arch", "offload-arch")
# They would refuse a placeholder.
_BINARY_TOOLS = ("strip", "ranlib", "objcopy")
_NAMES_ROCM = ("ROCM_PATH", "HIP_PATH", "ROCM_HOME", "HIP_CLANG_PATH", "HIPCXX", "PATH")
# The compiler may be any wrapper, such as a cluster's mpicxx, if its flags say that the source is HIP.
_COMPILES_HIP = re.compile(r"\s*(\S*(hipcc|clang\+\+) |\S+ (.* )?-x ?hip )")
_ENTERING = re.compile(r"Entering directory [`'](.*)'$")

Entry = dict[str, Any]
"""An entry of compile_commands.json."""


class Recorder:
    def __init__(self, toolchain: Toolchain, folder: Path, arch: str) -> None:
        """`arch` is the answer for a build that asks which GPU the machine has."""
        self._toolchain = toolchain
        self.root, self.log = folder / "rocm", folder / "log"
        self.restored: set[str] = set()
        """The generated sources that `calls` has put back."""
        self.log.mkdir(parents=True)
        self._mirror(toolchain.root, self.root)
        (self.root / "bin").mkdir(exist_ok=True)
        path = toolchain.env.get("PATH")
        for name in (*_ROCM_COMPILERS, *_HOST_COMPILERS):
            program = toolchain.clang[0] if name == "clang++" else shutil.which(name, path=path)
            if program:
                self._stand_in(self.root / "bin" / name, program)
        for name in _ASK_FOR_THE_GPU:
            self._script(self.root / "bin" / name, f"echo {shlex.quote(arch)}")
        for name in _BINARY_TOOLS:
            if program := shutil.which(name, path=path):
                self._script(self.root / "bin" / name, f'{shlex.quote(program)} "$@" 2>/dev/null || true')
        # FindHIP links through this. Its first argument is clang's folder, and it would call the real hipcc.
        hipcc = shlex.quote(str(self.root / "bin/hipcc"))
        self._script(self.root / "bin/hipcc_cmake_linker_helper", f'shift\nexec {hipcc} "$@"')
        self._answer_for_hipconfig()

    def _mirror(self, real: Path, mirror: Path) -> None:
        """Links to all of `real`, but for the folders that lead to a compiler."""
        mirror.mkdir()
        for entry in real.iterdir():
            if entry.name in ("bin", "llvm", "hip") and entry.is_dir() and real.name != "bin":
                self._mirror(entry, mirror / entry.name)
            elif entry.name in _ROCM_COMPILERS and real.name == "bin":
                self._stand_in(mirror / entry.name, str(entry))
            else:
                (mirror / entry.name).symlink_to(entry)

    def _stand_in(self, path: Path, program: str) -> None:
        argv = [sys.executable, "-I", "-S", child.__file__, str(self.log), program]
        # The real program must not meet its stand-in again, as hipcc would through these.
        env = self._toolchain.env
        restore = "".join(f"export {name}={shlex.quote(env[name])}\n" for name in _NAMES_ROCM if name in env)
        self._script(path, f'{restore}exec {shlex.join(argv)} "$@"')

    def _answer_for_hipconfig(self) -> None:
        if real := shutil.which("hipconfig", path=self._toolchain.env.get("PATH")):
            answers = {"-p|--path|-R|--rocmpath": self.root, "-l|--hipclangpath": self.root / "bin"}
            cases = "".join(
                f"{flags}) printf %s {shlex.quote(str(path))} ;;\n" for flags, path in answers.items()
            )
            self._script(
                self.root / "bin/hipconfig", f'case "$*" in\n{cases}*) exec {shlex.quote(real)} "$@" ;;\nesac'
            )

    def _script(self, path: Path, body: str) -> None:
        path.unlink(missing_ok=True)
        path.write_text(
            f"#!{shutil.which('sh', path=self._toolchain.env.get('PATH')) or '/bin/sh'}\n{body}\n"
        )
        path.chmod(0o755)

    def variables(self, jobs: int) -> dict[str, str]:
        tools = self.root / "bin"
        return {
            **dict.fromkeys(("ROCM_PATH", "HIP_PATH", "ROCM_HOME"), str(self.root)),
            "HIP_CLANG_PATH": str(tools),
            **({"HIPCXX": str(tools / "clang++")} if "HIPCXX" in self._toolchain.env else {}),
            "PATH": f"{tools}{os.pathsep}{self._toolchain.env.get('PATH', os.defpath)}",
            "CMAKE_BUILD_PARALLEL_LEVEL": str(jobs),
            "CCACHE_DISABLE": "1",
            # Keep going, and say which folder each command runs in.
            "MAKEFLAGS": "kw",
        }

    def turns_to_real_programs(self) -> bool:
        """Whether the build must run again: it has tried to run something that was only pretended."""
        if (self.log / child.REAL_PROGRAMS).exists() or not (self.log / child.NEEDS_PROGRAMS).exists():
            return False
        self.forget()
        (self.log / child.REAL_PROGRAMS).touch()
        return True

    def forget(self) -> None:
        for file in self.log.iterdir():
            file.unlink()

    def calls(self, output: str, cwd: Path, view: View) -> list[Entry]:
        """One for each source. A build that avoids the stand-ins, or only prints, is read from `output`."""
        noted: list[Call] = [json.loads(file.read_bytes()) for file in sorted(self.log.glob("*.json"))]
        calls = [
            each for call in noted for each in self._for_each_source(_restored(call, view, self.restored))
        ]
        seen = {view.place(_path_of(name, call["directory"])) for call in noted for name in call["sources"]}
        printed = (each for call in _printed(output, cwd, view) for each in self._for_each_source(call))
        return calls + [
            call for call in printed if view.place(_path_of(call["file"], call["directory"])) not in seen
        ]

    def _for_each_source(self, call: Call) -> Iterator[Entry]:
        words = [word.replace(str(self.root), str(self._toolchain.root)) for word in call["arguments"]]
        for source in call["sources"]:
            others = set(call["sources"]) - {source}
            kept = [word for word in words if word not in others]
            yield {"directory": call["directory"], "file": source, "arguments": kept}


def _restored(call: Call, view: View, restored: set[str]) -> Call:
    """`call`, with the files put back in `view` that the build deleted or overwrote after it."""
    names, remapped = {}, []
    for name, copy in call["copies"].items():
        source, text = view.place(_path_of(name, call["directory"])), Path(copy).read_bytes()
        if source.is_file() and source.read_bytes() == text:
            continue
        # Through a link, the folder would be the user's.
        if not view.folder or not source.parent.resolve().is_relative_to(view.folder):
            continue
        if os.path.lexists(source):
            later, source = source, source.with_stem(f"{source.stem}-{hashlib.sha256(text).hexdigest()[:8]}")
            if name in call["sources"]:
                names[name] = str(source)
            else:
                remapped += flags.for_clang(["-remap-file", f"{later};{source}"])
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_bytes(text)
        restored.add(original(str(source)))
    arguments, sources = (
        [names.get(word, word) for word in words] for words in (call["arguments"], call["sources"])
    )
    return Call(directory=call["directory"], arguments=arguments + remapped, sources=sources, copies={})


def _path_of(source: str, directory: str) -> Path:
    return Path(os.path.normpath(Path(directory, source)))


def _printed(output: str, cwd: Path, view: View) -> Iterator[Call]:
    folders = [str(cwd)]
    for line in output.replace("\\\n", " ").splitlines():
        if entering := _ENTERING.search(line):
            folders.append(entering[1])
        elif "Leaving directory" in line and len(folders) > 1:
            folders.pop()
        elif _COMPILES_HIP.match(line) and not set(line) & set("`$;&|"):
            try:
                words = shlex.split(line)
            except ValueError:
                continue
            sources = [word for word in words[1:] if word.endswith(SOURCE_SUFFIXES) and word[0] != "-"]
            sources = [name for name in sources if view.place(_path_of(name, folders[-1])).is_file()]
            yield Call(directory=folders[-1], arguments=words, sources=sources, copies={})
