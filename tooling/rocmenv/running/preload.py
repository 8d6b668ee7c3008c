"""Builds the two libraries of data/preload with the ROCm at hand: the null GPU, and the sanitizer."""

import re
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.base.paths import DATA
from rocmenv.binaries import library
from rocmenv.building.builder import Builder, ToolResult
from rocmenv.building.cache import identity, trace
from rocmenv.running import notes

_SOURCES = DATA / "preload"
_RUNTIME = "libamdhip64.so"
_BLAS = ("librocblas.so", "libhipblas.so")
_FLAGS = ["-std=gnu2x", "-O2", "-w", "-fPIC", "-fvisibility=hidden", "-D__HIP_PLATFORM_AMD__"]
_LINK = ["-shared", "-nostdlib++", "-Wl,--as-needed", "-Wl,-Bsymbolic", "-ldl", "-lpthread"]
# AddressSanitizer wants to be the first library, and works as a later one.
_PRELOAD = """export LD_PRELOAD="$0${LD_PRELOAD:+:$LD_PRELOAD}"
export LD_LIBRARY_PATH="$ROCMENV_NOTES${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export ASAN_OPTIONS="verify_asan_link_order=0:$ASAN_OPTIONS"
exec "$@"
"""
# These of rocBLAS's take no handle, and stay its own.
_NEEDS_NO_HANDLE = re.compile(r"rocblas_([gs]et_(vector|matrix)|\w*_string|abort|pointer_to_mode)\w*")
_ASKS = re.compile(r"rocblas_(get_|device_malloc|\w+_get_solutions)\w*")


class Preloaded(NamedTuple):
    path: Path
    names: tuple[str, ...]
    """Those under which a program may look for it."""

    def prelude(self, folder: Path, variables: Mapping[str, str]) -> list[str]:
        """What goes before a command, for it and its children to load this and note in the empty `folder`."""
        for name in self.names:
            (folder / name).symlink_to(self.path)
        # LD_PRELOAD cannot hold a space, but a bare name is looked for in LD_LIBRARY_PATH.
        library = self.names[0] if " " in str(folder) else str(folder / self.names[0])
        settings = [f"{name}={value}" for name, value in {**variables, **notes.create(folder)}.items()]
        return ["env", *settings, "sh", "-c", _PRELOAD, library]


def null_gpu(builder: Builder) -> Preloaded:
    """It has the runtime's own name, so that the real one is never loaded."""
    runtime = runtime_of(builder)
    blas = [path for name in _BLAS if (path := _installed(builder, name))]

    def generate(scratch: Path) -> list[str]:
        real = library.read(runtime)
        versions = sorted(set(re.findall(r"(?<=\0)hip_\d+\.\d+(?=\0)", real.strings)))
        (scratch / "versions").write_text("".join(f"{name} {{}};\n" for name in versions))
        per_thread = [name for name in real.functions if name.endswith("_spt")]
        stubs = {name: f'unanswered("{name}")' for name in real.functions if name not in per_thread}
        for name in (name for each in map(library.read, blas) for name in (*each.functions, *each.needed)):
            if name.startswith(("rocblas_", "rocsolver_")) and not _NEEDS_NO_HANDLE.fullmatch(name):
                stubs[name] = f'unanswered("{name}")' if _ASKS.fullmatch(name) else "0"
        lines = [f"STUB int {name}() {{ return {result}; }}\n" for name, result in stubs.items()]
        head = '#define STUB __attribute__((weak, visibility("default")))\nint unanswered(const char*);\n'
        (scratch / "stubs.c").write_text(head + "".join(lines))
        return [
            str(scratch / "stubs.c"),
            *([f"-Wl,--version-script={scratch / 'versions'}"] if versions else []),
            *(f"-Wl,--defsym={name}={name.removesuffix('_spt')}" for name in per_thread),
        ]

    soname = _soname(runtime)
    sources = sorted(path.name for path in _SOURCES.glob("null_*.c"))
    path = _build(builder, [*sources, f"-Wl,-soname,{soname}"], [runtime, *blas], generate)
    return Preloaded(path, ("librocmenv-null.so", *dict.fromkeys([soname, _RUNTIME])))


def sanitizer(builder: Builder) -> Preloaded:
    words = ["sanitizer.c", f'-DRUNTIME_NAME="{_soname(runtime_of(builder))}"']
    return Preloaded(_build(builder, words, [], lambda _: []), ("librocmenv-sanitizer.so",))


def _installed(builder: Builder, name: str) -> Path | None:
    found = (path for folder in builder.toolchain.lib_dirs for path in sorted(folder.glob(f"{name}*")))
    return next(filter(Path.is_file, found), None)


def runtime_of(builder: Builder) -> Path:
    if sys.platform != "linux":
        raise UserError("usage", "the null GPU and the emulator work on Linux only", "use WSL, or --run")
    if path := _installed(builder, _RUNTIME):
        return path
    raise UserError("runtime-missing", f"this ROCm has no {_RUNTIME}", "run `rocmenv doctor`")


def _soname(runtime: Path) -> str:
    found = re.search(rf"{re.escape(_RUNTIME)}[.\d]*(?=\0)", library.read(runtime).strings)
    return found[0] if found else runtime.name


def _build(
    builder: Builder, words: list[str], read: list[Path], generate: Callable[[Path], list[str]]
) -> Path:
    toolchain = builder.toolchain
    sizes = [f"-DNOTE_SLOTS={notes.SLOTS}", f"-DNOTE_BYTES={notes.TEXT_BYTES}"]
    command = [*toolchain.clang, *toolchain.host_flags, *_FLAGS, *sizes, *_LINK, "-x", "c", "notes.c", *words]

    def make(scratch: Path) -> ToolResult:
        argv = [*command, *generate(scratch), *trace.clang_flags(scratch), "-o", str(scratch / "library.so")]
        made = builder.run(argv, _SOURCES, builder.timeout(), scratch)
        made.log, made.trace = trace.extract(made.log, scratch, _SOURCES, [])
        made.product = scratch / "library.so"
        return made

    own = [builder.files.digest(str(path)) for path in (__file__, *sorted(_SOURCES.iterdir()))]
    made = builder.cached(["preload", command, own, identity.signatures(read)], _SOURCES, make)
    if made.product is None:
        (cause, *_) = builder.findings(made, shlex.join(command), _SOURCES)
        message = f"rocmenv's own library does not build with this ROCm: {cause.message}"
        raise UserError(cause.code, message, f"run `rocmenv doctor`. The log is {cause.log}")
    return made.product
