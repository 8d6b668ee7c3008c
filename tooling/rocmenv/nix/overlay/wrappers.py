"""The few files that an overlay has of its own: they aim the compilers at it.

nixpkgs' hipcc and hipconfig force ROCM_PATH to clr, and its clang adds no run paths and searches the
host's libraries before its own.
"""

import os
import shlex
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.nix.overlay.plan import Plan

CLANG_CONFIG = ".rocmenv/clang.cfg"
RUN_PATHS = ".rocmenv/run-paths"
CUDA_COMPAT = ".rocmenv/cuda_compat"
_NO_HOST_CONFIG = ".rocmenv/no-host.cfg"
# It climbs from its own folder to /, so it works only from its store path. The configs of the other
# components are relocatable, and stay links so that hip's has the overlay as its prefix.
_COMGR_CONFIG = "lib/cmake/amd_comgr/amd_comgr-config.cmake"
# The C compilers, as links to llvm/bin. An editor follows them there, and so does not take C for HIP.
LINKED = ("clang", "amdclang")
# Sets `archs` to the config's, unless the command names some. The default would be gfx906.
_DEFAULT_ARCHS = """archs= words=" $* $appended "
for word; do
  case $word in @* | --config=*) file=${word#@} && file=${file#--config=} ;; *) continue ;; esac
  [ ! -f "$file" ] || while read -r line || [ -n "$line" ]; do words="$words$line "; done <"$file"
done
case $words in
  *--offload-arch* | *--cuda-gpu-arch* | *--amdgpu-target*) unset ROCM_TARGET_LST ;;
  *) [ ! -f "${ROCM_TARGET_LST:-}" ] ||
    while read -r line; do archs=${archs:+$archs,}$line; done <"$ROCM_TARGET_LST" ;;
esac
# One output file holds the device's text for one arch.
case $words in *-device-only*)
  case $words in *" -S "* | *" -emit-llvm "* | *" --no-gpu-bundle-output "*) archs=${archs%%,*} ;; esac ;;
esac
"""
_FOR_HIPCC = f"""appended=${{HIPCC_COMPILE_FLAGS_APPEND:-}}
{_DEFAULT_ARCHS}[ -z "$archs" ] || export HCC_AMDGPU_TARGET="${{HCC_AMDGPU_TARGET:-$archs}}"
"""
_FOR_CLANG = f"""appended=
{_DEFAULT_ARCHS}case $words in
  *" -x hip "* | *" -xhip "* | *"=hip "* | *".hip "* | *" --hip-link "*) ;;
  *) archs= ;;
esac
archs=${{archs:+--start-no-unused-arguments --offload-arch=$archs --end-no-unused-arguments}}
"""
# nixpkgs' clang compresses even preprocessed text. ccache then sees no header in it, and gives stale objects.
_PLAIN_TEXT = """case " $* " in *" -- "*) ;; *" -E "*)
  set -- "$@" --start-no-unused-arguments --no-offload-compress --end-no-unused-arguments ;;
esac
"""
# Where some packages keep the headers that their users include with no prefix.
_INCLUDE_FOLDERS = ("include", "include/eigen3", "include/libdrm", "include/opencv4")


def files(plan: Plan, overlay: Path) -> dict[str, bytes]:
    """Path -> content, for an overlay that will be at `overlay`. One that starts with #! is a program."""
    run_paths = _run_paths(plan, overlay)
    texts = {
        RUN_PATHS: "".join(f"{path}\n" for path in run_paths),
        CLANG_CONFIG: _clang_config(plan, overlay, run_paths),
        _NO_HOST_CONFIG: _no_host_config(overlay),
    }
    if config := plan.source(_COMGR_CONFIG):
        texts[_COMGR_CONFIG] = f"include([==[{config}]==])\n"
    arguments = [shlex.quote(f"--config={overlay / CLANG_CONFIG}"), '${no_host:+"$no_host"}']
    no_host = shlex.quote(f"--config={overlay / _NO_HOST_CONFIG}")
    preamble = f'no_host={no_host}\ncase " $*" in *" --sysroot"*) no_host= ;; esac\n{_PLAIN_TEXT}'
    for name in ("clang", "clang++"):
        folders = ["llvm/bin"] if name in LINKED else ["bin", "llvm/bin"]
        for path in (f"{folder}/{each}" for folder in folders for each in (name, f"amd{name}")):
            texts[path] = _script(plan, f"llvm/bin/{name}", [*arguments, "$archs"], preamble + _FOR_CLANG)
    texts |= _for_editors(plan, overlay)
    texts["bin/hipcc"] = _script(plan, "bin/hipcc", arguments, preamble + _FOR_HIPCC)
    answers = {"-p|--path|-R|--rocmpath": overlay, "-l|--hipclangpath": overlay / "llvm/bin"}
    cases = "".join(
        f"  {flags}) printf %s {shlex.quote(str(path))}; exit ;;\n" for flags, path in answers.items()
    )
    texts["bin/hipconfig"] = _script(plan, "bin/hipconfig", [], f'case "$*" in\n{cases}esac\n')
    made = {path: os.fsencode(text) for path, text in texts.items()}
    if plan.manifest.cuda_compat:
        for header in Path(plan.manifest.cuda_compat).iterdir():
            made[f"{CUDA_COMPAT}/{header.name}"] = header.read_bytes()
    return made


def _for_editors(plan: Plan, overlay: Path) -> dict[str, str]:
    """clangd and clang-tidy never start a command's compiler, but do read the config files beside it."""
    own = Path(os.path.realpath(plan.source("llvm/bin/clang") or "")).parent.glob("*-linux-gnu.cfg")
    flags = [f"@{path}" for path in (*sorted(own), overlay / CLANG_CONFIG)]
    names = (f"{folder}/{name}.cfg" for folder in ("bin", "llvm/bin") for name in ("clang", "clang++"))
    # This one serves hipcc, for which all C++ is HIP.
    return dict.fromkeys(names, _config_file(flags)) | {"bin/clang.cfg": _config_file([*flags, "-xhip"])}


def _run_paths(plan: Plan, overlay: Path) -> list[str]:
    """The libraries' real folders come first, so that programs outlive the overlay."""
    homes = [
        home.rstrip("/")
        for folder in ("lib/", "lib64/")
        for name, home in plan.links.get(folder, {}).items()
        if ".so" in name
    ]
    return [
        *sorted(set(homes)),
        *_other_folders(plan, "lib"),
        plan.manifest.host_libraries,
        str(overlay / "lib"),
    ]


def _other_folders(plan: Plan, name: str) -> list[str]:
    folders = (os.path.join(prefix, name) for prefix in plan.manifest.other_prefixes)
    return [folder for folder in folders if os.path.isdir(folder)]


def _clang_config(plan: Plan, overlay: Path, run_paths: list[str]) -> str:
    linker = [f"-L{overlay / folder}" for folder in ("lib", "lib64") if f"{folder}/" in plan.links]
    linker += [f"-L{folder}" for folder in _other_folders(plan, "lib")]
    linker += [f"-rpath={path}" for path in run_paths]
    # clang never calls an option from here unused, and passes one that starts with $ only when it links.
    options = [
        f"--rocm-path={overlay}",
        f"--hip-path={overlay}",
        f"--rocm-device-lib-path={overlay / 'amdgcn/bitcode'}",
        f"-idirafter{overlay / 'include'}",
        *(f"-idirafter{folder}" for name in _INCLUDE_FOLDERS for folder in _other_folders(plan, name)),
        *([f"-idirafter{overlay / CUDA_COMPAT}"] if plan.manifest.cuda_compat else []),
        *(word for option in linker for word in ("$-Xlinker", f"${option}")),
    ]
    return _config_file(options)


def _no_host_config(overlay: Path) -> str:
    """A root that is not there takes the host's folders out of clang's search.

    This is apart from clang.cfg, which editors read.
    The linker gets no root: GNU ld would look under it for the libraries that a library needs.
    """
    return _config_file([f"--sysroot={overlay / '.rocmenv/no-sysroot'}", "$-Xlinker", "$--sysroot="])


def _config_file(options: list[str]) -> str:
    return "".join('"' + option.replace("\\", "\\\\").replace('"', '\\"') + '"\n' for option in options)


def _script(plan: Plan, wrapped: str, arguments: list[str], preamble: str = "") -> str:
    """`arguments` and `preamble` are shell code."""
    program = plan.source(wrapped)
    if program is None:
        raise UserError(
            "component-broken", f"clr has no {wrapped}", "use nixpkgs' own rocmPackages.clr, not an override"
        )
    command = " ".join([shlex.quote(program), *arguments])
    return f'#!{plan.manifest.shell}\n{preamble}exec {command} "$@"\n'
