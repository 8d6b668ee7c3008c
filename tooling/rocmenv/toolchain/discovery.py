"""Finds a ROCm install outside a rocm-shell, and makes a Toolchain of it."""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.nix.overlay import sentinel, wrappers
from rocmenv.toolchain import environment, layout, rocm_shell, version
from rocmenv.toolchain.layout import Layout, matching
from rocmenv.toolchain.model import Toolchain

_VARIABLES = ("ROCM_PATH", "HIP_PATH")
_SITE_PACKAGES = ("", "lib/python3*/site-packages/", "Lib/site-packages/")
# Where the root may be below the folder that a user names. `devel` has all that `core` has, and more.
_BELOW = (
    *(f"{site}_rocm_sdk_{part}*" for part in ("devel", "core") for site in _SITE_PACKAGES),
    *("core", "core-[0-9]*", "install", "usr", "[0-9]*.[0-9]*"),
)


def at(root: Path, origin: str, env: Mapping[str, str] = os.environ) -> Toolchain:
    """The install in `root`, or in the virtual environment or unpacked tarball that `root` is."""
    root = Path(os.path.abspath(root))
    if layout.is_overlay(root):
        return _overlay(root, origin, env)
    layouts = []
    for folder in _possible_roots(root):
        layouts.append(found := layout.of(folder, environment.hints(folder, env)))
        if found.clang and found.has_headers:
            return _toolchain(found, found.clang, origin, env)
    raise _unusable(root, origin, layouts)


def find(env: Mapping[str, str] = os.environ, sysroot: Path = Path("/")) -> Toolchain | None:
    """The first install that can compile. If there is none, a variable that names one is an error."""
    mistake: tuple[str, UserError] | None = None
    for root, origin in _places(env, sysroot):
        try:
            return at(root, f"{origin} ({mistake[0]} names no usable ROCm)" if mistake else origin, env)
        except UserError as error:
            if origin in _VARIABLES:
                mistake = mistake or (origin, error)
    if mistake:
        raise mistake[1]
    return None


def _places(env: Mapping[str, str], sysroot: Path) -> Iterator[tuple[Path, str]]:
    for variable in _VARIABLES:
        if root := environment.named(env, variable):
            yield root, variable
    for name in ("hipcc", "hipcc.exe", "hipcc.bin.exe", "hipcc.bat"):
        if hipcc := shutil.which(name, path=env.get("PATH", "")):
            # /usr/bin/hipcc is often a link into /opt/rocm.
            for spelling in dict.fromkeys([os.path.realpath(hipcc), os.path.abspath(hipcc)]):
                yield Path(spelling).parent.parent, "the hipcc on PATH"
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if root := environment.named(env, variable):
            yield root, "the Python environment"
    usual = [*matching(sysroot, "opt/rocm"), *matching(sysroot, "opt/rocm-*")]
    if programs := environment.named(env, "PROGRAMFILES"):
        usual += matching(programs, "AMD/ROCm/*")
    for root in usual:
        yield root, "its usual place"
    yield sysroot / "usr", "the system's packages"


def _possible_roots(folder: Path) -> Iterator[Path]:
    yield folder
    for pattern in _BELOW:
        yield from matching(folder, pattern)
    # HIP_PATH was <root>/hip before ROCm 6.
    if folder.name in ("bin", "hip"):
        yield folder.parent


def _unusable(root: Path, origin: str, layouts: list[Layout]) -> UserError:
    partial = next(
        (found for found in layouts if found.has_headers or found.hipcc or found.has_runtime), None
    )
    if partial is None:
        problem = "holds no ROCm: it has no include/hip or bin/hipcc" if root.is_dir() else "is not a folder"
        fix = f"point {origin} at the root of an install, such as /opt/rocm"
        return UserError("rocm-not-found", f"{root} ({origin}) {problem}", fix)
    from rocmenv.toolchain.packages import Packages

    parts = {"HIP headers": partial.has_headers, "clang++": partial.clang}
    lacks = " or ".join(name for name, present in parts.items() if not present)
    message = f"the ROCm in {partial.root} ({origin}) cannot compile: it has no {lacks}"
    return UserError("rocm-incomplete", message, Packages.of(partial.kind, partial.root).add_compiler())


def _toolchain(found: Layout, clang: Path, origin: str, inherited: Mapping[str, str]) -> Toolchain:
    flags = [f"--rocm-path={found.root}", f"--hip-path={found.root}"]
    if found.device_libs:
        flags.append(f"--rocm-device-lib-path={found.device_libs}")
    # clang searches HIP's folder last, behind a distro's ROCm. /usr/include itself must keep its place.
    includes = () if found.is_system else tuple(f"-isystem{folder}" for folder in found.include_dirs)
    return Toolchain(
        kind=found.kind,
        root=found.root,
        origin=origin,
        version=version.of(found.root),
        clang=(str(clang), *flags, *includes),
        hipcc=found.hipcc,
        include_dirs=found.include_dirs,
        lib_dirs=found.lib_dirs,
        env=environment.for_install(found, [*flags, *includes], inherited),
        link_flags=_link_flags(found),
        host_flags=includes,
    )


def _link_flags(found: Layout) -> tuple[str, ...]:
    if found.is_system:
        return ()
    flags = [f"-L{folder}" for folder in found.lib_dirs]
    if not found.is_windows:
        flags += [f"-Wl,-rpath,{folder}" for folder in found.lib_dirs]
    if found.kind == "distro":
        # Only the old kind of run path also serves the libraries' own needs.
        flags.append("-Wl,--disable-new-dtags")
    return tuple(flags)


def _overlay(root: Path, origin: str, inherited: Mapping[str, str]) -> Toolchain:
    """An overlay or rocm-sdk, used from outside its shell. Its compiler wrappers carry every flag."""
    if sentinel.read(root) is None or not os.path.exists(root / "include/hip/hip_runtime.h"):
        message = f"the overlay {root} ({origin}) is unfinished, or Nix has collected its packages"
        raise UserError("overlay-damaged", message, "run `rocmenv rebuild-overlay` in its project")
    if environment.named(inherited, "ROCM_OVERLAY") == root:
        return rocm_shell.of_environment(inherited, origin)
    found = replace(layout.of(root, {}), clang=root / "llvm/bin/clang++")
    flags = [f"--hip-path={root}", f"--config={root / wrappers.CLANG_CONFIG}"]
    env = environment.for_install(found, flags, inherited)
    return replace(
        rocm_shell.of_environment({"ROCM_OVERLAY": str(root)}, origin),
        kind="prefix",  # There is no shell to hold against the flake.
        env=env,
        link_flags=_link_flags(found),
        host_flags=(f"-isystem{root / 'include'}",),
    )
